"""The tool parsers of vLLM and SGLang, behind one interface."""

import json
from collections.abc import Iterator
from typing import Any, Protocol

from sglang.srt.entrypoints.openai.protocol import Tool
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser.parser_manager import ParserManager
from vllm.tool_parsers import ToolParserManager

Json = dict[str, Any]
# The name and the arguments' text of each call.
Calls = list[tuple[str, str]]


class Parser(Protocol):
    name: str

    def tag(self) -> str | None: ...
    def whole(self, text: str, tokenizer: Any) -> Calls: ...
    def stream(self, text: str, tokenizer: Any) -> Calls: ...


def joined(deltas: list[tuple[int, str | None, str | None]]) -> Calls:
    """What a client makes of a stream's index, name and arguments."""
    calls: dict[int, tuple[str, str]] = {}
    for index, name, arguments in deltas:
        so_far = calls.get(index, ("", ""))
        calls[index] = so_far[0] + (name or ""), so_far[1] + (arguments or "")
    return list(calls.values())


class Vllm:
    def __init__(self, name: str, tools: list[Json]) -> None:
        self.name, self._tools = f"vllm {name}", tools
        self._tool_parser = ToolParserManager.get_tool_parser(name)
        self._class = ParserManager.get_parser(name, enable_auto_tools=True)

    def _request(self, choice: str = "auto") -> Any:
        return ChatCompletionRequest(messages=[], tools=self._tools, tool_choice=choice)

    def _parser(self, tokenizer: Any) -> Any:
        options = {"enable_thinking": False, "thinking": False}
        tools = self._request().tools
        return self._class(tokenizer, tools, chat_template_kwargs=options)

    def tag(self) -> str | None:
        # The method reads only what the class has.
        parser = object.__new__(self._tool_parser)
        tag = parser.get_structural_tag(self._request("required"))
        return json.dumps(tag.model_dump()) if tag else None

    def whole(self, text: str, tokenizer: Any) -> Calls:
        ids = tokenizer.encode(text)
        _, _, calls = self._parser(tokenizer).parse(text, self._request(), True, ids)
        return [(call.name, call.arguments) for call in calls or ()]

    def stream(self, text: str, tokenizer: Any) -> Calls:
        parser, request = self._parser(tokenizer), self._request()
        ids, deltas = tokenizer.encode(text), []
        for count, token in enumerate(ids, 1):
            piece, is_last = tokenizer.decode([token]), count == len(ids)
            delta = parser.parse_delta(piece, [token], request, [], finished=is_last)
            for call in delta.tool_calls if delta else ():
                deltas.append((call.index, call.function.name, call.function.arguments))
        return joined(deltas)


class Sglang:
    def __init__(self, name: str, tools: list[Json]) -> None:
        self.name, self._name = f"sglang {name}", name
        self._tools = [Tool(**tool) for tool in tools]

    def _parser(self) -> Any:
        return FunctionCallParser(self._tools, self._name)

    def tag(self) -> str | None:
        kind, tag = self._parser().get_structure_constraint("required") or (None, None)
        return str(tag.model_dump_json(by_alias=True)) if kind == "structural_tag" else None

    def whole(self, text: str, tokenizer: Any) -> Calls:
        _, calls = self._parser().parse_non_stream(text)
        return [(call.name, call.parameters) for call in calls]

    def stream(self, text: str, tokenizer: Any) -> Calls:
        parser = self._parser()
        # The server also calls it for the stop token, which has no text.
        pieces = [*(tokenizer.decode([token]) for token in tokenizer.encode(text)), ""]
        calls = [call for piece in pieces for call in parser.parse_stream_chunk(piece)[1]]
        return joined([(call.tool_index, call.name, call.parameters) for call in calls])


def with_tags(tools: list[Json]) -> Iterator[Parser]:
    """One of each class of parser that may have a tag."""
    classes = {
        ToolParserManager.get_tool_parser(name): name
        for name in reversed(ToolParserManager.list_registered())
    }
    for parser, name in reversed(classes.items()):
        if parser.structural_tag_model:
            yield Vllm(name, tools)
    detectors = FunctionCallParser.ToolCallParserEnum
    for name in sorted({detector: name for name, detector in detectors.items()}.values()):
        yield Sglang(name, tools)

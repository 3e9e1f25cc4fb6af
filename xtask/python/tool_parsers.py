"""The tool parsers of vLLM and SGLang behind one interface, called as their servers call them."""

import functools
import json
import re
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol

import tokenizers
import transformers
import vllm
from sglang.srt.entrypoints.openai.protocol import Tool
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.beam import BEAM_RESPONSE_TEMPLATE
from tool_tags import MARKER
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.openai.parser import harmony_utils
from vllm.exceptions import VLLMValidationError
from vllm.parser.parser_manager import ParserManager
from vllm.tokenizers.ergo import CONTROL_PIECES
from vllm.tool_parsers import ToolParserManager

Json = dict[str, Any]
# The name and the arguments' text of each call.
Calls = list[tuple[str, str]]

CHARACTERS = [*map(chr, range(32, 127)), *"\n\t\r\u00a0é城市｜▁"]


class Tokenizer(transformers.PreTrainedTokenizerFast):
    """Stands in for every model's: a token for each character, and for each marker that a parser names."""

    def __init__(self) -> None:
        inner = tokenizers.Tokenizer(
            tokenizers.models.BPE(
                {text: id_ for id_, text in enumerate(CHARACTERS)}, []
            )
        )
        inner.decoder = tokenizers.decoders.Fuse()
        root = Path(vllm.__file__).parent
        files = [*root.glob("parser/*.py"), *root.glob("tool_parsers/*.py")]
        markers = {one for file in files for one in MARKER.findall(file.read_text())}
        markers.add("[TOOL_CALLS]")
        # Hunyuan's parser would take its markers' suffix from one that a comment names.
        inner.add_tokens(sorted(one for one in markers if not re.search(r":\w+>", one)))
        super().__init__(
            tokenizer_object=inner,
            eos_token="<|eos|>",
            extra_special_tokens=list(CONTROL_PIECES),
        )
        self.control_ids = self.get_vocab()
        self.response_template = BEAM_RESPONSE_TEMPLATE


TOKENIZER = Tokenizer()


class Parser(Protocol):
    def tag(self) -> str | None: ...
    def whole(self, text: str) -> Calls: ...
    def stream(self, text: str) -> Calls: ...


Maker = Callable[[list[Json]], Parser]


def pieces(text: str) -> list[tuple[int, str]]:
    ids = TOKENIZER.encode(text)
    return list(zip(ids, TOKENIZER.convert_ids_to_tokens(ids)))


def joined(deltas: list[tuple[int, str | None, str | None]]) -> Calls:
    """What a client makes of a stream's index, name and arguments."""
    calls: dict[int, tuple[str, str]] = {}
    for index, name, arguments in deltas:
        so_far = calls.get(index, ("", ""))
        calls[index] = so_far[0] + (name or ""), so_far[1] + (arguments or "")
    return list(calls.values())


class Vllm:
    def __init__(self, name: str, tools: list[Json]) -> None:
        self._name, self._tools = name, tools
        self._is_harmony = name == "openai"

    def _parser(self, tools: Any) -> Any:
        parser = ParserManager.get_parser(
            self._name, enable_auto_tools=True, is_harmony=self._is_harmony
        )
        return parser(
            TOKENIZER,
            tools,
            chat_template_kwargs={"enable_thinking": False, "thinking": False},
            model_config=SimpleNamespace(architecture="Cohere2ForCausalLM"),
        )

    @functools.cached_property
    def _request(self) -> Any:
        request = ChatCompletionRequest(
            messages=[], tools=self._tools, tool_choice="required"
        )
        return self._parser(request.tools).adjust_request(request)

    def _pieces(self, text: str) -> list[tuple[int, str]]:
        if self._is_harmony:
            ids = harmony_utils.get_encoding().encode(text, allowed_special="all")
            return [(id_, "") for id_ in ids]
        return pieces(text)

    def tag(self) -> str | None:
        try:
            return getattr(self._request.structured_outputs, "structural_tag", None)
        except VLLMValidationError:
            return None

    def whole(self, text: str) -> Calls:
        parser, ids = (
            self._parser(self._request.tools),
            [id_ for id_, _ in self._pieces(text)],
        )
        _, _, calls = parser.parse(text, self._request, True, ids)
        return [(call.name, call.arguments) for call in calls or ()]

    def stream(self, text: str) -> Calls:
        parser, deltas = self._parser(self._request.tools), []
        # The stop token comes last, and has no text.
        steps = [*((piece, [id_]) for id_, piece in self._pieces(text)), ("", [])]
        for piece, ids in steps:
            delta = parser.parse_delta(piece, ids, self._request, [], finished=not ids)
            for call in delta.tool_calls if delta else ():
                deltas.append((call.index, call.function.name, call.function.arguments))
        return joined(deltas)


# What SGLang's parsers need around the calls, and their tags leave to the prompt, the model or EOS.
AROUND = {
    "beam": ("", "<|call|>"),
    "deepseekv31": ("<｜tool▁calls▁begin｜>", ""),
    "gpt-oss": ("<|start|>assistant", ""),
}


class Sglang:
    def __init__(self, name: str, tools: list[Json]) -> None:
        self._name, self._tools = name, [Tool(**tool) for tool in tools]
        self._around = AROUND.get(name, ("", ""))

    def _parser(self) -> Any:
        return FunctionCallParser(
            self._tools, self._name, TOKENIZER, "required", constrained=True
        )

    def tag(self) -> str | None:
        parser = FunctionCallParser(self._tools, self._name, TOKENIZER)
        kind, tag = parser.get_structure_constraint("required") or ("", None)
        if tag is None or kind != "structural_tag":
            return None
        return str(tag.model_dump_json(by_alias=True))

    def whole(self, text: str) -> Calls:
        _, calls = self._parser().parse_non_stream(text.join(self._around))
        return [(call.name, call.parameters) for call in calls]

    def stream(self, text: str) -> Calls:
        parser, deltas = self._parser(), []
        for piece in [*(piece for _, piece in pieces(text.join(self._around))), ""]:
            for _, calls in parser.parse_stream_segments(piece, finished=not piece):
                deltas += [
                    (call.tool_index, call.name, call.parameters) for call in calls
                ]
        if deltas:
            deltas.append((deltas[-1][0], None, unstreamed(parser.detector)))
        return joined(deltas)


def unstreamed(detector: Any) -> str:
    """What SGLang's server sends after the last token: the rest of the last call's arguments."""
    known, sent = detector.prev_tool_call_arr, detector.streamed_args_for_tool
    if not 0 < len(known) <= len(sent):
        return ""
    arguments, so_far = known[-1].get("arguments", {}), sent[len(known) - 1]
    text = (
        arguments
        if isinstance(arguments, str)
        else json.dumps(arguments, ensure_ascii=False)
    )
    return text.removeprefix(so_far) if text.startswith(so_far) else ""


def all_parsers() -> dict[str, Maker]:
    """What makes a parser for some tools: one of each class, by its first name."""
    makers: dict[Any, tuple[str, Maker]] = {}
    for name in sorted(ToolParserManager.list_registered()):
        maker = f"vllm {name}", functools.partial(Vllm, name)
        makers.setdefault(ToolParserManager.get_tool_parser(name), maker)
    for name, detector in FunctionCallParser.ToolCallParserEnum.items():
        makers.setdefault(detector, (f"sglang {name}", functools.partial(Sglang, name)))
    return dict(makers.values())

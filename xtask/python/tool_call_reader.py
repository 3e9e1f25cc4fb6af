"""Reads calls as they are written, to say what a server's parser should have made of them."""

import contextlib
import html
import json
import re
from typing import Any

import jsonschema
from tool_tags import fixed_texts

# The keys of a call, each with the values that its text may stand for: `null` may be a string too.
Arguments = dict[str, list[Any]]

# By a text of the tag, the first that it has: one parameter. A tag with none of them has JSON.
NOTATIONS = {
    "<|open|>argument": r'<\|open\|>argument key="(.*?)" type="\w+"<\|sep\|>(.*?)<\|close\|>argument<\|sep',
    "<rfl:parameter": r'<rfl:parameter name="(.*?)">\n(.*?)\n(?=</rfl:parameter>|<rfl:parameter name=")',
    "<ernie:tool_call>": r'<parameter name="(.*?)">\n*(.*?)\n*</parameter>',
    # MiMo's
    "<tool_call><function=": r"<parameter=(.*?)>(.*?)</parameter>",
    "<parameter=": r"<parameter=(.*?)>\n?(.*?)\n?</parameter>",
    "<parameter name=": r'<parameter name="(.*?)">(.*?)</parameter>',
    "｜DSML｜": r'<｜DSML｜ ?parameter name="(.*?)" string="\w+">(.*?)</｜DSML｜ ?parameter>',
    "<arg_key>": r"<arg_key>(.*?)</arg_key>\s*<arg_value>(.*?)</arg_value>",
}
PYTHONS_WORDS = {"True": "true", "False": "false", "None": "null"}


class PlainReader:
    def __init__(self, tag: str, names: str, schema: dict[str, Any]) -> None:
        """`names` is a regex for the names of the tools, which no argument holds."""
        texts = "".join(fixed_texts(json.loads(tag)))
        self._sign = next((sign for sign in NOTATIONS if sign in texts), None)
        self._names, self._validator = names, jsonschema.Draft202012Validator(schema)

    def calls(self, text: str) -> list[tuple[str, Arguments]] | None:
        """None if there is no call, or one repeats a key or is invalid."""
        _, *parts = re.split(f"({self._names})", text)
        calls = []
        for name, part in zip(parts[::2], parts[1::2]):
            # Inkling names the tool twice.
            if part.startswith("<|content_invoke_tool_json|>"):
                continue
            arguments = dict(pairs := self._pairs(part))
            if len(arguments) < len(pairs) or not all(arguments.values()):
                return None
            if not self._validator.is_valid(
                {key: one[0] for key, one in arguments.items()}
            ):
                return None
            calls.append((name, arguments))
        return calls or None

    def _pairs(self, text: str) -> list[tuple[str, list[Any]]]:
        if self._sign is None:
            try:
                members, _ = json.JSONDecoder(object_pairs_hook=list).raw_decode(
                    text, text.index("{")
                )
            except ValueError:
                return []
            return [(key, [value]) for key, value in members]
        pairs = re.findall(NOTATIONS[self._sign], text, re.DOTALL)
        if self._sign == "<|open|>argument":
            pairs = [
                (re.sub("&(amp|quot);", lambda m: html.unescape(m[0]), k), v)
                for k, v in pairs
            ]
        return [(key, self.values(key, value)) for key, value in pairs]

    def values(self, key: str, text: str) -> list[Any]:
        """What is valid of a text without quotes, as a string and as JSON."""
        values = [text]
        with contextlib.suppress(ValueError):
            if not isinstance(value := json.loads(PYTHONS_WORDS.get(text, text)), str):
                values.append(value)
        return [
            value for value in values if self._validator.is_valid({"a": "", key: value})
        ]

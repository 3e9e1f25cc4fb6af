"""Samples awkward calls from our masks under each server's tags, and has its parser read them.

Whole and as a stream, the arguments must be valid, and be the values that the grammar took them for.
Arguments: parts of the names of the parsers to run; by default, all.
"""

import json
import logging
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

import jsonschema
import numpy as np
import tokenizers
import tokenrail
import tool_parser_faults
import tool_parsers
import transformers
from tool_tags import MARKER, STYLE_TEXTS, fixed_texts

SAMPLES = 40
BUDGET = 260
PROPERTIES: dict[str, Any] = {
    "a_text": {"type": "string"},
    "a_short": {"type": "string", "minLength": 1, "maxLength": 3},
    "a_unit": {"type": "string", "enum": ["kg", "lb"]},
    "a_count": {"type": "integer", "minimum": 1, "maximum": 14},
    "a_flag": {"type": "boolean"},
    "a_seat": {"type": ["integer", "null"], "minimum": 0, "maximum": 99},
    "a_list": {"type": "array", "items": {"type": "string"}, "maxItems": 2},
}
SCHEMA = {"type": "object", "properties": PROPERTIES, "required": ["a_text"]}
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": SCHEMA, "strict": True}}
    for name in ("first", "second")
]
# Parsers look these up, whether or not their tag has them.
USUAL_MARKERS = ["<think>", "</think>", "<|im_start|>", "<|im_end|>", "<|python_tag|>"]
NEAR_MARKERS = ["</parameter >", "< parameter=", "<function=g>", "<parameter name=", "</"]
WORDS = [*PROPERTIES, "True", "None", "null", "true", "kg", "\\u003c", "\\n", "\\\\", "é"]

KEY = "(?P<key>a_[a-z]+)"
# One parameter in each XML style, read as strictly as it is written.
PARAMETERS = [
    rf"<parameter={KEY}>\n?(?P<value>.*?)\n?</parameter>",
    rf'<parameter name="{KEY}">(?P<value>.*?)</parameter>',
    rf'<｜DSML｜ ?parameter name="{KEY}" string="\w+">(?P<value>.*?)</｜DSML｜ ?parameter>',
    rf"<arg_key>{KEY}</arg_key>\s*<arg_value>(?P<value>.*?)</arg_value>",
    rf'<\|open\|>argument key="{KEY}" type="\w+"<\|sep\|>(?P<value>.*?)<\|close\|>argument',
]
PARAMETER_OR_OBJECT = [re.compile(one, re.DOTALL) for one in (*PARAMETERS, r'\{\s*"a_')]


def meant(text: str) -> Iterator[tuple[str, Any]]:
    """The arguments of all the calls in a text, by a plain reading."""
    found = [match for one in PARAMETER_OR_OBJECT if (match := one.search(text))]
    pattern, offset = min(found, key=lambda match: match.start()).re, 0
    while match := pattern.search(text, offset):
        if not match.groupdict():
            arguments, offset = json.JSONDecoder().raw_decode(text, match.start())
            yield from arguments.items()
            continue
        key, value, offset = match["key"], match["value"], match.end()
        is_string = PROPERTIES[key]["type"] == "string"
        words = {"True": "true", "False": "false"}
        yield key, value if is_string else json.loads(words.get(value, value))


class Sampler:
    """The masks of one tag, over a vocabulary of ASCII, the tag's markers and some near misses."""

    def __init__(self, tag: str, rng: random.Random) -> None:
        texts = {text for text in fixed_texts(json.loads(tag)) if len(text) > 1}
        texts |= {text for style in STYLE_TEXTS.values() for text in style}
        markers = {marker for text in texts for marker in MARKER.findall(text)}
        # Only markers are tokens for the parser, as in a real tokenizer.
        pieces = sorted({*markers, *USUAL_MARKERS})
        characters = sorted({*map(chr, range(32, 127)), *"\n\té", *"".join(texts)})
        vocabulary = {text: token for token, text in enumerate(characters)}
        inner = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
        inner.decoder = tokenizers.decoders.Fuse()
        inner.add_tokens(pieces)
        self.tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=inner)

        # To the mask a marker is plain text here, so nothing but the grammar keeps it out of a string.
        halves = {half for text in texts | markers for half in (text[:3], text[3:])}
        self._tokens = sorted({*characters, *halves, *NEAR_MARKERS, *WORDS} - {""})
        self._awkward = sorted(texts | markers | set(NEAR_MARKERS))
        ours = tokenrail.Vocabulary.from_tokens(
            [*(text.encode() for text in self._tokens), b""], eos=[len(self._tokens)]
        )
        grammar = tokenrail.Grammar.from_structural_tag(tag)
        self._compiled, self._rng = tokenrail.Compiler(ours).compile(grammar), rng
        self._weights = np.array([*map(weight, self._tokens), 30.0])

    def sample(self) -> str:
        matcher = self._compiled.matcher(token_budget=BUDGET)
        bitmask, text = self._compiled.allocate_bitmask(), ""
        while not matcher.is_finished():
            matcher.fill_mask(bitmask, 0)
            bits = np.unpackbits(bitmask.view(np.uint8), bitorder="little")
            allowed = np.flatnonzero(bits[: len(self._weights)]).tolist()
            tokens = self._rng.choices(allowed, self._weights[allowed])
            if len(allowed) > 90 and self._rng.random() < 0.4:
                # In a string: as much of a marker as the mask lets through.
                tokens = [*map(self._tokens.index, self._rng.choice(self._awkward))]
                tokens = tokens[: matcher.count_valid(tokens)]
            for token in tokens:
                assert matcher.accept(token)
                text += "".join(self._tokens[token : token + 1])
        return text


def weight(token: str) -> float:
    if token in '"]}':
        return 60.0
    return 12.0 if token in " \n" else 5.0 if len(token) > 1 or token == "," else 1.0


def fault(calls: tool_parsers.Calls, text: str) -> str | None:
    try:
        objects = [json.loads(arguments) for _, arguments in calls]
    except ValueError:
        return "the arguments are not JSON"
    if not calls or any(name not in ("first", "second") for name, _ in calls):
        return "a call is lost or misnamed"
    if not all(map(jsonschema.Draft202012Validator(SCHEMA).is_valid, objects)):
        return "the arguments are invalid"
    received = [pair for arguments in objects for pair in arguments.items()]
    if sorted(map(json.dumps, received)) != sorted(map(json.dumps, meant(text))):
        return "a value is changed"
    return None


def run(parser: tool_parsers.Parser, tag: str) -> Counter[str]:
    sampler, outcomes = Sampler(tag, random.Random(parser.name)), Counter[str]()
    for text in (sampler.sample() for _ in range(SAMPLES)):
        for mode, read in [("whole", parser.whole), ("stream", parser.stream)]:
            calls = read(text, sampler.tokenizer)
            if not (problem := fault(calls, text)):
                outcomes["right"] += 1
            elif reason := tool_parser_faults.reason(f"{parser.name} {mode}", text):
                outcomes[f"{mode}: {reason}"] += 1
            else:
                outcomes["unexpected"] += 1
                if outcomes["unexpected"] <= 3:
                    print(f"{parser.name} {mode}: {problem}\n  {text!r}\n  {calls}")
    return outcomes


def main() -> None:
    logging.disable()
    total = Counter[str]()
    for parser in tool_parsers.with_tags(TOOLS):
        if sys.argv[1:] and not any(part in parser.name for part in sys.argv[1:]):
            continue
        if reason := tool_parser_faults.NOT_RUN.get(parser.name):
            print(f"{parser.name}: not run: {reason}")
        elif tag := parser.tag():
            outcomes = run(parser, tag)
            print(f"{parser.name}:", "; ".join(f"{n} {what}" for what, n in outcomes.items()))
            total += outcomes
    print(f"{total['right']} of {total.total()} readings are right")
    sys.exit("unexpected" in total)


if __name__ == "__main__":
    main()

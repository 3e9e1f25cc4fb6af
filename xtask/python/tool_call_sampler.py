"""Samples short, awkward calls from our masks: their strings are mostly whitespace and markers."""

import json
import random
import re

import numpy as np
import tokenrail
from tool_parsers import CHARACTERS, TOKENIZER
from tool_tags import MARKER, STYLE_TEXTS, fixed_texts

BUDGET = 700
# Where the mask allows more tokens than this, it is in a string or in free text.
OPEN = 80
STRANGERS = [
    *(text for style in STYLE_TEXTS.values() for text in style),
    *("</parameter >", "< parameter=", "<function=g>", "</", "<think>", "</think>"),
    *("\\u003c", "\\n", "\\\\", "&amp;", "```"),
]
# Whole strings that a parser may strip, or take for another type.
WORDS = ["null", "None", "True", "[1]", "12", '"x"', "", " ", "\n", " x ", "\n\nx\n\n"]
COHERES_OPENINGS = [
    "<|START_ACTION|>",
    *['<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "first", "parameters": ']
    * 3,
]
WEIGHTS = (
    dict.fromkeys('",', 40.0)
    | dict.fromkeys("{}[]<:", 20.0)
    | dict.fromkeys(" \n", 8.0)
)

TOKENS: list[str] = TOKENIZER.convert_ids_to_tokens(list(range(len(TOKENIZER))))
IDS = {text: token for token, text in enumerate(TOKENS)}
EOS = TOKENIZER.eos_token_id
# Markers are spelled out, so that only the grammar keeps them out of a string. But Ergo's tag names ids.
SAMPLED = np.array([IDS[one] for one in {*CHARACTERS, "<ctrl3>", "<ctrl4>"}])
SAMPLED.sort()
SPELLINGS = [text.encode() if text in CHARACTERS else b"" for text in TOKENS]
COMPILER = tokenrail.Compiler(tokenrail.Vocabulary.from_tokens(SPELLINGS, eos=EOS))


class Sampler:
    def __init__(self, tag: str, names: str, rng: random.Random) -> None:
        """`names` is a regex for the names of the tools."""
        texts = sorted({text for text in fixed_texts(json.loads(tag)) if len(text) > 1})
        # What starts a call in free text. Ergo's and Cohere's tags have no fixed text with a name.
        named = [text for text in texts if re.search(names, text)]
        self._openings = (
            ["<ctrl3>"] if "token_triggered" in tag else named or COHERES_OPENINGS
        )
        markers = MARKER.findall(
            json.dumps(json.loads(tag), ensure_ascii=False).replace("\\", "")
        )
        self._own = [
            re.sub(names, "g", text) for text in [*texts, *sorted(set(markers))]
        ]
        closers = [text for text in texts if re.match(r"\n?(</|<\|close)", text)]
        self._closers = [
            text for text in closers if re.search("param|arg[u_][mv]", text)
        ] or ['"']
        self._compiled, self._rng = COMPILER.compile_text(tag, "structural-tag"), rng
        self._bitmask, self._was_open = self._compiled.allocate_bitmask(), False

    def sample(self) -> str:
        matcher, text = self._compiled.matcher(token_budget=BUDGET), ""
        while piece := self._next(matcher, text):
            assert all(map(matcher.accept, piece))
            text += "".join(TOKENS[token] for token in piece)
        return text

    def _next(self, matcher: tokenrail.Matcher, text: str) -> list[int]:
        """Some tokens that the mask allows, or none at the end."""
        rng, is_long = self._rng, len(text) > BUDGET // 3
        matcher.fill_mask(self._bitmask, 0)
        bits = np.unpackbits(self._bitmask.view(np.uint8), bitorder="little")
        allowed = SAMPLED[bits[SAMPLED] == 1].tolist()
        was_open, self._was_open = self._was_open, len(allowed) > OPEN
        if bits[EOS] and text and (is_long or not allowed or rng.random() < 0.6):
            return []
        if self._was_open and bits[EOS]:
            # The text around the calls is not what is tested, so another call comes at once.
            return self._start_of(matcher, rng.choice(self._openings))
        if self._was_open and not was_open and rng.random() < 0.3:
            whole = rng.choice(WORDS) + rng.choice(self._closers)
            if tokens := self._start_of(matcher, whole):
                return tokens
        if self._was_open and rng.random() < 0.5:
            # In a string: as much of a marker as the mask lets through.
            awkward = rng.choice(self._own if rng.random() < 0.75 else STRANGERS)
            if tokens := self._start_of(matcher, awkward):
                return tokens
        return rng.choices(
            allowed, [WEIGHTS.get(TOKENS[token], 1.0) for token in allowed]
        )

    @staticmethod
    def _start_of(matcher: tokenrail.Matcher, text: str) -> list[int]:
        tokens = [IDS[text]] if text == "<ctrl3>" else [IDS[char] for char in text]
        return tokens[: matcher.count_valid(tokens)]

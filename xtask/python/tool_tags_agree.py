"""Samples texts from our masks and from xgrammar's, and requires each to match in the other.

The vocabulary has a token for each character, each marker and each fixed text of the tag. Escapes and
exponents are not sampled.
"""

import itertools
import json
import random
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import tokenrail
import tool_tags
import xgrammar
from numpy.typing import NDArray
from tool_tags import MARKER, STYLE_TEXTS, fixed_texts

SAMPLES = 8
MAX_TOKENS = 400
EOS = 0
CHARACTERS = [chr(code) for code in range(32, 127)] + ["\n", "\t", "\r", "é", "｜", "▁"]
CLOSING = "|".join(re.escape(texts[-1]) for texts in STYLE_TEXTS.values())

# What xgrammar writes and we refuse: regexes for the tag's name and for the text, and the reason.
EXPECTED = [
    ("", r"\s{65}$", "a long run of whitespace"),
    ("constrained", r"\d{4}-\d\d-(29|3|31)$", "a day that the month does not have"),
    (
        "",
        rf'(?s)[\[{{,:]\s*"[^"]*({CLOSING})$',
        "a closing tag inside a nested JSON string",
    ),
    (
        "xgrammar kimi_k3 (constrained|loose)",
        r'(?s)key="(?!city|unit|days|hourly|code|day|extras)\w+" type="((?!argument key).)*$',
        "a value that is not of the type in its tag",
    ),
]


class _Tokenizer:
    """Enough of a fast tokenizer, in which every token is an added one."""

    def __init__(self, ids: dict[str, int], special: set[str]) -> None:
        self._added = [
            {"id": token, "content": text, "special": text in special}
            for text, token in ids.items()
        ]

    def to_str(self) -> str:
        model = {"type": "BPE", "vocab": {}, "merges": []}
        decoder = {"type": "ByteLevel"}
        return json.dumps(
            {"added_tokens": self._added, "model": model, "decoder": decoder}
        )


class Engines:
    """One tag, compiled by both. For us its markers are special tokens, and again added ones."""

    def __init__(self, tag: str, rng: random.Random) -> None:
        texts = {text for text in fixed_texts(json.loads(tag)) if len(text) > 1}
        # DeepSeek's token is `｜DSML｜`, and a token for a whole tag would hide it.
        texts = {text.rstrip(">") if "DSML" in text else text for text in texts}
        self.markers = {marker for text in texts for marker in MARKER.findall(text)}
        self.tokens = ["<eos>", *CHARACTERS, *sorted(texts | self.markers)]
        self.ids = {text: token for token, text in enumerate(self.tokens)}
        self.names_tokens = '"token"' in tag
        grammar = tokenrail.Grammar.from_structural_tag(tag)
        self.ours = [
            tokenrail.Compiler(
                tokenrail.Vocabulary.from_tokenizer(
                    _Tokenizer(self.ids, special), eos=EOS
                )
            ).compile(grammar)
            for special in (set(), self.markers)
        ]
        info = xgrammar.TokenizerInfo(self.tokens, stop_token_ids=[EOS])
        self.theirs = xgrammar.GrammarCompiler(
            info, max_threads=1
        ).compile_structural_tag(tag)
        self._rng = rng
        self._choices: dict[bytes, tuple[list[int], list[float]]] = {}

    def _sample(
        self, fill: Callable[[NDArray[np.int32]], object], accept: Callable[[int], bool]
    ) -> Iterator[tuple[int, bool]]:
        """Tokens up to EOS, each with whether it stands in free text or a string."""
        bitmask = self.ours[0].allocate_bitmask()
        for _ in range(MAX_TOKENS):
            fill(bitmask)
            if (key := bitmask.tobytes()) not in self._choices:
                bits = np.unpackbits(bitmask.view(np.uint8), bitorder="little")
                allowed = [token for token in range(len(self.tokens)) if bits[token]]
                weights = (weight(self.tokens[token]) for token in allowed)
                self._choices[key] = allowed, list(itertools.accumulate(weights))
            allowed, totals = self._choices[key]
            [token] = self._rng.choices(allowed, cum_weights=totals)
            assert accept(token)
            yield token, len(allowed) > len(CHARACTERS) * 3 // 4
            if token == EOS:
                return

    def refused_by_xgrammar(self, compiled: tokenrail.CompiledGrammar) -> str | None:
        ours, theirs, text = (
            compiled.matcher(),
            xgrammar.GrammarMatcher(self.theirs),
            "",
        )
        for token, _ in self._sample(ours.fill_mask, ours.accept):
            text += self.tokens[token]
            if not theirs.accept_token(token):
                return text
        return None

    def refused_by_us(self, compiled: tokenrail.CompiledGrammar) -> str | None:
        ours, theirs, text = (
            compiled.matcher(),
            xgrammar.GrammarMatcher(self.theirs),
            "",
        )
        for token, is_free in self._sample(
            theirs.fill_next_token_bitmask, theirs.accept_token
        ):
            written = self.tokens[token]
            text += written
            # In free text xgrammar may mean a marker's token as text, which we take spelled out.
            may_be_text = is_free and written in self.markers
            if (self.names_tokens or not may_be_text) and ours.accept(token):
                continue
            # It also lets one token end a fixed text and go on in `any_tokens`.
            may_spell = may_be_text or (
                self.names_tokens and written not in self.markers
            )
            if not (may_spell and all(ours.accept(self.ids[char]) for char in written)):
                return text
        return None


def weight(token: str) -> float:
    """Markers and closing punctuation are likely, so that texts get into calls and out of them."""
    if token in ("\\", "e", "E", "-"):
        return 1e-24 if token == "\\" else 1e-12
    if token.isspace():
        return 0.5
    return 25.0 if len(token) > 1 or token in '"]}>' else 4.0 if token in ",[{" else 1.0


def main() -> None:
    names = {
        tag: name for name, tag in [*tool_tags.of_xgrammar(), *tool_tags.of_vllm()]
    }
    outcomes: Counter[str] = Counter()
    for tag, name in names.items():
        try:
            engines = Engines(tag, random.Random(name))
        except RuntimeError as error:
            print(f"{name}: only we compile it: {str(error).splitlines()[0][-80:]}")
            continue
        for compiled in engines.ours * (SAMPLES // 2):
            unexpected = []
            if text := engines.refused_by_xgrammar(compiled):
                unexpected.append(f"xgrammar refuses {text!r}")
            else:
                outcomes["our texts that xgrammar takes"] += 1
            if not (text := engines.refused_by_us(compiled)):
                outcomes["xgrammar's texts that we take"] += 1
            elif reason := next(reasons(name, text), None):
                outcomes[f"xgrammar's texts that we refuse for {reason}"] += 1
            else:
                unexpected.append(f"we refuse {text!r}")
            if unexpected:
                outcomes["unexpected"] += 1
                print(f"{name}: {unexpected[0]}")
                break
    print(f"{len(names)} distinct tags")
    for outcome, count in outcomes.most_common():
        print(f"{count:6} {outcome}")
    sys.exit("unexpected" in outcomes)


def reasons(name: str, text: str) -> Iterator[str]:
    for names, texts, reason in EXPECTED:
        if re.search(names, name) and re.search(texts, text):
            yield reason


if __name__ == "__main__":
    main()

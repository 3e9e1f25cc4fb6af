"""Samples texts from our masks and from xgrammar's, and requires each to match in the other.

The vocabulary has a token for each character, each marker and each fixed text of the tag. Escapes and
exponents are not sampled. Our texts are sampled with `any_order=False`, since xgrammar takes keys in the
schema's order only. After a token that the other is known to refuse, another is drawn in its place.

Arguments: regexes for the names of the tags; by default, all.
"""

import itertools
import json
import random
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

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
IN_JSON_STRING = r'"[^"]*'
VALUE_START = r'(<parameter[^>]*>|string="\w+">|<arg_value>|type="\w+"(>|<\|sep\|>)|\[<\w+>|<\|"\|>)'
IN_VALUE = rf"{VALUE_START}((?!{CLOSING}).)*"
KEY_START = r'(<parameter=|parameter name="|argument key="|<arg_key>)'
# A marker, or its last character.
ENDS_MARKER = r".*[<｜].+|[>=]"


class Difference(NamedTuple):
    """After the reason come regexes: for the tag's name, the end of the text, and the next token."""

    reason: str
    tags: str
    text: str
    token: str = ".*"


ONLY_XGRAMMARS = [
    Difference("a long run of whitespace", "", r"\s{64}", r"\s"),
    Difference(
        "a day that the month does not have",
        "constrained",
        r"\d{4}-\d\d-[23]?",
        "[139]",
    ),
    Difference("a marker in a string", "", f"{IN_JSON_STRING}|{IN_VALUE}", ENDS_MARKER),
    Difference("whitespace at a key's end", "cohere loose", r'name="[^"]* ', '".*'),
    Difference(
        "a closing marker in a string", "kimi_k3", rf"{IN_VALUE}<\|close\|>[a-z]*"
    ),
    Difference("a closing marker in a string", "vllm hy_v4", "</arg_value>.*"),
    Difference(
        "a control character in a key", "cohere loose", r'name="[^"]*', r"[\t\r\n]"
    ),
    Difference(
        "whitespace around a word or a string with bounds",
        "",
        rf"{VALUE_START}[\w\n-]*",
        r"\s+",
    ),
    Difference("whitespace before a word", "", rf"{VALUE_START}\s+", "[tfn]"),
    Difference(
        "a value that is not of the type in its tag",
        "xgrammar kimi_k3 (constrained|loose)",
        r'key="(?!city|unit|days|hourly|code|day|extras)\w+" type="((?!argument key).)*',
    ),
    Difference(
        "a required key that is missing under `any_order`",
        "vllm ergo",
        r"[^{]",
        r"\}.*",
    ),
    Difference(
        "a key that repeats under `any_order`", "vllm ergo", r',\s*"\w*', r'\w|"'
    ),
    Difference(
        "a comma after the last of the keys under `any_order`",
        "vllm ergo",
        r'["\]\w]\s*',
        ",",
    ),
]
ONLY_OURS = [
    Difference(
        "a key that is no identifier",
        "gemma_4 (loose|constrained)",
        r"[{,]\s*\w*",
        r"[^A-Za-z_].*|.{2,}",
    ),
    Difference(
        "a key that is no identifier",
        "loose",
        rf"{KEY_START}\w*",
        r"[^A-Za-z_].*|.{2,}",
    ),
    Difference("Python's words in Qwen's style", "", r"<parameter=\w+>\n?", "[TF]"),
    Difference(
        "one line break in a call without arguments",
        "",
        r"<function=\w+>\n?<?",
        r"\n?</function>.*|/",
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
        compilers = [
            tokenrail.Compiler(
                tokenrail.Vocabulary.from_tokenizer(
                    _Tokenizer(self.ids, special), eos=EOS
                )
            )
            for special in (set(), self.markers)
        ]
        self.ours = [one.compile_text(tag) for one in compilers]
        self.ordered = [one.compile_text(tag, any_order=False) for one in compilers]
        info = xgrammar.TokenizerInfo(self.tokens, stop_token_ids=[EOS])
        self.theirs = xgrammar.GrammarCompiler(
            info, max_threads=1
        ).compile_structural_tag(tag)
        self._rng = rng
        self._choices: dict[bytes, tuple[list[int], list[float]]] = {}

    def _refusals(
        self,
        fill: Callable[[NDArray[np.int32]], object],
        accept: Callable[[int], bool],
        other_takes: Callable[[int, bool], bool],
    ) -> Iterator[tuple[str, str]]:
        """Samples a text, and gives each token that the other engine refuses, after the text so far.

        `other_takes` is also told whether the token stands in free text or a string.
        """
        bitmask, text = self.ours[0].allocate_bitmask(), ""
        for _ in range(MAX_TOKENS):
            fill(bitmask)
            if (key := bitmask.tobytes()) not in self._choices:
                bits = np.unpackbits(bitmask.view(np.uint8), bitorder="little")
                allowed = [token for token in range(len(self.tokens)) if bits[token]]
                weights = (weight(self.tokens[token]) for token in allowed)
                self._choices[key] = allowed, list(itertools.accumulate(weights))
            allowed, totals = self._choices[key]
            [token] = self._rng.choices(allowed, cum_weights=totals)
            if not other_takes(token, len(allowed) > len(CHARACTERS) * 3 // 4):
                yield text, self.tokens[token]
                continue
            assert accept(token)
            text += self.tokens[token]
            if token == EOS:
                return

    def refused_by_xgrammar(
        self, compiled: tokenrail.CompiledGrammar
    ) -> Iterator[tuple[str, str]]:
        ours, theirs = compiled.matcher(), xgrammar.GrammarMatcher(self.theirs)
        return self._refusals(
            ours.fill_mask, ours.accept, lambda token, _: theirs.accept_token(token)
        )

    def refused_by_us(
        self, compiled: tokenrail.CompiledGrammar
    ) -> Iterator[tuple[str, str]]:
        ours, theirs = compiled.matcher(), xgrammar.GrammarMatcher(self.theirs)

        def takes(token: int, is_free: bool) -> bool:
            written = self.tokens[token]
            # In free text xgrammar may mean a marker's token as text, which we take spelled out.
            may_be_text = is_free and written in self.markers
            if (self.names_tokens or not may_be_text) and ours.accept(token):
                return True
            # It also lets one token end a fixed text and go on in `any_tokens`.
            may_spell = may_be_text or (
                self.names_tokens and written not in self.markers
            )
            spelled = [self.ids[char] for char in written]
            is_valid = may_spell and ours.count_valid(spelled) == len(spelled)
            return is_valid and all(map(ours.accept, spelled))

        return self._refusals(
            theirs.fill_next_token_bitmask, theirs.accept_token, takes
        )


def weight(token: str) -> float:
    """Markers and closing punctuation are likely, so that texts get into calls and out of them."""
    if token in ("\\", "e", "E", "-"):
        return 1e-24 if token == "\\" else 1e-12
    if token.isspace():
        return 0.5
    return 25.0 if len(token) > 1 or token in '"]}>' else 4.0 if token in ",[{" else 1.0


def main() -> None:
    names = {
        tag: name
        for name, tag in [*tool_tags.of_xgrammar(), *tool_tags.of_vllm()]
        if any(re.search(wanted, name) for wanted in sys.argv[1:] or [""])
    }
    outcomes: Counter[str] = Counter()
    for tag, name in names.items():
        try:
            engines = Engines(tag, random.Random(name))
        except RuntimeError as error:
            print(f"{name}: only we compile it: {str(error).splitlines()[0][-80:]}")
            continue
        for compiled, ordered in [*zip(engines.ours, engines.ordered)] * (SAMPLES // 2):
            for whose, refusals, known in [
                ("our", engines.refused_by_xgrammar(ordered), ONLY_OURS),
                ("xgrammar's", engines.refused_by_us(compiled), ONLY_XGRAMMARS),
            ]:
                outcomes[f"texts from {whose} masks"] += 1
                for text, token in refusals:
                    if reason := next(reasons(known, name, text, token), None):
                        outcomes[f"tokens only in {whose} masks, for {reason}"] += 1
                        continue
                    outcomes["unexpected"] += 1
                    print(
                        f"{name}: only {whose} masks allow {token!r} after {text[-120:]!r}"
                    )
                    break
    print(f"{len(names)} distinct tags")
    for outcome, count in outcomes.most_common():
        print(f"{count:6} {outcome}")
    sys.exit("unexpected" in outcomes)


def reasons(known: list[Difference], name: str, text: str, token: str) -> Iterator[str]:
    for one in known:
        if (
            re.search(one.tags, name)
            and re.fullmatch(one.token, token, re.DOTALL)
            and re.search(rf"(?:{one.text})\Z", text, re.DOTALL)
        ):
            yield one.reason


if __name__ == "__main__":
    main()

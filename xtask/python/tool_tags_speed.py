"""Times tags of 100 tools in our engine, xgrammar and llguidance, all through Python.

The argument is Llama 3's tokenizer.model. Times are the CPU time of all threads.
"""

import base64
import json
import os
import random
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from time import process_time
from typing import Any

import llguidance
import numpy as np
import tokenrail
import xgrammar

TOOLS = 100
ROUNDS = 9
# An engine gets no further round once it has taken this long, and has one that counts.
MAX_SECONDS = 15
SIZE, EOS = 128_256, 128_009
WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
TEXT = (
    "I will look that up for you, and then compare it with what we found before. " * 12
)
TRIGGER, END = "<tool_call>", "}\n</tool_call>"

Json = dict[str, Any]
# A tool's opening text, its schema, and valid arguments.
Tool = tuple[str, Json, Json]
# Fills a mask, and then accepts the token if one is given.
Step = Callable[[int | None], None]
# Writes tools in an engine's notation, and starts a request from that text.
Engine = tuple[Callable[[list[Tool]], str], Callable[[str], Step]]


def random_tool(rng: random.Random, words: list[str]) -> Tool:
    def name() -> str:
        return "_".join(rng.sample(words, 2))

    def parameter() -> tuple[Json, Any]:
        choices, most = rng.sample(words, 4), rng.randint(10, 500)
        kinds: list[tuple[Json, Any]] = [
            ({"type": "string"}, " ".join(choices)),
            ({"type": "string"}, choices[0]),
            ({"type": "string", "enum": choices}, choices[0]),
            ({"type": "integer", "minimum": 1, "maximum": most}, most // 2),
            ({"type": "number"}, 2.5),
            ({"type": "boolean"}, True),
            ({"type": "array", "items": {"type": "string"}}, choices[:2]),
        ]
        schema, value = rng.choice(kinds)
        return {**schema, "description": " ".join(rng.sample(words, 8))}, value

    parameters = {name(): parameter() for _ in range(rng.randint(2, 7))}
    schema = {
        "type": "object",
        "properties": {key: schema for key, (schema, _) in parameters.items()},
        "required": list(parameters)[:2],
        "additionalProperties": False,
    }
    arguments = {key: value for key, (_, value) in parameters.items()}
    return f'\n{{"name": "{name()}", "arguments": ', schema, arguments


def structural_tag(tools: list[Tool]) -> str:
    tags = [
        {
            "type": "tag",
            "begin": TRIGGER + opening,
            "content": {"type": "json_schema", "json_schema": schema},
            "end": END,
        }
        for opening, schema, _ in tools
    ]
    calls = {"type": "triggered_tags", "triggers": [TRIGGER], "tags": tags}
    return json.dumps({"type": "structural_tag", "format": calls})


def lark(tools: list[Tool]) -> str:
    """With one lazy lexeme for the trigger, where llguidance's `StructTag` has one for each tool."""
    calls = " | ".join(f"call_{index}" for index in range(len(tools)))
    lines = [
        f"start: (trigger ({calls}) {json.dumps(END)})* TEXT",
        f"trigger[lazy]: TEXT {json.dumps(TRIGGER)}",
        r"TEXT: /(.|\n)*/",
    ]
    for index, (opening, schema, _) in enumerate(tools):
        lines.append(f"call_{index}: {json.dumps(opening)} %json {json.dumps(schema)}")
    return "\n".join(lines)


def stepper(fill: Callable[[], object], accept: Callable[[int], bool]) -> Step:
    def step(token: int | None) -> None:
        fill()
        assert token is None or accept(token)

    return step


def engines(
    tokens: list[bytes], tokenizer: llguidance.LLTokenizer
) -> dict[str, Engine]:
    mask = np.zeros((1, SIZE // 32), dtype=np.int32)
    compiler = tokenrail.Compiler(tokenrail.Vocabulary.from_tokens(tokens, EOS, SIZE))
    info = xgrammar.TokenizerInfo(tokens, stop_token_ids=[EOS])

    def ours(tag: str) -> Step:
        matcher = compiler.compile_text(tag, "structural-tag").matcher()
        return stepper(lambda: matcher.fill_mask(mask), matcher.accept)

    def of_xgrammar(threads: int, is_dynamic: bool) -> Engine:
        theirs = xgrammar.GrammarCompiler(
            info, max_threads=threads, enable_dynamic_compilation=is_dynamic
        )

        def start(tag: str) -> Step:
            matcher = xgrammar.GrammarMatcher(theirs.compile_structural_tag(tag))
            return stepper(
                lambda: matcher.fill_next_token_bitmask(mask), matcher.accept_token
            )

        return structural_tag, start

    def of_llguidance(grammar: str) -> Step:
        matcher, address = llguidance.LLMatcher(tokenizer, grammar), mask.ctypes.data
        return stepper(
            lambda: matcher.unsafe_compute_mask_ptr(address, mask.nbytes),
            matcher.consume_token,
        )

    return {
        "tokenrail": (structural_tag, ours),
        "llguidance": (lark, of_llguidance),
        "xgrammar, dynamic": of_xgrammar(1, True),
        "xgrammar, ahead of time": of_xgrammar(os.cpu_count() or 1, False),
    }


def first_mask(engine: Engine, tools: list[Tool]) -> tuple[float, Step]:
    write, start = engine
    text, clock = write(tools), process_time()
    step = start(text)
    step(None)
    return process_time() - clock, step


def mean_step(step: Step, tokens: list[int]) -> float:
    clock = process_time()
    for token in tokens:
        step(token)
    return (process_time() - clock) / len(tokens)


def main() -> None:
    lines = Path(sys.argv[1]).read_text().splitlines()
    tokens = [base64.b64decode(line.split()[0]) for line in lines if line]
    # llguidance leaves this method out of its stubs.
    tokenizer = llguidance.LLTokenizer.from_tiktoken(  # type: ignore[attr-defined]
        encoder={token: rank for rank, token in enumerate(tokens)},
        special_tokens={f"<|{token}|>": token for token in range(len(tokens), SIZE)},
        pattern=WORDS,
        eos_token=EOS,
        n_vocab=SIZE,
    )
    words = [
        token.decode()
        for token in tokens[:30_000]
        if token.isalpha() and len(token) > 3
    ]
    all_engines = engines(tokens + [b""] * (SIZE - len(tokens)), tokenizer)

    rng = random.Random(0)
    rounds: dict[str, list[list[float]]] = {name: [] for name in all_engines}
    seconds = dict.fromkeys(all_engines, 0.0)
    for _ in range(1 + ROUNDS):
        changed, *tools = [random_tool(rng, words) for _ in range(1 + TOOLS)]
        opening, _, arguments = rng.choice(tools)
        call = tokenizer.tokenize_str(TRIGGER + opening + json.dumps(arguments) + END)
        edited = list(tools)
        edited[rng.randrange(TOOLS)] = changed
        for name, engine in all_engines.items():
            if len(rounds[name]) > 1 and seconds[name] > MAX_SECONDS:
                continue
            new, step = first_mask(engine, tools)
            in_text, in_call = (
                mean_step(step, tokenizer.tokenize_str(TEXT)),
                mean_step(step, call),
            )
            one_changed, _ = first_mask(engine, edited)
            seconds[name] += new + one_changed
            rounds[name].append(
                [new * 1e3, one_changed * 1e3, in_text * 1e6, in_call * 1e6]
            )

    print(
        "| | New tools, ms | One changed, ms | Step in text, µs | Step in a call, µs |"
    )
    print("|---|--:|--:|--:|--:|")
    for name, figures in rounds.items():
        # The first round fills what each engine keeps for the vocabulary.
        medians = [
            statistics.median(column) for column in zip(*figures[1:], strict=True)
        ]
        print(
            f"| {name} | " + " | ".join(f"{median:,.1f}" for median in medians) + " |"
        )


if __name__ == "__main__":
    main()

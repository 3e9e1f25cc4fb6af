"""Times a peer on the cases that `cargo xtask maskbench` sends, in the same way as it does."""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from time import perf_counter
from typing import Any

import numpy as np

# Fills the mask, and takes a token if that allows it.
Request = tuple[Callable[[], object], Callable[[int], bool]]
# From a schema to a function that starts a request.
Compile = Callable[[str], Callable[[], Request]]


@dataclass
class Run:
    error: str | None = None
    valid_refused: bool = False
    invalid_accepted: bool = False
    first_mask_us: float = 0.0
    steps_us: list[float] = field(default_factory=list)
    cold_steps: int = 0


def xgrammar_engine(tokens: list[bytes], eos: int, is_lazy: bool) -> Compile:
    import xgrammar

    info = xgrammar.TokenizerInfo(tokens, stop_token_ids=[eos])
    compiler = xgrammar.GrammarCompiler(
        info, max_threads=os.cpu_count() or 1, enable_dynamic_compilation=is_lazy
    )
    mask = xgrammar.allocate_token_bitmask(1, len(tokens)).numpy()

    def compile_schema(schema: str) -> Callable[[], Request]:
        grammar = compiler.compile_json_schema(schema, strict_mode=False)

        def start() -> Request:
            matcher = xgrammar.GrammarMatcher(grammar)
            return lambda: matcher.fill_next_token_bitmask(mask), matcher.accept_token

        return start

    return compile_schema


def glrmask_engine(tokens: list[bytes], eos: int, is_lazy: bool) -> Compile:
    import glrmask

    vocabulary = glrmask.Vocab.from_id_to_bytes(
        {i: text for i, text in enumerate(tokens) if text}
    )
    strategy = (
        glrmask.MaskStrategy.FAST_COMPILE if is_lazy else glrmask.MaskStrategy.AUTO
    )
    mask = np.zeros((len(tokens) + 31) // 32, dtype=np.int32)

    def compile_schema(schema: str) -> Callable[[], Request]:
        grammar = glrmask.Grammar.from_json_schema(schema)
        constraint = grammar.compile(vocabulary, mask_strategy=strategy)

        def start() -> Request:
            state = constraint.start()

            # It has no EOS of its own.
            def accept(token: int) -> bool:
                return bool(
                    state.is_accepting() if token == eos else state.commit_token(token)
                )

            return lambda: state.fill_mask(mask), accept

        return start

    return compile_schema


def replay(compile_schema: Compile, case: dict[str, Any]) -> Run:
    run = Run()
    clock = perf_counter()
    try:
        start = compile_schema(case["schema"])
    except (RuntimeError, ValueError) as error:
        return Run(error=str(error))
    fill, accept = start()
    fill()
    run.first_mask_us = (perf_counter() - clock) * 1e6

    for number, instance in enumerate(case["instances"]):
        fill, accept = start()
        is_accepted = True
        for position, token in enumerate(instance["tokens"]):
            clock = perf_counter()
            fill()
            is_accepted = accept(token)
            elapsed = perf_counter() - clock
            if number + position > 0:
                run.steps_us.append(elapsed * 1e6)
            if not is_accepted:
                break
        run.valid_refused |= instance["is_valid"] and not is_accepted
        run.invalid_accepted |= is_accepted and not instance["is_valid"]
        if number == 0:
            run.cold_steps = len(run.steps_us)
    return run


def main() -> None:
    job = json.load(sys.stdin)
    engine = {"xgrammar": xgrammar_engine, "glrmask": glrmask_engine}[job["package"]]
    compile_schema = engine(
        [bytes(token) for token in job["tokens"]], job["eos"], job["is_lazy"]
    )
    # What a peer sets up at its first grammar is per vocabulary, and ours is not timed either.
    compile_schema('{"type": "null"}')()[0]()
    runs = []
    for done, case in enumerate(job["cases"], 1):
        runs.append(asdict(replay(compile_schema, case)))
        print(
            f"\r{job['package']}: {done} of {len(job['cases'])}",
            end="",
            file=sys.stderr,
        )
    print(file=sys.stderr)
    json.dump(runs, sys.stdout)


if __name__ == "__main__":
    main()

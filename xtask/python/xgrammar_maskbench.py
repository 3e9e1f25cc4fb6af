"""Times xgrammar on the cases that `cargo xtask maskbench` sends, in the same way as it does."""

import json
import sys
from dataclasses import asdict, dataclass, field
from time import perf_counter
from typing import Any

import xgrammar


@dataclass
class Run:
    error: str | None = None
    valid_refused: bool = False
    invalid_accepted: bool = False
    first_mask_us: float = 0.0
    steps_us: list[float] = field(default_factory=list)
    cold_steps: int = 0


def replay(compiler: Any, size: int, case: dict[str, Any]) -> Run:
    run = Run()
    mask = xgrammar.allocate_token_bitmask(1, size).numpy()
    clock = perf_counter()
    try:
        grammar = compiler.compile_json_schema(case["schema"], strict_mode=False)
    except RuntimeError as error:
        return Run(error=str(error))
    matcher = xgrammar.GrammarMatcher(grammar)
    matcher.fill_next_token_bitmask(mask)
    run.first_mask_us = (perf_counter() - clock) * 1e6

    for number, instance in enumerate(case["instances"]):
        matcher.reset()
        is_accepted = True
        for position, token in enumerate(instance["tokens"]):
            clock = perf_counter()
            matcher.fill_next_token_bitmask(mask)
            is_accepted = matcher.accept_token(token)
            if number + position > 0:
                run.steps_us.append((perf_counter() - clock) * 1e6)
            if not is_accepted:
                break
        run.valid_refused |= instance["is_valid"] and not is_accepted
        run.invalid_accepted |= is_accepted and not instance["is_valid"]
        if number == 0:
            run.cold_steps = len(run.steps_us)
    return run


def main() -> None:
    job = json.load(sys.stdin)
    tokens = [bytes(token) for token in job["tokens"]]
    info = xgrammar.TokenizerInfo(tokens, stop_token_ids=[job["eos"]])
    compiler = xgrammar.GrammarCompiler(info, max_threads=1, cache_enabled=False)
    runs = []
    for done, case in enumerate(job["cases"], 1):
        runs.append(asdict(replay(compiler, len(tokens), case)))
        print(f"\rxgrammar: {done} of {len(job['cases'])}", end="", file=sys.stderr)
    print(file=sys.stderr)
    json.dump(runs, sys.stdout)


if __name__ == "__main__":
    main()

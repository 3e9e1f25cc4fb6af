"""Times a step (fill and accept) from Python, beside GLRMask's, on MaskBench.

Usage: python_steps.py CASES TOKENIZER_JSON EOS. The engines take each case in turn. Our first mask
includes `warm`. GLRMask's state has no EOS, so neither engine's step for that is timed.
"""

import gc
import sys
import timeit
from collections.abc import Callable
from dataclasses import dataclass, field
from time import perf_counter_ns as now
from typing import Any

import glrmask
import maskbench_cases
import numpy as np
import tokenrail
from maskbench_cases import Case


@dataclass
class Run:
    """One engine on one case, in nanoseconds."""

    first_mask: int = 0
    steps: list[int] = field(default_factory=list)
    passes: bool = True


def run_ours(compiler: Any, bitmask: Any, case: Case) -> Run:
    start = now()
    grammar = tokenrail.Grammar.from_json_schema(case.schema)
    compiled = compiler.compile(grammar)
    compiled.warm()
    compiled.matcher().fill_mask(bitmask, 0)
    run = Run(now() - start)
    for tokens, is_valid in case.instances:
        matcher, is_accepted = compiled.matcher(), True
        for token in tokens:
            start = now()
            matcher.fill_mask(bitmask, 0)
            is_accepted = matcher.accept(token)
            run.steps.append(now() - start)
            if not is_accepted:
                break
        run.passes &= is_valid == (is_accepted and matcher.is_complete())
    return run


def run_glrmask(vocab: Any, words: Any, case: Case) -> Run:
    start = now()
    # Its default: the strategy with the fastest masks, wherever that can be built.
    constraint = glrmask.Grammar.from_json_schema(case.schema).compile(vocab)
    constraint.start().fill_mask(words)
    run = Run(now() - start)
    for tokens, is_valid in case.instances:
        state, is_accepted = constraint.start(), True
        for token in tokens:
            start = now()
            state.fill_mask(words)
            is_accepted = state.commit_token(token)
            run.steps.append(now() - start)
            if not is_accepted:
                break
        run.passes &= is_valid == (is_accepted and state.is_accepting())
    return run


def attempt(run: Callable[..., Run], *arguments: Any) -> Run:
    try:
        return run(*arguments)
    except (ValueError, RuntimeError):
        return Run(passes=False)


def print_table(pairs: list[tuple[Run, Run]]) -> None:
    both = [pair for pair in pairs if pair[0].passes and pair[1].passes]
    ours, theirs = (sum(pair[side].passes for pair in pairs) for side in (0, 1))
    print(
        f"Of {len(pairs)} schemas we pass {ours}, GLRMask {theirs}, and both {len(both)}.\n"
    )
    print("| µs | Ours | GLRMask | Ratio |\n|---|--:|--:|--:|")
    steps = [[step for pair in both for step in pair[side].steps] for side in (0, 1)]
    first_masks = [[pair[side].first_mask for pair in both] for side in (0, 1)]
    for name, times, ranks in [
        ("Step", steps, (50, 99, 99.9)),
        ("First mask", first_masks, (50,)),
    ]:
        figures = {"mean": [np.mean(side) for side in times]}
        figures |= {
            f"p{rank}": [np.percentile(side, rank) for side in times] for rank in ranks
        }
        for figure, (a, b) in figures.items():
            print(
                f"| {name}, {figure} | {a / 1e3:,.2f} | {b / 1e3:,.2f} | {b / a:.1f} |"
            )


def print_cached_step(compiler: Any, bitmask: Any) -> None:
    matcher = compiler.compile_text('{"type": "string"}').matcher(prefix='"')
    [letter] = [
        id_ for id_ in range(256) if compiler.vocabulary.token_bytes(id_) == b"a"
    ]
    names = {
        "matcher": matcher,
        "bitmask": bitmask,
        "letter": letter,
        "copy": bitmask.copy(),
    }
    print("\n| Inside a string | ns |\n|---|--:|")
    for code in (
        "matcher.is_complete()",
        "matcher.accept(letter)",
        "matcher.fill_mask(bitmask, 0)",
        "bitmask[:] = copy",
    ):
        seconds = min(timeit.repeat(code, globals=names, number=50_000, repeat=7))
        print(f"| `{code}` | {seconds / 50_000 * 1e9:.0f} |")


def main() -> None:
    folder, tokenizer_file, eos = sys.argv[1:]
    vocabulary = tokenrail.Vocabulary.from_file(tokenizer_file, eos=int(eos))
    compiler = tokenrail.Compiler(vocabulary)
    tokens = {id_: vocabulary.token_bytes(id_) for id_ in range(vocabulary.size)}
    vocab = glrmask.Vocab.from_id_to_bytes(
        {id_: text for id_, text in tokens.items() if text}
    )
    bitmask = np.zeros((1, (vocabulary.size + 31) // 32), np.int32)
    cases, pairs = maskbench_cases.load(folder, tokenizer_file), []
    gc.disable()
    for done, case in enumerate(cases, 1):
        ours = attempt(run_ours, compiler, bitmask, case)
        pairs.append((ours, attempt(run_glrmask, vocab, bitmask[0], case)))
        print(f"\r{done} of {len(cases)}", end="", file=sys.stderr)
    print(file=sys.stderr)
    print_table(pairs)
    print_cached_step(compiler, bitmask)


if __name__ == "__main__":
    main()

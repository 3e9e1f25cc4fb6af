"""Replays real masks, from masks known on the host to logits masked.

Usage: replay.py [STAND_IN_LIBRARY]. Each row follows one of MaskBench's valid instances, and then
takes the next, in a shuffled order. The device starts each batch size with no masks. On the
stand-in, this counts bytes and times nothing.
"""

import gc
import json
import pickle
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

import devices
import numpy as np
import reference
import tokenrail
from devices import Device, Gpu

HERE = Path(__file__).parent
BATCHES = (1, 16, 64, 256)
DTYPE = "bfloat16"
# One step in this many is compared with numpy, and fewer where the batch is small.
STEPS_PER_CHECK = 50

# A compiled grammar, and an instance's tokens.
Request = tuple[Any, list[int]]


def load_requests(vocabulary: Any) -> list[Request]:
    compiler, requests = tokenrail.Compiler(vocabulary), []
    for case in json.loads((HERE / "cases.json").read_text()):
        try:
            grammar = compiler.compile_text(
                case["schema"],
                "json-schema",
                strict_objects=False,
                plain_integers=False,
            )
        except tokenrail.GrammarError:
            continue
        for tokens in case["instances"]:
            if grammar.matcher().count_valid(tokens) == len(tokens):
                requests.append((grammar, tokens))
    random.Random(0).shuffle(requests)
    return requests


def steps(requests: list[Request], batch: int) -> Iterator[list[Any]]:
    """The matchers at each step, for as long as there are requests to keep the batch full."""

    def row() -> Iterator[Any]:
        for grammar, tokens in waiting:
            matcher = grammar.matcher()
            for token in tokens:
                yield matcher
                matcher.accept(token)
            yield matcher

    waiting = iter(requests)
    return map(list, zip(*[row() for _ in range(batch)]))


def contenders(
    gpu: Gpu, logits: Any, words: int
) -> dict[str, Callable[[list[Any]], object]]:
    from xgrammar_triton import apply_token_bitmask_inplace_triton

    pinned = gpu.torch.empty(len(logits), words, dtype=gpu.torch.int32, pin_memory=True)
    rows, on_device = pinned.numpy(), pinned.cuda()

    def xgrammars_way(matchers: list[Any]) -> None:
        tokenrail.fill_batch(matchers, rows)
        on_device.copy_(pinned, non_blocking=True)
        apply_token_bitmask_inplace_triton(logits, on_device)

    return {
        "ours": lambda matchers: tokenrail.apply_masks(logits, matchers),
        "xgrammar's way": xgrammars_way,
        "fill": lambda matchers: logits.fill_(0.0),
    }


def time_steps(
    gpu: Gpu, requests: list[Request], batch: int, width: int
) -> dict[str, float]:
    """Each contender's mean step, in microseconds, until the device is done."""
    logits = gpu.upload(np.zeros((batch, width), np.int16), DTYPE)
    turns = list(contenders(gpu, logits, (width + 31) // 32).items())
    times: dict[str, list[float]] = {name: [] for name, _ in turns}
    for matchers in steps(requests, batch):
        turns.append(turns.pop(0))
        for name, step in turns:
            start = perf_counter()
            step(matchers)
            gpu.torch.cuda.synchronize()
            times[name].append(perf_counter() - start)
    # The first step loads our kernel and compiles Triton's.
    return {name: float(np.mean(each[1:])) * 1e6 for name, each in times.items()}


def check_steps(device: Device, requests: list[Request], batch: int, width: int) -> int:
    """Returns the number of rows. It also leaves every mask known on the host."""
    bits = reference.random_bits(np.random.default_rng(0), DTYPE, batch, width)
    scratch, rows = device.upload(bits, DTYPE), 0
    bitmask = np.zeros((batch, (width + 31) // 32), np.int32)
    for index, matchers in enumerate(steps(requests, batch), 1):
        is_checked = index % (STEPS_PER_CHECK * max(1, 16 // batch)) == 0
        if not isinstance(device, Gpu):
            # The copies still run, so what is checked rests on all the steps before it.
            device.limit_threads(int(is_checked))
        logits = device.upload(bits, DTYPE) if is_checked else scratch
        tokenrail.apply_masks(logits, matchers)
        rows += batch
        if is_checked:
            expected = bits.copy()
            tokenrail.fill_batch(matchers, bitmask)
            reference.mask(expected, DTYPE, bitmask, range(batch))
            assert np.array_equal(device.download(logits), expected), f"step {index}"
    return rows


def verdict(target: str, is_met: bool) -> None:
    print(f"Target, {target}: {'met' if is_met else 'MISSED'}")


def main() -> None:
    device = devices.from_arguments()
    if not (HERE / "cases.json").exists():
        return print("skipped: the bundle was written without MaskBench")
    vocabulary = pickle.loads((HERE / "vocabulary.pickle").read_bytes())
    requests, width = load_requests(vocabulary), vocabulary.size
    print(f"{len(requests):,} instances, rows of {width:,} {DTYPE} logits\n")
    gc.disable()

    print("| Batch | Rows | Bytes sent per row | A bitmask's |\n|--:|--:|--:|--:|")
    sent = []
    for batch in BATCHES:
        rows = check_steps(device, requests, batch, width)
        sent.append(tokenrail.cuda.bytes_sent() / rows)
        print(f"| {batch} | {rows:,} | {sent[-1]:,.0f} | {(width + 31) // 32 * 4:,} |")
        tokenrail.cuda.reset()
        device.finish()
    print()
    verdict("under 1,000 bytes per row", max(sent) < 1000)
    if not isinstance(device, Gpu):
        return None

    print("\n| Batch | Ours, µs | xgrammar's way, µs | Fill, µs | xgrammar's/ours |")
    print("|--:|--:|--:|--:|--:|")
    ratios = {}
    for batch in BATCHES:
        tokenrail.cuda.reset()
        ours, theirs, fill = time_steps(device, requests, batch, width).values()
        ratios[batch] = ratio = theirs / ours
        print(f"| {batch} | {ours:.1f} | {theirs:.1f} | {fill:.1f} | {ratio:.1f} |")
    print()
    verdict("5 times xgrammar's way at 256", ratios[256] >= 5)
    verdict("no slower at 1", ratios[1] >= 1)
    return None


if __name__ == "__main__":
    main()

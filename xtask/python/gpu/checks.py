"""The Python package's CUDA path, against numpy. Usage: checks.py [STAND_IN_LIBRARY]."""

import itertools
import json
from collections.abc import Callable
from functools import partial
from typing import Any

import devices
import numpy as np
import reference
import tokenrail
from devices import Device

RANDOM = np.random.default_rng(0)
LETTERS = b'abcdefghijklm0123456789"{}:, '
TOKENS = [bytes([byte]) for byte in range(256)]
TOKENS += [bytes(three) for three in itertools.product(LETTERS, repeat=3)][::2]
SIZE = len(TOKENS) + 1
COMPILER = tokenrail.Compiler(tokenrail.Vocabulary.from_tokens(TOKENS, eos=SIZE - 1))
GRAMMARS = [
    COMPILER.compile_text(json.dumps(schema), "json-schema")
    for schema in (
        {"type": "string", "maxLength": 20},
        {"type": "string", "pattern": "^[a-f]+[0-9]*$"},
        {"type": "object", "additionalProperties": {"type": "integer"}},
    )
]


class Logits:
    """Random logits inside a wider array, which must not change around them."""

    def __init__(self, device: Device, dtype: str, rows: int, width: int) -> None:
        before, after = RANDOM.integers(0, 8, 2)
        self.device, self.dtype = device, dtype
        self.inside = np.s_[:, int(before) : int(before) + width]
        self.expected = reference.random_bits(
            RANDOM, dtype, rows, before + width + after
        )
        self.whole = device.upload(self.expected, dtype)

    def apply(self, function: Callable[[Any], object]) -> None:
        # A copy queued just before would undo a mask that did not wait for it.
        self.whole = self.whole.clone()
        sent = tokenrail.cuda.bytes_sent()
        function(self.whole[self.inside])
        assert tokenrail.cuda.bytes_sent() > sent, "the kernel was not used"

    def expect(self, bitmask: Any, rows: list[int]) -> None:
        reference.mask(self.expected[self.inside], self.dtype, bitmask, rows)

    def check(self) -> None:
        found = self.device.download(self.whole)
        assert np.array_equal(found, self.expected), f"{self.dtype}, {found.shape}"


class Step:
    """Requests at random places in their grammars, with drafts, and one without a grammar."""

    def __init__(self, device: Device, dtype: str, width: int) -> None:
        self.matchers: list[Any] = [None]
        self.drafts: list[list[int]] = [[5]]
        self.valid = [1]
        bitmasks, rows = [GRAMMARS[0].allocate_bitmask(2)], []
        for grammar in GRAMMARS:
            # A stop token that is text makes a hole in the layers.
            matcher = grammar.matcher([SIZE - 1, 300] if RANDOM.integers(2) else None)
            for _ in range(RANDOM.integers(2, 6)):
                matcher.accept(RANDOM.choice(matcher.allowed_tokens()))
            # The last valid token as a draft, then one that is not, then one more.
            drafts = [matcher.tokens[-1], -1, 0][: RANDOM.integers(1, 4)]
            matcher.rollback(1)
            first = sum(map(len, bitmasks))
            bitmasks.append(grammar.allocate_bitmask(len(drafts) + 1))
            self.valid.append(matcher.fill_draft_masks(drafts, bitmasks[-1]))
            rows += [first, first + 1]
            self.matchers.append(matcher)
            self.drafts.append(drafts)
        self.logits = Logits(device, dtype, sum(map(len, bitmasks)), width)
        self.logits.expect(np.concatenate(bitmasks), rows)

    def queue(self) -> None:
        def apply(tensor: Any) -> None:
            valid = tokenrail.apply_masks(tensor, self.matchers, self.drafts)
            assert valid == self.valid

        self.logits.apply(apply)


def plain_bitmasks(device: Device) -> None:
    for dtype, width in itertools.product(reference.BANNED, (1, 33, 8200)):
        words = (width + 31) // 32 - (width > 64)
        bitmask = reference.random_bits(RANDOM, "float32", 3, words + 1)
        bitmask[:, 1::3], bitmask[:, 2::5] = 0, -1
        on_device = device.upload(bitmask, "int32")
        for source, rows in (bitmask, None), (bitmask, [2, 0, 2]), (on_device, [1]):
            logits = Logits(device, dtype, 3, width)
            apply = tokenrail.apply_bitmask
            logits.apply(partial(apply, bitmask=source[:, :words], rows=rows))
            logits.expect(bitmask[:, :words], rows or [0, 1, 2])
            logits.check()


def matchers_with_drafts(device: Device) -> None:
    for dtype, width in itertools.product(
        reference.BANNED, (SIZE - 5000, SIZE, SIZE + 99)
    ):
        step = Step(device, dtype, width)
        step.queue()
        step.logits.check()


def a_side_stream(device: Device) -> None:
    with device.side_stream():
        step = Step(device, "bfloat16", SIZE)
        device.keep_busy()
        step.queue()
        step.logits.check()


def the_host_running_ahead(device: Device) -> None:
    if not isinstance(device, devices.Gpu):
        device.limit_threads(4)
    # A pool that holds everything, two layers, and nothing.
    for pool_bytes in (None, SIZE // 4 + 100, 0):
        tokenrail.cuda.reset(pool_bytes)
        # Allocating may make a real driver wait, so only the second round must not.
        for is_warm in (False, True):
            steps = [Step(device, "float16", SIZE) for _ in range(12)]
            device.keep_busy()
            for step in steps[: 6 if is_warm else 12]:
                step.queue()
            assert not (is_warm and device.has_waited()), "the host waited"
            with device.side_stream():
                # The arrays are there already: uploading waits.
                for step in steps[6 if is_warm else 12 :]:
                    step.queue()
                    step.logits.check()
            for step in steps:
                step.logits.check()


def main() -> None:
    device = devices.from_arguments()
    for check in (
        plain_bitmasks,
        matchers_with_drafts,
        a_side_stream,
        the_host_running_ahead,
    ):
        check(device)
        tokenrail.cuda.reset()
        device.finish()
        print(f"ok: {check.__name__.replace('_', ' ')}")


if __name__ == "__main__":
    main()

"""Keeps a matcher for each row of a batch, given nothing but the rows' tokens at each step.

transformers tells a logits processor neither where the prompt ends, nor that it has reordered the
rows (beam search), taken tokens back (assisted decoding) or begun another `generate`. One rule tells
these apart: within a `generate`, each row is the start of a row of the step before, plus one token.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ._native import Matcher

_MAX_GENERATIONS = 256


class _Generation:
    """The rows of one `generate`."""

    def __init__(self, prompts: NDArray[np.int64], start: Matcher) -> None:
        self.prompt_length = prompts.shape[1]
        self.ids = prompts
        # A matcher stays where its row stopped or left the grammar, and so has fewer tokens.
        self.matchers = [start.fork() for _ in prompts]
        self.may_be_beams = len({row.tobytes() for row in prompts}) < len(prompts)

    def follow(self, ids: NDArray[np.int64]) -> bool:
        """Moves on to these rows. False, with no change, if they are not of this generation."""
        known = ids.shape[1] - 1
        if not self.prompt_length <= known <= self.ids.shape[1]:
            return False
        parents: dict[bytes, list[int]] = {}
        for index, row in enumerate(self.ids):
            parents.setdefault(row[:known].tobytes(), []).append(index)
        matchers = []
        for index, row in enumerate(ids):
            if (alike := parents.get(row[:known].tobytes())) is None:
                return False
            # Equal rows may have different inputs to an encoder, and so different overrides.
            parent = index if index in alike else min(alike, key=lambda at: abs(at - index))
            matcher = self.matchers[parent].fork()
            surplus = matcher.token_count - (known - self.prompt_length)
            if surplus > 0:
                matcher.rollback(surplus)
            if surplus >= 0 and not matcher.is_finished():
                matcher.accept(row[known])
            matchers.append(matcher)
        self.ids, self.matchers = ids, matchers
        return True

    def open_matchers(self) -> list[Matcher | None]:
        length = self.ids.shape[1] - self.prompt_length
        return [
            matcher if matcher.token_count == length and not matcher.is_finished() else None
            for matcher in self.matchers
        ]


class RowFollower:
    """Follows the rows of one `generate` after another."""

    def __init__(self, start: Matcher) -> None:
        self._start = start
        # When no row can go on, the rows may be the prompts of a new `generate`, or they may end
        # in a draft that is about to be taken back. So a generation is begun, and the earlier ones
        # are kept until it is clear which it was.
        self._generations: list[_Generation] = []
        self._next_start: Matcher | None = None

    def begin_at_next_step(self, start: Matcher) -> None:
        """Takes the next rows as prompts, whose texts start from this matcher."""
        self._generations, self._next_start = [], start

    def matchers(self) -> list[Matcher]:
        """The matcher of each row of the last `generate`, whether or not the row has stopped."""
        # One that has not got past its prompts may be no more than a draft after a stop token.
        begun = [one for one in self._generations if one.ids.shape[1] > one.prompt_length]
        last = (begun or self._generations)[-1:]
        return last[0].matchers if last else []

    def step(self, ids: NDArray[np.int64]) -> list[Matcher | None]:
        """The matcher of each row, or None for a row that has stopped or left the grammar."""
        any_follows = False
        for index in reversed(range(len(self._generations))):
            generation = self._generations[index]
            # Beam search goes on with stopped rows when it has no others, but never steps back.
            may_be_beams = generation.may_be_beams and ids.shape[1] > generation.ids.shape[1]
            if generation.follow(ids):
                any_follows = True
                matchers = generation.open_matchers()
                if any(matchers) or may_be_beams:
                    del self._generations[index + 1 :]
                    return matchers
        kept = self._generations[-_MAX_GENERATIONS:] if any_follows else []
        self._generations = [*kept, _Generation(ids, self._next_start or self._start)]
        self._next_start = None
        return self._generations[-1].open_matchers()

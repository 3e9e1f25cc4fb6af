"""Translates vLLM's steps of one request into a matcher's."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from vllm.v1.structured_output.backend_types import StructuredOutputGrammar

from .._bitmask import allow_only
from .._native import Matcher, MatcherError


@dataclass
class Lengths:
    """What a request asks about the length of its output, reasoning included."""

    output: Sequence[int]
    min_tokens: int
    close_within: int | None


class RequestGrammar(StructuredOutputGrammar):
    """One per request.

    An exception from here would end the engine. So a request that passes a limit is marked as
    failed: its masks allow only a stop token, and that is refused, which vLLM reports as an error.
    """

    def __init__(self, matcher: Matcher, stop_tokens: list[int]) -> None:
        self.failure: str | None = None
        self.ignores_eos = False
        self.asked_for_closing = False
        self.lengths: Lengths | None = None
        # The matcher, for as long as its masks are all that the request needs.
        self.batched: Matcher | None = None
        self._matcher = matcher
        self._stop_tokens = stop_tokens
        self._reasoning_tokens: int | None = None

    def join_batch(self) -> Matcher | None:
        """Called once reasoning is over. None while the request still needs `fill_bitmask`."""
        if self.failure is None and (lengths := self.lengths) is not None:
            if len(lengths.output) < lengths.min_tokens:
                return None
            try:
                self._set_budget(lengths, len(lengths.output))
            except MatcherError as error:
                self.fail(error)
        self.batched = self._matcher if self.failure is None else None
        return self.batched

    def accept_tokens(self, request_id: str, tokens: list[int]) -> bool:
        if self.failure is not None:
            return False
        matcher = self._matcher
        try:
            for count, token in enumerate(tokens):
                if self.is_terminated():
                    break
                if not matcher.accept(token):
                    matcher.rollback(count)
                    return False
        except MatcherError as error:
            self.fail(error)
            return False
        return True

    def validate_tokens(self, tokens: list[int]) -> list[int]:
        if self.failure is not None or self.is_terminated():
            return []
        try:
            valid = tokens[: self._matcher.count_valid(tokens)]
        except MatcherError as error:
            self.fail(error)
            return []
        if not self.ignores_eos:
            for count, token in enumerate(valid, start=1):
                if token in self._stop_tokens:
                    return valid[:count]
        return valid

    def rollback(self, num_tokens: int) -> None:
        try:
            self._matcher.rollback(num_tokens)
        except MatcherError as error:
            self.fail(error)

    def fill_bitmask(self, bitmask: Any, batch_index: int) -> None:
        """With `lengths`, the bitmask has this request's rows alone, so a row counts its drafts."""
        array = bitmask if isinstance(bitmask, np.ndarray) else bitmask.numpy()
        try:
            if self.failure is not None:
                allow_only(array[batch_index], self._stop_tokens)
            elif self.lengths is None:
                self._matcher.fill_mask(array, batch_index)
            else:
                self._fill_within(self.lengths, array, batch_index)
        except MatcherError as error:
            self.fail(error)
            allow_only(array[batch_index], self._stop_tokens)

    def is_terminated(self) -> bool:
        # vLLM stops masking a terminated request. Under `ignore_eos` it gets more stop tokens.
        return self._matcher.is_finished() and not self.ignores_eos and self.failure is None

    def reset(self) -> None:
        self._matcher.reset()
        self.failure = None

    def was_cut_short(self) -> bool:
        return self._matcher.was_cut_short()

    def check_budget(self, max_tokens: int) -> None:
        """Raises `ValueError` unless the shortest text and a stop token fit."""
        self._matcher.fork().set_token_budget(max_tokens - 1)

    def allow_only_stop(self, rows: NDArray[np.int32]) -> None:
        for words in rows:
            allow_only(words, self._stop_tokens)

    def fail(self, error: Exception) -> None:
        self.failure, self.batched = str(error), None

    def _set_budget(self, lengths: Lengths, position: int) -> None:
        # This is known once the answer starts, and changes if that was in a rejected draft.
        reasoning_tokens = position - self._matcher.token_count
        if lengths.close_within is not None and reasoning_tokens != self._reasoning_tokens:
            self._reasoning_tokens = reasoning_tokens
            try:
                self._matcher.set_token_budget(lengths.close_within - position - 1)
            except ValueError:
                # Reasoning has left too little room, so the request will end for its length.
                self._matcher.set_token_budget(sys.maxsize)

    def _fill_within(self, lengths: Lengths, array: NDArray[np.int32], row: int) -> None:
        matcher, position = self._matcher, len(lengths.output) + row
        self._set_budget(lengths, position)
        matcher.fill_mask(array, row)

        # Hold the stop tokens back for `min_tokens`, unless the grammar has nothing else left.
        if position < lengths.min_tokens and matcher.is_complete():
            stops = np.empty_like(array[row])
            allow_only(stops, self._stop_tokens)
            if (others := array[row] & ~stops).any():
                array[row] = others

"""Gives transformers' assisted decoding our drafts in place of prompt lookup's."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
import transformers
from transformers.generation.candidate_generator import (
    CandidateGenerator,
    PromptLookupCandidateGenerator,
)

from ._follower import Follower


class _Candidates(CandidateGenerator):
    def __init__(self, follower: Follower, read: int, lookup: Any) -> None:
        self._follower, self._read = follower, read
        self._count: int = lookup.num_output_tokens
        self._max_length: int = lookup.max_length

    @property
    def num_drafting_tokens(self) -> int:
        return self._count

    def get_candidates(self, input_ids: torch.Tensor, **_: Any) -> tuple[torch.Tensor, None]:
        self._follower.extend(input_ids[0, self._read :].tolist())
        self._read = input_ids.shape[1]
        # The model adds a token of its own.
        drafts = self._follower.propose(max(0, min(self._count, self._max_length - self._read - 1)))
        return torch.cat((input_ids, input_ids.new_tensor([drafts])), dim=1), None

    def update_candidate_strategy(self, *_: Any) -> None:
        """The follower sees what was accepted at the next call."""


@functools.cache
def attach(follower_of: Callable[[Any, list[int]], Follower | None]) -> None:
    """`follower_of` is given a logits processor and the prompt. transformers has no registry for this."""
    choose = transformers.GenerationMixin._get_candidate_generator

    @functools.wraps(choose)
    def chosen(model: Any, **given: Any) -> Any:
        theirs, start = choose(model, **given), given["input_ids"]
        if not isinstance(theirs, PromptLookupCandidateGenerator):
            return theirs
        # An encoder's input is the text to copy from, unless it is a sound or a picture.
        source = given.get("inputs_tensor")
        prompt = start if source is None or source.is_floating_point() else source
        followers = (follower_of(one, prompt[0].tolist()) for one in given["logits_processor"])
        follower = next(filter(None, followers), None)
        return theirs if follower is None else _Candidates(follower, start.shape[1], theirs)

    transformers.GenerationMixin._get_candidate_generator = chosen

"""Drafts for one request of an engine, given nothing but its tokens."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from ._native import Drafter, Matcher, MatcherError, PromptLookup

# Given a sequence and how many of its tokens are not new: where its answer starts, if it has.
AnswerStart: TypeAlias = Callable[[list[int], int], int | None]


def drafter_for(tokenizer: Any) -> Drafter:
    """A server without a tokenizer has no grammars either, and so never encodes."""
    return Drafter(lambda text: tokenizer.encode(text, add_special_tokens=False))


class Follower:
    """Without a matcher, before the answer starts, and once the matcher fails, it looks text up.

    The matcher is its own, and stands at the start of the answer.
    """

    def __init__(
        self,
        drafter: Drafter,
        prompt: Iterable[int],
        matcher: Matcher | None,
        answer_start: AnswerStart | None = None,
    ) -> None:
        self.tokens = list(prompt)
        self._drafter, self._matcher, self._answer_start = drafter, matcher, answer_start
        # All that comes before the answer, reasoning included.
        self._prompt = None if answer_start else self.tokens.copy()
        self._lookup, self._looked_up = PromptLookup(), 0

    def extend(self, tokens: list[int]) -> None:
        known = len(self.tokens)
        self.tokens += tokens
        if self._matcher is None:
            return
        if self._prompt is None and self._answer_start and tokens:
            start = self._answer_start(self.tokens, known)
            self._prompt = None if start is None else self.tokens[:start]
        if self._prompt is not None:
            answer = self.tokens[len(self._prompt) + self._matcher.token_count :]
            try:
                if not all(map(self._matcher.accept, answer)):
                    self._matcher = None
            except MatcherError:
                self._matcher = None

    def propose(self, count: int) -> list[int]:
        if self._matcher is not None and self._prompt is not None:
            try:
                return self._drafter.propose(self._matcher, count, self._prompt)
            except MatcherError:
                self._matcher = None
        self._lookup.extend(self.tokens[self._looked_up :])
        self._looked_up = len(self.tokens)
        return self._lookup.propose(count)

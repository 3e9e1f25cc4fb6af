"""SGLang's n-gram worker, with our drafts in place of its corpus."""

from __future__ import annotations

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sglang.srt.speculative.ngram_worker import NGRAMWorker

from .._follower import Follower, drafter_for
from ._backend import RequestGrammar

_logger = logging.getLogger("sglang.tokenrail")


class Worker(NGRAMWorker):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.ngram_corpus = _Drafts(self.target_worker.tokenizer, self.draft_token_num)
        # The worker passes on so many of a request's last tokens, which must hold a whole step's.
        self.max_trie_depth = self.draft_token_num + 1

    def _prepare_draft_tokens(self, batch: Any) -> Any:
        self.ngram_corpus.requests = batch.reqs
        return super()._prepare_draft_tokens(batch)


class _Drafts:
    """What the worker asks of a corpus. That would share text between requests, and this keeps none."""

    def __init__(self, tokenizer: Any, width: int) -> None:
        self.requests: list[Any] = []
        self._drafter, self._width = drafter_for(tokenizer), width
        self._followers: dict[str, Follower] = {}

    def batch_get(
        self, ids: list[str], tails: list[list[int]], lengths: list[int]
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """For each request a chain, which starts at its last token and is filled up with token 0."""
        chains = np.zeros((len(ids), self._width), np.int64)
        for chain, request, tail, length in zip(chains, self.requests, tails, lengths):
            chain[0] = tail[-1]
            try:
                drafts = self._follow(request, tail, length).propose(self._width - 1)
                chain[1 : 1 + len(drafts)] = drafts
            except Exception:
                # It would end the scheduler.
                _logger.exception("Request %s gets no drafts.", request.rid)
        ancestors = np.tril(np.ones((len(ids), self._width, self._width), np.int64))
        return chains.ravel(), ancestors.ravel()

    def _follow(self, request: Any, tail: list[int], length: int) -> Follower:
        follower = self._followers.get(request.rid)
        if follower is None or not 0 <= length - len(follower.tokens) <= len(tail):
            follower = self._followers[request.rid] = self._start(request)
        follower.extend(tail[len(tail) - (length - len(follower.tokens)) :])
        return follower

    def _start(self, request: Any) -> Follower:
        wrapper, prompt = request.grammar, request.origin_input_ids_unpadded
        grammar = getattr(wrapper, "grammar", wrapper)
        matcher = grammar.new_matcher() if isinstance(grammar, RequestGrammar) else None

        def answer_start(tokens: list[int], known: int) -> int | None:
            """The scheduler's own matcher has taken the part of the output that is the answer."""
            taken: int = grammar.token_count
            return len(prompt) + len(request.output_ids) - taken if taken else None

        follower = Follower(self._drafter, prompt, matcher, answer_start)
        follower.extend(list(request.output_ids))
        return follower

    def erase_match_state(self, ids: list[str]) -> None:
        for id_ in ids:
            self._followers.pop(id_, None)

    def reset(self) -> None:
        self._followers.clear()

    def batch_put(self, tails: list[list[int]]) -> None:
        """Nothing is kept for other requests."""

    def synchronize(self) -> None:
        """Nothing runs in the background."""

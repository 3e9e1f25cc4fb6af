"""A logits processor for transformers' `generate`."""

from __future__ import annotations

import numpy as np
import torch
import transformers

from ._bitmask import apply_masks
from ._compiler import CompiledGrammar
from ._generation import RowFollower
from ._native import Matcher, MatcherError
from ._vocabulary import TokenIds, id_list

__all__ = ["LogitsProcessor"]


class LogitsProcessor(transformers.LogitsProcessor):
    """Makes each sequence of a `generate` follow a grammar, from the end of its prompt.

        model.generate(**inputs, logits_processor=[LogitsProcessor(compiled)])

    It works with padded batches, several samples, beam search, and assisted or prompt-lookup
    decoding. It may be used again, for one `generate` at a time.

    Args:
        stop_tokens: The tokens that end a sequence, in place of the vocabulary's EOS.
        token_budget: Each text will be complete within this many tokens. With one less than
            `max_new_tokens`, the stop token fits too.
    """

    # Continuous batching passes tokens without their rows.
    supports_continuous_batching = False

    def __init__(
        self,
        compiled: CompiledGrammar,
        stop_tokens: TokenIds | None = None,
        token_budget: int | None = None,
    ) -> None:
        if not isinstance(compiled, CompiledGrammar):
            kind = type(compiled).__name__
            raise TypeError(f"a LogitsProcessor takes what `Compiler.compile` gives, not {kind}")
        stop_ids = id_list(stop_tokens)
        self._start = compiled.matcher(stop_ids, token_budget)
        self._stop_tokens = stop_ids or compiled.vocabulary.eos
        self.reset()

    def reset(self) -> None:
        """Takes the next call as the start of a `generate`.

        The processor sees that by itself, unless the new prompt could be a step of the last
        `generate`: its prompt, perhaps some of its output, and one more token that the grammar allows.
        """
        # By the number of logits: an assistant with another tokenizer has rows of its own.
        self._followers: dict[int, RowFollower] = {}

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        width = scores.shape[-1]
        if width not in self._followers:
            self._followers[width] = RowFollower(self._start)
        matchers = self._followers[width].step(input_ids.cpu().numpy().astype(np.int64))

        # Prompt lookup passes the same scores again, so they must not change.
        masked = scores.clone()
        self._mask(masked, matchers)
        # Another processor may have ruled out all that the grammar allows, as `min_new_tokens`
        # does when only EOS is left. The grammar wins.
        starved = torch.isneginf(masked.amax(dim=-1)).nonzero().flatten().tolist()
        if starved:
            masked[starved] = 0
            self._mask(masked, matchers)
        return masked

    def _mask(self, scores: torch.Tensor, matchers: list[Matcher | None]) -> None:
        """A row without a matcher has stopped or left the grammar, and may only stop."""
        for result in apply_masks(scores, matchers):
            if isinstance(result, MatcherError):
                raise result
        if ended := [row for row, matcher in enumerate(matchers) if matcher is None]:
            # A tokenizer may have more tokens than the model has logits.
            stops = [token for token in self._stop_tokens if token < scores.shape[-1]]
            refused = torch.ones(scores.shape[-1], dtype=torch.bool, device=scores.device)
            refused[stops] = False
            scores[ended] = scores[ended].masked_fill_(refused, -np.inf)

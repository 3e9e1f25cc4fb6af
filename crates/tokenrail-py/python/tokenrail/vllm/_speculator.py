"""The speculative method `tokenrail`. It lives in the worker, and so has matchers of its own.

An exception from here would end the engine, so a request loses its drafts instead. Each tensor-parallel
rank has a speculator and all must draft alike, so nothing here depends on time or on another thread.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from vllm.reasoning import ReasoningParserManager
from vllm.tokenizers import cached_tokenizer_from_config
from vllm.v1.structured_output.request import get_structured_output_key
from vllm.v1.worker.gpu.spec_decode.speculator import BaseSpeculator

from .._follower import AnswerStart, Follower, drafter_for
from .._native import Matcher
from ._backend import compile_constraint, compiler_for, logger, request_settings

# The scheduler cuts a row at this, but only a structured request's under sync scheduling. Anywhere else
# it would reach the model's embedding, so those rows are filled with a real token.
_NO_DRAFT = -1
_FILLER = 0


class Speculator(BaseSpeculator):
    # vLLM passes `req_states` only to a constructor that has a parameter of this name.
    def __init__(self, vllm_config: Any, device: torch.device, req_states: Any) -> None:
        model, self._config = vllm_config.model_config, vllm_config.structured_outputs_config
        self._tokenizer = cached_tokenizer_from_config(model)
        self._size = model.get_vocab_size()
        if self._tokenizer is not None:
            self._compiler, _ = compiler_for(self._tokenizer, self._size, self._config)
        self._width: int = vllm_config.num_speculative_tokens
        self._is_async = vllm_config.scheduler_config.async_scheduling
        self._device, self._states = device, req_states
        # A step samples this many tokens at most.
        self._window = torch.arange(-self._width - 1, 0, device=device)
        # Both by slot.
        self._padding = np.full((vllm_config.scheduler_config.max_num_seqs, 1), _FILLER, np.int64)
        self._followers: dict[int, Follower] = {}
        self.reset_state()

    def reset_state(self) -> None:
        """Forgets the layout of the warm-up's requests."""
        self._drafter = drafter_for(self._tokenizer)

    def init_cudagraph_manager(self, cudagraph_mode: Any) -> None:
        """There is no graph."""

    def capture(self) -> None:
        """There is no graph."""

    def add_request(self, req_index: int, new_req_data: Any) -> None:
        """A preemption is not announced, and a resumed request comes with its output."""
        params = new_req_data.sampling_params
        is_structured = params is not None and params.structured_outputs is not None
        is_structured = is_structured and not params.structured_outputs.all_constraints_none()
        self._padding[req_index] = _NO_DRAFT if is_structured and not self._is_async else _FILLER
        self._followers.pop(req_index, None)
        try:
            tokens, length = new_req_data.prefill_token_ids, new_req_data.prompt_len
            prompt, matcher = tokens[:length], self._matcher(params) if is_structured else None
            answer_start = self._answer_start(prompt) if matcher else None
            follower = Follower(self._drafter, prompt, matcher, answer_start)
            follower.extend(list(tokens[length:]))
            self._followers[req_index] = follower
        except Exception:  # noqa: BLE001
            logger.exception("Request %s gets no drafts.", new_req_data.req_id)

    def on_requests_finished(self, finished_req_ids: set[str]) -> None:
        for id_ in finished_req_ids:
            self._followers.pop(self._states.req_id_to_index.get(id_, -1), None)

    def propose(
        self,
        input_batch: Any,
        attn_metadata: Any,
        slot_mappings: Any,
        last_hidden_states: torch.Tensor,
        aux_hidden_states: Any,
        num_sampled: torch.Tensor,
        *args: Any,
        dummy_run: bool = False,
        num_speculative_tokens: int | None = None,
        **kwargs: Any,
    ) -> torch.Tensor:
        """A row of drafts for each request, in the batch's order."""
        slots = input_batch.idx_mapping_np.tolist()
        drafts = self._padding[slots].repeat(self._width, axis=1)
        count = self._width if num_speculative_tokens is None else num_speculative_tokens
        steps = [] if dummy_run else self._read_step(input_batch, num_sampled)
        for row, slot, (sampled, length, *last) in zip(drafts, slots, steps):
            # Nothing is sampled for an unfinished prefill.
            if sampled and slot in self._followers:
                tokens = self._draft(slot, length, last, count)
                row[: len(tokens)] = tokens
        return torch.from_numpy(drafts).to(self._device)

    def _read_step(self, input_batch: Any, num_sampled: torch.Tensor) -> list[list[int]]:
        """By row: how many tokens were sampled, its length, and its last tokens. It is one copy."""
        slots = input_batch.idx_mapping.long()
        lengths = self._states.total_len.gpu[slots][:, None]
        last = self._states.all_token_ids.gpu[slots[:, None], (lengths + self._window).clamp(min=0)]
        sampled = num_sampled[: len(slots), None].to(last.dtype)
        rows: list[list[int]] = torch.cat((sampled, lengths, last), dim=1).tolist()
        return rows

    def _draft(self, slot: int, length: int, last: list[int], count: int) -> list[int]:
        follower = self._followers.pop(slot)
        if not 0 <= (new := length - len(follower.tokens)) <= len(last):
            return []
        try:
            follower.extend(last[len(last) - new :])
            tokens = follower.propose(min(count, self._width))
        except Exception:  # noqa: BLE001
            logger.exception("Request %s gets no more drafts.", self._states.index_to_req_id[slot])
            return []
        self._followers[slot] = follower
        # A prompt may hold ids that stand for an image.
        return tokens if max(tokens, default=0) < self._size else []

    def _matcher(self, params: Any) -> Matcher | None:
        constraint = params.structured_outputs
        key, asked = get_structured_output_key(constraint), request_settings(params)
        try:
            return compile_constraint(
                self._compiler, key, self._config, constraint, asked
            ).matcher()
        except ValueError:
            # Another backend serves a grammar that we refuse.
            return None

    def _answer_start(self, prompt: list[int]) -> AnswerStart | None:
        """As the scheduler finds the end of reasoning. None if the grammar holds from the start."""
        if not self._config.reasoning_parser or self._config.enable_in_reasoning:
            return None
        if len(plugin := self._config.reasoning_parser_plugin or "") > 3:
            ReasoningParserManager.import_reasoning_parser(plugin)
        parser_class = ReasoningParserManager.get_reasoning_parser(self._config.reasoning_parser)
        parser = parser_class(tokenizer=self._tokenizer)

        def find(tokens: list[int], known: int) -> int | None:
            if (end := parser.find_reasoning_end(tokens[known:])) is not None:
                start: int = known + end.offset + (not end.implicit)
                return start if start <= len(tokens) else None
            return (
                len(tokens) if parser.is_reasoning_end_streaming(tokens, tokens[known:]) else None
            )

        return None if parser.is_reasoning_end(prompt) else find

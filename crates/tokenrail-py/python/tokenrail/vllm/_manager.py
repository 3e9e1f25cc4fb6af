"""The engine's side: the masks of a batch, and what is reported when a request or a step ends."""

from __future__ import annotations

import sys
from collections.abc import Collection
from typing import Any

from vllm.outputs import RequestError
from vllm.v1.request import RequestStatus
from vllm.v1.structured_output import StructuredOutputManager
from vllm.v1.structured_output.request import StructuredOutputRequest
from vllm.v1.structured_output.utils import allocate_token_bitmask, strip_speculative_padding

from .._native import Matcher, ReusedRows
from . import _metrics
from ._backend import Backend, logger
from ._config import NAME
from ._request import RequestGrammar

CLOSED_EARLY = "tokenrail_close_within_max_tokens"
_REFUSED_TOKEN = (
    "the sampler chose a token that the grammar does not allow, as it must if `allowed_token_ids`, "
    "`bad_words` or a logits processor forbids all that it does"
)


class Manager(StructuredOutputManager):
    """vLLM's manager, in an engine that has chosen us."""

    _failures: dict[str, str]
    _has_news: bool
    _has_python_frontend: bool
    _rows: ReusedRows | None

    @staticmethod
    def take_over(manager: Any) -> None:
        manager.__class__ = Manager
        manager._failures, manager._rows = {}, None
        manager._has_news = manager._has_python_frontend = False
        manager.fill_bitmask_parallel_threshold = sys.maxsize
        model = manager.vllm_config.model_config
        # A tokenizer that cannot be read stops the server now, and not its first request.
        if not model.skip_tokenizer_init and getattr(model, "runner_type", None) != "pooling":
            manager._get_backend(None)

    def _get_backend(self, backend_name: str | None) -> Backend:
        # Whatever the name: the Rust frontend skips the validator, and asks for a built-in one.
        self._has_python_frontend |= backend_name == NAME
        self._has_news = True
        if NAME not in self.backends:
            self.backends[NAME] = Backend(self.vllm_config, self.tokenizer)
        backend: Backend = self.backends[NAME]
        return backend

    @staticmethod
    def _create_grammar(request: Any, backend: Backend) -> RequestGrammar:
        return backend.grammar_of(request)

    def start_turn(self, session: Any) -> None:
        """Gives a turn of a streaming input its own grammar. vLLM would keep the first, ended one."""
        structured = StructuredOutputRequest.from_sampling_params(session.sampling_params)
        earlier, session.structured_output_request = session.structured_output_request, structured
        if earlier is not None and session.stop_reason == CLOSED_EARLY:
            session.stop_reason = None
        if structured is None:
            return
        structured.reasoning_parser_kwargs = getattr(earlier, "reasoning_parser_kwargs", None)
        try:
            # vLLM began to compile it when the input came, so it is usually in the cache.
            structured.grammar = self._get_backend(structured.params._backend).grammar_of(session)
        except (ValueError, TypeError, RuntimeError) as error:
            structured.grammar = error
            session.status = RequestStatus.WAITING_FOR_STRUCTURED_OUTPUT_GRAMMAR

    def grammar_bitmask(
        self,
        requests: dict[str, Any],
        structured_output_request_ids: list[str],
        scheduled_spec_decode_tokens: dict[str, list[int]],
    ) -> Any:
        ids, drafted = structured_output_request_ids, scheduled_spec_decode_tokens
        if not ids:
            return None
        rows, self._has_news = self._rows or self._allocate(), True
        # The property `grammar` costs as much as a mask, and has been read for a scheduled request.
        grammars = [requests[id_].structured_output_request._grammar for id_ in ids]
        wanted = [
            getattr(grammar, "batched", None) or self._wanted(requests[id_], drafted.get(id_, ()))
            for id_, grammar in zip(ids, grammars)
        ]
        drafts = [drafted.get(id_, ()) for id_ in ids] if drafted else None
        for index, error in rows.fill(wanted, drafts):
            requests[ids[index]].structured_output_request.grammar.fail(error)
            wanted[index] = None
        for index in [index for index, one in enumerate(wanted) if one is None]:
            self._fill_by_vllm(requests, ids[index], drafted, index * self._stride)
        return self._array[: len(ids) * self._stride]

    def _allocate(self) -> ReusedRows:
        config = self.vllm_config
        # vLLM 0.35 verifies every draft, and has only the second.
        drafts = getattr(config, "num_spec_tokens_for_verification", config.num_speculative_tokens)
        self._stride: int = 1 + drafts
        count = config.scheduler_config.max_num_seqs * self._stride
        self._tensor = allocate_token_bitmask(count, config.model_config.get_vocab_size())
        self._array = self._tensor.numpy()
        self._rows = ReusedRows(self._array, self._stride)
        return self._rows

    def _wanted(self, request: Any, drafts: Any) -> Matcher | tuple[int, ...] | None:
        """What `ReusedRows.fill` is to do for a request that has not joined the batch."""
        grammar: RequestGrammar = request.structured_output_request.grammar
        drafts = strip_speculative_padding(drafts)
        bounds = self._get_constraint_bounds(request, drafts)
        if bounds.constraint_start == 0:
            return grammar.join_batch()
        if bounds.grammar_start <= len(drafts):
            return None
        forbidden_in_reasoning: tuple[int, ...] = self._masked_reasoning_ends(request)
        return forbidden_in_reasoning

    def _fill_by_vllm(
        self, requests: dict[str, Any], id_: str, drafted: dict[str, list[int]], first: int
    ) -> None:
        """Row by row, for the rare request whose rows are not simply its matcher's masks."""
        self._grammar_bitmask = self._tensor[first : first + self._stride]
        rows = super().grammar_bitmask(requests, [id_], drafted)
        grammar = requests[id_].structured_output_request.grammar
        if grammar.failure is not None:
            # vLLM leaves the rows after a refused draft open. They would be sampled from if the
            # draft was valid, and refused only because the request passed a limit.
            grammar.allow_only_stop(rows)

    def accept_tokens(self, request: Any, new_token_ids: list[int]) -> bool:
        """The scheduler has just decided whether the request stops, and has not yet said why."""
        if (structured := request.structured_output_request) is None:
            return True
        if not super().accept_tokens(request, new_token_ids):
            self._note_failure(request, structured.grammar.failure)
            return False
        if request.status == RequestStatus.FINISHED_STOPPED and structured.grammar.was_cut_short():
            if structured.grammar.asked_for_closing:
                request.stop_reason = CLOSED_EARLY
            else:
                request.status, request.stop_reason = RequestStatus.FINISHED_LENGTH_CAPPED, None
        return True

    def _note_failure(self, request: Any, failure: str | None) -> None:
        if failure is None:
            self.backends[NAME].tally.count("failures", "refused_token")
        message = f"The structured output failed: {failure or _REFUSED_TOKEN}"
        logger.error("Request %s: %s", request.request_id, message)
        self._failures[request.request_id] = request.stop_reason = message
        self._has_news = True

    def report(self, batches: Collection[Any]) -> None:
        """Adds the causes of failures, and our figures, to what a step sends to the frontends."""
        if self._failures:
            for output in (output for batch in batches for output in batch.outputs):
                if message := self._failures.get(output.request_id):
                    output.error = RequestError(code="structured_output_error", message=message)
            self._failures.clear()
        # Only our hook in the frontend knows to take the figures out again.
        if self._has_news and self._has_python_frontend:
            for stats in (batch.scheduler_stats for batch in batches):
                if stats is not None:
                    _metrics.load(stats, self.backends[NAME].tally.take_changes())
                    self._has_news = False

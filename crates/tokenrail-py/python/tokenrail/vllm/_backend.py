"""Translates vLLM's calls: a request's parameters into a grammar, and its steps into a matcher's."""

from __future__ import annotations

import functools
import json
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from vllm.exceptions import VLLMValidationError
from vllm.logger import init_logger
from vllm.v1.request import RequestStatus
from vllm.v1.structured_output.backend_types import (
    StructuredOutputBackend,
    StructuredOutputGrammar,
)
from vllm.v1.structured_output.request import get_structured_output_key
from vllm.v1.structured_output.utils import allocate_token_bitmask

from .._bitmask import allow_only
from .._compiler import CompiledGrammar, Compiler
from .._grammar import Grammar
from .._native import GrammarError, Matcher, MatcherError, is_likely_lark
from .._plugins import is_switched_on
from .._reading import ReadOptions
from .._vocabulary import Vocabulary
from ._harmony import with_header_markers

# Under vLLM's name, to be printed by its handlers.
logger = init_logger("vllm.tokenrail")

_CLOSES_BY_DEFAULT = is_switched_on("TOKENRAIL_CLOSE_WITHIN_MAX_TOKENS")


@functools.lru_cache(maxsize=4)
def _compiler(tokenizer: Any, vocab_size: int) -> Compiler:
    vocabulary = Vocabulary.from_tokenizer(tokenizer, size=vocab_size)
    # vLLM decodes the output after its prompt, so a first token's space reaches the client.
    return Compiler(vocabulary.with_leading_space_dropped(False))


def _compile(compiler: Compiler, key: tuple[Any, str], config: Any, params: Any) -> CompiledGrammar:
    """`config` has the server's options and `params` the request's, if there is a request."""

    def is_set(option: str) -> bool:
        return bool(getattr(config, option) or getattr(params, option, False))

    options: ReadOptions = {"closed_objects": is_set("disable_additional_properties")}
    if is_set("disable_any_whitespace"):
        options["whitespace"] = "compact"
    else:
        options["whitespace_pattern"] = getattr(params, "whitespace_pattern", None)

    kind, text = key
    match kind.name:
        case "JSON":
            return compiler.compile_text(text, "json-schema", **options)
        case "JSON_OBJECT":
            return compiler.compile_text('{"type": "object"}', "json-schema", **options)
        case "REGEX":
            return compiler.compile_text(text, "python-regex")
        case "GRAMMAR":
            return compiler.compile_text(
                text, "llguidance" if is_likely_lark(text) else "gbnf", **options
            )
        case "STRUCTURAL_TAG":
            return compiler.compile_text(with_header_markers(text), "structural-tag", **options)
        case "CHOICE":
            return compiler.compile(Grammar.from_choices(json.loads(text)))
        case other:
            raise GrammarError(f"tokenrail does not support {other.lower()} requests")


def _closes_within_max_tokens(params: Any) -> bool:
    wish = (params.extra_args or {}).get("tokenrail_close_within_max_tokens", _CLOSES_BY_DEFAULT)
    if wish not in (0, 1):
        raise ValueError(f"tokenrail_close_within_max_tokens must be 1 or 0, not {wish!r}")
    return bool(wish)


def validate(params: Any, model_config: Any, config: Any, tokenizer: Any) -> None:
    """Raises what vLLM answers with HTTP 400, unless the request's grammar compiles."""
    compiler = _compiler(tokenizer, model_config.get_vocab_size())
    try:
        key = get_structured_output_key(params.structured_outputs)
        compiled = _compile(compiler, key, config, params.structured_outputs)
        if _closes_within_max_tokens(params) and params.max_tokens is not None:
            compiled.matcher(token_budget=params.max_tokens - 1)
    except (ValueError, TypeError, MatcherError) as error:
        raise VLLMValidationError(f"Invalid structured outputs: {error}") from error
    for warning in compiled.warnings:
        if warning.narrows:
            logger.info("A schema is enforced more narrowly than it says: %s", warning)


def validate_stream(params: Any, input_processor: Any) -> None:
    """vLLM validates a request in its first step, by when a stream has sent its status."""
    if getattr(params, "structured_outputs", None) and params.output_kind.name == "DELTA":
        params._validate_structured_outputs(
            input_processor.model_config,
            input_processor.structured_outputs_config,
            input_processor.tokenizer,
        )


def refuse_beam_search(request: Any) -> None:
    """The server's beam search, unlike `LLM.beam_search`, would drop the constraint."""
    if request.extract_structured_outputs() is not None:
        raise VLLMValidationError(
            "Structured outputs are not supported with `use_beam_search`.",
            parameter="use_beam_search",
        )


def for_beam_search(vllm_config: Any, tokenizer: Any, params: Any) -> tuple[Backend, Any, Any]:
    backend = Backend.of(vllm_config, tokenizer)
    backend.params = params
    return backend, get_structured_output_key(params), allocate_token_bitmask(1, backend.vocab_size)


def report_cut(request: Any) -> None:
    """Ends a request with "length" in place of "stop" if its budget closed the text."""
    if (
        request.status == RequestStatus.FINISHED_STOPPED
        and request.use_structured_output
        and request.structured_output_request.grammar.was_cut_short()
    ):
        request.status, request.stop_reason = RequestStatus.FINISHED_LENGTH_CAPPED, None


@dataclass
class _Lengths:
    """What a request asks about the length of its output, reasoning included."""

    output: Sequence[int]
    min_tokens: int
    close_within: int | None
    rows_per_request: int

    def position(self, row: int) -> int:
        """The output tokens before the one that this row of the bitmask is for."""
        return len(self.output) + row % self.rows_per_request


class Backend(StructuredOutputBackend):
    """One per engine."""

    # The options for `compile_grammar`, which vLLM calls without a request.
    params: Any = None
    _tensor: Any = None
    _array: NDArray[np.int32]

    @staticmethod
    def of(vllm_config: Any, tokenizer: Any) -> Backend:
        backend = Backend(vllm_config, tokenizer, vllm_config.model_config.get_vocab_size())
        backend.compiler = _compiler(tokenizer, backend.vocab_size)
        return backend

    def compile_grammar(
        self, request_type: Any, grammar_spec: str, stop_token_ids: set[int] | None = None
    ) -> RequestGrammar:
        return self._grammar((request_type, grammar_spec), self.params, stop_token_ids)

    def grammar_of(self, request: Any) -> RequestGrammar:
        """vLLM ends the request with the message of whatever this raises."""
        params, structured = request.sampling_params, request.structured_output_request
        grammar = self._grammar(
            structured.structured_output_key, structured.params, params.all_stop_token_ids
        )
        # The Rust frontend does not pass `ignore_eos` on. It only leaves out the EOS id.
        grammar.ignores_eos = params.ignore_eos or params.eos_token_id is None
        close_within = None
        if _closes_within_max_tokens(params):
            room = self.vllm_config.model_config.max_model_len - request.num_prompt_tokens
            close_within = min(request.max_tokens, room)
            grammar.check_budget(close_within)
        if params.min_tokens or close_within is not None:
            rows = self.vllm_config.num_speculative_tokens + 1
            output = request.output_token_ids
            grammar.lengths = _Lengths(output, params.min_tokens, close_within, rows)
        return grammar

    def _grammar(
        self, key: tuple[Any, str], params: Any, stop_tokens: Collection[int] | None
    ) -> RequestGrammar:
        compiled = _compile(self.compiler, key, self.vllm_config.structured_outputs_config, params)
        stops = [token for token in stop_tokens or () if 0 <= token < self.vocab_size]
        stops = stops or compiled.vocabulary.eos
        return RequestGrammar(self, compiled.matcher(stops), stops)

    def as_array(self, bitmask: Any) -> NDArray[np.int32]:
        """The engine has one bitmask, and viewing a tensor as an array costs more than a mask."""
        if bitmask is not self._tensor:
            self._array = bitmask if isinstance(bitmask, np.ndarray) else bitmask.numpy()
            self._tensor = bitmask
        return self._array

    def destroy(self) -> None:
        """The compiler stays, for the validator and the next beam search."""


class RequestGrammar(StructuredOutputGrammar):
    """One per request.

    An exception from here would end the engine. So a request that passes a limit is marked as
    failed: its masks allow only a stop token, and that is refused, which vLLM reports as an error.
    """

    def __init__(self, backend: Backend, matcher: Matcher, stop_tokens: list[int]) -> None:
        self.has_failed = False
        self.ignores_eos = False
        self.lengths: _Lengths | None = None
        self._backend = backend
        self._matcher = matcher
        self._stop_tokens = stop_tokens
        self._reasoning_tokens: int | None = None

    def accept_tokens(self, request_id: str, tokens: list[int]) -> bool:
        if self.has_failed:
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
            self._fail(error)
            return False
        return True

    def validate_tokens(self, tokens: list[int]) -> list[int]:
        if self.has_failed or self.is_terminated():
            return []
        try:
            valid = tokens[: self._matcher.count_valid(tokens)]
        except MatcherError as error:
            self._fail(error)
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
            self._fail(error)

    def fill_bitmask(self, bitmask: Any, batch_index: int) -> None:
        array = self._backend.as_array(bitmask)
        try:
            if self.has_failed:
                allow_only(array[batch_index], self._stop_tokens)
            elif self.lengths is None:
                self._matcher.fill_mask(array, batch_index)
            else:
                self._fill_within(self.lengths, array, batch_index)
        except MatcherError as error:
            self._fail(error)
            allow_only(array[batch_index], self._stop_tokens)

    def is_terminated(self) -> bool:
        # vLLM stops masking a terminated request. Under `ignore_eos` it gets more stop tokens.
        return self._matcher.is_finished() and not (self.ignores_eos or self.has_failed)

    def reset(self) -> None:
        self._matcher.reset()
        self.has_failed = False

    def was_cut_short(self) -> bool:
        return self._matcher.was_cut_short()

    def check_budget(self, max_tokens: int) -> None:
        """Raises `ValueError` unless the shortest text and a stop token fit."""
        self._matcher.fork().set_token_budget(max_tokens - 1)

    def allow_only_stop(self, rows: NDArray[np.int32]) -> None:
        for words in rows:
            allow_only(words, self._stop_tokens)

    def _fill_within(self, lengths: _Lengths, array: NDArray[np.int32], row: int) -> None:
        matcher, position = self._matcher, lengths.position(row)
        # This is known once the answer starts, and changes if that was in a rejected draft.
        reasoning_tokens = position - matcher.token_count
        if lengths.close_within is not None and reasoning_tokens != self._reasoning_tokens:
            self._reasoning_tokens = reasoning_tokens
            try:
                matcher.set_token_budget(lengths.close_within - position - 1)
            except ValueError:
                # Reasoning has left too little room, so the request will end for its length.
                matcher.set_token_budget(sys.maxsize)
        matcher.fill_mask(array, row)

        # Hold the stop tokens back for `min_tokens`, unless the grammar has nothing else left.
        if position < lengths.min_tokens and matcher.is_complete():
            stops = np.empty_like(array[row])
            allow_only(stops, self._stop_tokens)
            if (others := array[row] & ~stops).any():
                array[row] = others

    def _fail(self, error: MatcherError) -> None:
        self.has_failed = True
        logger.error("A structured output request ends with an error: %s", error)

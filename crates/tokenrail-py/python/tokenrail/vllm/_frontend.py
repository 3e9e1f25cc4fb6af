"""Refuses a bad request before it reaches the engine, so that its client gets an HTTP 400."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from vllm.exceptions import VLLMValidationError
from vllm.v1.structured_output.request import get_structured_output_key
from vllm.v1.structured_output.utils import allocate_token_bitmask

from .._native import GrammarError, MatcherError
from . import _backend, _metrics
from ._config import NAME, with_backend

# vLLM's own checks run by the route for any name that starts so. Only xgrammar's is skipped.
_STAND_IN = "xgrammar:tokenrail"


def validate(
    vllm_checks: Callable[..., None], params: Any, model_config: Any, config: Any, tokenizer: Any
) -> None:
    """Raises unless the request's settings are known, and its grammar compiles."""
    if (constraint := params.structured_outputs) is not None:
        stand_in = copy.copy(params)
        stand_in.structured_outputs = copy.copy(constraint)
        if constraint._backend in (NAME, config.backend):
            stand_in.structured_outputs._backend = None
        vllm_checks(stand_in, model_config, with_backend(config, _STAND_IN), tokenizer)
    try:
        asked = _backend.request_settings(params)
    except ValueError as error:
        _metrics.publish("frontend", {"refusals:request": 1})
        raise VLLMValidationError(str(error), parameter="vllm_xargs") from error
    if constraint is None:
        return

    compiler, tally = _backend.compiler_for(tokenizer, model_config.get_vocab_size(), config)
    try:
        key = get_structured_output_key(constraint)
        compiled = _backend.compile_constraint(compiler, key, config, constraint, asked)
        if _backend.closes_within_max_tokens(config, params) and params.max_tokens is not None:
            compiled.matcher(token_budget=params.max_tokens - 1)
    except (ValueError, TypeError, MatcherError) as error:
        if not isinstance(error, GrammarError):
            tally.count("refusals", "request")
        raise VLLMValidationError(f"Invalid structured outputs: {error}") from error
    finally:
        # The engine compiles the grammar too, and counts its warnings.
        changes = tally.take_changes().items()
        _metrics.publish("frontend", {k: v for k, v in changes if not k.startswith("warnings")})
    # An engine that runs without this plugin refuses the name, and so the request.
    constraint._backend = NAME


def validate_stream(params: Any, input_processor: Any) -> None:
    """vLLM validates a request in its first step, by when a stream has sent its status."""
    if hasattr(params, "structured_outputs") and params.output_kind.name == "DELTA":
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


def for_beam_search(vllm_config: Any, tokenizer: Any, params: Any) -> tuple[Any, Any, Any]:
    backend = _backend.Backend(vllm_config, tokenizer)
    backend.params = params
    return backend, get_structured_output_key(params), allocate_token_bitmask(1, backend.vocab_size)

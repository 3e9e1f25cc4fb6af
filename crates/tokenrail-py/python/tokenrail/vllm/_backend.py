"""Turns a request's parameters into a grammar."""

from __future__ import annotations

import functools
import json
from collections.abc import Collection
from typing import Any

from vllm.logger import init_logger
from vllm.v1.structured_output.backend_types import StructuredOutputBackend

from .. import _settings
from .._compiler import CompiledGrammar, Compiler
from .._grammar import Grammar
from .._native import GrammarError, is_likely_lark
from .._vocabulary import Vocabulary
from .._warmer import warm_soon
from .._warning_log import WarningLog
from ._config import server_settings
from ._metrics import Tally
from ._request import Lengths, RequestGrammar

# Under vLLM's name, to be printed by its handlers.
logger = init_logger("vllm.tokenrail")


def compiler_for(tokenizer: Any, vocab_size: int, config: Any) -> tuple[Compiler, Tally]:
    """The process's one for this model."""
    return _compiler(tokenizer, vocab_size, **_settings.compiler_limits(server_settings(config)))


@functools.lru_cache(maxsize=4)
def _compiler(tokenizer: Any, vocab_size: int, **limits: Any) -> tuple[Compiler, Tally]:
    vocabulary = Vocabulary.from_tokenizer(tokenizer, size=vocab_size)
    # vLLM decodes the output after its prompt, so a first token's space reaches the client.
    compiler = Compiler(vocabulary.with_leading_space_dropped(False), **limits)
    return compiler, Tally(compiler)


def compile_constraint(
    compiler: Compiler, key: tuple[Any, str], config: Any, params: Any, asked: _settings.Settings
) -> CompiledGrammar:
    """`config` has the server's options. `params` and `asked` have the request's, if there is one."""

    def is_set(option: str) -> bool:
        return bool(getattr(config, option) or getattr(params, option, False))

    options = _settings.read_options(server_settings(config) | asked)
    options["closed_objects"] = is_set("disable_additional_properties")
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
            return compiler.compile_text(text, "structural-tag", **options)
        case "CHOICE":
            return compiler.compile(Grammar.from_choices(json.loads(text)))
        case other:
            raise GrammarError(f"tokenrail does not support {other.lower()} requests")


def request_settings(params: Any) -> _settings.Settings:
    return _settings.of_request(params.extra_args, can_close=True)


def closes_within_max_tokens(config: Any, params: Any) -> bool:
    # The proxy of a disaggregated server asks the prefill for one token, and the decoder for the rest.
    transfer = (params.extra_args or {}).get("kv_transfer_params")
    if isinstance(transfer, dict) and transfer.get("do_remote_decode"):
        return False
    return bool((server_settings(config) | request_settings(params)).get("close_within_max_tokens"))


class Backend(StructuredOutputBackend):
    """One per engine."""

    # The options for `compile_grammar`, which vLLM calls without a request.
    params: Any = None

    def __init__(self, vllm_config: Any, tokenizer: Any) -> None:
        super().__init__(vllm_config, tokenizer, vllm_config.model_config.get_vocab_size())
        self._config = vllm_config.structured_outputs_config
        self._compiler, self.tally = compiler_for(tokenizer, self.vocab_size, self._config)
        self._warnings = WarningLog(logger)

    def compile_grammar(
        self, request_type: Any, grammar_spec: str, stop_token_ids: set[int] | None = None
    ) -> RequestGrammar:
        key = (request_type, grammar_spec)
        compiled = compile_constraint(self._compiler, key, self._config, self.params, {})
        return self._grammar(compiled, stop_token_ids)

    def grammar_of(self, request: Any) -> RequestGrammar:
        """vLLM ends the request with the message of whatever this raises."""
        if self.vllm_config.model_config.is_diffusion:
            raise ValueError("a diffusion model does not write its tokens in order")
        params, structured = request.sampling_params, request.structured_output_request
        key, asked = structured.structured_output_key, request_settings(params)
        compiled = compile_constraint(self._compiler, key, self._config, structured.params, asked)
        self._warnings.note(request.request_id, key, compiled.warnings)
        grammar = self._grammar(compiled, params.all_stop_token_ids)
        # The Rust frontend does not pass `ignore_eos` on. It only leaves out the EOS id.
        grammar.ignores_eos = params.ignore_eos or params.eos_token_id is None
        grammar.asked_for_closing = bool(asked.get("close_within_max_tokens"))
        close_within = None
        if closes_within_max_tokens(self._config, params):
            room = self.vllm_config.model_config.max_model_len - request.num_prompt_tokens
            close_within = min(request.max_tokens, room)
            grammar.check_budget(close_within)
        if params.min_tokens or close_within is not None:
            grammar.lengths = Lengths(request.output_token_ids, params.min_tokens, close_within)
        return grammar

    def _grammar(
        self, compiled: CompiledGrammar, stop_tokens: Collection[int] | None
    ) -> RequestGrammar:
        stops = [token for token in stop_tokens or () if 0 <= token < self.vocab_size]
        stops = stops or compiled.vocabulary.eos
        warm_soon(compiled)
        return RequestGrammar(compiled.matcher(stops), stops)

    def destroy(self) -> None:
        """The compiler stays, for the validator and the next beam search."""

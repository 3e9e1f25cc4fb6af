"""Translates SGLang's calls: a request's constraint into a grammar, and its steps into a matcher's."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from sglang.srt.constrained.base_grammar_backend import (
    BaseGrammarBackend,
    BaseGrammarObject,
    GrammarStats,
    InvalidGrammarObject,
)
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarBackend
from sglang.srt.constrained.torch_ops.token_filter_torch_ops import set_token_filter_torch
from sglang.srt.parser.reasoning_parser import ReasoningParser
from sglang.srt.runtime_context import get_serving
from sglang.srt.utils import is_pin_memory_available

from .. import _settings
from .._bitmask import allow_only, apply_bitmask
from .._compiler import CompiledGrammar, Compiler
from .._grammar import Grammar
from .._native import Matcher, MatcherError, is_likely_lark
from .._reading import Syntax
from .._vocabulary import Vocabulary
from .._warmer import warm_soon
from .._warning_log import WarningLog
from ._admission import KeysWithSettings, Source
from ._frames import framed


def create(tokenizer: Any, vocab_size: int, eos: Collection[int] | None) -> BaseGrammarBackend:
    """The backend, with the server's options."""
    serving, settings = get_serving(), _settings.of_server()
    pattern = serving.constrained_json_whitespace_pattern
    if pattern is None and (most := serving.constrained_json_max_whitespace_cnt) is not None:
        pattern = rf"\s{{0,{most}}}"
    options: dict[str, Any] = {"whitespace_pattern": pattern}
    if serving.constrained_json_disable_any_whitespace:
        options = {"whitespace": "compact"}
    options |= _settings.read_options(settings)
    vocabulary = Vocabulary.from_tokenizer(tokenizer, eos=eos or None, size=vocab_size)
    # SGLang decodes the output after its prompt, so a first token's space reaches the client.
    vocabulary = vocabulary.with_leading_space_dropped(False)
    compiler = Compiler(vocabulary, **_settings.compiler_limits(settings))
    backend = Backend(compiler, options, settings.get("grammar_cache_bytes"))
    # A bad whitespace pattern stops the server now, and not each of its requests.
    backend.compiler.compile_text("{}", "json-schema", **options)

    # SGLang does this for its built-in backends only.
    if serving.reasoning_parser:
        parser = ReasoningParser(
            model_type=serving.reasoning_parser, stream_reasoning=False, tokenizer=tokenizer
        )
        if parser.detector.get_think_end_token_ids(tokenizer):
            return _ReasonerBackend(
                backend, parser, tokenizer, enable_strict_thinking=serving.enable_strict_thinking
            )
    return backend


class _ReasonerBackend(KeysWithSettings, ReasonerGrammarBackend):
    pass


class _Bitmasks:
    """What SGLang asks of a backend and of a grammar alike."""

    @staticmethod
    def allocate_vocab_mask(vocab_size: int, batch_size: int, device: Any) -> torch.Tensor:
        # Whatever the device: for drafts SGLang asks for "cpu", and then copies without waiting.
        shape, is_pinned = (batch_size, (vocab_size + 31) // 32), is_pin_memory_available()
        return torch.full(shape, -1, dtype=torch.int32, device="cpu", pin_memory=is_pinned)

    @staticmethod
    def reset_vocab_mask(vocab_mask: torch.Tensor) -> None:
        vocab_mask.fill_(-1)

    @staticmethod
    def move_vocab_mask(vocab_mask: torch.Tensor, device: Any) -> torch.Tensor:
        return vocab_mask.to(device, non_blocking=True)

    @staticmethod
    def apply_vocab_mask(logits: torch.Tensor, vocab_mask: torch.Tensor) -> None:
        if logits.device.type == "cpu":
            apply_bitmask(logits, vocab_mask)
            return
        # The layout is xgrammar's, for which SGLang has a kernel on each of its devices.
        from sglang.srt.constrained.xgrammar_backend import XGrammarGrammarBackend

        XGrammarGrammarBackend.apply_vocab_mask(logits, vocab_mask)


class Backend(KeysWithSettings, _Bitmasks, BaseGrammarBackend):
    """One per scheduler."""

    is_support_token_filter = True
    set_token_filter = staticmethod(set_token_filter_torch)

    def __init__(
        self, compiler: Compiler, options: dict[str, Any], cache_bytes: int | None
    ) -> None:
        # To SGLang, 0 means no limit.
        super().__init__(cache_limit_bytes=None if cache_bytes is None else max(cache_bytes, 1))
        self.compiler = compiler
        self._options = options
        self._warnings = WarningLog(logging.getLogger("sglang.tokenrail"))
        self._framing_tokens: list[str] = []

    def dispatch_json(self, key_string: str) -> BaseGrammarObject:
        return self._dispatch("json", key_string, "json-schema")

    def dispatch_regex(self, key_string: str) -> BaseGrammarObject:
        return self._dispatch("regex", key_string, "python-regex")

    def dispatch_ebnf(self, key_string: str) -> BaseGrammarObject:
        return self._dispatch(
            "ebnf", key_string, "llguidance" if is_likely_lark(key_string) else "gbnf"
        )

    def dispatch_structural_tag(self, key_string: str) -> BaseGrammarObject:
        return self._dispatch("structural_tag", key_string, "structural-tag")

    def _dispatch(self, kind: str, key_string: str, syntax: Syntax) -> BaseGrammarObject:
        source = key_string if isinstance(key_string, Source) else Source(key_string)
        text = "{}" if (kind, str(source)) == ("json", "$$ANY$$") else str(source)
        options = self._options | dict(source.settings)
        try:
            compiled = self.compiler.compile_text(text, syntax, **options)
        except ValueError as error:
            return InvalidGrammarObject(str(error))
        self._warnings.note(source.request_id, text, compiled.warnings)
        warm_soon(compiled)
        stats = GrammarStats(dispatch_type=kind)
        return RequestGrammar(compiled, stats, lambda: Grammar.from_text(text, syntax, **options))

    def reserve_framing_tokens(self, token_ids: Sequence[int]) -> None:
        # Those that the tokenizer calls special are never text as it is.
        texts = filter(None, map(self.compiler.vocabulary.token_bytes, token_ids))
        self._framing_tokens = [text.decode() for text in texts]

    def compile_framed_grammar(
        self, grammar: RequestGrammar, frame: Callable[[dict[str, Any]], dict[str, Any]]
    ) -> BaseGrammarObject:
        try:
            whole = framed(grammar.read(), frame).with_marker_tokens(self._framing_tokens)
            compiled = self.compiler.compile(whole)
        except ValueError as error:
            # None would leave a direct answer unconstrained.
            return InvalidGrammarObject(str(error))
        warm_soon(compiled)
        return RequestGrammar(compiled, GrammarStats(dispatch_type="structural_tag"), lambda: whole)


class RequestGrammar(_Bitmasks, BaseGrammarObject):
    """One per request.

    SGLang aborts a request alone only for a `ValueError` from `accept_token`. So a request that
    passes a limit is marked as failed: its masks allow only EOS, and accepting that raises.
    """

    def __init__(
        self, compiled: CompiledGrammar, stats: GrammarStats, read: Callable[[], Grammar]
    ) -> None:
        super().__init__()
        self.read = read
        self.grammar_stats = stats
        self.current_token: int | None = None
        self._compiled = compiled
        self._matcher = compiled.matcher()
        self._failure: str | None = None

    def accept_token(self, token: int) -> None:
        if self.is_terminated():
            return
        if not self.try_accept_tokens([token]):
            raise ValueError(self._failure or f"the grammar does not allow token {token} here")

    def try_accept_tokens(self, tokens: list[int]) -> bool:
        if self._failure or self.is_terminated():
            return False
        try:
            for count, token in enumerate(tokens):
                if not self._matcher.accept(token):
                    self._matcher.rollback(count)
                    return False
        except MatcherError as error:
            self._failure = str(error)
            return False
        if tokens:
            self.current_token = tokens[-1]
        return True

    def new_matcher(self) -> Matcher:
        return self._compiled.matcher()

    @property
    def token_count(self) -> int:
        return self._matcher.token_count

    def rollback(self, k: int) -> None:
        try:
            self._matcher.rollback(k)
        except MatcherError as error:
            self._failure = str(error)

    def is_terminated(self) -> bool:
        return self._matcher.is_finished() and not self._failure

    def fill_vocab_mask(self, vocab_mask: torch.Tensor, idx: int) -> None:
        try:
            if not self._failure:
                return self._matcher.fill_mask(vocab_mask, idx)
        except MatcherError as error:
            self._failure = str(error)
        allow_only(vocab_mask.numpy()[idx], self._compiled.vocabulary.eos)

    def copy(self) -> RequestGrammar:
        """The same grammar at its start, for another request."""
        stats = dataclasses.replace(self.grammar_stats, is_cache_hit=True, tree_traversal_time=[])
        return RequestGrammar(self._compiled, stats, self.read)

    def memory_size_bytes(self) -> int:
        # Masks are built as they are needed, after SGLang has charged its cache for the grammar.
        nominal: int = BaseGrammarBackend.NOMINAL_GRAMMAR_BYTES
        return max(self._compiled.memory_bytes(), nominal)

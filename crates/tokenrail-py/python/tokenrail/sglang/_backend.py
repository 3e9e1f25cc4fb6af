"""Translates SGLang's calls: a request's constraint into a grammar, and its steps into a matcher's."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection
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

from .._bitmask import allow_only, apply_bitmask
from .._compiler import CompiledGrammar, Compiler
from .._native import MatcherError, is_likely_lark
from .._reading import ReadOptions, Syntax
from .._vocabulary import Vocabulary


def create(tokenizer: Any, vocab_size: int, eos: Collection[int] | None) -> BaseGrammarBackend:
    """The backend, with the server's options."""
    serving = get_serving()
    pattern = serving.constrained_json_whitespace_pattern
    if pattern is None and (most := serving.constrained_json_max_whitespace_cnt) is not None:
        pattern = rf"\s{{0,{most}}}"
    options: ReadOptions = {"whitespace_pattern": pattern}
    if serving.constrained_json_disable_any_whitespace:
        options = {"whitespace": "compact"}
    vocabulary = Vocabulary.from_tokenizer(tokenizer, eos=eos or None, size=vocab_size)
    # SGLang decodes the output after its prompt, so a first token's space reaches the client.
    backend = Backend(Compiler(vocabulary.with_leading_space_dropped(False)), options)
    # A bad whitespace pattern stops the server now, and not each of its requests.
    backend.compiler.compile_text("{}", "json-schema", **options)

    # SGLang does this for its built-in backends only.
    if serving.reasoning_parser:
        parser = ReasoningParser(
            model_type=serving.reasoning_parser, stream_reasoning=False, tokenizer=tokenizer
        )
        if parser.detector.get_think_end_token_ids(tokenizer):
            return ReasonerGrammarBackend(
                backend, parser, tokenizer, enable_strict_thinking=serving.enable_strict_thinking
            )
    return backend


class _Bitmasks:
    """What SGLang asks of a backend and of a grammar alike."""

    @staticmethod
    def allocate_vocab_mask(vocab_size: int, batch_size: int, device: Any) -> torch.Tensor:
        shape, is_pinned = (batch_size, (vocab_size + 31) // 32), str(device).startswith("cuda")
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


class Backend(_Bitmasks, BaseGrammarBackend):
    """One per scheduler."""

    is_support_token_filter = True
    set_token_filter = staticmethod(set_token_filter_torch)

    def __init__(self, compiler: Compiler, options: ReadOptions) -> None:
        super().__init__()
        self.compiler = compiler
        self._options = options

    def dispatch_json(self, key_string: str) -> BaseGrammarObject:
        return self._dispatch(
            "json", "{}" if key_string == "$$ANY$$" else key_string, "json-schema"
        )

    def dispatch_regex(self, key_string: str) -> BaseGrammarObject:
        return self._dispatch("regex", key_string, "python-regex")

    def dispatch_ebnf(self, key_string: str) -> BaseGrammarObject:
        return self._dispatch(
            "ebnf", key_string, "llguidance" if is_likely_lark(key_string) else "gbnf"
        )

    def dispatch_structural_tag(self, key_string: str) -> BaseGrammarObject:
        return self._dispatch("structural_tag", key_string, "structural-tag")

    def _dispatch(self, kind: str, text: str, syntax: Syntax) -> BaseGrammarObject:
        try:
            compiled = self.compiler.compile_text(text, syntax, **self._options)
        except ValueError as error:
            return InvalidGrammarObject(str(error))
        return RequestGrammar(compiled, GrammarStats(dispatch_type=kind))


class RequestGrammar(_Bitmasks, BaseGrammarObject):
    """One per request.

    SGLang aborts a request alone only for a `ValueError` from `accept_token`. So a request that
    passes a limit is marked as failed: its masks allow only EOS, and accepting that raises.
    """

    def __init__(self, compiled: CompiledGrammar, stats: GrammarStats) -> None:
        super().__init__()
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
        return RequestGrammar(self._compiled, stats)

    def memory_size_bytes(self) -> int:
        # Masks are built as they are needed, after SGLang has charged its cache for the grammar.
        nominal: int = BaseGrammarBackend.NOMINAL_GRAMMAR_BYTES
        return max(self._compiled.memory_bytes(), nominal)

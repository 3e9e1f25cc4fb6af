"""Serves SGLang's constrained decoding, as `--grammar-backend tokenrail`.

SGLang calls `register` by itself, in each of its processes.
"""

import importlib
from typing import Any

__all__ = ["register"]


def register() -> None:
    """Adds tokenrail to SGLang's grammar backends. Nothing changes until it is chosen."""
    from sglang.srt.constrained.base_grammar_backend import (
        GRAMMAR_BACKEND_REGISTRY,
        register_grammar_backend,
    )
    from sglang.srt.server_args import add_grammar_backend_choices

    if "tokenrail" not in GRAMMAR_BACKEND_REGISTRY:
        register_grammar_backend("tokenrail", _create)
        add_grammar_backend_choices(["tokenrail"])


def _create(server_args: Any, tokenizer: Any, vocab_size: int, eos_token_ids: Any) -> Any:
    backend = importlib.import_module("._backend", __name__)
    return backend.create(tokenizer, vocab_size, eos_token_ids)

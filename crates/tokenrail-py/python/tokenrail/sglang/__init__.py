"""Serves SGLang's constrained decoding, as `--grammar-backend tokenrail`.

SGLang calls `register` by itself, in each of its processes.
"""

import importlib
from typing import Any

__all__ = ["register"]

_CONFIG_VALUE = "sglang.srt.managers.tokenizer_manager.TokenizerManager.config_value"


def register() -> None:
    """Adds tokenrail to SGLang's backends and algorithms. Nothing changes until it is chosen."""
    from sglang.srt.constrained.base_grammar_backend import (
        GRAMMAR_BACKEND_REGISTRY,
        register_grammar_backend,
    )
    from sglang.srt.plugins.hook_registry import HookRegistry, HookType
    from sglang.srt.server_args import add_grammar_backend_choices

    if "tokenrail" not in GRAMMAR_BACKEND_REGISTRY:
        register_grammar_backend("tokenrail", _create)
        add_grammar_backend_choices(["tokenrail"])
        HookRegistry.register(_CONFIG_VALUE, _pass_for_xgrammar, HookType.AFTER)
        importlib.import_module("._algorithm", __name__).register()


def _pass_for_xgrammar(value: Any, manager: Any, name: str) -> str | None:
    """The chat server asks for this name only to learn whether it may build structural tags."""
    return "xgrammar" if name == "grammar_backend" and value == "tokenrail" else None


def _create(server_args: Any, tokenizer: Any, vocab_size: int, eos_token_ids: Any) -> Any:
    importlib.import_module("._admission", __name__).attach()
    backend = importlib.import_module("._backend", __name__)
    return backend.create(tokenizer, vocab_size, eos_token_ids)

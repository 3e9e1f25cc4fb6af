"""The entry points that vLLM and SGLang call in each of their processes."""

import importlib
import sys

from ._settings import is_switched_on


def load_in_vllm() -> None:
    # vLLM only logs a failure to import this file, but stops for a failure in here.
    adapter = importlib.import_module("tokenrail.vllm")
    if is_switched_on("TOKENRAIL_VLLM"):
        adapter.install()
    elif "vllm" in sys.modules:
        adapter.register()


def load_early_in_vllm() -> None:
    """No platform, but the one kind of plugin that vLLM calls while it is being imported."""
    importlib.import_module("tokenrail.vllm._config").allow_name_once_imported()


def load_in_sglang() -> None:
    importlib.import_module("tokenrail.sglang").register()

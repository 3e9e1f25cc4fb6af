"""The entry points that vLLM and SGLang call in each of their processes."""

import importlib
import os


def is_switched_on(variable: str) -> bool:
    """Reads a switch in the environment. A value that is neither on nor off is an error."""
    value = os.environ.get(variable, "").strip().lower()
    if value not in ("1", "true", "yes", "on", "0", "false", "no", "off", ""):
        raise ValueError(f"{variable} must be 1 or 0, not {value!r}")
    return value in ("1", "true", "yes", "on")


def load_in_vllm() -> None:
    # vLLM only logs a failure to import this file, but stops for a failure in here.
    if is_switched_on("TOKENRAIL_VLLM"):
        importlib.import_module("tokenrail.vllm").install()


def load_in_sglang() -> None:
    importlib.import_module("tokenrail.sglang").register()

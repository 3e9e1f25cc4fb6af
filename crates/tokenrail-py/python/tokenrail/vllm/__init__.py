"""Serves vLLM's structured outputs. `TOKENRAIL_VLLM=1` has vLLM call `install` by itself.

`_hooks` attaches to vLLM, and `_backend` translates its calls.
"""

from ._hooks import install

__all__ = ["install"]

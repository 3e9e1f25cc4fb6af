"""Serves vLLM's structured outputs. `TOKENRAIL_VLLM=1` has vLLM call `install` by itself.

`_hooks` attaches to vLLM, `_backend` translates its calls, and `_harmony` one of its tags.
"""

from ._hooks import install

__all__ = ["install"]

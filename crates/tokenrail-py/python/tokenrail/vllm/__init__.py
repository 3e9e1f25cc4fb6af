"""Serves vLLM's structured outputs, as `--structured-outputs-config.backend tokenrail`.

vLLM calls `register` by itself, in each of its processes, or `install` if `TOKENRAIL_VLLM=1`.

`_hooks` attaches the rest to vLLM, and `_config` says whether an engine has chosen us. `_frontend`
checks requests. In the engine, `_manager` fills a batch's masks, from a `_request` for each grammar
that `_backend` compiles. `_metrics` takes the figures of both processes to `/metrics`.
`_speculator` drafts in the worker, as the speculative method `tokenrail`.
"""

from ._hooks import install, register

__all__ = ["install", "register"]

"""Attaches the backend to an unpatched vLLM.

vLLM has no registry of backends, so some of its private functions are replaced. This file
imports vLLM only inside `install`, so that a vLLM without them gets a clear message.
"""

import copy
import functools
import importlib
import importlib.metadata
import inspect
import sys
from collections.abc import Callable
from typing import Any

SUPPORTED_VERSIONS = ("0.35",)

_BACKEND_NAME = "tokenrail"
_MANAGER = "vllm.v1.structured_output:StructuredOutputManager"
_PARAMS = "vllm.sampling_params:SamplingParams"
_XGRAMMAR = "vllm.v1.structured_output.backend_xgrammar:"
_BEAM_SEARCH = "vllm.entrypoints.generate.beam_search.offline:BeamSearchOfflineMixin"
_CLIENT = "vllm.v1.engine.async_llm:AsyncLLM"
_RESPONSES = "vllm.entrypoints.openai.responses.serving:OpenAIServingResponses"
_CHAT = "vllm.entrypoints.openai.chat_completion.protocol:ChatCompletionRequest"
_COMPLETION = "vllm.entrypoints.openai.completion.protocol:CompletionRequest"

# What is replaced or relied on: its owner, its name, and its number of parameters or, where
# the others are only passed on, the one that is read.
_HOOKS: list[tuple[str, str, int | str]] = [
    (_PARAMS, "_validate_structured_outputs", 4),
    (_XGRAMMAR, "validate_xgrammar_grammar", 1),
    (_MANAGER, "__init__", 2),
    (_MANAGER, "_get_backend", 2),
    (_MANAGER, "_create_grammar", 2),
    (_MANAGER, "grammar_bitmask", 4),
    (_MANAGER, "accept_tokens", 3),
    (_BEAM_SEARCH, "_init_beam_search_structured_output", 3),
    (_CLIENT, "generate", "sampling_params"),
    (_RESPONSES, "_generate_with_builtin_tools", "sampling_params"),
    (_CHAT, "extract_structured_outputs", 1),
    (_CHAT, "to_beam_search_params", 3),
    (_COMPLETION, "extract_structured_outputs", 1),
    (_COMPLETION, "to_beam_search_params", 3),
]

_is_installed = False


def install() -> None:
    """Makes tokenrail the backend of every structured output in this process.

    Raises `RuntimeError`, having changed nothing, in a vLLM that lacks a hook.
    """
    global _is_installed
    if _is_installed:
        return
    missing = [f"{owner}.{name}" for owner, name, needs in _HOOKS if not _has(owner, name, needs)]
    if missing:
        raise _unsupported(f"these hooks are missing or have changed: {', '.join(missing)}")
    try:
        backend = importlib.import_module("._backend", __package__)
    except ImportError as error:
        raise _unsupported(f"an import fails: {error}") from error
    _replace_validator(backend)
    _replace_engine_backend(backend)
    _replace_beam_search_backend(backend)
    _add_early_checks(backend)
    _is_installed = True
    backend.logger.info("Structured outputs are served by tokenrail.")
    if ".".join(_vllm_version().split(".")[:2]) not in SUPPORTED_VERSIONS:
        backend.logger.warning("tokenrail was not tested with vLLM %s.", _vllm_version())


def _unsupported(why: str) -> RuntimeError:
    return RuntimeError(
        f"tokenrail supports vLLM {', '.join(SUPPORTED_VERSIONS)}. In this one "
        f"({_vllm_version()}), {why}. Install a supported vLLM, or unset TOKENRAIL_VLLM."
    )


def _vllm_version() -> str:
    try:
        return importlib.metadata.version("vllm")
    except importlib.metadata.PackageNotFoundError:
        return "an unknown version"


def _find(owner: str) -> Any:
    module, _, name = owner.partition(":")
    found = importlib.import_module(module)
    return getattr(found, name) if name else found


def _has(owner: str, name: str, needs: int | str) -> bool:
    try:
        parameters = inspect.signature(getattr(_find(owner), name)).parameters
        return needs in (len(parameters), *parameters)
    except (ImportError, AttributeError, TypeError):
        return False


def _replace_validator(backend: Any) -> None:
    """vLLM's own checks still run, by the route for xgrammar, whose own check is taken out."""
    params_class = _find(_PARAMS)
    vllm_checks = params_class._validate_structured_outputs
    _find(_XGRAMMAR).validate_xgrammar_grammar = lambda sampling_params: None

    @functools.wraps(vllm_checks)
    def validate(params: Any, model_config: Any, config: Any, tokenizer: Any) -> None:
        if config is None or params.structured_outputs is None:
            return
        stand_in, as_xgrammar = copy.copy(params), copy.copy(config)
        stand_in.structured_outputs = copy.copy(params.structured_outputs)
        as_xgrammar.backend = "xgrammar"
        if stand_in.structured_outputs._backend in (_BACKEND_NAME, config.backend):
            stand_in.structured_outputs._backend = None
        vllm_checks(stand_in, model_config, as_xgrammar, tokenizer)
        backend.validate(params, model_config, config, tokenizer)
        # An engine that runs without this plugin refuses the name, and so the request.
        params.structured_outputs._backend = _BACKEND_NAME

    params_class._validate_structured_outputs = validate


def _replace_engine_backend(backend: Any) -> None:
    manager_class = _find(_MANAGER)
    vllm_init, vllm_bitmask = manager_class.__init__, manager_class.grammar_bitmask
    vllm_accept = manager_class.accept_tokens

    def get_backend(manager: Any, backend_name: str) -> Any:
        # Whatever the name: the Rust frontend skips the validator, and asks for a built-in one.
        if _BACKEND_NAME not in manager.backends:
            manager.backends[_BACKEND_NAME] = backend.Backend.of(
                manager.vllm_config, manager.tokenizer
            )
        return manager.backends[_BACKEND_NAME]

    @functools.wraps(vllm_init)
    def init(manager: Any, vllm_config: Any) -> None:
        vllm_init(manager, vllm_config)
        # vLLM fills a large batch from threads, and handing the GIL over costs more than our masks.
        manager.fill_bitmask_parallel_threshold = sys.maxsize
        model = vllm_config.model_config
        # A tokenizer that cannot be read stops the server now, and not its first request.
        if not model.skip_tokenizer_init and getattr(model, "runner_type", None) != "pooling":
            get_backend(manager, _BACKEND_NAME)

    @functools.wraps(vllm_bitmask)
    def grammar_bitmask(
        manager: Any,
        requests: dict[str, Any],
        structured_output_request_ids: list[str],
        scheduled_spec_decode_tokens: dict[str, list[int]],
    ) -> Any:
        ids = structured_output_request_ids
        bitmask = vllm_bitmask(manager, requests, ids, scheduled_spec_decode_tokens)
        if scheduled_spec_decode_tokens and bitmask is not None:
            # vLLM leaves the rows after a refused draft open. They would be sampled from if the
            # draft was valid, and refused only because the request passed a limit.
            stride = len(bitmask) // len(ids)
            for index, request_id in enumerate(ids):
                grammar = requests[request_id].structured_output_request.grammar
                if grammar.has_failed:
                    grammar.allow_only_stop(bitmask[index * stride : (index + 1) * stride])
        return bitmask

    @functools.wraps(vllm_accept)
    def accept_tokens(manager: Any, request: Any, new_token_ids: list[int]) -> bool:
        # The scheduler has just decided whether the request stops, and has not yet said why.
        is_accepted: bool = vllm_accept(manager, request, new_token_ids)
        backend.report_cut(request)
        return is_accepted

    manager_class.__init__ = init
    manager_class.accept_tokens = accept_tokens
    manager_class._get_backend = get_backend
    manager_class._create_grammar = staticmethod(
        lambda request, backend: backend.grammar_of(request)
    )
    manager_class.grammar_bitmask = grammar_bitmask


def _replace_beam_search_backend(backend: Any) -> None:
    """`LLM.beam_search` builds a backend of its own, outside the engine."""

    def init(llm: Any, structured_outputs: Any, tokenizer: Any) -> Any:
        return backend.for_beam_search(llm.llm_engine.vllm_config, tokenizer, structured_outputs)

    _find(_BEAM_SEARCH)._init_beam_search_structured_output = init


def _add_early_checks(backend: Any) -> None:
    """These run before the server begins its response, so that a refusal is an HTTP 400."""

    def stream(arguments: dict[str, Any]) -> None:
        backend.validate_stream(arguments["sampling_params"], arguments["self"].input_processor)

    def beam_search(arguments: dict[str, Any]) -> None:
        backend.refuse_beam_search(arguments["self"])

    _check_first(_CLIENT, "generate", stream)
    _check_first(_RESPONSES, "_generate_with_builtin_tools", stream)
    _check_first(_CHAT, "to_beam_search_params", beam_search)
    _check_first(_COMPLETION, "to_beam_search_params", beam_search)


def _check_first(owner: str, name: str, check: Callable[[dict[str, Any]], None]) -> None:
    """The check runs at the call, also where the method is a generator."""
    method = getattr(_find(owner), name)
    signature = inspect.signature(method)

    @functools.wraps(method)
    def checked(*args: Any, **kwargs: Any) -> Any:
        check(signature.bind(*args, **kwargs).arguments)
        return method(*args, **kwargs)

    setattr(_find(owner), name, checked)

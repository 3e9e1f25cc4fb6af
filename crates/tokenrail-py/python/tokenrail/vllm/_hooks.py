"""Attaches the backend to an unpatched vLLM.

vLLM has no registry of backends, so some of its private functions are wrapped. Until an engine
chooses us, that is only the two that find out. This file imports vLLM only inside its functions, so
that a vLLM without them gets a clear message.
"""

import copy
import functools
import importlib
import importlib.metadata
import inspect
import logging
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeAlias

from . import _config

SUPPORTED_VERSIONS = ("0.35", "0.36")

_CONFIG = "vllm.config:VllmConfig"
_OUR_CONFIG = "vllm.config:StructuredOutputsConfig"
_MANAGER = "vllm.v1.structured_output:StructuredOutputManager"
_SCHEDULER = "vllm.v1.core.sched.scheduler:Scheduler"
_LOGGERS = "vllm.v1.metrics.loggers:StatLoggerManager"
_RUST_FRONTEND = "vllm.v1.utils:RustFrontendProcessManager"
_PARAMS = "vllm.sampling_params:SamplingParams"
_XGRAMMAR = "vllm.v1.structured_output.backend_xgrammar:"
_BEAM_SEARCH = "vllm.entrypoints.generate.beam_search.offline:BeamSearchOfflineMixin"
_CLIENT = "vllm.v1.engine.async_llm:AsyncLLM"
_RESPONSES = "vllm.entrypoints.openai.responses.serving:OpenAIServingResponses"
_CHAT = "vllm.entrypoints.openai.chat_completion.protocol:ChatCompletionRequest"
_COMPLETION = "vllm.entrypoints.openai.completion.protocol:CompletionRequest"
_REGISTER_METHOD = "vllm.v1.worker.gpu.spec_decode.speculator_config:register_speculative_method"

# What is wrapped or relied on: its owner, its name, and its number of parameters or, where the
# others are only passed on, the one that is read.
_Hook: TypeAlias = tuple[str, str, int | str]
_CHOOSING: list[_Hook] = [(_CONFIG, "__post_init__", 1), (_MANAGER, "__init__", 2)]
_SERVING: list[_Hook] = [
    (_PARAMS, "_validate_structured_outputs", 4),
    (_XGRAMMAR, "validate_xgrammar_grammar", 1),
    (_MANAGER, "_get_backend", 2),
    (_MANAGER, "_create_grammar", 2),
    (_MANAGER, "_get_constraint_bounds", "spec_tokens"),
    (_MANAGER, "_masked_reasoning_ends", 2),
    (_MANAGER, "grammar_bitmask", 4),
    (_MANAGER, "accept_tokens", 3),
    (_SCHEDULER, "update_from_output", "self"),
    (_SCHEDULER, "_update_request_as_session", 3),
    (_LOGGERS, "__init__", "vllm_config"),
    (_LOGGERS, "record", "scheduler_stats"),
    (_RUST_FRONTEND, "__init__", "args"),
    (_BEAM_SEARCH, "_init_beam_search_structured_output", 3),
    (_CLIENT, "generate", "sampling_params"),
    (_RESPONSES, "_generate_with_builtin_tools", "sampling_params"),
    (_CHAT, "extract_structured_outputs", 1),
    (_CHAT, "to_beam_search_params", 3),
    (_COMPLETION, "extract_structured_outputs", 1),
    (_COMPLETION, "to_beam_search_params", 3),
]

# Under vLLM's name, to be printed by its handlers.
_logger = logging.getLogger("vllm.tokenrail")
_serves_every_engine = False
_validates_for_another_backend = ContextVar("validates_for_another_backend", default=False)


def register() -> None:
    """Adds `tokenrail` to vLLM's backends. Nothing changes until it is chosen."""
    _offer_drafts()
    try:
        _watch_for_choice()
    except RuntimeError as error:
        # Whoever names the backend all the same is refused by vLLM.
        _logger.warning("The backend `tokenrail` is not available: %s", error)


def install() -> None:
    """Makes tokenrail the backend of every engine that this process configures or runs.

    Raises `RuntimeError` in a vLLM that lacks a hook.
    """
    global _serves_every_engine
    _attach()
    _watch_for_choice()
    _offer_drafts()
    _serves_every_engine = True


def _offer_drafts() -> None:
    """vLLM has a registry of speculative methods from 0.36 on."""
    try:
        register_method = _find(_REGISTER_METHOD)
    except (ImportError, AttributeError):
        return
    register_method(_config.NAME, f"{__package__}._speculator_config.Config")


def _is_chosen(config: Any) -> bool:
    return config is not None and (_serves_every_engine or config.backend == _config.NAME)


@functools.cache
def _watch_for_choice() -> None:
    _require(_CHOOSING)
    try:
        _config.allow_name(_find(_OUR_CONFIG), _find(_CONFIG))
    except _config.CHANGED_CONFIG_ERRORS as error:
        raise _unsupported(f"the configuration cannot take our name ({error!r})") from error

    @_around(_CONFIG, "__post_init__")
    def configure(vllms: Any, vllm_config: Any) -> None:
        if _is_chosen(vllm_config.structured_outputs_config):
            _attach()
            _config.choose(vllm_config)
        vllms(vllm_config)

    @_around(_MANAGER, "__init__")
    def start_engine(vllms: Any, manager: Any, vllm_config: Any) -> None:
        vllms(manager, vllm_config)
        if _is_chosen(vllm_config.structured_outputs_config):
            _attach()
            _module("_manager").Manager.take_over(manager)


@functools.cache
def _attach() -> None:
    _require(_SERVING)
    try:
        frontend, manager, metrics = map(_module, ("_frontend", "_manager", "_metrics"))
    except ImportError as error:
        raise _missing_package(error) or _unsupported(f"an import fails: {error}") from error
    _attach_to_frontend(frontend)
    _attach_to_scheduler(manager.Manager)
    _attach_to_loggers(metrics)
    _logger.info("Structured outputs are served by tokenrail.")
    if ".".join(_vllm_version().split(".")[:2]) not in SUPPORTED_VERSIONS:
        _logger.warning("tokenrail was not tested with vLLM %s.", _vllm_version())


def _attach_to_frontend(frontend: Any) -> None:
    @_around(_PARAMS, "_validate_structured_outputs")
    def validate(vllms: Any, params: Any, model_config: Any, config: Any, tokenizer: Any) -> None:
        if _is_chosen(config):
            frontend.validate(vllms, params, model_config, config, tokenizer)
            return
        earlier = _validates_for_another_backend.set(True)
        try:
            vllms(params, model_config, config, tokenizer)
        finally:
            _validates_for_another_backend.reset(earlier)

    # The server also asks xgrammar about a request's tag, and before it joins a schema with tools,
    # whatever the backend.
    @_around(_XGRAMMAR, "validate_xgrammar_grammar")
    def validate_for_xgrammar(vllms: Any, params: Any) -> None:
        if _validates_for_another_backend.get():
            vllms(params)

    # That frontend is given the command's arguments, and stops at a name that it does not know.
    @_around(_RUST_FRONTEND, "__init__")
    def start_rust_frontend(vllms: Any, *given: Any, **named: Any) -> None:
        call = inspect.signature(vllms).bind(*given, **named)
        args = call.arguments["args"] = copy.copy(call.arguments["args"])
        if _is_chosen(config := args.structured_outputs_config):
            args.structured_outputs_config = _config.with_backend(config, "auto")
        vllms(*call.args, **call.kwargs)

    # `LLM.beam_search` builds a backend of its own, outside the engine.
    @_around(_BEAM_SEARCH, "_init_beam_search_structured_output")
    def start_beam_search(vllms: Any, llm: Any, structured_outputs: Any, tokenizer: Any) -> Any:
        vllm_config = llm.llm_engine.vllm_config
        if _is_chosen(vllm_config.structured_outputs_config):
            return frontend.for_beam_search(vllm_config, tokenizer, structured_outputs)
        return vllms(llm, structured_outputs, tokenizer)

    # These run before the server begins its response, so that a refusal is an HTTP 400.
    def check_stream(arguments: dict[str, Any]) -> None:
        processor = arguments["self"].input_processor
        if _is_chosen(processor.structured_outputs_config):
            frontend.validate_stream(arguments["sampling_params"], processor)

    def check_beam_search(arguments: dict[str, Any]) -> None:
        frontend.refuse_beam_search(arguments["self"])

    _before(_CLIENT, "generate", check_stream)
    _before(_RESPONSES, "_generate_with_builtin_tools", check_stream)
    _before(_CHAT, "to_beam_search_params", check_beam_search)
    _before(_COMPLETION, "to_beam_search_params", check_beam_search)


def _attach_to_scheduler(manager_class: Any) -> None:
    @_around(_SCHEDULER, "update_from_output")
    def end_step(vllms: Any, scheduler: Any, *args: Any, **kwargs: Any) -> Any:
        outputs = vllms(scheduler, *args, **kwargs)
        if isinstance(manager := scheduler.structured_output_manager, manager_class):
            manager.report(outputs.values())
        return outputs

    @_around(_SCHEDULER, "_update_request_as_session")
    def start_turn(vllms: Any, scheduler: Any, session: Any, update: Any) -> Any:
        outcome = vllms(scheduler, session, update)
        # False means that the update was dropped.
        if outcome is not False and isinstance(scheduler.structured_output_manager, manager_class):
            scheduler.structured_output_manager.start_turn(session)
        return outcome


def _attach_to_loggers(metrics: Any) -> None:
    def start(arguments: dict[str, Any]) -> None:
        if _is_chosen(arguments["vllm_config"].structured_outputs_config):
            metrics.series()

    @_around(_LOGGERS, "record")
    def record(vllms: Any, loggers: Any, scheduler_stats: Any, *args: Any, **kwargs: Any) -> None:
        metrics.unload(scheduler_stats)
        vllms(loggers, scheduler_stats, *args, **kwargs)

    _before(_LOGGERS, "__init__", start)


def _around(owner: str, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replaces a function by the decorated one, whose first argument is vLLM's own."""

    def replace(ours: Callable[..., Any]) -> None:
        vllms = getattr(_find(owner), name)

        @functools.wraps(vllms)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return ours(vllms, *args, **kwargs)

        setattr(_find(owner), name, wrapper)

    return replace


def _before(owner: str, name: str, check: Callable[[dict[str, Any]], None]) -> None:
    """The check runs at the call, also where the method is a generator."""
    signature = inspect.signature(getattr(_find(owner), name))

    @_around(owner, name)
    def checked(vllms: Any, /, *args: Any, **kwargs: Any) -> Any:
        check(signature.bind(*args, **kwargs).arguments)
        return vllms(*args, **kwargs)


def _module(name: str) -> Any:
    return importlib.import_module(f".{name}", __package__)


def _find(owner: str) -> Any:
    module, _, name = owner.partition(":")
    found = importlib.import_module(module)
    return getattr(found, name) if name else found


def _require(hooks: list[_Hook]) -> None:
    if missing := [
        f"{owner}.{name}" for owner, name, needs in hooks if not _has(owner, name, needs)
    ]:
        raise _unsupported(f"these hooks are missing or have changed: {', '.join(missing)}")


def _has(owner: str, name: str, needs: int | str) -> bool:
    try:
        parameters = inspect.signature(getattr(_find(owner), name)).parameters
    except ImportError as error:
        if refusal := _missing_package(error):
            raise refusal from error
        return False
    except (AttributeError, TypeError):
        return False
    return needs in (len(parameters), *parameters)


def _missing_package(error: ImportError) -> RuntimeError | None:
    """The error for an import that fails in some other package than vLLM, or for want of vLLM."""
    if (error.name or "").startswith("vllm."):
        return None
    return RuntimeError(
        f"tokenrail cannot load vLLM's modules, since a package is missing or broken: {error}. "
        "Install vLLM with all its requirements."
    )


def _unsupported(why: str) -> RuntimeError:
    return RuntimeError(
        f"tokenrail supports vLLM {' and '.join(SUPPORTED_VERSIONS)}. In this one "
        f"({_vllm_version()}), {why}. Install a supported vLLM, or use another backend."
    )


def _vllm_version() -> str:
    try:
        return importlib.metadata.version("vllm")
    except importlib.metadata.PackageNotFoundError:
        return "an unknown version"

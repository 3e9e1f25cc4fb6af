"""Our part of vLLM's configuration: the backend's name, and the server's settings.

Both are kept in the `StructuredOutputsConfig`, which vLLM takes to every process. A variable of the
environment would not reach Ray's actors.
"""

import contextlib
import copy
import functools
import importlib.util
import sys
import typing
from typing import Any

from .. import _settings

NAME = "tokenrail"
# What `allow_name` may raise in a vLLM that we do not know.
CHANGED_CONFIG_ERRORS = (AttributeError, KeyError, NameError, TypeError, ValueError)
_SETTINGS = "tokenrail_settings"
_MODULE = "vllm.config.structured_outputs"


def allow_name(config_class: Any, *owner_classes: Any) -> None:
    """Lets `StructuredOutputsConfig`, which is a field of the owners, take our name."""
    from pydantic.dataclasses import rebuild_dataclass

    field = config_class.__dataclass_fields__["backend"]
    if NAME in (names := typing.get_args(field.type)):
        return
    literal: Any = typing.Literal
    field.type = config_class.__annotations__["backend"] = literal[(*names, NAME)]
    config_class.__pydantic_fields__["backend"].annotation = field.type
    for validator in config_class.__pydantic_decorators__.model_validators.values():
        validator.func = _passing_as_guidance(validator.func)
    for changed in (config_class, *owner_classes):
        rebuild_dataclass(changed, force=True)


def allow_name_once_imported() -> None:
    """`LLM()` builds its configuration before it loads the general plugins, so those come too late."""
    if _MODULE not in sys.modules:
        sys.meta_path.insert(0, _ConfigFinder())


class _ConfigFinder:
    """Lets Python find the configuration's module as usual, and follows its execution."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name != _MODULE:
            return None
        sys.meta_path.remove(self)
        spec: Any = importlib.util.find_spec(name)
        if spec is not None:
            spec.loader.exec_module = functools.partial(self._execute, spec.loader.exec_module)
        return spec

    @staticmethod
    def _execute(execute: Any, module: Any) -> None:
        execute(module)
        # The general plugin tries again, and says what is wrong.
        with contextlib.suppress(*CHANGED_CONFIG_ERRORS):
            allow_name(module.StructuredOutputsConfig)


def _passing_as_guidance(check: Any) -> Any:
    """vLLM allows each `disable_` option for some backends only. We have all that guidance has."""

    @functools.wraps(check)
    def checked(config: Any) -> Any:
        if config.backend != NAME:
            return check(config)
        check(with_backend(config, "guidance"))
        return config

    return checked


def with_backend(config: Any, name: str) -> Any:
    changed = copy.copy(config)
    changed.backend = name
    return changed


def choose(vllm_config: Any) -> None:
    """Names us in a configuration, and reads the server's settings unless it has them."""
    config = with_backend(vllm_config.structured_outputs_config, NAME)
    additional = vllm_config.additional_config
    given = additional.get(NAME) if isinstance(additional, dict) else None
    if not hasattr(config, _SETTINGS):
        setattr(config, _SETTINGS, _settings.of_server(given))
    vllm_config.structured_outputs_config = config


def server_settings(config: Any) -> _settings.Settings:
    settings: _settings.Settings | None = getattr(config, _SETTINGS, None)
    return _settings.of_server() if settings is None else settings

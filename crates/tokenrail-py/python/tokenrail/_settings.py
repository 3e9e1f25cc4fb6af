"""What an operator sets for a server, and a client for a request. The same in every engine."""

import os
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

Settings: TypeAlias = dict[str, Any]

_REQUEST_PREFIX = "tokenrail_"
_SWITCH_WORDS = dict.fromkeys(("1", "true", "yes", "on"), True)
_SWITCH_WORDS |= dict.fromkeys(("0", "false", "no", "off"), False)


def _switch(name: str, value: object) -> bool:
    # A client's `1` may have become `1.0` on its way.
    word = str(value).strip().lower().removesuffix(".0")
    if word not in _SWITCH_WORDS:
        raise ValueError(f"{name} must be 1 or 0, not {value!r}")
    return _SWITCH_WORDS[word]


def _names(name: str, value: object) -> tuple[str, ...]:
    names = value.split(",") if isinstance(value, str) else value
    if not isinstance(names, (list, tuple)) or not all(isinstance(one, str) for one in names):
        raise ValueError(f"{name} must be names with commas between them, not {value!r}")
    return tuple(filter(None, map(str.strip, names)))


def _count(name: str, value: object) -> int:
    digits = str(value).strip()
    if not (digits.isascii() and digits.isdigit() and len(digits) < 20):
        raise ValueError(f"{name} must be a whole number of at most 19 digits, not {value!r}")
    return int(digits)


_Parsers: TypeAlias = dict[str, Callable[[str, object], Any]]
_READING: _Parsers = {
    "any_order": _switch,
    "strict_objects": _switch,
    "exact": _switch,
    "ignored_formats": _names,
}
_CLOSING: _Parsers = {"close_within_max_tokens": _switch}
_READING_LIMITS: _Parsers = dict.fromkeys(("max_bytes", "max_work"), _count)
_COMPILER_LIMITS: _Parsers = dict.fromkeys(
    ("table_bytes", "vocabulary_cache_bytes", "grammar_cache_bytes"), _count
) | dict.fromkeys(("compile_work", "step_work", "warm_work"), _count)
_SERVER = _READING | _CLOSING | _READING_LIMITS | _COMPILER_LIMITS


def is_switched_on(variable: str) -> bool:
    """Reads a switch in the environment. A value that is neither on nor off is an error."""
    return _switch(variable, os.environ.get(variable, "").strip() or "0")


def of_server(given: object = None) -> Settings:
    """The given settings, over those of the variables `TOKENRAIL_<NAME>`."""
    if not isinstance(given := {} if given is None else given, Mapping):
        raise TypeError(f"tokenrail's settings must be an object, not {given!r}")
    settings = {}
    for name, parse in _SERVER.items():
        variable = f"TOKENRAIL_{name.upper()}"
        if value := os.environ.get(variable, "").strip():
            settings[name] = parse(variable, value)
    return settings | _parse(given, _SERVER, "")


def of_request(extras: object, *, can_close: bool) -> Settings:
    """The settings among a request's extra arguments. `ValueError` for an unknown or bad one."""
    if not isinstance(extras, Mapping):
        return {}
    ours = {key: value for key, value in extras.items() if str(key).startswith(_REQUEST_PREFIX)}
    return _parse(ours, _READING | _CLOSING if can_close else _READING, _REQUEST_PREFIX)


def _parse(given: Mapping[str, object], parsers: _Parsers, prefix: str) -> Settings:
    settings = {}
    for key, value in given.items():
        if (name := key.removeprefix(prefix)) not in parsers:
            is_limit = name in _READING_LIMITS | _COMPILER_LIMITS
            fault = "is for the server alone" if is_limit else "is not a setting"
            known = ", ".join(prefix + name for name in parsers)
            raise ValueError(f"`{key}` {fault}; tokenrail takes {known}")
        if value is not None:
            settings[name] = parsers[name](key, value)
    return settings


def read_options(settings: Settings) -> dict[str, Any]:
    """The keywords for `Compiler.compile_text`."""
    return {name: settings[name] for name in (*_READING, *_READING_LIMITS) if name in settings}


def compiler_limits(settings: Settings) -> dict[str, Any]:
    """The keywords for `Compiler`."""
    return {name: settings[name] for name in _COMPILER_LIMITS if name in settings}

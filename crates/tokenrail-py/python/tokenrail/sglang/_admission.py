"""Brings a request's settings and id to the backend, to which SGLang gives only a grammar's text."""

from __future__ import annotations

import functools
from contextvars import ContextVar
from typing import Any

from sglang.srt.constrained.grammar_manager import GrammarManager

from .. import _settings

_admitted: ContextVar[tuple[str, _settings.Settings] | None] = ContextVar("admitted", default=None)


class Source(str):
    """A grammar's text, which as a key of SGLang's cache differs by the request's settings."""

    request_id = "?"
    settings: tuple[tuple[str, Any], ...] = ()

    def __eq__(self, other: object) -> bool:
        return str.__eq__(self, other) is True and self.settings == getattr(other, "settings", ())

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


class KeysWithSettings:
    """For the outermost backend, which makes the keys."""

    def get_request_grammar_key(self, key: tuple[str, str], **facts: Any) -> tuple[str, str]:
        backend: Any = super()
        kind, text = backend.get_request_grammar_key(key, **facts)
        source = Source(text)
        if admitted := _admitted.get():
            source.request_id, source.settings = admitted[0], tuple(sorted(admitted[1].items()))
        return kind, source


@functools.cache
def attach() -> None:
    sglangs = GrammarManager.process_req_with_grammar

    @functools.wraps(sglangs)
    def admit(manager: Any, req: Any) -> Any:
        if not isinstance(manager.grammar_backend, KeysWithSettings):
            return sglangs(manager, req)
        try:
            settings = _settings.of_request(req.sampling_params.custom_params, can_close=False)
        except ValueError as error:
            req.set_finish_with_abort(str(error))
            return False
        earlier = _admitted.set((req.rid, settings))
        try:
            return sglangs(manager, req)
        finally:
            _admitted.reset(earlier)

    GrammarManager.process_req_with_grammar = admit

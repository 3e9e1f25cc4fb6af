"""Tells a server's log what was ignored or narrowed in its clients' schemas."""

import logging
import threading
from collections.abc import Hashable, Iterable

from ._grammar import SchemaWarning

_MAX_REMEMBERED = 65_536


class WarningLog:
    """Logs each warning once for its schema, however many requests bring that schema."""

    def __init__(self, logger: logging.Logger) -> None:
        self._logger = logger
        self._lock = threading.Lock()
        # Hashes, the least recently met first.
        self._known: dict[int, bool] = {}

    def note(self, request_id: str, source: Hashable, warnings: Iterable[SchemaWarning]) -> None:
        for warning in map(str, warnings):
            key = hash((source, warning))
            with self._lock:
                is_known = self._known.pop(key, False)
                self._known[key] = True
                if len(self._known) > _MAX_REMEMBERED:
                    del self._known[next(iter(self._known))]
            if not is_known:
                # The client wrote some of this, and must not be able to start a line of its own.
                line = f"Request {request_id} has a grammar with a warning: {warning}"
                self._logger.warning("%s", " ".join(line.splitlines()))

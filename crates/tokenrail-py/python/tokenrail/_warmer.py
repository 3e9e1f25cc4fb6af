"""Warms an engine's grammars on a thread of their own."""

import contextlib
import functools
import os
import queue
import threading

from ._compiler import CompiledGrammar

# With more waiting, a request would be well under way before its grammar's turn came.
_MOST_WAITING = 256


def warm_soon(compiled: CompiledGrammar) -> None:
    with contextlib.suppress(queue.Full):
        _waiting(os.getpid()).put_nowait(compiled)


@functools.cache
def _waiting(process: int) -> queue.Queue[CompiledGrammar]:
    """One for each process, since a fork has none of its parent's threads."""
    waiting: queue.Queue[CompiledGrammar] = queue.Queue(_MOST_WAITING)

    def work() -> None:
        while True:
            waiting.get().warm()

    threading.Thread(target=work, name="tokenrail-warm", daemon=True).start()
    return waiting

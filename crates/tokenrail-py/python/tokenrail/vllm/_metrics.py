"""A compiler's figures as Prometheus series, which only the frontend's process can publish.

So an engine sends what has changed along with vLLM's own statistics of a step.
"""

import dataclasses
import functools
import threading
from typing import Any, TypeAlias

from prometheus_client import Counter, Gauge

from .._compiler import Compiler

# By the figure's name, and after a colon its kind, if it has kinds.
Changes: TypeAlias = dict[str, float]

_COUNTERS = {
    "compiles": "Grammars that were not in the cache, and so were compiled or refused.",
    "compile_seconds": "Time spent reading and compiling grammars.",
    "cache_hits": "Grammars that were found in the cache.",
    "masks": "Masks filled.",
    "mask_seconds": "Time spent finding and writing masks.",
}
_COUNTERS_BY_KIND = {
    "warnings": "Warnings of newly compiled grammars.",
    "refusals": "Requests refused for their grammar or their settings.",
    "failures": "Requests that failed while generating.",
}
_GAUGES = {
    "cached_grammars": "Compiled grammars in the cache.",
    "cache_bytes": "Memory of the compiled grammars in the cache.",
    "vocabulary_bytes": "Memory of what all grammars share.",
}
_CARGO = "tokenrail"


class Tally:
    """Tells what a compiler has done since it was last asked, and what the adapter has counted."""

    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler
        self._lock = threading.Lock()
        self._own: Changes = {"refusals:request": 0, "failures:refused_token": 0}
        self._told: Changes = {}

    def count(self, figure: str, kind: str) -> None:
        with self._lock:
            self._own[f"{figure}:{kind}"] += 1

    def take_changes(self) -> Changes:
        with self._lock:
            stats, totals = self._compiler.stats(), dict(self._own)
            for field in dataclasses.fields(stats):
                if isinstance(value := getattr(stats, field.name), dict):
                    totals |= {f"{field.name}:{kind}": count for kind, count in value.items()}
                else:
                    totals[field.name] = value
            told, self._told = self._told, totals
        return {key: now - told.get(key, 0) for key, now in totals.items() if now != told.get(key)}


@functools.cache
def series() -> dict[str, Any]:
    """Each frontend adds the changes that reach it, so the sum over several is right."""
    made: dict[str, Any] = {}
    for name, text in (_COUNTERS | _COUNTERS_BY_KIND).items():
        labels = ["process", "kind"] if name in _COUNTERS_BY_KIND else ["process"]
        made[name] = Counter(f"tokenrail_{name}", text, labels)
    for name, text in _GAUGES.items():
        made[name] = Gauge(f"tokenrail_{name}", text, ["process"], multiprocess_mode="sum")
    for name in _COUNTERS | _GAUGES:
        made[name].labels("engine")
    return made


def publish(process: str, changes: Changes) -> None:
    for key, change in changes.items():
        name, *kind = key.split(":")
        series()[name].labels(process, *kind).inc(change)


def load(scheduler_stats: Any, changes: Changes) -> None:
    """In the engine. The statistics have no place for a plugin, but a connector's take anything."""
    scheduler_stats.kv_connector_stats = {
        **(scheduler_stats.kv_connector_stats or {}),
        _CARGO: changes,
    }


def unload(scheduler_stats: Any) -> None:
    """In the frontend, before vLLM's loggers see the statistics."""
    carried = getattr(scheduler_stats, "kv_connector_stats", None)
    if carried and _CARGO in carried:
        publish("engine", carried.pop(_CARGO))
        scheduler_stats.kv_connector_stats = carried or None

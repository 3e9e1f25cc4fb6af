"""What a compiler and its matchers have done."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stats:
    """The figures of `Compiler.stats`. Counts and times are totals since the compiler was made.

    Attributes:
        compiles: The grammars that were not in the cache, and so were compiled or refused.
        compile_seconds: The time that those took, with the reading of a text.
        cache_hits: The grammars that were found in the cache.
        cached_grammars: The grammars that are in the cache now.
        cache_bytes: Their memory.
        vocabulary_bytes: The memory of what all grammars share.
        masks: The masks that matchers have given.
        mask_seconds: The time to find and write them.
        warnings: Those of the compiled grammars: "narrowed" if one loses values, else "ignored".
        refusals: The refused grammars, by `GrammarError.kind`.
        failures: Each `MatcherError`, as "step_work", "table_memory" or "unspellable".
    """

    compiles: int
    compile_seconds: float
    cache_hits: int
    cached_grammars: int
    cache_bytes: int
    vocabulary_bytes: int
    masks: int
    mask_seconds: float
    warnings: dict[str, int]
    refusals: dict[str, int]
    failures: dict[str, int]

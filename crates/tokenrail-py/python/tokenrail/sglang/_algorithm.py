"""The speculative algorithm `TOKENRAIL`. To SGLang's scheduler it is `NGRAM`, which also drafts on the host."""

import importlib
from typing import Any

from sglang.srt.speculative.spec_info import SpeculativeAlgorithm
from sglang.srt.speculative.spec_registry import CustomSpecAlgo, get_spec

NAME = "TOKENRAIL"
_LIKE_NGRAM = (
    "is_ngram",
    "has_draft_kv",
    "has_draft_model",
    "handle_server_args",
    "build_disagg_draft_input",
    "create_future_map",
    "need_topk",
)


def register() -> None:
    if get_spec(NAME) is not None:
        return
    shared = [name for name in dir(CustomSpecAlgo) if name.startswith(("supports_", *_LIKE_NGRAM))]
    members = {name: getattr(SpeculativeAlgorithm.NGRAM, name) for name in shared}
    algorithm = type("Algorithm", (CustomSpecAlgo,), members)
    SpeculativeAlgorithm.register(NAME, supports_overlap=True, spec_class=algorithm)(_worker_class)


def _worker_class(server_args: Any) -> Any:
    return importlib.import_module("._worker", __package__).Worker

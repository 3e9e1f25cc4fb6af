"""Stands in for vLLM's model runner. It is greedy, and masks with vLLM's own CPU code."""

from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import torch
from transformers import AutoModelForCausalLM, DynamicCache
from vllm.v1.outputs import EMPTY_MODEL_RUNNER_OUTPUT, DraftTokenIds, ModelRunnerOutput
from vllm.v1.worker.cpu.structured_outputs import CPUStructuredOutputsWorker
from vllm.v1.worker.worker_base import CompilationTimes, WorkerBase


@dataclass
class Sequence:
    tokens: list[int]
    cache: Any = field(default_factory=DynamicCache)
    drafts: list[int] = field(default_factory=list)

    def verify(self, best: list[int]) -> list[int]:
        """Keeps the drafts that the model agrees with, and its own token after them."""
        agreed = 0
        while agreed < len(self.drafts) and self.drafts[agreed] == best[agreed]:
            agreed += 1
        if agreed < len(self.drafts):
            self.cache.crop(agreed - len(self.drafts))
        self.tokens += best[: agreed + 1]
        return best[: agreed + 1]

    def draft(self, count: int) -> None:
        """Guesses that the last token goes on as it did the time before."""
        *earlier, last = self.tokens
        before = max(
            (at for at, token in enumerate(earlier) if token == last), default=0
        )
        self.drafts = (self.tokens[before + 1 :] + [last] * count)[:count]


class Worker(WorkerBase):
    def init_device(self) -> None:
        torch.set_num_threads(1)
        torch.set_grad_enabled(False)
        self.sequences: dict[str, Sequence] = {}
        self.logits: dict[str, torch.Tensor] = {}
        self.draft_count = self.vllm_config.num_speculative_tokens
        cpu, rows = torch.device("cpu"), self.draft_count + 1
        self.masker = CPUStructuredOutputsWorker(0, self.vocab_size, cpu, rows)

    def load_model(self, **_: Any) -> None:
        name = self.model_config.model
        self.model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)

    def get_supported_tasks(self) -> tuple[str, ...]:
        return ("generate",)

    def get_kv_cache_layer_configs(self) -> dict[str, Any]:
        return {}

    def get_supported_kv_cache_layouts(self) -> list[str]:
        from vllm.v1.attention.backends.utils import KVCacheLayout

        return [layout.name for layout in KVCacheLayout]

    def initialize_from_config(self, config: Any) -> None:
        pass

    def compile_or_warm_up_model(self) -> Any:
        return CompilationTimes(0.0, 0.0)

    def execute_model(self, scheduled: Any) -> Any:
        for request in scheduled.finished_req_ids:
            self.sequences.pop(request, None)
        for new in scheduled.scheduled_new_reqs:
            self.sequences[new.req_id] = Sequence(list(new.prefill_token_ids))
        if not scheduled.total_num_scheduled_tokens:
            return EMPTY_MODEL_RUNNER_OUTPUT
        self.logits = {}
        for request in scheduled.num_scheduled_tokens:
            sequence = self.sequences[request]
            del sequence.drafts[
                len(scheduled.scheduled_spec_decode_tokens.get(request, ())) :
            ]
            ids = sequence.tokens[sequence.cache.get_seq_length() :] + sequence.drafts
            with torch.no_grad():
                self.logits[request] = self.model(
                    torch.tensor([ids]),
                    past_key_values=sequence.cache,
                    logits_to_keep=1 + len(sequence.drafts),
                ).logits[0]
        return None

    def sample_tokens(self, grammar: Any) -> Any:
        requests, sizes = (
            list(self.logits),
            [len(rows) for rows in self.logits.values()],
        )
        logits = torch.cat(list(self.logits.values()))
        if grammar is not None:
            starts = torch.tensor([0, *sizes]).cumsum(0)
            self.masker.apply_grammar_bitmask(
                logits,
                SimpleNamespace(req_ids=requests, cu_num_logits=starts),
                grammar.structured_output_request_ids,
                grammar.grammar_bitmask,
            )
        sampled = []
        for request, rows in zip(requests, logits.split(sizes)):
            sampled.append(self.sequences[request].verify(rows.argmax(-1).tolist()))
            self.sequences[request].draft(self.draft_count)
        return ModelRunnerOutput(req_ids=requests, sampled_token_ids=sampled)

    def take_draft_token_ids(self) -> Any:
        requests = [request for request in self.logits if request in self.sequences]
        return DraftTokenIds(
            requests, [self.sequences[request].drafts for request in requests]
        )

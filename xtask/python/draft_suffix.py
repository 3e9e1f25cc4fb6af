"""Replays answers through our drafter and through vLLM's suffix decoding, under Triton's interpreter.

Usage: TRITON_INTERPRET=1 draft_suffix.py BFCL_JSONL. Suffix decoding drafts from earlier answers too.
"""

import json
import random
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace as Fields
from typing import Any

import tokenrail
import torch
import transformers
from vllm.config import SpeculativeConfig
from vllm.v1.worker.gpu.spec_decode.suffix import speculator

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ANSWERS, DRAFTS, MAX_TOKENS = 40, 8, 512
ACTIONS = [
    "Ask the customer for more details",
    "Pass the ticket to the billing team",
    "Send a link to reset the password",
]

# The prompt, the schema and the answer.
Case = tuple[str, Any, Any]


def calls(path: str) -> Iterator[Case]:
    cases = [json.loads(line) for line in Path(path).read_text().splitlines()]
    for case in cases[:: len(cases) // ANSWERS][:ANSWERS]:
        schema = case["tools"][0]["parameters"]
        yield case["question"], schema, case["call"]["arguments"]


def tickets(has_stock_phrase: bool) -> Iterator[Case]:
    rng, priorities = random.Random(0), ["low", "normal", "urgent"]
    for _ in range(ANSWERS):
        number, priority = rng.randrange(10**4), rng.choice(priorities)
        answer = {"ticket_id": number, "priority": priority, "is_open": True}
        answer |= {"next_action": rng.choice(ACTIONS)} if has_stock_phrase else {}
        types = {
            "ticket_id": {"type": "integer"},
            "priority": {"enum": priorities},
            "is_open": {"type": "boolean"},
            "next_action": {"type": "string"},
        }
        schema = {
            "properties": {key: types[key] for key in answer},
            "required": list(answer),
        }
        yield f"Sort ticket {number}.", schema, answer


class Suffixes:
    """vLLM's speculator with its default settings, in an engine that has one slot."""

    def __init__(self) -> None:
        self._tokens = torch.zeros((1, MAX_TOKENS), dtype=torch.int32)
        self._length, self._prompt = torch.zeros(1, dtype=torch.int32), [0]
        names = (name for name in dir(SpeculativeConfig) if name.startswith("suffix_"))
        settings = Fields(
            num_speculative_tokens=DRAFTS,
            enable_adaptive_verification=False,
            **{name: getattr(SpeculativeConfig, name) for name in names},
        )
        config = Fields(
            speculative_config=settings,
            scheduler_config=Fields(max_num_seqs=1),
            model_config=Fields(max_model_len=MAX_TOKENS),
        )
        states = Fields(
            all_token_ids=Fields(gpu=self._tokens),
            total_len=Fields(gpu=self._length),
            prompt_len=Fields(np=self._prompt),
            req_id_to_index={"only": 0},
        )
        # vLLM turns Triton off where it finds no GPU, and its own copy pins memory.
        speculator.HAS_TRITON = True
        speculator.async_tensor_h2d = lambda data, _, dtype: torch.tensor(
            data, dtype=dtype
        )
        self._speculator = speculator.SuffixSpeculator(config, "cpu", states)

    def _hold(self, tokens: list[int]) -> None:
        self._tokens[0, : len(tokens)], self._length[0] = (
            torch.tensor(tokens),
            len(tokens),
        )

    def propose(self, tokens: list[int]) -> list[int]:
        self._hold(tokens)
        one, last = torch.ones(1, dtype=torch.int32), torch.tensor(tokens[-1:])
        batch = Fields(num_reqs=1, idx_mapping=one - 1)
        rows = self._speculator.propose(
            batch, *[None] * 4, one, one - 1, last, *[None] * 3
        )
        return list(rows[0].tolist())

    def finish(self, prompt: list[int], answer: list[int]) -> None:
        self._hold(prompt + answer)
        self._prompt[0] = len(prompt)
        self._speculator.on_requests_finished(["only"])


def count_passes(answer: list[int], propose: Callable[[list[int]], list[int]]) -> int:
    """As in vLLM, the pass that reads the prompt has no drafts."""
    passes = done = 1
    while done < len(answer):
        for draft in propose(answer[:done]):
            if answer[done : done + 1] != [draft]:
                break
            done += 1
        passes, done = passes + 1, done + 1
    return passes


def replay(tokenizer: Any, cases: Iterator[Case]) -> tuple[float, float]:
    """The tokens a pass: ours, and those of suffix decoding."""
    compiler = tokenrail.Compiler(tokenrail.Vocabulary.from_tokenizer(tokenizer))
    drafter, suffixes = tokenrail.Drafter(tokenizer.encode), Suffixes()

    def passes(question: str, schema: Any, value: Any) -> tuple[int, int, int]:
        prompt, answer = tokenizer.encode(question), tokenizer.encode(json.dumps(value))
        matcher = compiler.compile_text(json.dumps(schema)).matcher()

        def ours(written: list[int]) -> list[int]:
            if not all(map(matcher.accept, written[matcher.token_count :])):
                sys.exit(f"the grammar refuses {value}")
            return list(drafter.propose(matcher, DRAFTS, prompt))

        theirs = count_passes(
            answer, lambda written: suffixes.propose(prompt + written)
        )
        suffixes.finish(prompt, answer)
        return len(answer), count_passes(answer, ours), theirs

    tokens, ours, theirs = map(sum, zip(*(passes(*case) for case in cases)))
    return tokens / ours, tokens / theirs


def main() -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    print("| Tokens a pass | Ours | Suffix decoding |\n|---|--:|--:|")
    for name, cases in [
        ("BFCL: a new schema each time", calls(sys.argv[1])),
        ("One schema", tickets(False)),
        ("One schema, with one of three stock phrases", tickets(True)),
    ]:
        ours, theirs = replay(tokenizer, cases)
        print(f"| {name} | {ours:.2f} | {theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()

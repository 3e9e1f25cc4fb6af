"""Counts and times a real model's passes under each kind of drafts, through transformers.

Usage: draft_passes.py BFCL_JSONL. Decoding is greedy, one request at a time. It fails if drafts change
an answer.
"""

import json
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tokenrail
import torch
import transformers

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTIONS, MAX_TOKENS, DRAFTS = 20, 120, 6
# By name: whether it has the grammar, drafts, and our drafter.
WAYS = {
    "No grammar": (False, False, False),
    "The grammar alone": (True, False, False),
    "With prompt lookup": (True, True, False),
    "With our drafts": (True, True, True),
}
# A text, and the keys to extract with their types.
EXTRACTIONS = [
    (
        "Maria Alvarez, 34, works as a nurse at Riverside Clinic in Porto.",
        "full_name age:integer occupation employer city",
    ),
    (
        "Order 58213 from Northwind Traders has 12 oak chairs at 89.5 euros each, and is paid.",
        "order_number:integer customer product quantity:integer unit_price:number is_paid:boolean",
    ),
    (
        "Flight TP 1352 leaves Lisbon at 07:40 from gate 14, and lands in London at 10:20.",
        "flight_number origin destination departure_time arrival_time gate:integer",
    ),
    (
        "The design review is on 12 March in the Blue Room. Priya Nair leads it, for 45 minutes.",
        "title date location organizer duration_minutes:integer",
    ),
    (
        "Frankenstein was written by Mary Shelley and published in London in 1818.",
        "title author place_of_publication year:integer",
    ),
    (
        "The payments service returned status 503 on host web-07, since the database timed out.",
        "service status_code:integer host cause",
    ),
    (
        "For rent: a flat with 3 rooms at 18 Elm Street, Leeds, for 950 pounds a month. No pets.",
        "street_address city rooms:integer monthly_rent:integer pets_allowed:boolean",
    ),
    (
        "Write to Tom Becker of Acme Robotics at tom.becker@example.com, or call 555 0142.",
        "first_name last_name company email phone",
    ),
]

Task = tuple[str, dict[str, Any]]


def calls(path: str) -> Iterator[Task]:
    cases = [json.loads(line) for line in Path(path).read_text().splitlines()]
    for index in range(QUESTIONS):
        case = cases[index * len(cases) // QUESTIONS]
        [tool] = case["tools"]
        keys = ", ".join(tool["parameters"]["properties"])
        task = f"Give the arguments of {tool['name']} as JSON, with the keys {keys}."
        yield f"{task}\n\n{case['question']}", tool["parameters"]


def extractions() -> Iterator[Task]:
    for text, fields in EXTRACTIONS:
        pairs = (field.partition(":") for field in fields.split())
        types = {key: {"type": kind or "string"} for key, _, kind in pairs}
        task = f"Extract {', '.join(types)} from this text, as JSON."
        yield f"{task}\n\n{text}", {"properties": types, "required": list(types)}


class Runner:
    def __init__(self) -> None:
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
        self._model = transformers.AutoModelForCausalLM.from_pretrained(
            MODEL, dtype=torch.float32
        )
        vocabulary = tokenrail.Vocabulary.from_tokenizer(self._tokenizer)
        self._compiler = tokenrail.Compiler(vocabulary)
        self._drafter = tokenrail.Drafter(self._tokenizer.encode)
        self._passes: list[None] = []
        self._model.register_forward_hook(lambda *_: self._passes.append(None))

    def run(self, task: Task, way: str, totals: Counter[str]) -> list[int]:
        (prompt, schema), (has_grammar, has_drafts, is_ours) = task, WAYS[way]
        inputs = self._tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}],
            add_generation_prompt=True,
            return_tensors="pt",
            return_dict=True,
        )
        self._passes.clear()
        start, processors = time.perf_counter_ns(), []
        if has_grammar:
            processors.append(
                tokenrail.transformers.LogitsProcessor(
                    self._compiler.compile_text(json.dumps(schema)),
                    drafter=self._drafter if is_ours else None,
                )
            )
        ids = self._model.generate(
            **inputs,
            logits_processor=processors,
            max_new_tokens=MAX_TOKENS,
            prompt_lookup_num_tokens=DRAFTS if has_drafts else None,
        )
        tokens: list[int] = ids[0, inputs["input_ids"].shape[1] :].tolist()
        spent = time.perf_counter_ns() - start
        totals.update(tokens=len(tokens), passes=len(self._passes), time=spent)
        return tokens


def main() -> None:
    runner = Runner()
    print("| Prompts | Way | Tokens | Passes | Seconds |\n|---|---|--:|--:|--:|")
    for name, tasks in [("BFCL", calls(sys.argv[1])), ("Extraction", extractions())]:
        totals: dict[str, Counter[str]] = {way: Counter() for way in WAYS}
        for task in tasks:
            _, plain, *drafted = (runner.run(task, way, totals[way]) for way in WAYS)
            if any(tokens != plain for tokens in drafted):
                sys.exit(f"drafts changed the answer to: {task[0]}")
        for way, total in totals.items():
            cells = (total["tokens"], total["passes"], round(total["time"] / 1e9, 1))
            print("", name, way, *cells, "", sep=" | ", flush=True)


if __name__ == "__main__":
    main()

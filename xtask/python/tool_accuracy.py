"""Counts the calls that a real model gets right, with no mask and under each engine's.

Usage: tool_accuracy.py BFCL_JSONL. Decoding is greedy, and the engines share a row of the batch for as
long as they choose the same tokens.
"""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import llguidance
import llguidance.hf
import llguidance.numpy
import numpy as np
import tokenrail
import torch
import transformers
import xgrammar

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
QUESTIONS = 100
MAX_TOKENS = 120
BATCH = 20
# The layout that this model was trained on.
OPEN, CLOSE = "<tool_call>[", "]</tool_call>"
SYSTEM = (
    "Answer the question by calling one of these tools:\n<tools>{tools}</tools>\n"
    f"Write only the call, in this form:\n{OPEN}"
    '{{"name": "tool_name", "arguments": {{"key": "value"}}}}' + CLOSE
)

Json = dict[str, Any]


@dataclass
class Mask:
    fill: Callable[[Any], object]
    accept: Callable[[int], object]


@dataclass
class Row:
    question: int
    masks: dict[str, Mask]
    tokens: list[int]


def opening(tool: Json) -> str:
    return f'{OPEN}{{"name": "{tool["name"]}", "arguments": '


def tag(tools: list[Json]) -> str:
    tags = [
        {
            "type": "tag",
            "begin": opening(tool),
            "content": {"type": "json_schema", "json_schema": tool["parameters"]},
            "end": "}" + CLOSE,
        }
        for tool in tools
    ]
    return json.dumps(
        {"type": "structural_tag", "format": {"type": "or", "elements": tags}}
    )


def lark(tools: list[Json]) -> str:
    calls = (
        f"{json.dumps(opening(tool))} %json {json.dumps(tool['parameters'])}"
        for tool in tools
    )
    return f"start: ({' | '.join(calls)}) {json.dumps('}' + CLOSE)}"


class Engines:
    def __init__(self, tokenizer: Any) -> None:
        self._ours = tokenrail.Compiler(tokenrail.Vocabulary.from_tokenizer(tokenizer))
        info = xgrammar.TokenizerInfo.from_huggingface(tokenizer)
        self._theirs = xgrammar.GrammarCompiler(info, enable_dynamic_compilation=True)
        self._guided = llguidance.hf.from_tokenizer(tokenizer)

    def masks(self, tools: list[Json]) -> dict[str, Mask]:
        ours = self._ours.compile(
            tokenrail.Grammar.from_structural_tag(tag(tools))
        ).matcher()
        theirs = xgrammar.GrammarMatcher(
            self._theirs.compile_structural_tag(tag(tools))
        )
        guided = llguidance.LLMatcher(self._guided, lark(tools), log_level=0)
        return {
            "No mask": Mask(lambda bitmask: bitmask.fill(-1), lambda token: True),
            "tokenrail": Mask(ours.fill_mask, ours.accept),
            "xgrammar": Mask(theirs.fill_next_token_bitmask, theirs.accept_token),
            "llguidance": Mask(
                lambda bitmask: llguidance.numpy.fill_next_token_bitmask(
                    guided, bitmask
                ),
                guided.consume_token,
            ),
        }


def choose(mask: Mask, logits: Any) -> int:
    bitmask = np.zeros((1, (len(logits) + 31) // 32), np.int32)
    mask.fill(bitmask)
    allowed = np.unpackbits(bitmask.view(np.uint8), bitorder="little")[: len(logits)]
    token = int(np.where(allowed, logits, -np.inf).argmax())
    mask.accept(token)
    return token


def decode(
    model: Any, tokenizer: Any, prompts: list[str], rows: list[Row]
) -> list[Row]:
    inputs = tokenizer(prompts, return_tensors="pt", padding=True, padding_side="left")
    ids, attention, cache, finished = (
        inputs["input_ids"],
        inputs["attention_mask"],
        None,
        [],
    )
    for _ in range(MAX_TOKENS):
        positions = (attention.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        output = model(
            ids, attention, positions, cache, use_cache=True, logits_to_keep=1
        )
        parents, children = [], []
        for index, (row, logits) in enumerate(zip(rows, output.logits[:, -1].numpy())):
            by_token: dict[int, dict[str, Mask]] = {}
            for engine, mask in row.masks.items():
                by_token.setdefault(choose(mask, logits), {})[engine] = mask
            for token, masks in by_token.items():
                if token == tokenizer.eos_token_id:
                    finished.append(Row(row.question, masks, row.tokens))
                else:
                    parents.append(index)
                    children.append(Row(row.question, masks, [*row.tokens, token]))
        if not children:
            return finished
        cache = output.past_key_values
        if parents != list(range(len(rows))):
            cache.batch_select_indices(torch.tensor(parents))
        rows, ids = children, torch.tensor([row.tokens[-1:] for row in children])
        attention = torch.cat([attention[parents], torch.ones_like(ids)], 1)
    return finished + rows


def is_right(text: str, call: Json) -> bool:
    """Whether the text is one call, with the expected name and exactly the expected arguments."""
    inside = text.strip().removeprefix("<tool_call>").removesuffix("</tool_call>")
    try:
        return json.loads(inside) in ([call], call)
    except ValueError:
        return False


def main() -> None:
    cases = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
    cases = [cases[index * len(cases) // QUESTIONS] for index in range(QUESTIONS)]
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(
        MODEL, dtype=torch.float32
    )
    prompts = [
        tokenizer.apply_chat_template(
            [
                {
                    "role": "system",
                    "content": SYSTEM.format(tools=json.dumps(case["tools"])),
                },
                {"role": "user", "content": case["question"]},
            ],
            tokenize=False,
            add_generation_prompt=True,
        )
        for case in cases
    ]
    engines, order = (
        Engines(tokenizer),
        sorted(range(QUESTIONS), key=lambda one: len(prompts[one])),
    )
    right: dict[str, set[int]] = {
        engine: set() for engine in engines.masks(cases[0]["tools"])
    }
    for start in range(0, QUESTIONS, BATCH):
        batch = order[start : start + BATCH]
        rows = [Row(one, engines.masks(cases[one]["tools"]), []) for one in batch]
        for row in decode(model, tokenizer, [prompts[one] for one in batch], rows):
            text = tokenizer.decode(row.tokens)
            print(row.question, *row.masks, repr(text), file=sys.stderr)
            for engine in (
                row.masks if is_right(text, cases[row.question]["call"]) else ()
            ):
                right[engine].add(row.question)
    print("| Mask | Right | Right without a mask, and wrong under it |\n|---|--:|--:|")
    for engine, questions in right.items():
        print(f"| {engine} | {len(questions)} | {len(right['No mask'] - questions)} |")
    ours = right["tokenrail"]
    sys.exit(not ours >= right["No mask"] or len(ours) < max(map(len, right.values())))


if __name__ == "__main__":
    with torch.inference_mode():
        main()

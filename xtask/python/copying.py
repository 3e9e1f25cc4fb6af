"""Has a real model copy valid JSON values, and counts the copies that each engine's mask would change.

Usage: copying.py CASES CACHE_FILE. Decoding is greedy, so a mask leaves an answer unchanged exactly
when it allows each token of the answer that the model gives without it. The model runs once, and its
answers are kept in the cache file.
"""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import copying_values
import llguidance
import llguidance.hf
import tokenrail
import torch
import transformers
import xgrammar

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
INSTANCES = 300
MAX_TOKENS = 100
BATCH = 24
EXAMPLES = [{"city": "Lima", "zones": [4, 17]}, ["a b", {"ok": True}]]

# Whether an engine allows all of these tokens under a schema.
Allows = Callable[[str, list[int]], bool]


@dataclass
class Task:
    source: str
    name: str
    schema: str
    value: Any
    indent: int | None

    def text(self, value: Any) -> str:
        return json.dumps(value, ensure_ascii=False, indent=self.indent)


def maskbench_tasks(folder: str, tokenizer: Any) -> list[Task]:
    """The first valid instance of each schema, if it is short, spread evenly over the folder."""
    tasks: list[Task] = []
    for path in sorted(Path(folder).glob("*.json")):
        case = json.loads(path.read_bytes())
        for test in [test for test in case.get("tests", []) if test["valid"]][:1]:
            indent = 2 if len(tasks) % 3 == 0 else None
            task = Task(
                "MaskBench", path.name, json.dumps(case["schema"]), test["data"], indent
            )
            if len(tokenizer.encode(task.text(task.value))) < MAX_TOKENS:
                tasks.append(task)
    count = min(INSTANCES, len(tasks))
    return [tasks[index * len(tasks) // count] for index in range(count)]


def typical_tasks() -> Iterator[Task]:
    for source, schema, value in copying_values.typical():
        for indent in (None, 2):
            yield Task(
                source, json.dumps(value)[:50], json.dumps(schema), value, indent
            )


def prompt(task: Task, tokenizer: Any) -> str:
    messages = [{"role": "system", "content": "Repeat the user's JSON exactly."}]
    for example in map(task.text, EXAMPLES):
        messages += [
            {"role": role, "content": example} for role in ("user", "assistant")
        ]
    messages.append({"role": "user", "content": task.text(task.value)})
    return str(
        tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True
        )
    )


def answers(prompts: list[str], tokenizer: Any, cache: Path) -> list[list[int]]:
    """The model's tokens for each prompt, with EOS if it came."""
    known = json.loads(cache.read_text()) if cache.exists() else {}
    missing = sorted(set(prompts) - set(known), key=len)
    if missing:
        model = transformers.AutoModelForCausalLM.from_pretrained(
            MODEL, dtype=torch.float32
        )
    for start in range(0, len(missing), BATCH):
        batch = missing[start : start + BATCH]
        inputs = tokenizer(
            batch, return_tensors="pt", padding=True, padding_side="left"
        )
        width, eos = inputs["input_ids"].shape[1], tokenizer.eos_token_id
        rows = model.generate(
            **inputs, do_sample=False, max_new_tokens=min(width, MAX_TOKENS + 40)
        )
        for text, row in zip(batch, rows[:, width:].tolist()):
            known[text] = row[: row.index(eos) + 1] if eos in row else row
        cache.write_text(json.dumps(known))
        print(f"\r{start + len(batch)} of {len(missing)}", end="", file=sys.stderr)
    print(file=sys.stderr)
    return [known[text] for text in prompts]


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a key comes twice")
    return members


def is_copy(task: Task, tokens: list[int], tokenizer: Any) -> bool:
    try:
        value = json.loads(
            tokenizer.decode(tokens[:-1]), object_pairs_hook=without_repeats
        )
    except ValueError:
        return False
    # As text, since Python takes `true` for 1.
    texts = {json.dumps(one, sort_keys=True) for one in (value, task.value)}
    return tokens[-1] == tokenizer.eos_token_id and len(texts) == 1


def engines(tokenizer: Any) -> dict[str, Allows]:
    ours = tokenrail.Compiler(tokenrail.Vocabulary.from_tokenizer(tokenizer))
    info = xgrammar.TokenizerInfo.from_huggingface(tokenizer)
    theirs = xgrammar.GrammarCompiler(info, enable_dynamic_compilation=True)
    guided = llguidance.hf.from_tokenizer(tokenizer)

    def with_ours(**options: Any) -> Allows:
        def allows(schema: str, tokens: list[int]) -> bool:
            matcher = ours.compile(
                tokenrail.Grammar.from_json_schema(schema, **options)
            ).matcher()
            return all(map(matcher.accept, tokens))

        return allows

    def with_xgrammar(**options: Any) -> Allows:
        def allows(schema: str, tokens: list[int]) -> bool:
            matcher = xgrammar.GrammarMatcher(
                theirs.compile_json_schema(schema, **options)
            )
            return all(map(matcher.accept_token, tokens))

        return allows

    def with_llguidance(schema: str, tokens: list[int]) -> bool:
        grammar = llguidance.LLMatcher.grammar_from_json_schema(schema)
        matcher = llguidance.LLMatcher(guided, grammar, log_level=0)
        if matcher.is_error():
            raise ValueError(matcher.get_error())
        return bool(matcher.consume_tokens(tokens[:-1]) and matcher.is_accepting())

    return {
        "tokenrail": with_ours(),
        "tokenrail, `strict_objects=False`": with_ours(strict_objects=False),
        "tokenrail, `any_order=True`": with_ours(any_order=True),
        'tokenrail, `whitespace="compact"`': with_ours(whitespace="compact"),
        "llguidance": with_llguidance,
        "xgrammar": with_xgrammar(),
        "xgrammar, `strict_mode=False`": with_xgrammar(strict_mode=False),
    }


def main() -> None:
    folder, cache = sys.argv[1:]
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    tasks = [*maskbench_tasks(folder, tokenizer), *typical_tasks()]
    written = answers(
        [prompt(task, tokenizer) for task in tasks], tokenizer, Path(cache)
    )
    copies = [pair for pair in zip(tasks, written) if is_copy(*pair, tokenizer)]
    from_maskbench = sum(task.source == "MaskBench" for task, _ in copies)
    print(
        f"With no mask the model copies {len(copies)} of {len(tasks)} values, {from_maskbench} of them MaskBench's.\n"
    )
    print("| Engine | Unchanged | Changed | Schema refused |\n|---|--:|--:|--:|")
    ours_changed = []
    for name, allows in engines(tokenizer).items():
        changed = refused = 0
        for task, tokens in copies:
            try:
                is_unchanged = allows(task.schema, tokens)
                changed += not is_unchanged
            except (ValueError, RuntimeError):
                is_unchanged, refused = False, refused + 1
            if name == "tokenrail" and not is_unchanged:
                ours_changed.append(task.name)
        share = 1 - (changed + refused) / len(copies)
        print(f"| {name} | {share:.1%} | {changed} | {refused} |")
    print("\nNot unchanged under tokenrail's defaults:", *ours_changed, sep="\n  ")


if __name__ == "__main__":
    main()

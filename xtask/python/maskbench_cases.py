"""MaskBench's cases as tokens, for the benchmarks that run in Python."""

import json
from dataclasses import dataclass
from pathlib import Path

import tokenizers


@dataclass
class Case:
    schema: str
    # The tokens of each instance, without EOS, and whether it is valid.
    instances: list[tuple[list[int], bool]]


def load(folder: str, tokenizer_file: str) -> list[Case]:
    tokenizer = tokenizers.Tokenizer.from_file(tokenizer_file)
    cases = []
    for path in sorted(Path(folder).glob("*.json")):
        case = json.loads(path.read_bytes())
        tests = case.get("tests", [])
        texts = [json.dumps(test["data"], ensure_ascii=False) for test in tests]
        tokens = [
            tokenizer.encode(text, add_special_tokens=False).ids for text in texts
        ]
        instances = [(ids, test["valid"]) for ids, test in zip(tokens, tests)]
        cases.append(Case(json.dumps(case["schema"]), instances))
    return cases

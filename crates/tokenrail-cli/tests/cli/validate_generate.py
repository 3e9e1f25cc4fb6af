"""Runs `tokenrail generate` on the real model, and judges its output with independent validators.

Arguments: the binary, the seeds for each grammar, and the seeds with `--max-tokens 40`.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import jsonschema
import lark

BINARY, SEEDS, SHORT_SEEDS = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
EXAMPLES = Path(__file__).parents[2] / "examples"
PERSON = EXAMPLES / "person.schema.json"
DATE = r"(19|20)\d\d-\d\d-\d\d [A-Z][a-z]{2,9}"
CHOICES = ["yes", "no", 'it "depends"', "peut-être"]
ARITHMETIC = lark.Lark(r"""
start: term (" " /[-+*\/]/ " " term)*
term: /[1-9][0-9]?/ | "(" start ")"
""")
STRINGS = {"type": "array", "items": {"type": "string"}}
FREE = {
    "type": "object",
    "properties": {"title": {"type": "string"}, "story": STRINGS, "tags": STRINGS},
    "required": ["title", "story", "tags"],
}


def generate(arguments, seed):
    command = [BINARY, "generate", *arguments, "--temperature=1", f"--seed={seed}"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert result.returncode == 0, result.stderr
    last_line = result.stderr.splitlines()[-1]
    figures = re.fullmatch(
        r"(\d+) tokens, ([\d.]+) tokens/s, ([\d.]+)% .* on masks", last_line
    )
    assert figures, last_line
    return result.stdout, int(figures[1]), float(figures[2]), float(figures[3])


def check(name, arguments, seeds, validate, most_tokens=512):
    runs = [generate(arguments, seed) for seed in range(seeds)]
    for text, tokens, _, _ in runs:
        assert validate(text) and tokens <= most_tokens, f"{name}: {text!r}"
    seconds = [tokens / rate for _, tokens, rate, _ in runs]
    share = sum(time * run[3] for time, run in zip(seconds, runs)) / sum(seconds)
    rate = sum(run[1] for run in runs) / sum(seconds)
    texts = [run[0] for run in runs]
    print(f"{name}: {seeds} valid, {len(set(texts))} different", end=", ")
    print(f"{rate:.1f} tokens/s, {share:.2f}% on masks", flush=True)
    return texts


def valid(schema):
    return lambda text: jsonschema.Draft202012Validator(schema).is_valid(
        json.loads(text)
    )


question = ["--prompt", "What is the capital of France?", "--temperature=0"]
for regex, count in [
    ("The capital of France is Paris\\.", 0),
    ("The capital of Italy", 2),
]:
    command = [BINARY, "generate", "--regex", regex, *question, "--explain"]
    told = subprocess.run(
        command, capture_output=True, encoding="utf-8", check=True
    ).stderr
    assert f"first choice in {count} places" in told and told.count("▶") == count, told
# That is in forced text, which the model is never asked to choose.
assert "The capital of▶ at byte 14, the model wanted ` France`" in told, told

person = ["--schema", PERSON, "--prompt", "Describe Marie Curie in JSON."]
check("schema", person, SEEDS, valid(json.loads(PERSON.read_text())))
# Drafts leave even a sample as it is, since each token is drawn from the same logits.
command = [BINARY, "generate", *person, "--seed=1", "--max-tokens=60"]
drafted, plain = (
    subprocess.run(command + more, capture_output=True, encoding="utf-8", check=True)
    for more in ([], ["--drafts=0"])
)
passes = [
    int(re.search(r"ran (\d+) passes", run.stderr)[1]) for run in (drafted, plain)
]
assert drafted.stdout == plain.stdout and passes[0] < passes[1], (drafted, plain)
regex = ["--regex", DATE, "--prompt", "Give a date and its weekday."]
dates = check("regex", regex, SEEDS, lambda text: re.fullmatch(DATE, text, re.ASCII))
assert generate(regex, 0)[0] == dates[0], "the same seed gave another text"
choices = [f"--choice={choice}" for choice in CHOICES] + [
    "--prompt",
    "Is Pluto a planet?",
]
check("choices", choices, SEEDS, CHOICES.__contains__)
sums = [
    "--grammar",
    EXAMPLES / "arithmetic.gbnf",
    "--prompt",
    "Write a sum with brackets.",
]
check("GBNF", [*sums, "--max-tokens=30"], SEEDS, ARITHMETIC.parse, 30)
with tempfile.TemporaryDirectory() as folder:
    (free := Path(folder) / "free.json").write_text(json.dumps(FREE))
    story = [
        "--schema",
        free,
        "--prompt",
        "Tell a long story in JSON.",
        "--max-tokens=40",
    ]
    check("40 tokens", story, SHORT_SEEDS, valid(FREE), 40)

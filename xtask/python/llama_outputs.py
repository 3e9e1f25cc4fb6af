"""Generates with the llama.cpp example, and validates each output without tokenrail.

Usage: llama_outputs.py EXAMPLE MODEL EXAMPLE_GRAMMARS_FOLDER.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema

EXAMPLE, MODEL, GRAMMARS = sys.argv[1:]
ARGUMENTS = {
    "type": "object",
    "properties": {
        "city": {"type": "string", "maxLength": 30},
        "days": {"type": "integer", "minimum": 1, "maximum": 14},
    },
    "required": ["city", "days"],
    "additionalProperties": False,
}
CALL = {
    "type": "tag",
    "begin": "<function=weather>",
    "content": {"type": "json_schema", "json_schema": ARGUMENTS},
    "end": "</function>",
}
TOOLS = {
    "type": "triggered_tags",
    "triggers": ["<function="],
    "tags": [CALL],
    "at_least_one": True,
    "stop_after_first": True,
}
SENTENCE = r"""
root ::= "The capital of " name " is " name "."
name ::= [A-Z] [a-z]{2,12}
"""


def generate(syntax: str, grammar: str, question: str) -> str:
    command = [EXAMPLE, MODEL, syntax, grammar, question]
    drafted, plain = (
        subprocess.run(command + more, capture_output=True, text=True, check=True)
        for more in ([], ["0"])
    )
    text = drafted.stdout.removesuffix("\n")
    passes = [int(run.stderr.split()[-2]) for run in (drafted, plain)]
    print(f"{syntax}, in {passes[0]} passes and {passes[1]} without drafts: {text}")
    assert drafted.stdout == plain.stdout and passes[0] < passes[1], plain.stdout
    return text


def main() -> None:
    schema = (Path(GRAMMARS) / "person.schema.json").read_text()
    text = generate("json-schema", schema, "Describe Marie Curie in JSON.")
    jsonschema.validate(json.loads(text), json.loads(schema))

    # The right answer also shows that the model was converted rightly.
    text = generate("gbnf", SENTENCE, "What is the capital of France?")
    assert text == "The capital of France is Paris."

    question = "Call the weather function for Oslo, for the next 3 days."
    text = generate("structural-tag", json.dumps(TOOLS), question)
    call = re.fullmatch("<function=weather>(.*)</function>", text, re.DOTALL)
    assert call, "it is not a call"
    jsonschema.validate(json.loads(call[1]), ARGUMENTS)


if __name__ == "__main__":
    main()

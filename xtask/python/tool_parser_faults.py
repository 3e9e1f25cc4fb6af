"""What the servers' parsers get wrong by themselves: no mask could avoid it and keep every value."""

import re

NOT_RUN = {
    "vllm openai": "it reads token ids with gpt-oss's own tokenizer",
}

# Regexes for the parser with its mode and for the text, and the fault.
FAULTS: list[tuple[str, str, str]] = [
]


def reason(parser: str, text: str) -> str | None:
    for parsers, texts, fault in FAULTS:
        if re.search(parsers, parser) and re.search(texts, text, re.DOTALL):
            return fault
    return None

"""What the servers get wrong by themselves: no mask could avoid it and keep every value."""

import re
from dataclasses import dataclass

NOT_RUN = {
    "sglang ergo": "it reads token ids with the model's own tokenizer",
}


@dataclass(frozen=True)
class Fault:
    """After the reason come regexes: for the parsers, for what went wrong, and for what was written."""

    reason: str
    parsers: str
    problem: str
    text: str = ""
    modes: str = "whole stream"

    def explains(self, parser: str, mode: str, problem: str, text: str) -> bool:
        return bool(
            re.fullmatch(self.parsers, parser)
            and mode in self.modes
            and re.match(self.problem, problem)
            and re.search(self.text, text, re.DOTALL)
        )


COHERE = "vllm cohere_command[34]"
GLM = "sglang glm47"
QWEN = "sglang (qwen3_coder|granite_toolcall_parser)"
# Those of vLLM that convert each value by the schema.
CONVERTING = (
    "vllm (deepseek_v(32|4|41)|ergo|glm45|granite_toolcall_parser|kimi_k2|ling3|llama3_json|mimo"
    "|minimax_m2|plamo3|qwen3_coder|qwen4|ripple|step3p5|step5)"
)
# Each of these is the reason of two entries.
AS_JSON = "a string that looks like JSON is read as JSON, unless its key is declared a string alone"
QUOTES = "quotes around a string are stripped"

FAULTS = [
    # The tag itself allows what the schema or the parser does not.
    Fault(
        "the tag lets a key repeat or be missing, or gives a value no type",
        "vllm (hy_v4|kimi_k3)|sglang qwen4",
        "invalid as written",
    ),
    Fault(
        "the tag lets an argument have no key",
        "vllm kimi_k3",
        "keys lost",
        r'<\|open\|>argument (?!key=")',
    ),
    Fault(
        "the tag lets an undeclared key hold markers and line breaks",
        "sglang qwen4",
        "(calls|keys) lost",
        r"<parameter=[^>]*[<\n]",
    ),
    Fault(
        "the tag's EBNF lets a call lack its id or name, or have other whitespace in its head",
        COHERE,
        "",
        r'[\[,]\s*\{(?!"tool_call_id": "0", "tool_name": "first", "parameters": )',
    ),
    Fault(
        "the tag's EBNF lets a string spell the tag's markers",
        COHERE,
        "",
        r'_ACTION\|>(\\.|[^"\\])*"\s*[,:\]}]',
    ),
    Fault(
        "the tag lets a call follow another with nothing between them",
        "vllm llama3_json",
        "calls lost",
        r'\}\{"name": "(first|second)',
    ),
    Fault(
        "the tag lets a second list of calls follow the first",
        "sglang mistral",
        "",
        r"\}\]\[TOOL_CALLS\] \[",
        "whole",
    ),
    Fault(
        "the tag lets the recipient come before the channel",
        "sglang gpt-oss",
        "calls lost",
        r"to=functions\.\w+<\|channel",
    ),
    # The parser changes a value that has no other spelling, or that the tag gives no reason to avoid.
    Fault(
        "a number under `$ref` or a bare `const` becomes a string",
        f"{CONVERTING}|{QWEN}|sglang ernie55",
        "untyped (ref|just)",
    ),
    Fault(
        AS_JSON,
        f"{CONVERTING}|vllm hy_v4|{GLM}|{QWEN}|sglang ernie55",
        r'changed (either|note): "\s*(null|12|True|None|\[1\]|\\"x\\")\s*" to ',
    ),
    Fault(
        AS_JSON,
        GLM,
        r'changed \(undeclared\): "(null|12|True|None|\[1\])" to ',
    ),
    Fault('the string "null" becomes null', QWEN, r'changed [^:]*: "null" to null'),
    Fault(
        QUOTES,
        GLM,
        r"""changed [^:]*: "\s*(\\"|')""",
        modes="whole",
    ),
    Fault(
        QUOTES,
        GLM,
        r"""changed (either|note|\(undeclared\)): "\s*(\\"|')""",
        modes="stream",
    ),
    Fault(
        "a string that ends in a start of `</arg_value>` runs on",
        GLM,
        "not JSON|keys lost",
        "<(/[a-z_]*)?</arg_value>",
        "stream",
    ),
    Fault(
        "`<|` in a string loses the call",
        "sglang gpt-oss",
        "calls lost",
        r'"[^"]*<\|(?!call\|>)',
    ),
    Fault(
        "`<think>` and `</think>` are deleted",
        "sglang trinity",
        "changed|keys lost",
        "</?think>",
    ),
]

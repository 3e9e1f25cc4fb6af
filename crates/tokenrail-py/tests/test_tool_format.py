"""The tool calls of a family of models, by name."""

import json
import pickle
import random

import pytest

from bytewise import COMPILER, TOKENS, matches
from tokenrail import Call, GrammarError, Reply, ToolFormat

PARAMETERS = {
    "type": "object",
    "properties": {"city": {"enum": ["12", "Oslo"]}, "days": {"type": "integer", "maximum": 9}},
    "required": ["city", "days"],
}
TOOLS = [
    {"type": "function", "function": {"name": "weather", "parameters": PARAMETERS}},
    {"type": "function", "function": {"name": "time"}},
]
NAMED = {"type": "function", "function": {"name": "weather"}}
WEATHER = '<tool_call>\n{"name": "weather", "arguments": {"days": 3, "city": "12"}}\n</tool_call>'
TIME = '<tool_call>\n{"name": "time", "arguments": {}}\n</tool_call>'


def test_an_output_is_read_back():
    reply = ToolFormat("hermes", TOOLS).parse(f"<think>Hm.</think>\n\nWait. {WEATHER}\n{TIME}")
    calls = [Call("weather", '{"days": 3, "city": "12"}'), Call("time", "{}")]
    assert reply == Reply("Hm.", "Wait.", calls)


def test_the_arguments_are_json_whatever_the_notation():
    parameters = "<parameter=days>\n3\n</parameter>\n<parameter=city>\n12\n</parameter>"
    output = f"<tool_call>\n<function=weather>\n{parameters}\n</function>\n</tool_call>"
    [call] = ToolFormat("qwen3_coder", json.dumps(TOOLS)).parse(output).calls
    assert json.loads(call.arguments) == {"days": 3, "city": "12"}


@pytest.mark.parametrize(
    "options, good, bad",
    [
        ({"tool_choice": None}, "No.", "<tool_call>No."),
        ({"tool_choice": "none"}, "No.", TIME),
        ({"tool_choice": "required"}, TIME, "No."),
        ({"tool_choice": NAMED}, WEATHER, TIME),
        ({"parallel": False}, TIME, f"{TIME}\n{TIME}"),
        ({"tool_choice": "required", "thinking": "open"}, f"Hm.</think>{TIME}", TIME),
        ({"thinking": "off"}, TIME, f"<think>Hm.</think>{TIME}"),
    ],
)
def test_the_grammar_and_the_parser_follow_the_same_options(options, good, bad):
    layout = ToolFormat("hermes", TOOLS, **options)
    for grammar in (layout.grammar, pickle.loads(pickle.dumps(layout.grammar))):
        assert matches(grammar, good) and not matches(grammar, bad)
    layout.parse(good)
    with pytest.raises(ValueError):
        layout.parse(bad)


@pytest.mark.parametrize("name", ToolFormat.names())
def test_what_the_masks_allow_is_one_valid_call(name):
    layout, rng = ToolFormat(name, TOOLS, NAMED, thinking="off"), random.Random(0)
    matcher, output = COMPILER.compile(layout.grammar).matcher(token_budget=400), b""
    while not matcher.is_finished():
        token = rng.choice(matcher.allowed_tokens())
        assert matcher.accept(token)
        output += b"" if matcher.is_finished() else TOKENS[token]
    [call] = layout.parse(output.decode()).calls
    arguments = json.loads(call.arguments)
    assert call.name == "weather" and arguments["city"] in ("12", "Oslo") and arguments["days"] <= 9


@pytest.mark.parametrize(
    "name, tools, options, words",
    [
        ("bert", TOOLS, {}, "qwen3_coder"),
        ("glm", TOOLS[1:], {"tool_choice": NAMED}, "`weather`"),
        ("glm", TOOLS, {"thinking": "always"}, "`always`"),
        ("glm", [{"name": "f", "parameters": {"type": "text"}}], {}, "f`: `type` must be"),
    ],
)
def test_a_wrong_request_is_named(name, tools, options, words):
    with pytest.raises(GrammarError, match=words):
        ToolFormat(name, tools, **options)

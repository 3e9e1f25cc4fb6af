"""Structural tags and the combinators."""

import json
import pickle

import pytest

from tokenrail import Compiler, Format, Grammar, GrammarError, Token, Tool, Vocabulary

DAYS = {"type": "object", "properties": {"days": {"type": "integer", "maximum": 14}}}
TAG = {
    "type": "structural_tag",
    "format": {
        "type": "tag",
        "begin": "<f>",
        "content": {"type": "json_schema", "json_schema": DAYS, "style": "qwen_xml"},
        "end": "</f>",
    },
}


def matching(grammar, texts):
    """The texts that match, which must be the same after pickling."""
    first, second = (
        [text for text in texts if one.mismatch(text) is None]
        for one in (grammar, pickle.loads(pickle.dumps(grammar)))
    )
    assert first == second
    return first


def test_a_tag_is_text_a_dict_or_a_model():
    class Model:
        def model_dump_json(self, by_alias):
            return json.dumps(TAG)

    texts = [f"<f><parameter=days>{days}</parameter></f>" for days in (14, 15)]
    for tag in (TAG, json.dumps(TAG), Model()):
        assert matching(Grammar.from_structural_tag(tag), texts) == texts[:1]
    assert matching(Grammar.from_text(json.dumps(TAG)), texts) == texts[:1]
    with pytest.raises(GrammarError, match="`end` is missing") as refusal:
        Grammar.from_structural_tag({"format": {"begin": "", "content": {}}})
    assert refusal.value.pointer == "#/format"


def test_combinators():
    note = Format.tag("(", Format.text().without("x").max_chars(2), ")")
    digits = Format.choice(Grammar.from_regex("[0-9]"), "-").repeat(1, 2, separator=",")
    format = Format.sequence(note.optional(), digits, Format.text_until("."))
    texts = ["(ab)1,-hm.", "1.", "(abc)1.", "(x)1.", "1..", "."]
    assert matching(Grammar.from_format(format), texts) == texts[:2]
    with pytest.raises(GrammarError, match="no alternatives"):
        Grammar.from_format(Format.choice())
    with pytest.raises(TypeError, match="not list"):
        Format.sequence(["a"])


@pytest.mark.parametrize(
    "options, expected",
    [
        ({}, ["hi", "hi<a1>", "<a1>", "<b1>", "<a1>,<b1>"]),
        ({"tool_choice": "none"}, ["hi"]),
        ({"tool_choice": "required", "separator": ","}, ["<a1>", "<b1>", "<a1>,<b1>"]),
        (
            {"tool_choice": "required", "parallel": False, "text_before": True},
            ["hi<a1>", "<a1>", "<b1>"],
        ),
        ({"tool_choice": {"type": "function", "function": {"name": "b"}}}, ["<b1>"]),
    ],
)
def test_tool_choices(options, expected):
    tools = [Tool.from_schema(name, "<", name, {"type": "integer"}, ">") for name in "ab"]
    calls = Format.tool_calls(tools, **options)
    texts = ["hi", "hi<a1>", "<a1>", "<b1>", "<a1>,<b1>"]
    assert matching(Grammar.from_format(calls), texts) == expected
    thinking = Grammar.from_format(calls.after_reasoning(")", opening="(", optional=True))
    assert matching(thinking, [f"(hm){text}" for text in texts]) == [f"(hm){t}" for t in expected]


def test_errors_and_warnings_name_the_tool():
    with pytest.raises(GrammarError, match="in the tool `weather`: `required`") as refusal:
        Tool.from_schema("weather", "<", "w", {"required": 1})
    assert refusal.value.pointer == "#/required"
    tool = Tool.from_schema("weather", "<", "w", {"format": "city"}, style="gemma")
    assert Grammar.from_tools([tool]).warnings[0].message.startswith("in the tool `weather`")


def test_marker_tokens_and_limits():
    compiler = Compiler(Vocabulary.from_tokens([b"", b"a", b"END", b"</think>"], eos=0))
    named = Grammar.from_regex(".*", marker_tokens=["END"])
    assert compiler.compile(named).matcher().allowed_tokens() == [0, 1, 3]

    reasoning = Format.text_until(Token("</think>")).max_tokens(1)
    matcher = compiler.compile(Grammar.from_format(Format.sequence(reasoning, named))).matcher()
    assert matcher.accept(1) and matcher.allowed_tokens() == [3]
    assert matcher.accept(3) and matcher.allowed_tokens() == [0, 1]

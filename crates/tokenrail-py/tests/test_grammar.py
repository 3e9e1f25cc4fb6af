import pickle
from pathlib import Path

import pydantic
import pytest

import tokenrail
from bytewise import COMPILER, VOCABULARY, matches
from tokenrail import Grammar, GrammarError, Token, Tool

AB = {"properties": {"a": {"type": "integer"}, "b": {"type": "null"}}, "type": "object"}


class Pet(pydantic.BaseModel):
    age: int = pydantic.Field(ge=0)


def schema(document=AB, *arguments, **options):
    return Grammar.from_json_schema(document, *arguments, **options)


CALL = Tool("<f=", "x>", schema({"type": "null"}), "</f>")
REFERENCE = schema({"$ref": "urn:ab"}, documents={"urn:ab": AB}, whitespace=(", ", ": "))
CASES = [
    (schema(), '{"b":null,"a":1}', '{"b":null,"b":null}'),
    (schema(AB | {"required": ["a"]}), '{"a": 1, "b":null}', '{"b":null,"a":1}'),
    (schema(reading="validation"), '{"x":1,"a":1.0}', '{"a":1.5}'),
    (schema(), "{}", '{"x":1}'),
    (schema(), '{"a":1}', '{"a":1.0}'),
    (schema(AB, False), '{"x":1}', "[]"),
    (schema(any_order=True), '{"b":null,"a":1}', '{"a":1,"a":1}'),
    (schema(AB | {"additionalProperties": True}), '{"x":1}', "[]"),
    (schema(AB | {"additionalProperties": True}, closed_objects=True), "{}", '{"x":1}'),
    (schema(AB, False), '\n{"b":null,"a":1}', '{"a":1,"a":1}'),
    (schema(AB, False, False), '{"a":1,"b":null}', '{"b":null,"a":1}'),
    (schema({"format": "email"}, exact=True, ignored_formats=["email"]), '"a"', "a"),
    (schema(whitespace="compact"), '{"a":1}', '{"a": 1}'),
    (schema(whitespace_pattern="\t?"), '{"a":\t1}', '{"a": 1}'),
    (REFERENCE, '{"a": 1}', '{"a":1}'),
    (schema('\ufeff{"const":\r\n"é"}'), '"é"', '"e"'),
    (schema(b'{"type": "null"}'), "null", "1"),
    (schema(True), "[1]", "[1,]"),
    (schema(Pet), '{"age":3}', '{"age":-3}'),
    (schema(pydantic.TypeAdapter(list[Pet])), '[{"age":3}]', '{"age":3}'),
    (Grammar.from_regex("a+"), "aa", ""),
    (Grammar.from_lark('start: "(" start? ")"'), "(())", "(()"),
    (Grammar.from_gbnf('root ::= "a" | "b"'), "b", "ab"),
    (Grammar.from_text('root ::= "a"'), "a", 'root ::= "a"'),
    (Grammar.from_choices(iter(["a.", "b"])), "a.", "ax"),
    (Grammar.from_tools([CALL], "at_least_one"), "so <f=x>null</f>", "so"),
    (Grammar.from_regex("1").after_reasoning("</t>", 9), "hm</t>\n1", "1"),
]


@pytest.mark.parametrize("grammar, good, bad", CASES)
def test_each_syntax_and_option_and_its_pickle(grammar, good, bad):
    for one in (grammar, pickle.loads(pickle.dumps(grammar))):
        assert matches(one, good) and not matches(one, bad)


def test_a_refusal_marks_its_place():
    text = '{\n  "pattern": "(a)\\\\1"\n}'
    for read in (schema, COMPILER.compile_text):
        with pytest.raises(ValueError, match=r"line 2.*\n.*\n.*\^") as caught:
            read(text)
        error = pickle.loads(pickle.dumps(caught.value))
        assert (error.kind, error.line, error.pointer) == ("unsupported", 2, "#/pattern")


@pytest.mark.parametrize(
    "make, error, words",
    [
        (lambda: schema("{"), GrammarError, "line 1"),
        (lambda: schema("[" * 100_000), GrammarError, "nesting"),
        (lambda: schema({"const": float("nan")}), GrammarError, "JSON"),
        (lambda: schema({"$ref": "urn:absent"}), GrammarError, "urn:absent"),
        (lambda: schema(max_bytes=5), GrammarError, "size limit"),
        (lambda: schema(whitespace_pattern="x"), GrammarError, "whitespace pattern"),
        (lambda: schema(whitespace="none"), ValueError, "compact"),
        (lambda: schema(strict=True), TypeError, "no option `strict`"),
        (lambda: schema(3), TypeError, "not int"),
        (lambda: Grammar.from_regex("\ud800"), ValueError, "surrogate"),
        (lambda: Grammar.from_text("a", "peg"), ValueError, "unknown syntax"),
        (lambda: Grammar.from_choices([]), GrammarError, "empty"),
        (lambda: Grammar.from_choices("yes"), TypeError, "not one string"),
        (lambda: COMPILER.compile(schema(False)), GrammarError, "no sentence"),
        (lambda: COMPILER.compile(schema().after_reasoning(Token("<x>"))), GrammarError, "<x>"),
        (lambda: COMPILER.compile("a+"), TypeError, "not str"),
        (lambda: COMPILER.compile(schema()).matcher(prefix="x"), ValueError, "expected"),
    ],
)
def test_bad_input_names_its_cause(make, error, words):
    with pytest.raises(error, match=words):
        make()


def test_warnings():
    text = '{"type": "string", "format": "colour"}'
    for holder in (schema(text), COMPILER.compile_text(text), COMPILER.compile(schema(text))):
        [warning] = holder.warnings
        assert (warning.pointer, warning.narrows) == ("#/format", False)
        assert "colour" in str(warning)


def test_the_cache_of_texts_tells_options_apart():
    text = '{"properties": {"a": {}}, "additionalProperties": true}'
    for options, is_allowed in [
        ({}, True),
        ({"closed_objects": True}, False),
        ({"whitespace_pattern": " ?"}, True),
        ({"whitespace_pattern": "\n?"}, False),
    ]:
        matcher = COMPILER.compile_text(text, **options).matcher()
        assert (matcher.count_valid(b'{ "x') == 4) == is_allowed


def test_checking_and_printing_need_no_vocabulary():
    grammar = Grammar.from_choices(["yes", "no"])
    assert grammar.mismatch("yes") is None and grammar.mismatch(b"not").offset == 2
    assert grammar.to_text("gbnf") == 'root ::= "yes" | "no"\n'


def test_pickles_of_version_1_still_load():
    stored = (Path(__file__).parent / "fixtures/objects-v1.pickle").read_bytes()
    vocabulary, grammar = pickle.loads(stored)
    assert [vocabulary.token_bytes(id_) for id_ in range(3)] == [b"a", b"\xff", None]
    assert (vocabulary.eos, vocabulary.size) == ([2], 4)
    assert grammar.mismatch('hm</think><f=x>{"a": 1}</f>') is None
    assert grammar.mismatch('hm</think><f=x>{"a":1}</f>') is not None


def test_a_pickle_of_another_version_is_refused():
    load, (_, *recipe) = schema().__reduce__()
    with pytest.raises(ValueError, match="version 2"):
        load(2, *recipe)
    load, (stored,) = VOCABULARY.__reduce__()
    with pytest.raises(ValueError, match="version is 3"):
        load(stored[:4] + b"\x03" + stored[5:])


def test_everything_public_has_a_docstring():
    for name in set(tokenrail.__all__) - {"__version__"}:
        public = getattr(tokenrail, name)
        assert public.__doc__, name
        for member, value in vars(public).items() if isinstance(public, type) else ():
            if not member.startswith("_") and hasattr(value, "__get__"):
                assert value.__doc__, (name, member)


def test_lark_is_llguidances_and_a_regex_is_pythons_by_default() -> None:
    lark, pattern = "start: /a|ab/", r"(?!0)\d{,2}\w"
    for grammar in (Grammar.from_lark(lark), Grammar.from_text(lark)):
        assert grammar.mismatch("ab") is None and grammar.warnings == []
    other = Grammar.from_text(lark, "lark")
    assert other.mismatch("ab") is not None and len(other.warnings) == 1

    for grammar in (Grammar.from_regex(pattern), Grammar.from_text(pattern)):
        matching = [text for text in ("12é", "01a", "१२a") if grammar.mismatch(text) is None]
        assert matching == ["12é"]
    with pytest.raises(ValueError, match="look-around"):
        Grammar.from_text(pattern, "regex")

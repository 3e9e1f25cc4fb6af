"""SGLang's own plugin loader, registry, reasoning wrapper and masking, around our backend."""

import argparse
import contextlib
import json

import numpy as np
import pytest
import torch
import transformers
from sglang.srt.constrained.base_grammar_backend import InvalidGrammarObject, create_grammar_backend
from sglang.srt.plugins import load_plugins
from sglang.srt.runtime_context import get_context
from sglang.srt.sampling.grammar_mask import build_grammar_mask, traverse_tree
from sglang.srt.server_args import ServerArgs

from samples import FAILS_LATER, MODEL, PROMPT, SCHEMA, validate

load_plugins()
TOKENIZER = transformers.AutoTokenizer.from_pretrained(MODEL)
EOS, SIZE = TOKENIZER.eos_token_id, len(TOKENIZER)


@contextlib.contextmanager
def serving(**options):
    with get_context().override_server_args(grammar_backend="tokenrail", **options):
        yield create_grammar_backend(None, TOKENIZER, SIZE, {EOS})


def request(backend, kind, text, reasons=False):
    """As SGLang's grammar manager gets a request its grammar."""
    grammar, is_cached = backend.get_cached_or_future_value((kind, text), reasons)
    if not is_cached:
        grammar = grammar.result()
        backend.set_cache((kind, text), grammar.copy())
    return grammar


def ids(text):
    return TOKENIZER.encode(text, add_special_tokens=False)


def allowed(words):
    return set(np.flatnonzero(np.unpackbits(words.numpy().view(np.uint8), bitorder="little")))


def masks(*grammars):
    built = build_grammar_mask(list(grammars), vocab_size=SIZE, device="cpu")
    return [allowed(row) for row in built.vocab_mask]


def test_the_command_line_offers_it():
    parser = argparse.ArgumentParser()
    ServerArgs.add_cli_args(parser)
    arguments = parser.parse_args(["--model-path", MODEL, "--grammar-backend", "tokenrail"])
    assert arguments.grammar_backend == "tokenrail"


def test_a_real_model_answers_validly_and_again_from_the_cache():
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    with serving() as backend, torch.no_grad():
        for is_cached in (False, True):
            grammar, output = request(backend, "json", json.dumps(SCHEMA)), []
            assert grammar.grammar_stats.is_cache_hit == is_cached
            new, cache = ids(PROMPT + "\n"), transformers.DynamicCache()
            while not grammar.is_terminated():
                logits = model(torch.tensor([new]), past_key_values=cache).logits[:, -1]
                build_grammar_mask([grammar], vocab_size=SIZE, device="cpu").apply(logits)
                new = [int(logits.argmax())]
                grammar.accept_token(new[0])
                output += new
            validate(TOKENIZER.decode(output[:-1]))


@pytest.mark.parametrize(
    "options, kind, text, good, bad",
    [
        ({}, "json", "$$ANY$$", "[1, {}]", "[1,]"),
        ({}, "regex", "[0-9]+", "12", "x"),
        ({}, "ebnf", 'root ::= "a"+', "aa", "b"),
        ({}, "ebnf", 'start: "a"+', "aa", "b"),
        ({"constrained_json_disable_any_whitespace": True}, "json", "{}", "[1,2]", "[1, 2]"),
        ({"constrained_json_whitespace_pattern": "\n?"}, "json", "{}", "[1,\n2]", "[1, 2]"),
        ({"constrained_json_max_whitespace_cnt": 1}, "json", "{}", "[1, 2]", "[1,  2]"),
    ],
)
def test_kinds_and_options(options, kind, text, good, bad):
    with serving(**options) as backend:
        grammar = request(backend, kind, text)
    assert not grammar.try_accept_tokens([*ids(bad), EOS])
    assert grammar.try_accept_tokens([*ids(good), EOS]) and grammar.is_terminated()


def test_a_bad_grammar_and_a_request_that_fails_later():
    with serving() as backend:
        refused = request(backend, "regex", "(a")
        failing, other = request(backend, "regex", FAILS_LATER), request(backend, "regex", "1")
    assert isinstance(refused, InvalidGrammarObject) and "column 1" in refused.error_message
    assert failing.try_accept_tokens(ids("ab"))
    assert masks(failing, None, other) == [{EOS}, set(range(SIZE)), set(ids("1"))]
    with pytest.raises(ValueError, match="no token"):
        failing.accept_token(EOS)
    assert not failing.is_terminated()


def test_a_structural_tag_in_the_older_form():
    structures = [{"begin": "<|im_start|>f", "schema": {"const": 1}, "end": "."}]
    tag = {"type": "structural_tag", "structures": structures, "triggers": ["<|im_start|>"]}
    with serving() as backend:
        grammar = request(backend, "structural_tag", json.dumps(tag | {"at_least_one": True}))
    assert masks(grammar) == [{*ids("<|im_start|>"), *ids("<")}]
    assert grammar.try_accept_tokens(ids("<|im_start|>f")) and masks(grammar) == [set(ids("1"))]
    assert grammar.try_accept_tokens([*ids("1. Done"), EOS]) and grammar.is_terminated()


def test_a_tree_of_drafts():
    with serving() as backend:
        grammar = request(backend, "regex", "13|24")
    one, two, three, four = ids("1234")
    bitmask = grammar.allocate_vocab_mask(SIZE, 4, "cpu")
    grammar.fill_vocab_mask(bitmask, 0)
    children, siblings, drafts = [1, 3, -1, -1], [-1, 2, -1, -1], [0, one, two, three]
    traverse_tree(*map(torch.tensor, (children, siblings, drafts)), grammar, bitmask, SIZE)
    assert [allowed(row) for row in bitmask] == [{one, two}, {three}, {four}, {EOS}]
    assert masks(grammar) == [{one, two}]


@pytest.mark.parametrize("is_strict", [False, True])
def test_the_grammar_starts_after_reasoning(is_strict):
    with serving(reasoning_parser="deepseek-r1", enable_strict_thinking=is_strict) as backend:
        grammar = request(backend, "regex", "1", reasons=True)
    for token in ids("hm") + ids("</think>"):
        assert token in masks(grammar)[0]
        grammar.accept_token(token)
    assert masks(grammar) == [set(ids("1"))]

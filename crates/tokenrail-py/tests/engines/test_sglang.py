"""SGLang's own plugin loader, registry, reasoning wrapper and masking, around our backend."""

import argparse
import contextlib
import importlib
import json
import os
import re
import sys
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch
import transformers
from sglang.srt.constrained.base_grammar_backend import InvalidGrammarObject, create_grammar_backend
from sglang.srt.constrained.grammar_manager import GrammarManager
from sglang.srt.entrypoints.openai import serving_chat
from sglang.srt.function_call.muse_glimmer_format import MUSE_SPECIAL_TOKEN_IDS
from sglang.srt.managers.tokenizer_manager import TokenizerManager
from sglang.srt.parser.inkling_tokenizer import INKLING_SPECIAL_TOKEN_IDS
from sglang.srt.plugins import load_plugins
from sglang.srt.runtime_context import get_context
from sglang.srt.sampling.grammar_mask import build_grammar_mask, traverse_tree
from sglang.srt.sampling.sampling_params import ANSWER_FRAME_ALLOWS_TOOLS, SamplingParams
from sglang.srt.server_args import ServerArgs
from sglang.srt.speculative.spec_info import SpeculativeAlgorithm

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


class Admission:
    """SGLang's grammar manager, less what it needs to agree with other ranks."""

    def __init__(self, backend):
        self.manager = GrammarManager.__new__(GrammarManager)
        vars(self.manager).update(grammar_backend=backend, _enable_strict_thinking=False)

    def __call__(self, rid, schema, **custom_params):
        params = SamplingParams(json_schema=json.dumps(schema), custom_params=custom_params)
        req = SimpleNamespace(rid=rid, sampling_params=params, origin_input_ids=[1], error=None)
        req.require_reasoning = False
        req.set_finish_with_abort = lambda message: setattr(req, "error", message)
        self.manager.scheduler = SimpleNamespace(model_config=None)
        self.manager.grammar_queue = None
        with mock.patch("sglang.srt.constrained.grammar_manager.move"):
            if self.manager.process_req_with_grammar(req):
                req.grammar = req.grammar.result()
                self.manager.grammar_backend.set_cache(req.grammar_key, req.grammar.copy())
        return req


@pytest.mark.parametrize("parser", [None, "deepseek-r1"])
def test_settings_of_the_server_and_of_a_request(monkeypatch, caplog, parser):
    monkeypatch.setenv("TOKENRAIL_IGNORED_FORMATS", "uri,date")
    monkeypatch.setenv("TOKENRAIL_MAX_BYTES", "200")
    date = {"type": "string", "format": "date", "maximun": 3}
    with serving(reasoning_parser=parser) as backend:
        admit = Admission(backend)
        for rid in ("first", "second"):
            for asked, is_free in [({}, True), ({"tokenrail_ignored_formats": ""}, False)]:
                grammar = admit(rid, date, **asked).grammar
                grammar.accept_token(ids('"')[0])
                assert (ids("soon")[0] in masks(grammar)[0]) == is_free
        assert len(backend.cache) == 2
        assert "is not a setting" in admit("", date, tokenrail_close_within=1).error
        assert "200" in admit("", {"title": "a" * 200}).grammar.error_message
    [line] = [line for line in caplog.messages if "maximun" in line]
    assert "Request first" in line


class FramedTokenizer:
    """Bytes, and a model's control tokens at their own ids. They are not marked as special."""

    def __init__(self, controls):
        self.ids = controls | {f"<0x{byte:02X}>": byte for byte in range(256)}

    def to_str(self):
        return json.dumps({"model": {"vocab": self.ids, "byte_fallback": True}})

    def encode(self, text, add_special_tokens=False):
        parts = re.split(r"(<\|\w+\|>)", text)
        return [id_ for p in parts for id_ in ([self.ids[p]] if p in self.ids else p.encode())]


INKLING = "<|message_model|><|content_text|>{}<|end_message|>"
INKLING_THOUGHT = "<|message_model|><|content_thinking|>Hm<|end_message|>"
MUSE = " to=user<|message|>{}"
MUSE_THOUGHT = " to=self<|message|>Hm<|eom|><|start|>assistant"


@pytest.mark.parametrize(
    "parser, controls, turn, frame",
    [
        ("inkling", INKLING_SPECIAL_TOKEN_IDS, INKLING, None),
        ("inkling", INKLING_SPECIAL_TOKEN_IDS, INKLING_THOUGHT + INKLING, None),
        ("muse", MUSE_SPECIAL_TOKEN_IDS, MUSE, None),
        ("muse", MUSE_SPECIAL_TOKEN_IDS, MUSE_THOUGHT + MUSE, ANSWER_FRAME_ALLOWS_TOOLS),
    ],
)
def test_an_answer_in_a_models_frame_is_constrained(monkeypatch, parser, controls, turn, frame):
    monkeypatch.setenv("TOKENRAIL_ANY_ORDER", "1")
    tokenizer = FramedTokenizer(controls)
    eos = controls.get("<|content_model_end_sampling|>") or controls["<|eot|>"]
    with get_context().override_server_args(grammar_backend="tokenrail", reasoning_parser=parser):
        backend = create_grammar_backend(None, tokenizer, 200_064, {eos})
    text = {"type": "string"}
    schema = json.dumps({"properties": {"a": text, "b": text}, "required": ["a", "b"]})

    def takes(kind, source, content):
        facts = {"input_ids": [1], "thinking_budget": None, "answer_frame": frame}
        key = backend.get_request_grammar_key((kind, source), **facts)
        grammar = request(backend, *key, reasons=True)
        with contextlib.suppress(ValueError):
            for token in [*tokenizer.encode(turn.format(content)), eos]:
                grammar.accept_token(token)
        return grammar.is_terminated()

    control = "<|end_message|>" if parser == "inkling" else "<|start|>"
    assert takes("json", schema, '{"b": "", "a": "x"}') and not takes("json", schema, '{"a": ""}')
    assert not takes("json", schema, f'{{"a": "{control}", "b": ""}}')
    assert takes("regex", "[0-9]+", "12") and not takes("regex", "[0-9]+", "x")
    assert takes("ebnf", 'root ::= "a"', "a") and not takes("ebnf", 'root ::= "a"', "b")


@pytest.mark.parametrize("name, builds", [("tokenrail", True), ("llguidance", False)])
def test_the_chat_server_builds_its_tool_grammars_for_us_too(monkeypatch, name, builds):
    monkeypatch.setenv("SGLANG_ENABLE_RESPONSE_TEMPLATE_TURN_GRAMMAR", "1")
    detectors = serving_chat.FunctionCallParser.ToolCallParserEnum.items()
    parser = next(key for key, one in detectors if getattr(one, "constrains_every_turn", False))
    manager = TokenizerManager.__new__(TokenizerManager)
    chat = SimpleNamespace(tool_call_parser=parser, tokenizer_manager=manager)
    with get_context().override_server_args(grammar_backend=name):
        assert serving_chat.OpenAIServingChat._template_turn_grammar(chat) == builds


def test_the_masks_of_drafts_are_pinned_wherever_memory_can_be():
    with serving() as backend:
        grammar = request(backend, "regex", "1")
    with (
        mock.patch("tokenrail.sglang._backend.is_pin_memory_available", return_value=True),
        mock.patch("torch.full") as full,
    ):
        grammar.allocate_vocab_mask(SIZE, 4, "cpu")
    assert full.call_args.kwargs["pin_memory"]


@pytest.mark.parametrize("overlaps", [False, True])
def test_the_registered_worker_drafts_from_the_grammar(monkeypatch, overlaps):
    """SGLang's own preparation of drafts, with no model. Under overlap it sees each step late."""
    # The worker imports kernels for a GPU, which only its verification calls.
    for name in ("sgl_kernel", "sgl_kernel.speculative"):
        monkeypatch.setitem(sys.modules, name, mock.Mock())
    ngram_worker = importlib.import_module("sglang.srt.speculative.ngram_worker")
    algorithm = SpeculativeAlgorithm.from_string("tokenrail")
    assert algorithm.is_ngram()
    worker_class = algorithm.create_worker(SimpleNamespace(disable_overlap_schedule=not overlaps))
    settings = {"speculative_num_draft_tokens": 7, "device": "cpu"}
    schema = {"properties": {"first_name": {"type": "string"}, "last_name": {"type": "string"}}}
    answer = ids(json.dumps({"first_name": "Ada", "last_name": "Lovelace"}, indent=2))
    with serving(**settings) as backend, mock.patch.object(ngram_worker, "NgramCorpus"):
        worker = worker_class(None, 0, 0, SimpleNamespace(model_runner=None, tokenizer=TOKENIZER))
        grammar = request(backend, "json", json.dumps(schema))

    def running(name, grammar, prompt, output):
        return SimpleNamespace(
            rid=name,
            grammar=grammar,
            origin_input_ids_unpadded=ids(prompt),
            output_ids=output,
            inflight_steps=1,
        )

    ours = running("ours", grammar, "Who was Ada Lovelace?", [])
    free = running("free", None, " one two three four five one", ids(" two"))
    batch, step, done, passes = SimpleNamespace(reqs=[ours, free]), answer[:1], 1, 0
    while done < len(answer):
        is_late = overlaps and passes > 0
        ours.inflight_steps = 1 + is_late
        seen = answer[len(ours.output_ids) : done - is_late * len(step)]
        assert not seen or grammar.try_accept_tokens(seen)
        ours.output_ids += seen
        tokens, lengths = torch.tensor(step + [0] * (14 - len(step))), torch.tensor([len(step), 0])
        batch.spec_info = SimpleNamespace(accept_tokens=tokens, accept_lens=lengths)
        chains, tree = worker._prepare_draft_tokens(batch)
        assert chains[0] == answer[done - 1] and list(chains[7:10]) == ids(" two three four")
        assert (tree.reshape(2, 7, 7) == np.tri(7)).all()
        right = len(os.path.commonprefix([list(chains[1:7]), answer[done:]]))
        step = answer[done : done + right + 1]
        done, passes = done + len(step), passes + 1
    assert passes < len(answer) / 2

"""vLLM's own manager, with a script for a model: reasoning, windows of drafts and large batches."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import transformers
from vllm import LLM, EngineArgs, SamplingParams
from vllm.exceptions import VLLMValidationError
from vllm.parser.harmony import get_harmony_structural_tag
from vllm.sampling_params import StructuredOutputsParams
from vllm.v1.core.sched.utils import check_stop
from vllm.v1.request import Request
from vllm.v1.structured_output import StructuredOutputManager

import tokenrail.vllm
from samples import MODEL

tokenrail.vllm.install()
EOS, THINK, END_THINK, SIZE = 2, 3, 4, 49152


class Engine:
    def __init__(self, **arguments):
        self.config = EngineArgs(MODEL, max_model_len=1024, **arguments).create_engine_config()
        self.manager = StructuredOutputManager(self.config)
        self.requests = {}

    def ids(self, tokens):
        return self.manager.tokenizer.convert_tokens_to_ids(list(tokens))

    def add(self, constraint, prompt=(1,), **options):
        params = SamplingParams(structured_outputs=StructuredOutputsParams(**constraint), **options)
        config = self.config
        params.verify(
            config.model_config, None, config.structured_outputs_config, self.manager.tokenizer
        )
        params.update_from_generation_config({}, EOS)
        request = Request(str(len(self.requests)), list(prompt), params, None)
        self.manager.grammar_init(request)
        request.structured_output_request._grammar.result()
        self.requests[request.request_id] = request
        return request

    def masks(self, requests, drafts=()):
        ids = [request.request_id for request in requests]
        drafted = {id_: list(drafts) for id_ in ids if drafts}
        bitmask = self.manager.grammar_bitmask(self.requests, ids, drafted)
        bits = np.unpackbits(bitmask.view(np.uint8), axis=1, bitorder="little")
        return [set(np.flatnonzero(row)) for row in bits]

    def commit(self, request, tokens):
        request.append_output_token_ids(tokens)
        return self.manager.accept_tokens(request, tokens)


@pytest.fixture(scope="module")
def reasoning(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokenizer")
    transformers.AutoTokenizer.from_pretrained(MODEL).save_pretrained(folder)
    for file in folder.glob("*.json"):
        text = file.read_text().replace("<repo_name>", "<think>").replace("<reponame>", "</think>")
        file.write_text(text)
    drafts = {"method": "ngram", "num_speculative_tokens": 3, "prompt_lookup_max": 2}
    return Engine(tokenizer=str(folder), reasoning_parser="deepseek_r1", speculative_config=drafts)


@pytest.fixture(scope="module")
def plain():
    options = {"backend": "guidance", "disable_any_whitespace": True}
    return Engine(max_num_seqs=256, structured_outputs_config=options)


def test_reasoning_ends_inside_a_window_of_drafts(reasoning):
    request = reasoning.add({"regex": "12"}, [THINK])
    x, one, two = reasoning.ids("x12")
    free, also_free, *masks = reasoning.masks([request], [x, END_THINK, one])
    assert len(free) == len(also_free) == SIZE and masks == [{one}, {two}]
    assert reasoning.commit(request, [x, END_THINK, one])
    assert reasoning.masks([request], [two, EOS])[:2] == [{two}, {EOS}]
    assert not reasoning.commit(request, [two, two])
    assert reasoning.masks([request])[0] == {two}


def test_a_budget_leaves_out_reasoning_and_keeps_a_token_for_eos(reasoning):
    wish = {"tokenrail_close_within_max_tokens": 1}
    request = reasoning.add({"regex": "1*2"}, [THINK], max_tokens=7, extra_args=wish)
    x, one, two = reasoning.ids("x12")
    # The reasoning seems to end at once, but that draft is rejected.
    assert reasoning.masks([request], [END_THINK, one, one])[3] == {one, two}
    assert reasoning.commit(request, [x]) and reasoning.commit(request, [x, x, END_THINK])
    assert reasoning.masks([request], [one, two])[:3] == [{one, two}, {two}, {EOS}]

    late = reasoning.add({"regex": "1*2"}, [THINK], max_tokens=3, extra_args=wish)
    assert reasoning.commit(late, [x, END_THINK])
    assert reasoning.masks([late])[0] == {one, two}


@pytest.mark.parametrize("max_tokens, reason", [(3, "length"), (9, "stop")])
def test_an_answer_that_its_budget_closed_ends_for_its_length(plain, max_tokens, reason):
    wish = {"tokenrail_close_within_max_tokens": 1}
    request = plain.add({"regex": "1*2"}, max_tokens=max_tokens, extra_args=wish)
    for token in [*plain.ids("12"), EOS]:
        assert token in plain.masks([request])[0]
        request.append_output_token_ids([token])
        check_stop(request, 1024)
        assert plain.manager.accept_tokens(request, [token])
    assert str(request.get_finished_reason()) == reason


def test_no_row_is_left_open_after_a_failure_among_drafts(reasoning):
    failing = reasoning.add({"regex": r"1\x04"}, [END_THINK])
    other = reasoning.add({"regex": "1+"}, [END_THINK])
    [one] = reasoning.ids("1")
    masks = reasoning.masks([failing, other], [one] * 3)
    assert masks == [{EOS}] * 4 + [{one}] + [{one, EOS}] * 3
    assert not reasoning.commit(failing, [EOS]) and reasoning.commit(other, [one, EOS])


def test_a_large_batch(plain):
    requests = [plain.add({"choice": [str(number % 10)]}) for number in range(199)]
    requests.append(plain.add({"regex": r"\x04"}))
    assert plain.masks(requests) == [set(plain.ids(str(n % 10))) for n in range(199)] + [{EOS}]


def test_the_servers_whitespace_option(plain):
    grammar = plain.add({"json_object": True}).structured_output_request.grammar
    assert grammar.validate_tokens(plain.ids("{Ġ}")) == plain.ids("{")


@pytest.mark.parametrize(
    "constraint, words",
    [
        ({"grammar": " "}, "cannot be an empty string"),
        ({"json_object": False}, "must be True"),
        ({"regex": "\0"}, "NUL"),
        ({"json": json.loads('{"items":' * 200 + "{}" + "}" * 200)}, "nest"),
        ({"structural_tag": "{"}, "Invalid structured outputs"),
    ],
)
def test_vllms_own_checks_remain(plain, constraint, words):
    with pytest.raises(VLLMValidationError, match=words):
        plain.add(constraint)


@pytest.fixture(scope="module")
def harmony(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokenizer")
    transformers.AutoTokenizer.from_pretrained(MODEL).save_pretrained(folder)
    names = {"<repo_name>": "channel", "<reponame>": "constrain", "<file_sep>": "message"}
    for file in folder.glob("*.json"):
        text = file.read_text().replace("<filename>", "<|start|>").replace("<gh_stars>", "<|end|>")
        for old, new in names.items():
            text = text.replace(old, f"<|{new}|>")
        file.write_text(text)
    return Engine(tokenizer=str(folder))


@pytest.mark.parametrize("choice", ["auto", "required", "forced"])
def test_harmonys_built_in_tools_get_their_markers_as_tokens(harmony, choice):
    tag = get_harmony_structural_tag([], ["browser"], choice, True).model_dump_json()
    grammar = harmony.add({"structural_tag": tag}).structured_output_request.grammar

    def is_accepted(text):
        tokens = [*harmony.manager.tokenizer.encode(text, add_special_tokens=False), EOS]
        return grammar.validate_tokens(tokens) == tokens

    thought = "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant"
    assert is_accepted(thought + "<|channel|>analysis to=python<|message|>1 + 1")
    assert is_accepted("<|channel|>commentary to=browser.open <|constrain|>json<|message|>{}")
    assert is_accepted("to=browser.open<|channel|>analysis <|constrain|>json<|message|>{}<|end|>")
    assert not is_accepted("<|channel|>analysis to=python<|channel|>final<|message|>1")
    assert not is_accepted("to=python<|message|>1<|start|>")


def test_offline_beam_search_gets_our_backend(plain):
    llm = SimpleNamespace(llm_engine=SimpleNamespace(vllm_config=plain.config))
    constraint = StructuredOutputsParams(json={"type": "integer", "not": {"const": 1}})
    tokenizer = plain.manager.tokenizer
    backend, key, _ = LLM._init_beam_search_structured_output(llm, constraint, tokenizer)
    assert backend.compile_grammar(*key).validate_tokens([*plain.ids("1"), EOS]) == plain.ids("1")


def test_without_the_variable_nothing_changes():
    code = """
import sys, vllm.plugins
vllm.plugins.load_general_plugins()
assert "tokenrail._plugins" in sys.modules and "tokenrail.vllm" not in sys.modules
"""
    environment = {name: value for name, value in os.environ.items() if name != "TOKENRAIL_VLLM"}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)

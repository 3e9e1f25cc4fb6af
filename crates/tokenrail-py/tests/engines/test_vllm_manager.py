"""vLLM's own manager, with a script for a model: reasoning, windows of drafts and large batches."""

import itertools
import json
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import transformers
import vllm
from vllm import LLM, EngineArgs, SamplingParams
from vllm.config import KVTransferConfig
from vllm.exceptions import VLLMValidationError
from vllm.parser.harmony import get_harmony_structural_tag
from vllm.sampling_params import StructuredOutputsParams
from vllm.v1.core.sched.utils import check_stop
from vllm.v1.request import Request
from vllm.v1.structured_output import StructuredOutputManager

import tokenrail.vllm
from samples import MODEL
from serving import run_python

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


CLOSING = {"tokenrail_close_within_max_tokens": 1}


@pytest.fixture(scope="module")
def closing():
    return Engine(additional_config={"tokenrail": {"close_within_max_tokens": True}})


@pytest.mark.parametrize(
    "max_tokens, wish, reasons",
    [
        (3, CLOSING, ("stop", "tokenrail_close_within_max_tokens")),
        (3, None, ("length", None)),
        (9, CLOSING, ("stop", None)),
        (9, None, ("stop", None)),
    ],
)
def test_how_an_answer_ends_that_its_budget_may_have_closed(closing, max_tokens, wish, reasons):
    request = closing.add({"regex": "1*2"}, max_tokens=max_tokens, extra_args=wish)
    for token in [*closing.ids("12"), EOS]:
        assert token in closing.masks([request])[0]
        request.append_output_token_ids([token])
        check_stop(request, 1024)
        assert closing.manager.accept_tokens(request, [token])
    assert (str(request.get_finished_reason()), request.stop_reason) == reasons


@pytest.mark.parametrize("wish", [{}, CLOSING])
def test_the_one_token_of_a_disaggregated_prefill_needs_no_budget(closing, wish):
    remote = {"kv_transfer_params": {"do_remote_decode": True}}
    request = closing.add({"regex": "1*2"}, max_tokens=1, extra_args=wish | remote)
    assert closing.masks([request]) == [set(closing.ids("12"))]
    with pytest.raises(VLLMValidationError, match="too small"):
        closing.add({"regex": "1*2"}, max_tokens=1, extra_args=wish)


@pytest.mark.skipif(vllm.__version__.startswith("0.35"), reason="it verifies every draft")
def test_a_prefill_that_verifies_no_drafts_has_one_row_for_each_request():
    drafts = {"method": "ngram", "num_speculative_tokens": 3, "prompt_lookup_max": 2}
    engine = Engine(
        speculative_config=drafts | {"prefill_skip_draft_verification": True},
        kv_transfer_config=KVTransferConfig(kv_connector="ExampleConnector", kv_role="kv_producer"),
    )
    budgets = [engine.add({"regex": "1*2"}, max_tokens=3, extra_args=CLOSING) for _ in range(3)]
    least = [engine.add({"regex": "1*"}, min_tokens=1) for _ in range(3)]
    one, two = engine.ids("12")
    assert engine.masks(budgets + least) == [{one, two}] * 3 + [{one}] * 3


def test_rows_change_hands_between_reasoning_held_back_and_plain_requests(reasoning):
    x, one = reasoning.ids("x1")
    thinking, plain = (
        reasoning.add({"regex": "1"}, [THINK]),
        reasoning.add({"regex": "1*"}, [END_THINK]),
    )
    held = reasoning.add({"regex": "1*"}, [END_THINK], min_tokens=2)
    everything, either = set(range(SIZE)), {one, EOS}
    expected = {
        thinking: [everything] * 3,
        plain: [either, either, everything],
        held: [{one}, {one}, everything],
    }
    for order in itertools.permutations(expected):
        masks = reasoning.masks(order, [one, x])
        assert [masks[at : at + 3] for at in (0, 4, 8)] == [expected[each] for each in order]
    assert reasoning.commit(held, [one, one])
    assert reasoning.masks([held], [one, -1, -1]) == [either, either, everything, everything]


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


ACTOR = """
import pickle, sys
from samples import MODEL
from vllm import EngineArgs, SamplingParams, plugins
from vllm.sampling_params import StructuredOutputsParams
from vllm.v1.request import Request
from vllm.v1.structured_output import StructuredOutputManager

def first_tokens(config, params):
    manager, request = StructuredOutputManager(config), Request("0", [1], params, None)
    manager.grammar_init(request)
    grammar = request.structured_output_request._grammar.result()
    return type(grammar).__module__, grammar.validate_tokens(manager.tokenizer.encode('"soon"'))

with open(sys.argv[1], "rb") as file:
    config, params = pickle.load(file)
plugins.load_general_plugins()
assert "tokenrail.vllm._backend" not in sys.modules
module, tokens = first_tokens(config, params)
assert module.startswith("tokenrail") and len(tokens) == 3

# Another engine of the process has not chosen us, and stays as it is.
config = EngineArgs(MODEL).create_engine_config()
params = SamplingParams(structured_outputs=StructuredOutputsParams(regex="a"))
manager = StructuredOutputManager(config)
params.verify(config.model_config, None, config.structured_outputs_config, manager.tokenizer)
assert first_tokens(config, params)[0].endswith("xgrammar")
"""


def test_the_choice_and_the_settings_reach_a_process_that_has_no_variable(tmp_path, monkeypatch):
    """As Ray starts an engine: from the pickled configuration alone."""
    monkeypatch.setenv("TOKENRAIL_IGNORED_FORMATS", "date")
    engine = Engine()
    request = engine.add({"json": {"type": "string", "format": "date"}})
    (file := tmp_path / "config").write_bytes(
        pickle.dumps((engine.config, request.sampling_params))
    )
    run_python(ACTOR, {}, file)


LATE = """
import tokenrail.vllm
tokenrail.vllm._config.allow_name_once_imported = lambda: None
from samples import MODEL
from vllm import EngineArgs

tokenrail.vllm.register()
options = {"backend": "tokenrail", "disable_any_whitespace": True, "disable_additional_properties": True}
config = EngineArgs(MODEL, structured_outputs_config=options).create_engine_config()
assert config.structured_outputs_config.backend == "tokenrail"
"""


def test_the_name_can_be_registered_after_vllm_is_imported():
    run_python(LATE, {})


@pytest.mark.parametrize(
    "settings, words",
    [({"step_wrok": 1}, "`step_wrok` is not a setting"), ({"step_work": -1}, "a whole number")],
)
def test_a_bad_setting_stops_the_server(settings, words):
    with pytest.raises(ValueError, match=words):
        Engine(additional_config={"tokenrail": settings})


def test_the_server_sets_the_limits():
    engine = Engine(additional_config={"tokenrail": {"compile_work": 100}})
    with pytest.raises(VLLMValidationError, match="work limit of 100 steps"):
        engine.add({"json_object": True})

"""The stock server with vLLM's own model runner, samplers and bitmask kernel, on the CPU.

`meant` makes the model want a text: see `xtask/python/vllm_cpu/real_worker.py`.
"""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import openai
import pydantic
import pytest

from samples import FAILS_LATER, SCHEMA, validate
from serving import (
    BACKEND,
    ENVIRONMENT,
    REAL_RUNNER,
    answer,
    body,
    command,
    events,
    metric,
    post,
    run_python,
    serve,
)

IS_OLDEST = version("vllm").startswith("0.35")
SMALL = ["--dtype=float32", "--max-model-len=128", "--max-num-seqs=8", "--block-size=16"]
DRAFTS = {"method": "ngram_gpu", "num_speculative_tokens": 2, "prompt_lookup_max": 2}
SETTINGS = {"tokenrail": {"ignored_formats": "date", "max_bytes": 5000}}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    flags = [*BACKEND, *SMALL, "--async-scheduling", f"--additional-config={json.dumps(SETTINGS)}"]
    with serve(tmp_path_factory.mktemp("vllm"), flags, REAL_RUNNER) as client:
        yield client


def steered(server, schema, meant, **xargs):
    """The answer of a model that means this text. It may end for its length once it is overridden."""
    text = meant if isinstance(meant, str) else json.dumps(meant)
    response = post(server, {"json": schema}, "Hi", vllm_xargs={"meant": text, **xargs})
    assert response.is_success, response.text
    return response.json()["choices"][0]["message"]["content"]


def in_parallel(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return [future.result() for future in [pool.submit(call) for call in calls]]


def record(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
READ = record(["path", "action"], path=TEXT, action={"const": "read"})
DELETE = record(["action", "path"], action={"const": "delete"}, path=TEXT)
ISSUES = record(
    ["owner", "repo"], labels={"type": "array", "items": TEXT}, owner=TEXT, repo=TEXT, state=TEXT
)
VALID_ANSWERS = {
    "a union's branch": ({"anyOf": [READ, DELETE]}, {"action": "read", "path": "a.txt"}),
    "a skipped key": (ISSUES, {"owner": "a", "repo": "b", "labels": ["c"], "state": "open"}),
    "no properties": ({"type": "object", "properties": {}}, {"Accept": "text/html"}),
    "a long host name": (
        {"type": "string", "format": "hostname"},
        "web.api.production-us-east-payments.svc.cluster.local",
    ),
}


@pytest.mark.parametrize("name", VALID_ANSWERS)
def test_the_defaults_leave_a_valid_answer_alone(server, name):
    schema, value = VALID_ANSWERS[name]
    assert steered(server, schema, json.dumps(value)) == json.dumps(value)


def test_the_defaults_take_properties_to_mean_an_object(server):
    schema = {"properties": {"city": {"enum": ["Paris"]}}, "required": ["city"]}
    text = steered(server, schema, '"The capital of France is Paris."')
    assert json.loads(text) == {"city": "Paris"}


def test_sampling_at_a_temperature_beside_a_free_request(server):
    # vLLM 0.35's kernel for top-p fails under Triton's interpreter.
    top_p = 1 if IS_OLDEST else 0.95

    def sample(seed):
        return lambda: answer(server, {"json": SCHEMA}, temperature=1.2, top_p=top_p, seed=seed)

    def free():
        return answer(server, None, "Hi", vllm_xargs={"meant": "No JSON."})

    *documents, text = in_parallel(sample(1), sample(2), sample(3), free)
    for document in documents:
        validate(document)
    assert len(set(documents)) > 1 and text == "No JSON."


def test_settings_of_the_server_and_of_a_request(server):
    pair, date = record("ab", a=NUMBER, b=NUMBER), {"type": "string", "format": "date"}
    cases = [
        (pair, '{"b":1,"a":2}', {"tokenrail_any_order": True}, True),
        (pair, '{"b":1,"a":2}', {"tokenrail_any_order": 0}, False),
        (record(a=NUMBER), '{"b":1}', {"tokenrail_strict_objects": "false"}, True),
        (record(a=NUMBER), '{"b":1}', {}, False),
        (date, '"soon"', {}, True),
        (date, '"soon"', {"tokenrail_ignored_formats": "uri, date"}, True),
        (date, '"soon"', {"tokenrail_ignored_formats": ""}, False),
    ]
    texts = in_parallel(*(lambda c=case: steered(server, c[0], c[1], **c[2]) for case in cases))
    assert [text == case[1] for text, case in zip(texts, cases)] == [case[3] for case in cases]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "schema, xargs, words",
    [
        (TEXT, {"tokenrail_any_ordre": 1}, "`tokenrail_any_ordre` is not a setting"),
        (None, {"tokenrail_any_ordre": 1}, "tokenrail_any_order"),
        (TEXT, {"tokenrail_step_work": 1}, "for the server alone"),
        (TEXT, {"tokenrail_exact": "perhaps"}, "tokenrail_exact must be 1 or 0"),
        ({"type": "number", "multipleOf": 0.123456789}, {"tokenrail_exact": 1}, "multipleOf"),
        ({"description": "a" * 5000}, {}, "5000"),
    ],
)
def test_what_the_settings_refuse_is_a_400(server, schema, xargs, words, stream):
    before = metric(server, "tokenrail_refusals_total")
    response = post(server, schema and {"json": schema}, vllm_xargs=xargs, stream=stream)
    assert response.status_code == 400 and words in response.json()["error"]["message"]
    assert metric(server, "tokenrail_refusals_total") == before + 1


def test_a_typo_is_logged_once_and_the_metrics_follow(server):
    names = ["compiles_total", "cache_hits_total", "warnings_total", "cached_grammars"]
    names += ["masks_total", "compile_seconds_total", "mask_seconds_total", "cache_bytes"]

    def read():
        return [metric(server, f"tokenrail_{name}", process="engine") for name in names]

    before, typo = read(), {"json": {"type": "integer", "maximun": 120}}
    for name in ("first", "second"):
        assert answer(server, typo, "Hi", request_id=name, vllm_xargs={"meant": "7"}) == "7"
    rises = [after - earlier for after, earlier in zip(read(), before)]
    assert rises[:5] == [1, 1, 1, 1, 4] and min(rises[5:]) > 0
    assert metric(server, "tokenrail_compiles_total", process="frontend") > 0
    [line] = [line for line in server.log.read_text().splitlines() if "maximun" in line]
    assert "WARNING" in line and "chatcmpl-first" in line


def test_a_request_that_fails_midway_tells_its_client_why(server):
    response = post(server, {"regex": FAILS_LATER}, "Hi")
    assert response.status_code == 500 and "no token" in response.json()["error"]["message"]
    streamed = body({"regex": FAILS_LATER}, "Hi", stream=True)
    with server.stream("POST", "/v1/chat/completions", json=streamed) as response:
        assert "no token" in list(events(response))[-1]["error"]["message"]
    assert metric(server, "tokenrail_failures_total", kind="unspellable") == 2

    response = post(server, {"choice": ["a"]}, "Hi", allowed_token_ids=[500])
    assert response.status_code == 500 and "allowed_token_ids" in response.text
    assert metric(server, "tokenrail_failures_total", kind="refused_token") == 1


def test_openais_parse_takes_an_answer_that_was_closed_as_it_asked(server):
    class Story(pydantic.BaseModel):
        text: str

    meant = json.dumps({"text": "Once upon a time there was a very long story indeed"})
    client = openai.OpenAI(base_url=f"{server.base_url}/v1", api_key="none", max_retries=0)
    [choice] = client.chat.completions.parse(
        **body(None, "Hi", max_tokens=9),
        response_format=Story,
        extra_body={"vllm_xargs": {"meant": meant, "tokenrail_close_within_max_tokens": 1}},
    ).choices
    assert choice.message.parsed.text.startswith("Once upon")
    assert (choice.finish_reason, choice.stop_reason) == (
        "stop",
        "tokenrail_close_within_max_tokens",
    )


@pytest.mark.parametrize("scheduling", ["--async-scheduling", "--no-async-scheduling"])
def test_drafts_and_preemption_change_no_answer(tmp_path, scheduling):
    """Here the variables choose the backend, and close every answer in time."""
    flags = [*SMALL, scheduling, f"--speculative-config={json.dumps(DRAFTS)}"]
    # Each request fits the cache alone, and two fit it only at their start.
    flags += ["--num-gpu-blocks-override=9", "--max-num-batched-tokens=48"]
    variables = {"TOKENRAIL_VLLM": "1", "TOKENRAIL_CLOSE_WITHIN_MAX_TOKENS": "1"}
    digits = {"json": {"type": "array", "items": {"type": "integer", "maximum": 9}}}
    meant = {"meant": json.dumps([1, 2] * 6)}
    with serve(tmp_path, flags, REAL_RUNNER | variables) as server:

        def copy(temperature):
            return lambda: answer(server, digits, "Hi", vllm_xargs=meant, temperature=temperature)

        assert in_parallel(copy(0), copy(1)) == [meant["meant"]] * 2
        assert metric(server, "vllm:num_preemptions_total") > 0
        assert metric(server, "vllm:spec_decode_num_accepted_tokens_total") > 0

        # The prompt makes the drafts invalid. The server alone asks for closing.
        closed, sampled = in_parallel(
            lambda: answer(server, digits, "Hi", vllm_xargs=meant, max_tokens=9, finish="length"),
            lambda: answer(server, {"regex": "1[a-c]1[d-f]"}, "1x1x1x", temperature=1, seed=1),
        )
        assert json.loads(closed)[:2] == [1, 2] and sampled[::2] == "11" and "x" not in sampled


@pytest.fixture(scope="module")
def undrafted(server):
    return answer(server, {"json": SCHEMA})


@pytest.mark.skipif(IS_OLDEST, reason="it has no registry of methods")
@pytest.mark.parametrize("scheduling", ["--async-scheduling", "--no-async-scheduling"])
def test_our_drafts_save_passes_and_change_no_answer(undrafted, tmp_path, scheduling):
    ours = {"method": "tokenrail", "num_speculative_tokens": 4}
    flags = [*BACKEND, *SMALL, scheduling, f"--speculative-config={json.dumps(ours)}"]
    flags += ["--num-gpu-blocks-override=9", "--max-num-batched-tokens=48"]
    schema = record(["first_name", "last_name"], first_name=TEXT, last_name=TEXT)
    meant = json.dumps({"first_name": "Ada", "last_name": "Lovelace"}, indent=2)
    with serve(tmp_path, flags, REAL_RUNNER) as server:

        def accepted():
            return metric(server, "vllm:spec_decode_num_accepted_tokens_total")

        assert steered(server, schema, meant) == meant
        assert (before := accepted()) >= 10

        # Without a grammar the drafts are looked up.
        count = "one two three four five six"
        assert answer(server, None, count, vllm_xargs={"meant": count}) == count
        assert accepted() > before

        assert answer(server, {"json": SCHEMA}) == undrafted

        def write(temperature):
            """Two of these fit the cache only at their start."""
            options = {"vllm_xargs": {"meant": meant}, "temperature": temperature}
            return lambda: answer(server, {"json": schema}, " Hi" * 18, **options)

        texts = in_parallel(write(0), write(1))
        assert texts == [meant] * 2 and metric(server, "vllm:num_preemptions_total") > 0
        assert post(server, {"regex": FAILS_LATER}, "Hi").status_code == 500
        assert answer(server, {"choice": ["yes"]}, "Hi") == "yes"
        assert "gets no" not in server.log.read_text()


STREAMING_INPUT = """
import asyncio
from samples import MODEL
from vllm import AsyncEngineArgs, SamplingParams
from vllm.engine.protocol import StreamingInput
from vllm.sampling_params import RequestOutputKind, StructuredOutputsParams
from vllm.v1.engine.async_llm import AsyncLLM

def params(regex):
    constraint = regex and StructuredOutputsParams(regex=regex)
    delta = RequestOutputKind.DELTA
    return SamplingParams(temperature=0, max_tokens=6, structured_outputs=constraint, output_kind=delta)

async def main():
    arguments = AsyncEngineArgs(MODEL, dtype="float32", max_model_len=128, enforce_eager=True,
        max_num_seqs=2, structured_outputs_config={"backend": "tokenrail"})
    engine, turns, has_ended = AsyncLLM.from_engine_args(arguments), [""], asyncio.Event()

    async def inputs():
        # The second is queued while the first runs, and the third finds the session waiting.
        yield StreamingInput("Hello")
        yield StreamingInput(" and")
        await has_ended.wait()
        yield StreamingInput(" then", params("zq"))
        yield StreamingInput(" one, two, three,", params(None))

    try:
        async for result in engine.generate(inputs(), params("7%"), "session"):
            turns[-1] += result.outputs[0].text
            if result.outputs[0].finish_reason:
                turns.append("")
            if len(turns) > 2:
                has_ended.set()
    finally:
        engine.shutdown()
    assert turns[:3] == ["7%", "7%", "zq"] and turns[3].startswith(" four"), turns

asyncio.run(main())
"""


def test_each_turn_of_a_streaming_input_has_its_own_grammar():
    run_python(STREAMING_INPUT, REAL_RUNNER)


def test_the_server_does_not_start_if_vllm_plugins_leaves_us_out():
    environment = ENVIRONMENT | {"VLLM_PLUGINS": "cpu"}
    result = subprocess.run(
        command(*BACKEND), env=environment, capture_output=True, text=True, timeout=600, check=False
    )
    assert result.returncode != 0 and "input_value='tokenrail'" in result.stderr.replace("\\", "")

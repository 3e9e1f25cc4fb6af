"""The stock server, scheduler and both frontends. These many tokens need the stand-in runner."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from samples import FAILS_LATER, MODEL, PROMPT, SCHEMA, validate
from serving import BACKEND, answer, body, events, post, run_python, serve

DRAFTS = {"method": "ngram", "num_speculative_tokens": 3, "prompt_lookup_max": 2}
SERVERS = {
    "drafts": ([f"--speculative-config={json.dumps(DRAFTS)}"], {"TOKENRAIL_VLLM": "1"}),
    "rust-frontend": (BACKEND, {"VLLM_USE_RUST_FRONTEND": "1"}),
}


@pytest.fixture(scope="module", params=SERVERS)
def server(request, tmp_path_factory):
    flags, variables = SERVERS[request.param]
    flags = [
        *flags,
        "--max-model-len=1024",
        "--enable-auto-tool-choice",
        "--tool-call-parser=hermes",
    ]
    with serve(tmp_path_factory.mktemp("vllm"), flags, variables) as client:
        client.has_rust_frontend = "VLLM_USE_RUST_FRONTEND" in variables
        yield client


def test_every_kind_at_once_while_one_request_fails_and_one_is_aborted(server):
    kinds = [
        ({"regex": r"[0-9]{3}-[a-f]{2}"}, r"[0-9]{3}-[a-f]{2}"),
        ({"choice": ['say "no"', "maybe"]}, 'say "no"|maybe'),
        ({"grammar": 'root ::= "<" [a-c] ">"'}, "<[a-c]>"),
        ({"grammar": 'start: "(" DIGIT ")"\nDIGIT: /[0-9]/'}, r"\([0-9]\)"),
    ]
    response_format = {"type": "json_schema", "json_schema": {"name": "city", "schema": SCHEMA}}

    def abort():
        endless = body({"regex": "a{900}"}, stream=True, max_tokens=900)
        with server.stream("POST", "/v1/chat/completions", json=endless) as response:
            assert len([event for _, event in zip(range(3), events(response))]) == 3

    with ThreadPoolExecutor(16) as pool:
        aborted = pool.submit(abort)
        failed = pool.submit(post, server, {"regex": FAILS_LATER})
        matched = [(pool.submit(answer, server, kind), pattern) for kind, pattern in kinds]
        any_object = pool.submit(answer, server, {"json_object": True})
        documents = [
            pool.submit(answer, server, {"json": SCHEMA}),
            pool.submit(answer, server, {"json": json.dumps(SCHEMA)}),
            pool.submit(answer, server, None, response_format=response_format),
        ]
    aborted.result()
    assert failed.result().status_code == 500, failed.result().text
    for text, pattern in matched:
        assert re.fullmatch(pattern, text.result())
    assert isinstance(json.loads(any_object.result()), dict)
    for document in documents:
        validate(document.result())


def test_streams(server):
    def stream(constraint):
        streamed = body(constraint, stream=True)
        with server.stream("POST", "/v1/chat/completions", json=streamed) as response:
            received = list(events(response))
        choices = [choice for event in received for choice in event.get("choices", ())]
        text = "".join(choice["delta"].get("content") or "" for choice in choices)
        return text, {choice.get("finish_reason") for choice in choices} - {None}, received[-1]

    text, reasons, _ = stream({"json": SCHEMA})
    validate(text)
    assert reasons == {"stop"}
    text, reasons, last = stream({"regex": FAILS_LATER})
    assert "ab".startswith(text) and reasons <= {"error"} and "error" in last


@pytest.mark.parametrize("path", ["chat/completions", "completions", "responses"])
def test_a_bad_grammar_in_a_stream(server, path):
    prompts = {"completions": {"prompt": PROMPT}, "responses": {"input": PROMPT}}
    request = {"model": MODEL, "stream": True} | prompts.get(path, body(None))
    response = server.post(f"/v1/{path}", json=request | {"structured_outputs": {"regex": "(a"}})
    if not server.has_rust_frontend:
        assert response.status_code == 400 and "column 1" in response.json()["error"]["message"]
    elif path == "responses":
        # There this frontend puts its own message in place of the engine's.
        assert list(events(response))[-1]["type"] == "response.failed"
    else:
        # Only the engine sees the grammar, after this frontend has sent the status.
        assert "column 1" in list(events(response))[-1]["error"]["message"]


@pytest.mark.parametrize("path", ["chat/completions", "completions"])
@pytest.mark.parametrize(
    "constraint",
    [{"structured_outputs": {"regex": "a"}}, {"response_format": {"type": "json_object"}}],
)
def test_beam_search_is_refused_since_it_would_drop_the_constraint(server, path, constraint):
    request = {"model": MODEL, "prompt": PROMPT} if path == "completions" else body(None)
    response = server.post(f"/v1/{path}", json=request | constraint | {"use_beam_search": True})
    assert response.status_code == 400 and "beam search" in response.text.replace("_", " ")


@pytest.mark.parametrize(
    "constraint, words",
    [
        ({"json": {"type": "string", "pattern": r"(a)\1"}}, "#/pattern"),
        ({"json": {"type": "integer", "minimum": 2, "maximum": 1}}, "no sentence"),
        ({"regex": "(a"}, "column 1"),
        ({"grammar": "root ::= absent"}, "absent"),
        ({"json": SCHEMA, "whitespace_pattern": "x"}, "whitespace pattern"),
        ({"choice": []}, "empty"),
    ],
)
def test_a_bad_grammar_is_a_400_with_our_message(server, constraint, words):
    response = post(server, constraint)
    assert response.status_code == 400 and words in response.json()["error"]["message"]


def test_options_of_a_schema(server):
    assert " " not in answer(server, {"json": SCHEMA, "disable_any_whitespace": True})
    assert answer(server, {"json": SCHEMA, "whitespace_pattern": "\t"}).startswith('{\t"rank"\t:\t')
    rank = {"type": "object", "properties": {"rank": {"type": "integer"}}}
    opened = rank | {"additionalProperties": True}
    for constraint, keys in [
        ({"json": rank}, ["rank"]),
        ({"json": opened}, ["rank", "city"]),
        ({"json": opened, "disable_additional_properties": True}, ["rank"]),
    ]:
        assert list(json.loads(answer(server, constraint))) == keys


def test_how_a_request_stops(server):
    digits, ask = {"regex": "[0-9]+"}, "What is 2 + 2?"
    # Each digit is a token.
    longer = len(answer(server, digits, ask)) + 5
    [choice] = post(server, digits, ask, min_tokens=longer).json()["choices"]
    assert len(choice["message"]["content"]) >= longer
    assert answer(server, {"choice": ["a"]}, min_tokens=8) == "a"
    assert answer(server, {"choice": ["a"]}, ignore_eos=True, max_tokens=8, finish="length") == "a"
    # The model would write this token inside the document, and so cut it short.
    [quote_colon] = server.post("/tokenize", json={"model": MODEL, "prompt": '":'}).json()["tokens"]
    validate(answer(server, {"json": SCHEMA}, stop_token_ids=[quote_colon]))


def test_closing_within_max_tokens_is_opt_in(server):
    story = {"json": {"type": "array", "items": {"type": "string"}, "minItems": 3}}
    ask, wish = "List three long sentences.", {"tokenrail_close_within_max_tokens": 1}
    answer(server, story, ask, max_tokens=10, finish="length")
    closed = answer(server, story, ask, max_tokens=10, vllm_xargs=wish)
    assert len(json.loads(closed)) >= 3
    response = post(server, story, ask, max_tokens=2, vllm_xargs=wish)
    assert response.status_code == 400 and "too small" in response.text


@pytest.mark.parametrize(
    "choice", ["auto", "required", {"type": "function", "function": {"name": "rank"}}]
)
def test_tool_calls(server, choice):
    nothing = {"type": "object", "properties": {}}
    tools = [
        {"type": "function", "function": {"name": name, "parameters": schema, "strict": True}}
        for name, schema in [("wait", nothing), ("rank", SCHEMA)]
    ]
    # This model was not trained on tools, so the prompt shows it a call, which the schema forbids.
    call = json.dumps({"name": "rank", "arguments": {"rank": 1, "city": "Oslo"}})
    prompt = f"Repeat this exactly: <tool_call>{call}</tool_call>"
    response = post(
        server, None, prompt, tools=tools, tool_choice=choice, parallel_tool_calls=False
    )
    assert response.is_success, response.text
    calls = response.json()["choices"][0]["message"].get("tool_calls") or []
    assert [call["function"]["name"] for call in calls] == ["rank"], response.text
    validate(calls[0]["function"]["arguments"])


def test_a_schema_beyond_xgrammar_still_leaves_the_tools_callable(server):
    if server.has_rust_frontend:
        pytest.skip("that frontend refuses the schema by its own list")
    function = {"name": "wait", "parameters": {"type": "object", "properties": {}}, "strict": True}
    call = json.dumps({"name": "wait", "arguments": {}})
    response = post(
        server,
        {"json": {"type": "array", "uniqueItems": True}},
        f"Repeat this exactly: <tool_call>{call}</tool_call>",
        tools=[{"type": "function", "function": function}],
        parallel_tool_calls=False,
    )
    assert response.json()["choices"][0]["finish_reason"] == "tool_calls", response.text


def test_a_structural_tag_as_the_response_format(server):
    content = {"type": "json_schema", "json_schema": SCHEMA, "style": "qwen_xml"}
    tag = {"type": "tag", "begin": "<|im_start|>", "content": content, "end": "</f>"}
    text = answer(server, None, response_format={"type": "structural_tag", "format": tag})
    rank, city = re.findall(r"<parameter=\w+>\s*(\w+)\s*</parameter>", text)
    validate(json.dumps({"rank": int(rank), "city": city}))


OFFLINE = """
from samples import *
from vllm import LLM, SamplingParams
from vllm.sampling_params import StructuredOutputsParams

llm = LLM(MODEL, max_model_len=1024, enforce_eager=True, enable_prefix_caching=False,
    structured_outputs_config={"backend": "tokenrail", "disable_any_whitespace": True})
params = [
    SamplingParams(max_tokens=60, structured_outputs=StructuredOutputsParams(**constraint))
    for constraint in ({"json": SCHEMA}, {"regex": FAILS_LATER})
]
for _ in range(2):
    good, failed = llm.chat([[{"role": "user", "content": PROMPT}]] * 2, params)
    validate(good.outputs[0].text)
    assert (failed.outputs[0].text, failed.outputs[0].finish_reason) == ("ab", "error")
    assert " " not in good.outputs[0].text and "no token" in failed.outputs[0].stop_reason
"""


def test_offline():
    run_python(OFFLINE, {})

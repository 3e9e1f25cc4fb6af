"""Starts vLLM's server on the loopback interface, and talks to it."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from samples import MODEL, PROMPT

ENVIRONMENT = {key: value for key, value in os.environ.items() if "TOKENRAIL" not in key} | {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "OMP_NUM_THREADS": "1",
}
# With this, `xtask/python/vllm_cpu` gives vLLM's own model runner, and else a stand-in.
REAL_RUNNER = {"TRITON_INTERPRET": "1"}
BACKEND = ["--structured-outputs-config.backend", "tokenrail"]


def command(*flags):
    vllm = [sys.executable, "-m", "vllm.entrypoints.cli.main"]
    return [*vllm, "serve", MODEL, "--host=127.0.0.1", "--enforce-eager", *flags]


@contextlib.contextmanager
def serve(folder, flags, variables):
    """A client, whose `log` is the server's."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = [f"--port={port}", "--no-enable-prefix-caching", *flags]
    with (log := folder / "log").open("w") as output:
        process = subprocess.Popen(
            command(*flags), env=ENVIRONMENT | variables, stdout=output, stderr=output
        )
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=900) as client:
            deadline = time.monotonic() + 900
            while not _is_up(client):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(1)
            client.log = log
            yield client
    finally:
        process.terminate()
        process.wait(120)


def _is_up(client):
    with contextlib.suppress(httpx.TransportError):
        return client.get("/health").is_success


def run_python(code, variables, *arguments):
    program = [sys.executable, "-c", code, *map(str, arguments)]
    subprocess.run(program, env=ENVIRONMENT | variables, cwd=Path(__file__).parent, check=True)


def body(constraint, prompt=PROMPT, **more):
    messages = [{"role": "user", "content": prompt}]
    plain = {"model": MODEL, "messages": messages, "max_tokens": 60, "temperature": 0}
    return plain | ({"structured_outputs": constraint} if constraint else {}) | more


def post(server, *arguments, **more):
    return server.post("/v1/chat/completions", json=body(*arguments, **more))


def answer(server, *arguments, finish="stop", **more):
    response = post(server, *arguments, **more)
    assert response.is_success, response.text
    [choice] = response.json()["choices"]
    assert choice["finish_reason"] == finish, choice
    return choice["message"]["content"]


def events(response):
    lines = (line.removeprefix("data: ") for line in response.iter_lines())
    return (json.loads(line) for line in lines if line.startswith("{"))


def metric(server, name, **labels):
    """The sum of a series' samples that have these labels."""
    families = text_string_to_metric_families(server.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

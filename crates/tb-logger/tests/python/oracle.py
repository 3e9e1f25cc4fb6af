"""Checks of a log folder by the `tensorboard` package: oracle.py CHECK FOLDER [ARGUMENT]."""

import functools
import io
import json
import math
import re
import struct
import subprocess
import sys
import threading
import time
import urllib.request
import wave
from pathlib import Path

import numpy as np
from google.protobuf import text_format
from PIL import Image
from tensorboard.backend.event_processing.plugin_event_accumulator import (
    EventAccumulator,
)
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.plugins.pr_curve import metadata as pr_metadata
from tensorboard.plugins.projector.projector_config_pb2 import ProjectorConfig
from tensorboard.summary.writer.event_file_writer import EventFileWriter
from tensorboard.util.tensor_util import make_ndarray, make_tensor_proto

LOSS = [[step, float(np.float32(1 / (step + 1)))] for step in range(20)]


def load(run):
    return EventAccumulator(str(run), size_guidance={"tensors": 0}).Reload()


def kinds(run):
    events = load(run)

    def series(tag, plugin, events=events):
        assert events.SummaryMetadata(tag).plugin_data.plugin_name == plugin
        return [[e.step, make_ndarray(e.tensor_proto)] for e in events.Tensors(tag)]

    def last(tag, plugin):
        return series(tag, plugin)[-1][1]

    assert series("loss", "scalars") == LOSS
    assert [str(value) for _, value in series("odd", "scalars")] == [
        "nan",
        "inf",
        "-inf",
    ]
    assert series("accuracy", "scalars", load(run / "accuracy_test")) == [[1, 0.5]]

    counts, edges = np.histogram(np.sin(np.arange(1000)), 120)
    expected = np.column_stack([edges[:-1], edges[1:], counts])
    assert np.allclose(last("weights", "histograms"), expected, atol=1e-6)

    for tag in ["pixels", "planes"]:
        width, height, png = last(tag, "images")
        assert (width, height) == (b"2", b"1")
        pixels = np.array(Image.open(io.BytesIO(png))).tolist()
        assert pixels == [[[255, 0, 51], [0, 255, 255]]]

    assert last("note/text_summary", "text")[0].decode() == "**é**"
    assert last("status/text_summary", "text")[0] == b"success"

    with wave.open(io.BytesIO(last("sound", "audio")[0])) as sound:
        assert sound.getparams()[:4] == (2, 2, 8000, 2)
        assert struct.unpack("<4h", sound.readframes(2)) == (0, 32767, -32767, 16384)

    content = events.SummaryMetadata("pr").plugin_data.content
    assert pr_metadata.parse_plugin_metadata(content).num_thresholds == 127
    for index, column in enumerate(last("pr", "pr_curves").T):
        hits = sum(p >= index / 126 for p in [0.9, 0.4, 1.0])
        alarms = sum(p >= index / 126 for p in [0.6, 0.0])
        rates = [hits / (hits + alarms), hits / 3]
        assert np.allclose(column, [hits, alarms, 2 - alarms, 3 - hits, *rates])

    text = (run / "projector_config.pbtxt").read_text()
    one, two = text_format.Parse(text, ProjectorConfig()).embeddings
    assert (one.tensor_name, two.tensor_name) == ("one:00001", 't"w/é:00002')
    assert np.loadtxt(run / two.tensor_path).tolist() == [[1, 2], [3, 4.5]]
    assert (run / one.metadata_path).read_text() == 'a\\tb\n""\n'
    assert (run / two.metadata_path).read_text() == 'word\tid\na\\tb\t1\n""\t2\n'


def eventually(check):
    """The server loads its logs in the background."""
    deadline = time.monotonic() + 60
    while True:
        try:
            return check()
        except (AssertionError, OSError, LookupError, ValueError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def ask_server(url, path, body=None):
    client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    data = body and json.dumps(body).encode()
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(f"{url}data/plugin/{path}", data, headers)
    with client.open(request, timeout=30) as reply:
        return reply.read()


def check_purged(ask):
    def points(path):
        return [point[1:] for point in json.loads(ask(path))]

    kept = [[step, 1] for step in range(10)]
    assert points("scalars/scalars?run=.&tag=loss") == [*kept, [14, 2]]
    assert points("scalars/scalars?run=.&tag=never_again") == kept
    assert points("scalars/scalars?run=group_a&tag=group") == [*kept, [14, 2]]
    histograms = points("histograms/histograms?run=.&tag=weights")
    assert [step for step, _ in histograms] == list(range(10))
    texts = json.loads(ask("text/text?run=.&tag=note/text_summary"))
    # The server keeps a sample of ten texts, so some of the earlier ones are gone.
    assert texts and max(text["step"] for text in texts) < 10


def check_server(ask):
    points = json.loads(ask("scalars/scalars?run=version_0&tag=loss"))
    assert [point[1:] for point in points] == LOSS

    expected = {
        "optimizer/lr": 0.1,
        "optimizer/name": "adam",
        "layers": 4,
        "amp": True,
        "sizes": "[1, 2]",
        "clip": "inf",
    }
    experiment = json.loads(ask("hparams/experiment", {"experimentName": ""}))
    types = {info["name"]: info["type"] for info in experiment["hparamInfos"]}
    assert types.keys() == expected.keys(), types
    assert [types[name] for name in ["amp", "layers", "sizes"]] == [
        f"DATA_TYPE_{name}" for name in ["BOOL", "FLOAT64", "STRING"]
    ]
    assert [info["name"]["tag"] for info in experiment["metricInfos"]] == ["loss"]

    query = {"sliceSize": 9, "allowedStatuses": ["STATUS_SUCCESS"]}
    (row,) = json.loads(ask("hparams/session_groups", query))["sessionGroups"]
    assert row["hparams"] == expected and row["hparams"]["amp"] is True, row
    assert math.isclose(row["metricValues"][0]["value"], LOSS[-1][1], rel_tol=1e-6)

    tensor = ask("projector/tensor?run=version_0&name=one:00001")
    assert struct.unpack("<4f", tensor) == (1, 2, 3, 4.5)


def purged(folder):
    server(folder, check_purged)


def server(folder, check=check_server):
    """TensorBoard has two loaders, which order and merge files by different code."""
    for load_fast in ["false", "auto"]:
        command = [sys.executable, "-u", "-m", "tensorboard.main", "--logdir", folder]
        command += ["--host", "127.0.0.1", "--port", "0", "--load_fast", load_fast]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                found = (
                    re.search(r"http://127\.0\.0\.1:\d+/", line)
                    for line in process.stderr
                )
                url = next(filter(None, found))[0]
                # A full pipe would stop the server.
                threading.Thread(target=process.stderr.read, daemon=True).start()
                eventually(lambda url=url: check(functools.partial(ask_server, url)))
            finally:
                process.terminate()


def curve(run, steps):
    assert [event.step for event in load(run).Tensors("loss")] == list(
        range(int(steps))
    )


def hyperparameters(folder: Path) -> None:
    writer = EventFileWriter(str(folder))
    for values in [
        {"lr": 3e-4, "layers": 12, "amp": False, "name": "a,b"},
        {"lr": 1.0},
    ]:
        event = Event()
        event.summary.ParseFromString(hparams_pb(values).SerializeToString())
        writer.add_event(event)
    writer.close()


def tensors(folder):
    """Writes each type packed and as a list, with the step as its value."""
    writer = EventFileWriter(str(folder))
    for code in [
        "f2",
        "f4",
        "f8",
        "i1",
        "i2",
        "i4",
        "i8",
        "u1",
        "u2",
        "u4",
        "u8",
        "b1",
    ]:
        dtype = np.dtype(code)
        step = {"u": 200, "b": 1}.get(dtype.kind, -3)
        for is_packed in [True, False]:
            array = np.array(step, dtype)
            event = Event(step=step)
            value = event.summary.value.add(tag=code)
            if is_packed:
                value.metadata.plugin_data.plugin_name = "scalars"
                value.tensor.dtype = make_tensor_proto(array).dtype
                value.tensor.tensor_content = array.tobytes()
            else:
                value.tensor.CopyFrom(make_tensor_proto(array))
            writer.add_event(event)
    writer.close()


if __name__ == "__main__":
    checks = {
        check.__name__: check
        for check in [kinds, server, purged, curve, hyperparameters, tensors]
    }
    checks[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])

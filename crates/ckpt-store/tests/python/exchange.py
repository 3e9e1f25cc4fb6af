"""Check the checkpoints that Rust saved in a folder, then add two of Python's own."""

import json
import sys
import zlib
from pathlib import Path

import numpy as np
from safetensors import deserialize, safe_open
from safetensors.numpy import load_file, save_file

folder = Path(sys.argv[1])

contents = (folder / "model_1.safetensors").read_bytes()
tensors = deserialize(contents)
assert len(tensors) == 22
for name, tensor in tensors:
    assert (tensor["dtype"], tensor["shape"]) == (name, [2, 4])
    assert tensor["data"] == bytes(range(len(tensor["data"])))
with safe_open(folder / "model_1.safetensors", "numpy") as file:
    assert file.get_tensor("U8").tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]
    metadata = file.metadata()
assert (metadata["ckpt_store.step"], metadata["note"]) == ("10", "é")
checksum = zlib.crc32(contents[:45] + b"00000000" + contents[53:])
assert metadata["ckpt_store.crc32"] == f"{checksum:08x}"

index = json.loads((folder / "model_2.safetensors.index.json").read_text())
assert (len(index["weight_map"]), index["metadata"]["total_size"]) == (6, 48)
for name, shard in index["weight_map"].items():
    assert load_file(folder / shard)[name].tolist() == [2]

weights = {"weight": np.array([[1.5, -2]], np.float32), "empty": np.zeros((0, 3))}
save_file(weights, folder / "model_3.safetensors", {"from": "python"})
weight_map = {}
for number, name in enumerate(weights, 1):
    weight_map[name] = f"model_4-{number:05}-of-00002.safetensors"
    save_file({name: weights[name]}, folder / weight_map[name], {"from": "python"})
index = {"metadata": {"total_size": 8}, "weight_map": weight_map}
(folder / "model_4.safetensors.index.json").write_text(json.dumps(index))

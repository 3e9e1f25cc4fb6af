"""Write the PyTorch fixtures into a folder. It needs torch and safetensors."""

import collections
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

folder = Path(sys.argv[1])
grid = torch.arange(24.0).reshape(2, 3, 4)
state = torch.nn.BatchNorm1d(2).state_dict()
state["parameter"] = torch.nn.Parameter(grid.half())
state["permuted"] = grid.permute(1, 2, 0)
state["sliced"] = grid[1, :, 1:3]
state["expanded"] = grid[0, 0].expand(2, 4)
state["empty"] = torch.zeros(0, 2)
for dtype in [torch.bool, torch.int8, torch.int32, torch.bfloat16, torch.float64]:
    state[str(dtype)] = grid[0].to(dtype)
torch.save(state, folder / "stream.pkl", _use_new_zipfile_serialization=False)

state["float8"] = grid.to(torch.float8_e4m3fn)
torch.save({"epoch": 3, "state_dict": state}, folder / "archive.pt")
copies = {name: tensor.detach().contiguous().clone() for name, tensor in state.items()}
save_file(copies, folder / "expected.safetensors")
torch.save({"sparse": torch.eye(2).to_sparse()}, folder / "sparse.pt")

model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.BatchNorm1d(2))
optimizer = torch.optim.Adam(model.parameters())
model(torch.eye(2)).sum().backward()
optimizer.step()
weights = model.state_dict()
torch.save(optimizer.state_dict(), folder / "optimizer.pt")
generators = {"python": (3,), "numpy": (), "cpu": torch.zeros(8, dtype=torch.uint8)}
torch.save(generators, folder / "rng_state.pth")
trainer = {
    "adam": optimizer.state_dict(),
    "best_loss": torch.tensor(0.5),
    "losses": collections.deque([torch.tensor(1.0)], maxlen=9),
    "rng": torch.zeros(8, dtype=torch.uint8),
    "seen": {1, 2**80, b"x"},
}
torch.save({"net": weights, **trainer}, folder / "trainer.pt")
pair = {"generator": weights, "average": weights, "adam": trainer["adam"]}
torch.save(pair, folder / "pair.pt", pickle_protocol=4)

# Each entry is tried alone, as a layout that a training script may choose.
layer = {"w": torch.ones(2)}
layouts = {
    "nested": {"upscaler": layer, "encoder": layer, "gates": [torch.tensor(1.0)]},
    "scaled": {"state_dict": {"logit_scale": torch.tensor(2.0), "encoder": layer}},
}
torch.save(layouts, folder / "layouts.pt")
torch.save({"model": model[0], "loss": torch.tensor(0.5)}, folder / "module.pt")
torch.save(
    (layer, trainer["adam"], {"accuracy": torch.tensor(0.5)}), folder / "tuple.pt"
)
torch.save(
    {"upscaler": layer, "optimizerG": layer, "RNGs": layer}, folder / "upscaler.pt"
)


def _rebuild_npu_tensor():
    """Stands in for torch_npu's function of this name."""


class OnNpu:
    """Is pickled as torch_npu pickles a tensor on its device."""

    def __reduce__(self):
        return _rebuild_npu_tensor, (*layer["w"].__reduce_ex__(2)[1], True)


_rebuild_npu_tensor.__module__ = "torch_npu.utils.storage"
for name in ["torch_npu", _rebuild_npu_tensor.__module__]:
    sys.modules[name] = sys.modules[__name__]
torch.save({"w": OnNpu()}, folder / "npu.pt")

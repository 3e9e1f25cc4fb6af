"""Write the PyTorch fixtures into a folder. It needs torch and safetensors."""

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

"""Where the checks run: on a GPU through torch, or on the stand-in for the driver."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numpy.typing import NDArray
from stand_in_torch import StandIn


class Gpu:
    """Arrays go to and from the device as signed integers, since numpy has no bfloat16."""

    def __init__(self) -> None:
        import torch

        if not torch.cuda.is_available():
            sys.exit("torch finds no GPU; `run --stand-in` does the checks without one")
        self.torch = torch
        self.name = torch.cuda.get_device_name()

    def upload(self, bits: NDArray[Any], dtype: str) -> Any:
        return self.torch.from_numpy(bits).cuda().view(getattr(self.torch, dtype))

    def download(self, tensor: Any) -> Any:
        integers = self.torch.int16 if tensor.element_size() == 2 else self.torch.int32
        return tensor.view(integers).cpu().numpy()

    @contextmanager
    def side_stream(self) -> Iterator[None]:
        with self.torch.cuda.stream(self.torch.cuda.Stream()):
            yield

    def keep_busy(self) -> None:
        """Gives the current stream about a second of work."""
        self.torch.cuda._sleep(2_000_000_000)

    def has_waited(self) -> bool:
        """Whether the host has waited for the work of `keep_busy`. A sanitizer makes it wait."""
        is_idle = self.torch.cuda.current_stream().query()
        return is_idle and "SANITIZED" not in os.environ

    def finish(self) -> None:
        self.torch.cuda.synchronize()


Device = Gpu | StandIn


def from_arguments() -> Device:
    """The stand-in if the command line has the path of its library. It switches the kernel on."""
    os.environ["TOKENRAIL_CUDA"] = "1"
    device = StandIn(sys.argv[1]) if len(sys.argv) > 1 else Gpu()
    print(f"on {device.name}")
    return device

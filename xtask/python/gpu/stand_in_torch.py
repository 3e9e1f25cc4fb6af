"""As much of torch as tokenrail's CUDA code calls, over the stand-in for the driver."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass
class Tensor:
    """`layout` is an array of the same shape and strides on the host, whose values mean nothing."""

    owner: StandIn
    address: int
    layout: NDArray[Any]
    dtype: str
    requires_grad = False
    device = SimpleNamespace(type="cuda", index=0)

    def __post_init__(self) -> None:
        self.shape, self.ndim = self.layout.shape, self.layout.ndim

    def __getitem__(self, index: Any) -> Tensor:
        part = self.layout[index]
        offset = part.ctypes.data - self.layout.ctypes.data
        return Tensor(self.owner, self.address + offset, part, self.dtype)

    def data_ptr(self) -> int:
        return self.address

    def stride(self) -> tuple[int, ...]:
        return tuple(stride // self.layout.itemsize for stride in self.layout.strides)

    def clone(self) -> Tensor:
        return self.owner.upload(self.owner.peek(self), self.dtype)


class StandIn:
    """Has the methods of `devices.Gpu`, and takes the place of the module `torch`."""

    name = "the stand-in for the CUDA driver"

    def __init__(self, library: str) -> None:
        self.driver = ctypes.CDLL(library)
        self._allocations: list[c_uint64] = []
        self._stream = self._waits = 0
        context = c_void_p()
        self._call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self._call("cuCtxPushCurrent_v2", context)
        torch: Any = SimpleNamespace(Tensor=Tensor, version=SimpleNamespace(hip=None))
        torch.cuda = SimpleNamespace(
            current_stream=lambda device: SimpleNamespace(cuda_stream=self._stream)
        )
        sys.modules["torch"] = torch

    def _call(self, name: str, *arguments: Any) -> None:
        assert getattr(self.driver, name)(*arguments) == 0, name

    def upload(self, bits: NDArray[Any], dtype: str) -> Tensor:
        address, size = c_uint64(), c_size_t(bits.nbytes)
        self._call("cuMemAlloc_v2", byref(address), size)
        self._call("cuMemcpyHtoD_v2", address, bits.tobytes(), size)
        self._allocations.append(address)
        layout = np.empty(bits.shape, bits.dtype)
        return Tensor(self, address.value, layout, "torch." + dtype.split(".")[-1])

    def peek(self, tensor: Tensor) -> NDArray[Any]:
        """What a whole tensor holds now, with no wait."""
        bits = np.empty_like(tensor.layout)
        to, size = c_void_p(bits.ctypes.data), c_size_t(bits.nbytes)
        self._call("cuMemcpyDtoH_v2", to, c_uint64(tensor.address), size)
        return bits

    def download(self, tensor: Tensor) -> NDArray[Any]:
        self._call("cuStreamSynchronize", c_void_p(self._stream))
        return self.peek(tensor)

    @contextmanager
    def side_stream(self) -> Iterator[None]:
        stream, outer = c_size_t(), self._stream
        self._call("cuStreamCreate", byref(stream), 0)
        self._stream = stream.value
        yield
        self._stream = outer
        self._call("cuStreamDestroy_v2", stream)

    def keep_busy(self) -> None:
        """The stand-in holds all work back as it is."""
        self._waits = self.driver.stand_in_waits()

    def has_waited(self) -> bool:
        return bool(self.driver.stand_in_waits() != self._waits)

    def limit_threads(self, threads: int) -> None:
        self.driver.stand_in_limit_threads(ctypes.c_long(threads))

    def finish(self) -> None:
        """Frees the tensors. tokenrail must have freed what it had."""
        self._call("cuCtxSynchronize")
        while self._allocations:
            self._call("cuMemFree_v2", self._allocations.pop())
        assert self.driver.stand_in_take_faults() == 0, "the stand-in found faults"
        # The two are this class's reference to the context, and its being current.
        assert self.driver.stand_in_live_objects() == 2, "something has leaked"

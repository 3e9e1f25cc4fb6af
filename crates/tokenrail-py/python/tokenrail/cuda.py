"""The CUDA kernel behind `apply_bitmask` and `apply_masks`.

The kernel has not yet run on a real GPU, so it is used only with `TOKENRAIL_CUDA=1` in the
environment. Otherwise CUDA tensors are masked by plain torch operations, as are those that the
kernel cannot take: float64, those that need a gradient, and rows that are not contiguous.

It runs on torch's current stream, and does not wait for the device.
"""

from ._cuda import bytes_sent, reset

__all__ = ["bytes_sent", "reset"]

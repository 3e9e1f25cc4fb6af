"""From torch's tensors and streams to the CUDA kernel. There is one masker for each device."""

import os
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native

_DTYPES = {f"torch.{name}": name for name in ("float16", "bfloat16", "float32")}
_maskers: dict[int, _native.CudaMasker] = {}
_pool_bytes: int | None = None


def bytes_sent() -> int:
    """How many bytes the kernel's calls have copied to all devices, since the last `reset`."""
    return sum(masker.bytes_sent() for masker in list(_maskers.values()))


def reset(pool_bytes: int | None = None) -> None:
    """Waits for the kernel's steps, and frees all its memory. The next call allocates it again.

    Args:
        pool_bytes: From now on, how much of each device's memory keeps masks. 32 MiB by default.
    """
    global _pool_bytes
    if pool_bytes is not None and pool_bytes < 0:
        raise ValueError(f"a pool cannot have {pool_bytes} bytes")
    _pool_bytes = pool_bytes
    _maskers.clear()


def takes(logits: Any) -> bool:
    """Whether the kernel is switched on, and can mask this 2-D tensor."""
    return (
        logits.device.type == "cuda"
        and os.environ.get("TOKENRAIL_CUDA") == "1"
        # torch calls AMD's GPUs "cuda" too.
        and sys.modules["torch"].version.hip is None
        and str(logits.dtype) in _DTYPES
        and not logits.requires_grad
        and _has_plain_rows(logits)
    )


def apply_masks(logits: Any, masks: _native.BatchMasks) -> None:
    _masker(logits).apply_masks(_target(logits), masks)


def apply_bitmask(logits: Any, bitmask: Any, rows: Sequence[int]) -> None:
    masker, target = _masker(logits), _target(logits)
    if isinstance(bitmask, np.ndarray) or bitmask.device.type == "cpu":
        masker.apply_bitmask(target, np.ascontiguousarray(bitmask), rows)
        return
    if bitmask.device != logits.device or not _has_plain_rows(bitmask):
        bitmask = bitmask.to(logits.device).contiguous()
    masker.apply_device_bitmask(target, _array(bitmask), rows)


def _has_plain_rows(tensor: Any) -> bool:
    """Whether each row is contiguous, and no two overlap."""
    (count, width), (stride, step) = tensor.shape, tensor.stride()
    return bool((step == 1 or width == 1) and (stride >= width or count <= 1))


def _array(tensor: Any) -> tuple[int, int, int, int]:
    count, width = tensor.shape
    # The stride of a single row means nothing.
    return tensor.data_ptr(), count, width, max(tensor.stride()[0], width)


def _target(logits: Any) -> tuple[tuple[int, int, int, int], str, int]:
    stream = sys.modules["torch"].cuda.current_stream(logits.device)
    return _array(logits), _DTYPES[str(logits.dtype)], stream.cuda_stream


def _masker(logits: Any) -> _native.CudaMasker:
    device = logits.device.index
    # Of two threads that both make one, both get the one that is kept.
    return _maskers.get(device) or _maskers.setdefault(
        device, _native.CudaMasker(device, _pool_bytes)
    )

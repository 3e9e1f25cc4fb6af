"""What masked logits should be, bit for bit, by numpy alone."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Minus infinity, as the signed integer with the same bits.
BANNED: dict[str, Any] = {
    "float32": np.int32(-0x80_0000),
    "float16": np.int16(-0x400),
    "bfloat16": np.int16(-0x80),
}


def random_bits(random: Any, dtype: str, rows: int, width: int) -> NDArray[Any]:
    """Any bits at all, NaNs too."""
    stored = BANNED[dtype].dtype
    data = bytearray(random.bytes(rows * width * stored.itemsize))
    return np.frombuffer(data, stored).reshape(rows, width)


def mask(
    bits: NDArray[Any], dtype: str, bitmask: NDArray[np.int32], rows: Iterable[int]
) -> None:
    for row in rows:
        packed = bitmask[row].astype("<i4").view(np.uint8)
        allowed = np.unpackbits(packed, count=bits.shape[1], bitorder="little")
        bits[row, allowed == 0] = BANNED[dtype]

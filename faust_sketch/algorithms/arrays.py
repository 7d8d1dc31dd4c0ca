"""Names for the contiguous arrays that kernels take, and a way to grow them."""

from typing import Annotated, TypeVar

import numpy as np
from numba import types
from numpy.typing import NDArray

# The second argument is the numba type that `kernel` compiles for.
Bytes = Annotated[NDArray[np.uint8], types.Array(types.uint8, 1, "C", readonly=True)]
Uint8s = Annotated[NDArray[np.uint8], types.uint8[::1]]
Bools = Annotated[NDArray[np.bool_], types.boolean[::1]]
Int32s = Annotated[NDArray[np.int32], types.int32[::1]]
Int64s = Annotated[NDArray[np.int64], types.int64[::1]]
Uint16s = Annotated[NDArray[np.uint16], types.uint16[::1]]
Uint32s = Annotated[NDArray[np.uint32], types.uint32[::1]]
Uint64s = Annotated[NDArray[np.uint64], types.uint64[::1]]
Float32s = Annotated[NDArray[np.float32], types.float32[::1]]
Float64s = Annotated[NDArray[np.float64], types.float64[::1]]
Uint16Rows = Annotated[NDArray[np.uint16], types.uint16[:, ::1]]
Uint32Rows = Annotated[NDArray[np.uint32], types.uint32[:, ::1]]
Int32Rows = Annotated[NDArray[np.int32], types.int32[:, ::1]]
Int64Rows = Annotated[NDArray[np.int64], types.int64[:, ::1]]
Float32Rows = Annotated[NDArray[np.float32], types.float32[:, ::1]]
Float64Rows = Annotated[NDArray[np.float64], types.float64[:, ::1]]

Scalar = TypeVar("Scalar", bound=np.generic)


def grown(array: NDArray[Scalar], length: int, fill: float = 0) -> NDArray[Scalar]:
    """Return the array with at least `length` rows, with room to spare so that growth is rare."""
    if length <= len(array):
        return array
    larger = np.zeros((max(length, len(array) * 3 // 2), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    if fill:
        larger[len(array) :] = fill
    return larger

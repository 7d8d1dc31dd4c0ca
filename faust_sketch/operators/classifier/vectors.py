"""The dense features of messages: their vector, through the kernel if there is one."""

import numpy as np

from faust_sketch.algorithms.arrays import Float32Rows, Float64Rows
from faust_sketch.algorithms.learning.feature_maps import (
    LARGEST_VALUE,
    FeatureMap,
    FourierFeatures,
    TensorSketch,
    lift,
)
from faust_sketch.schemas.classifier import Kernel

_LENGTH = np.float32(1.5)  # of a row's dense features, where that of its text is 1


class DenseFeatures:
    """Every row comes out about equally long, so one step size suits inputs of any scale.

    Linear and polynomial inputs are shortened together with their constant term, which keeps every
    boundary that the kernel can draw.
    """

    def __init__(self, kernel: Kernel | None) -> None:
        self._map: FeatureMap | None = None
        self._lift: tuple[float, float] | None = 1, 1
        if kernel and kernel.kind == "rbf":
            self._lift = None
            self._map = FourierFeatures(
                gamma=kernel.gamma or 1, components=kernel.components, seed=kernel.seed
            )
        elif kernel:
            self._lift = kernel.gamma or 1, kernel.coef0
            self._map = TensorSketch(
                degree=kernel.degree, components=kernel.components, coef0=0, seed=kernel.seed
            )

    def of(self, vectors: list[bytes], numbers: Float64Rows) -> Float32Rows:
        """Take each row's vector, if there is that field, and the numbers by field."""
        count = numbers.shape[1]
        numbers = numbers if self._map else numbers[:0]
        if not vectors and not len(numbers):
            return np.empty((count, 0), np.float32)
        present = ~np.isnan(numbers).all(axis=0)
        rows = np.nan_to_num(numbers.T).clip(-LARGEST_VALUE, LARGEST_VALUE).astype(np.float32)
        if size := max(map(len, vectors), default=0):
            padded = b"".join(vector.ljust(size, b"\0") for vector in vectors)
            rows = np.hstack([rows, np.frombuffer(padded, "<f4").reshape(count, -1)])
            present |= np.array(list(map(bool, vectors)))
        if self._lift:
            rows = _unit_length(lift(rows, *self._lift))
        features = self._map.transform(rows) if self._map else rows
        features *= _LENGTH * np.reshape(present, (count, 1))
        return features


def _unit_length(rows: Float32Rows) -> Float32Rows:
    # Summed from left to right: `sum` would round differently for a row that has been padded.
    lengths = np.sqrt(np.square(rows, dtype=np.float64).cumsum(axis=1)[:, -1:])
    return (rows / np.where(lengths, lengths, 1)).astype(np.float32)

"""Frequent Directions: a streaming SVD that merges.

The rows of `A` pile up in `B`. When it is full, `B` is rotated to its principal directions, the
squared length of number `size + 1` is taken off each, and the first `size` are kept. With `shrunk`
the sum of those cuts, `0 <= |Ax|**2 - |Bx|**2 <= shrunk` for every unit vector `x`.

Ghashami, Liberty, Phillips and Woodruff 2016, "Frequent Directions: Simple and Deterministic
Matrix Sketching".
"""

import struct
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from faust_sketch.algorithms.arrays import Float64Rows, Float64s
from faust_sketch.algorithms.sketches.accumulators import Accumulator

_TOTALS = struct.Struct("<qdd")
_PILED_NUMBERS = 4096  # short vectors pile higher, so that decompositions are rare
_FIELDS_SHOWN = 5


class Directions(Accumulator):
    """The leading `rank` singular values and right singular vectors of the rows seen."""

    def __init__(self, names: Sequence[str], rank: int, size: int) -> None:
        self._names, self._rank, self._size = names, rank, size
        self._most_rows = max(2 * size, _PILED_NUMBERS // len(names))
        self._rows: Float64Rows = np.zeros((0, len(names)))
        self._count = 0
        self._shrunk = 0.0
        self._lost = 0.0  # of the sum of squares, to all cuts

    def update(self, values: Float64Rows) -> None:
        self._count += len(values)
        self._pile(values)

    def merge(self, other: Self) -> None:
        self._count += other._count
        self._shrunk += other._shrunk
        self._lost += other._lost
        self._pile(other._rows)

    def to_bytes(self) -> bytes:
        totals = _TOTALS.pack(self._count, self._shrunk, self._lost)
        return totals + self._rows.astype("<f8").tobytes()

    def restore(self, data: bytes) -> None:
        self._count, self._shrunk, self._lost = _TOTALS.unpack_from(data)
        numbers = np.frombuffer(data, "<f8", offset=_TOTALS.size)
        self._rows = numbers.reshape(-1, len(self._names)).copy()

    def report(self) -> dict[str, Any]:
        energy = self._lost + float(np.square(self._rows).sum())
        squares, vectors = principal_directions(self._rows, self._rank)
        return {
            "count": self._count,
            "energy": energy,
            "residual": max(energy - float(squares.sum()), 0.0),
            "covariance_error": self._shrunk,
            "components": [
                self._component(square, vector, energy)
                for square, vector in zip(squares.tolist(), vectors, strict=True)
            ],
        }

    def _component(self, square: float, vector: Float64s, energy: float) -> dict[str, Any]:
        largest = np.argsort(-np.abs(vector), kind="stable")[:_FIELDS_SHOWN].tolist()
        loadings = (vector * np.sign(vector[largest[0]])).tolist()
        return {
            "value": square**0.5,
            "lower": square**0.5,
            "upper": (square + self._shrunk) ** 0.5,
            "share": square / energy,
            "fields": {self._names[index]: loadings[index] for index in largest},
            "vector": loadings,
        }

    def _pile(self, rows: Float64Rows) -> None:
        while len(rows):
            room = self._most_rows - len(self._rows)
            self._rows, rows = np.concatenate([self._rows, rows[:room]]), rows[room:]
            if len(self._rows) == self._most_rows:
                self._shrink()

    def _shrink(self) -> None:
        squares, vectors = principal_directions(self._rows, self._size + 1)
        cut = float(squares[self._size]) if len(squares) > self._size else 0.0
        kept = squares[: self._size] - cut
        self._lost += max(float(np.square(self._rows).sum() - kept.sum()), 0.0)
        self._shrunk += cut
        self._rows = np.sqrt(kept)[:, None] * vectors[: self._size]


def principal_directions(rows: Float64Rows, most: int) -> tuple[Float64s, Float64Rows]:
    """Give the leading squared singular values, and their right singular vectors as rows.

    Decomposing the smaller Gram matrix is quicker than an SVD. It cannot tell squares under about
    1e-14 of the largest from rounding, so those are left out.
    """
    is_tall = rows.shape[0] >= rows.shape[1]
    squares, vectors = np.linalg.eigh(rows.T @ rows if is_tall else rows @ rows.T)
    count = min(most, int(np.count_nonzero(squares > 1e-14 * squares.max(initial=0))))
    squares, vectors = squares[::-1][:count], vectors.T[::-1][:count].copy()
    return squares, vectors if is_tall else vectors @ rows / np.sqrt(squares)[:, None]

"""Random features whose inner products estimate a kernel, so that a linear model can use one.

A row's features do not depend on the rows beside it, nor on zeros at its end. So a short vector
reads as if padded, and neither map needs to know the dimension. Draws come from `RandomState`,
whose streams numpy has frozen: stored weights depend on them.
"""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from faust_sketch.algorithms.arrays import Float32Rows, Float32s, Int64Rows
from faust_sketch.algorithms.jit import kernel, subkernel
from faust_sketch.algorithms.ranges import checked_number, checked_whole
from faust_sketch.errors import InputError, SettingsError

LARGEST_VALUE = 2.0**50

_SINGLE_LIMIT = 1e38
_ROWS_AT_ONCE = 32  # so that every step finds the one before it in the processor's cache
_DEPTH, _BREADTH = 4, 1024  # of a block of frequencies
_CACHE_LINE = 64


class FeatureMap(ABC):
    """Turns vectors into `components` features. Only maps with the same settings are comparable."""

    def __init__(self, components: int, gamma: float, seed: int) -> None:
        self.components = checked_whole("components", components, 1, 2**24)
        self.gamma = checked_number("gamma", gamma, 1e-30, 1e12)
        self.seed = checked_whole("seed", seed, 0, 2**32 - 1)

    def transform(self, vectors: ArrayLike) -> Float32Rows:
        """Map one vector, or each row of a matrix, in single precision."""
        try:
            given = np.asarray(vectors, np.float64)
        except (TypeError, ValueError, OverflowError):
            raise InputError("expected a vector of numbers, or rows of one length") from None
        if given.ndim not in (1, 2) or not (np.abs(given) <= LARGEST_VALUE).all():
            raise InputError(
                f"expected a vector or a matrix of numbers within ±{LARGEST_VALUE:.0e}"
            )
        rows = np.ascontiguousarray(np.atleast_2d(given), np.float32)
        features = np.empty((len(rows), self.components), np.float32)
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            some = slice(first, first + _ROWS_AT_ONCE)
            self._fill(rows[some], features[some])
        return features.reshape(*given.shape[:-1], self.components)

    @abstractmethod
    def _fill(self, rows: Float32Rows, features: Float32Rows) -> None: ...


class FourierFeatures(FeatureMap):
    """Estimates the Gaussian kernel k = exp(-gamma |x - y|²) (Rahimi and Recht 2007).

    Each random frequency gives a cosine and a sine. The estimate is unbiased, with variance
    (1 - k²)² / components. A row costs dimensions * components / 2 multiplications.

    >>> x, y = FourierFeatures(gamma=0.5, components=10_000).transform([[0, 0], [1, 0]])
    >>> round(float(x @ y), 1), round(float(np.exp(-0.5)), 1)
    (0.6, 0.6)
    """

    def __init__(self, *, gamma: float, components: int, seed: int = 0) -> None:
        super().__init__(components, gamma, seed)
        if components % 2:
            raise SettingsError("components", f"use an even number, not {components}")
        self._frequencies = np.empty((0, components // 2), np.float32)

    def _fill(self, rows: Float32Rows, features: Float32Rows) -> None:
        half, dimensions = self.components // 2, rows.shape[1]
        count = len(rows)
        padded = np.zeros((count + count % 2, dimensions + -dimensions % _DEPTH), np.float32)
        padded[:count, :dimensions] = rows
        if len(self._frequencies) < padded.shape[1]:
            shape = 1 << (padded.shape[1] - 1).bit_length(), half
            draws = np.random.RandomState(self.seed).normal(0, np.sqrt(2 * self.gamma), shape)
            self._frequencies = _aligned_zeros(*shape)
            self._frequencies[:] = draws
        phases = _aligned_zeros(len(padded), half)
        _project(padded, self._frequencies, phases)
        np.cos(phases[:count], out=features[:, :half])
        np.sin(phases[:count], out=features[:, half:])
        features *= np.float32(half**-0.5)


class TensorSketch(FeatureMap):
    """Estimates the polynomial kernel (gamma x·y + coef0)^degree (Pham and Pagh 2013).

    The estimate is unbiased, with variance at most (3^degree - 1) k(x, x) k(y, y) / components.
    A row costs degree + 1 FFTs of that length.

    >>> x, y = TensorSketch(degree=2, components=4096).transform([[1, 2], [3, 1]])
    >>> round(float(x @ y)), (1 * 3 + 2 * 1 + 1) ** 2
    (36, 36)
    """

    def __init__(
        self, *, degree: int, components: int, gamma: float = 1, coef0: float = 1, seed: int = 0
    ) -> None:
        super().__init__(components, gamma, seed)
        self.degree = checked_whole("degree", degree, 1, 64)
        self.coef0 = checked_number("coef0", coef0, 0, 1e12)
        self._places = np.empty((0, degree), np.int64)  # twice the bucket, plus one for a minus

    def _fill(self, rows: Float32Rows, features: Float32Rows) -> None:
        lifted = lift(rows, self.gamma, self.coef0)
        if len(self._places) < lifted.shape[1]:
            shape = lifted.shape[1], self.degree
            random = np.random.RandomState(self.seed)
            self._places = random.randint(2 * self.components, size=shape, dtype=np.int64)
        # No Fourier coefficient exceeds a row's sum of magnitudes.
        largest = (_SINGLE_LIMIT / self.components) ** (1 / self.degree)
        if np.abs(lifted).sum(axis=1).max() > largest:
            raise InputError("the features may overflow single precision; lower gamma or degree")
        sketches = np.zeros((self.degree * len(rows), self.components), np.float32)
        _count_sketch(lifted * self.components, self._places, sketches)
        # Convolving Count Sketches gives the Count Sketch of the tensor power. `norm` divides by
        # the components again: without one, numpy works in double precision at twice the cost.
        product, *others = np.split(np.fft.rfft(sketches, norm="forward"), self.degree)
        for spectrum in others:
            product *= spectrum
        np.fft.irfft(product, self.components, out=features)  # type: ignore[arg-type, unused-ignore]


def lift(rows: Float32Rows, gamma: float, coef0: float) -> Float32Rows:
    """Give the vectors whose inner products are gamma x·y + coef0."""
    lifted = np.empty((len(rows), 1 + rows.shape[1]), np.float32)
    lifted[:, 0], lifted[:, 1:] = coef0**0.5, rows * np.float32(gamma**0.5)
    return lifted


def _aligned_zeros(rows: int, columns: int) -> Float32Rows:
    """Start on a cache line, as numpy's own arrays need not. Vectors across two are slower."""
    spare = np.zeros(rows * columns + _CACHE_LINE, np.float32)
    start = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    return spare[start : start + rows * columns].reshape(rows, columns)


@kernel
def _project(rows: Float32Rows, frequencies: Float32Rows, phases: Float32Rows) -> None:
    """Multiply matrices in one order of sums. BLAS picks its order by shape and threads."""
    for left in range(0, phases.shape[1], _BREADTH):
        for top in range(0, rows.shape[1], _DEPTH):
            for row in range(0, len(rows), 2):
                upper, lower = phases[row, left : left + _BREADTH], phases[row + 1, left:]
                values = rows[row, top:], rows[row + 1, top:]
                _add_block(*values, frequencies[top:], left, upper, lower)


@subkernel
def _add_block(
    ones: Float32s,
    others: Float32s,
    block: Float32Rows,
    left: int,
    upper: Float32s,
    lower: Float32s,
) -> None:
    """Two rows at a time, since loading the frequencies is what takes longest."""
    for column in range(len(upper)):
        one, other = upper[column], lower[column]
        for index in range(_DEPTH):
            frequency = block[index, np.uint64(left + column)]
            one += ones[index] * frequency
            other += others[index] * frequency
        upper[column], lower[column] = one, other


@kernel
def _count_sketch(rows: Float32Rows, places: Int64Rows, sketches: Float32Rows) -> None:
    for factor in range(places.shape[1]):
        for row in range(len(rows)):
            for index in range(rows.shape[1]):
                place = places[index, factor]
                sign = np.float32(1 - 2 * (place & 1))
                sketches[factor * len(rows) + row, place >> 1] += sign * rows[row, index]

"""Check that A·B = C without multiplying the matrices (Freivalds 1977): compare A(Bx) with Cx."""

import secrets
from itertools import chain
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from faust_sketch.errors import InputError, SettingsError

Precision = Literal["float64", "float32"]

ROUNDS = 64  # each halves the chance that a wrong product passes


class ProductCheck(NamedTuple):
    """Whether the product holds, and whether it was checked with no tolerance."""

    verified: bool
    exact: bool


def check_product(
    a: object, b: object, c: object, precision: Precision | None = None
) -> ProductCheck:
    """Check matrices, given as arrays or as lists of rows. Integer factors are checked exactly.

    `precision` is the arithmetic allowed: by default float64, unless A and B are float32 arrays.

    >>> check_product([[1, 2]], [[3], [4]], [[11]]), check_product([[0.1]], [[3]], [[0.31]])
    (ProductCheck(verified=True, exact=True), ProductCheck(verified=False, exact=False))
    """
    if precision is None:
        single = all(getattr(factor, "dtype", None) == "float32" for factor in (a, b))
        precision = "float32" if single else "float64"
    if precision not in get_args(Precision):
        raise SettingsError("precision", f'cannot be {precision!r}; write "float64" or "float32"')
    (left, whole_left), (right, whole_right), (claim, _) = map(_matrix, "ABC", (a, b, c))
    if left.shape[1] != len(right):
        raise InputError(f"A has {left.shape[1]} columns but B has {len(right)} rows")
    exact = whole_left and whole_right
    if claim.shape != (len(left), right.shape[1]):
        return ProductCheck(False, exact)
    if exact:
        return ProductCheck(_holds_exactly(left, right, claim), True)
    try:
        with np.errstate(over="raise", invalid="raise"):
            floats = (matrix.astype(np.float64) for matrix in (left, right, claim))
            return ProductCheck(_holds_nearly(precision, *floats), False)
    except (OverflowError, FloatingPointError):
        raise InputError("the numbers are too large to check as floats; scale them down") from None


def _matrix(name: str, value: object) -> tuple[NDArray[Any], bool]:
    """Give an array of Python's own numbers, which never overflow, and whether all are integers."""
    rows = value.tolist() if isinstance(value, np.ndarray) else value
    if type(rows) is list and set(map(type, rows)) == {list} and len(set(map(len, rows))) == 1:
        kinds = set(map(type, chain.from_iterable(rows)))
        if kinds and kinds <= {int, float}:
            return np.array(rows, object), kinds == {int}
    raise InputError(f"{name} is not a matrix: a list of rows of numbers, all of one length")


def _holds_exactly(a: NDArray[Any], b: NDArray[Any], c: NDArray[Any]) -> bool:
    # One vector of 64-bit integers does as much as 64 vectors of bits.
    x = np.frombuffer(secrets.token_bytes(b.shape[1] * ROUNDS // 8), np.uint64).astype(object)
    try:
        whole = np.frompyfunc(int, 1, 1)(c)
    except (OverflowError, ValueError):  # infinity or NaN
        return False
    return bool(np.all(whole == c) and (a @ (b @ x) == whole @ x).all())


def _holds_nearly(precision: Precision, *matrices: NDArray[np.float64]) -> bool:
    a, b, c = matrices
    if not (np.isfinite(a).all() and np.isfinite(b).all()):
        raise InputError("A or B holds infinity or NaN")
    inner, width = b.shape
    kind, own = np.finfo(precision), np.finfo(np.float64)
    unit, tiny = float(kind.eps) / 2, float(kind.tiny)
    # In any order of summation an honest entry is within ((1 + u)^n - 1) |A||B| of the true one.
    # Three more roundings cover both factors and the printing; the second term is this check's.
    share = np.expm1((inner + 3) * np.log1p(unit)) + 4 * (inner + width) * float(own.eps)
    # The terms in `tiny` allow for hardware that flushes small numbers to zero.
    scale = (abs(a) + tiny / unit) @ (abs(b) + tiny / unit).sum(axis=1)
    tolerance = share * scale + 2 * (inner + 1) * width * tiny
    bits = np.unpackbits(np.frombuffer(secrets.token_bytes(width * ROUNDS // 8), np.uint8))
    x = 2.0 * bits.reshape(width, ROUNDS) - 1
    with np.errstate(all="ignore"):  # an absurd claim is wrong, not unreadable
        return bool((abs(a @ (b @ x) - c @ x) <= tolerance[:, None]).all())

"""Read a column as numbers, whether they came as JSON numbers or as numerals in text."""

import re

import numpy as np

from faust_sketch.algorithms.arrays import Float64s
from faust_sketch.algorithms.packed import BOOLEAN, FLOAT, INTEGER, OTHER, TEXT, Packed

_NUMBER = re.compile(
    r"\s*[-+]?(?:(?P<whole>\d{1,4000}+)|(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)\s*", re.ASCII
)
_DATE_DASHES = 4, 7


def with_numerals(column: Packed) -> Packed:
    """Turn numerals into numbers, and blank text into null."""
    rows = np.flatnonzero(column.kinds == TEXT)
    # No numeral begins as a date does. Leaving dates out saves most of the time on ISO times.
    starts, ends = column.words[rows], column.ends[rows]
    is_date = (ends - starts > max(_DATE_DASHES)) & (column.data[starts] > ord(" "))
    for dash in _DATE_DASHES:
        is_date &= column.data[starts + dash] == ord("-")
    if not len(rows := rows[~is_date]):
        return column
    return column.patched(rows, Packed.of(list(map(_from_numeral, column.take(rows).tolist()))))


def floats_of(column: Packed) -> Float64s:
    """Give the numbers and booleans as floats, and NaN for the rest."""
    kinds, words = column.kinds, column.words
    floats = np.where(kinds == FLOAT, words.view(np.float64), np.nan)
    np.copyto(floats, words, where=(kinds == INTEGER) | (kinds == BOOLEAN))
    if len(huge := np.flatnonzero(kinds == OTHER)):
        # As text, an integer of hundreds of digits reads as infinity instead of raising.
        floats[huge] = [float(str(integer)) for integer in column.take(huge).tolist()]
    return floats


def _from_numeral(text: str) -> int | float | str | None:
    if not (match := _NUMBER.fullmatch(text)):
        return text if text.strip() else None
    return int(text) if match["whole"] else float(text)

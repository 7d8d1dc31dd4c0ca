"""Read a field that holds a list of numbers."""

import msgspec
import numpy as np

from faust_sketch.algorithms.learning.feature_maps import LARGEST_VALUE
from faust_sketch.schemas.classifier import MOST_DIMENSIONS
from faust_sketch.schemas.columns import Columns

_from_text = msgspec.json.Decoder(list[float]).decode


def read_vectors(columns: Columns, field: str, dimensions: int | None) -> list[bytes]:
    """Give each row as little-endian float32, or empty. A CSV cell may hold the list as JSON."""
    vectors = [b""] * len(columns)
    for row, value in enumerate(columns.values(field)):
        if value is None or value == "":
            continue
        try:
            numbers = (
                _from_text(value) if type(value) is str else msgspec.convert(value, list[float])
            )
        except (msgspec.DecodeError, ValueError):
            columns.refuse(field, [row], "is not a list of numbers")
            continue
        if not (dimensions or 1) <= len(numbers) <= (dimensions or MOST_DIMENSIONS):
            expected = dimensions or f"1 to {MOST_DIMENSIONS}"
            columns.refuse(field, [row], f"has {len(numbers)} numbers, not {expected}")
            continue
        vector = np.fromiter(numbers, np.float64, len(numbers))
        if not np.isfinite(vector).all():  # only from Python, since JSON has no such numbers
            columns.refuse(field, [row], "is not a list of numbers")
            continue
        vectors[row] = vector.clip(-LARGEST_VALUE, LARGEST_VALUE).astype("<f4").tobytes()
    return vectors

"""A hash table of fixed size that makes room by forgetting its oldest entries.

A row starts with its key, which is never 0, and its stamp. A key lives in one of 16 neighbouring
rows, so an entry goes early only when 16 newer ones have fallen into the same place.
"""

from faust_sketch.algorithms.arrays import Int64Rows
from faust_sketch.algorithms.jit import subkernel

KEY, STAMP = 0, 1
WAYS = 16


@subkernel
def place_of(table: Int64Rows, key: int) -> int:
    """Give the row that holds a key, or else the row that it would take."""
    oldest = first = key & (len(table) - WAYS)
    for row in range(first, first + WAYS):
        if table[row, KEY] == key or table[row, KEY] == 0:
            return row
        if table[row, STAMP] < table[oldest, STAMP]:
            oldest = row
    return oldest

"""What a window measure needs of a sketch: many of them, in shared arrays."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, Generic, TypeVar

from faust_sketch.algorithms.arrays import Int64s

Column = TypeVar("Column")


class Bank(ABC, Generic[Column]):
    """Sketches of one kind, numbered by slot from 0. A slot that was never used is empty.

    `dump` and `absorb` are the only way that sketches merge, travel and are stored. Absorbing a
    dump into empty slots restores it exactly: all later results equal the original's, bit for bit.
    """

    @abstractmethod
    def update(self, slots: Int64s, column: Column) -> None:
        """Add row `i` to slot `slots[i]`, skipping negative slots and rows with no value."""

    @abstractmethod
    def dump(self, slots: Int64s) -> bytes:
        """Serialise these slots, in this order."""

    @abstractmethod
    def absorb(self, slots: Int64s, dump: bytes) -> None:
        """Merge the dump's sketch `i` into slot `slots[i]`. Slots may repeat."""

    @abstractmethod
    def report(self, slots: Int64s) -> list[dict[str, Any]]:
        """Give each slot's estimate with its bounds, as it appears in a result."""

    @property
    @abstractmethod
    def nbytes(self) -> int:
        """Memory held."""


def as_dicts(keys: Sequence[str], rows: Iterable[Iterable[Any]]) -> list[dict[str, Any]]:
    """Name each row's values, with no Python code run per row.

    >>> as_dicts("ab", [(1, 2), (3, 4)])
    [{'a': 1, 'b': 2}, {'a': 3, 'b': 4}]
    """
    return list(map(dict, map(zip, repeat(keys), rows)))

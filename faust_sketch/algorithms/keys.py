"""Number the distinct (pane, group) pairs of a stream, so that sketches can sit in arrays."""

from collections.abc import Sequence

import numpy as np

from faust_sketch.algorithms.arrays import Bytes, Int32s, Int64s, Uint8s, Uint64s, grown
from faust_sketch.algorithms.bits import copy_items, same_bytes
from faust_sketch.algorithms.hashing import hash_span, mix
from faust_sketch.algorithms.jit import kernel
from faust_sketch.algorithms.texts import Texts

SEPARATOR = b"\xff"  # never occurs in UTF-8


def join_keys(columns: Sequence[Texts], rows: int) -> Texts:
    """Copy each row's fields into one key, and the keys end to end into one buffer."""
    lengths = np.full(rows, max(len(columns) - 1, 0))
    for column in columns:
        lengths += column.lengths
    ends = np.cumsum(lengths)
    data = np.full(lengths.sum(), SEPARATOR[0], np.uint8)
    positions = ends - lengths
    for column in columns:
        column.copy_into(data, positions)
        positions += column.lengths + 1
    return Texts(data, ends - lengths, ends)


class KeyIndex:
    """Gives slots 0, 1, 2... to pairs of a pane and a key, in the order that they first appear.

    >>> KeyIndex().add(np.array([7, 7, 8, 7]), Texts.of(["a", "b", "a", "a"]))
    array([0, 1, 2, 0])
    """

    def __init__(self) -> None:
        self._size = 0
        self._table = np.full(16, -1, np.int32)
        self._hashes = np.zeros(0, np.uint64)
        self._panes = np.zeros(0, np.int64)
        self._bounds = np.zeros(1, np.int64)
        self._keys = np.zeros(0, np.uint8)

    def __len__(self) -> int:
        return self._size

    @property
    def nbytes(self) -> int:
        """Memory held."""
        arrays = (self._table, self._hashes, self._panes, self._bounds, self._keys)
        return sum(array.nbytes for array in arrays)

    @property
    def panes(self) -> Int64s:
        """Every slot's pane."""
        return self._panes[: self._size]

    def keys(self, slots: Int64s) -> Texts:
        """Give these slots' keys."""
        return Texts(self._keys, self._bounds[slots], self._bounds[slots + 1])

    def add(self, panes: Int64s, keys: Texts) -> Int64s:
        """Give each pair its slot, a new one if need be."""
        slots = self.find(panes, keys)
        missing = np.flatnonzero(slots < 0)
        if len(missing):
            new_keys = keys.take(missing)
            self._reserve(len(missing), int(new_keys.lengths.sum()))
            slots[missing] = self._look_up(panes[missing], new_keys, insert=True)
        return slots

    def find(self, panes: Int64s, keys: Texts) -> Int64s:
        """Give each pair's slot, or -1."""
        return self._look_up(panes, keys, insert=False)

    def _look_up(self, panes: Int64s, keys: Texts, insert: bool) -> Int64s:
        slots = np.empty(len(keys), np.int64)
        index = (self._table, self._hashes, self._panes, self._bounds, self._keys, self._size)
        self._size = _look_up(*index, panes, keys.data, keys.starts, keys.ends, insert, slots)
        return slots

    def _reserve(self, slots: int, key_bytes: int) -> None:
        size = self._size + slots
        self._hashes = grown(self._hashes, size)
        self._panes = grown(self._panes, size)
        self._bounds = grown(self._bounds, size + 1)
        self._keys = grown(self._keys, self._bounds[self._size] + key_bytes)
        if 2 * size > len(self._table):
            self._table = np.full(2 << size.bit_length(), -1, np.int32)
            _fill_table(self._table, self._hashes[: self._size])


@kernel
def _look_up(
    table: Int32s,
    hashes: Uint64s,
    known_panes: Int64s,
    bounds: Int64s,
    known_keys: Uint8s,
    size: int,
    panes: Int64s,
    data: Bytes,
    starts: Int64s,
    ends: Int64s,
    insert: bool,
    slots: Int64s,
) -> int:
    mask = len(table) - 1
    for row in range(len(slots)):
        start, end = starts[row], ends[row]
        code = hash_span(data, start, end)[0] ^ mix(np.uint64(panes[row]))
        place = np.int64(code >> np.uint64(1)) & mask
        while table[place] >= 0:
            slot = table[place]
            if (
                hashes[slot] == code
                and known_panes[slot] == panes[row]
                and same_bytes(known_keys, bounds[slot], bounds[slot + 1], data, start, end)
            ):
                break
            place = (place + 1) & mask
        if table[place] < 0 and insert:
            table[place] = size
            hashes[size], known_panes[size] = code, panes[row]
            bounds[size + 1] = bounds[size] + end - start
            copy_items(data, start, known_keys, bounds[size], end - start)
            size += 1
        slots[row] = table[place]
    return size


@kernel
def _fill_table(table: Int32s, hashes: Uint64s) -> None:
    mask = len(table) - 1
    for slot in range(len(hashes)):
        place = np.int64(hashes[slot] >> np.uint64(1)) & mask
        while table[place] >= 0:
            place = (place + 1) & mask
        table[place] = slot

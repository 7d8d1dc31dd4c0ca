"""A column of JSON values of any types, held as MessagePack so that no object stands for each.

msgspec writes the bytes, quicker than anything else turns objects into arrays. A kernel then notes
where each value lies.
"""

from dataclasses import dataclass
from typing import Any, Self

import msgspec
import numpy as np

from faust_sketch.algorithms.arrays import Bytes, Int64Rows, Int64s, Uint8s
from faust_sketch.algorithms.bits import copy_items, load_big_endian, same_bytes
from faust_sketch.algorithms.jit import kernel, subkernel

# The kinds of value. An INSTANT is a datetime with a zone. OTHER is an integer beyond 64 bits, or
# something else that JSON does not have.
NULL, TEXT, INTEGER, FLOAT, BOOLEAN, INSTANT, OTHER, LIST, OBJECT, TOO_DEEP = range(10)
DEEPEST = 200  # levels of nesting, well within Python's own limit

_KIND, _START, _END, _WORD = range(4)
_NIL, _TIMESTAMP = 0xC0, 0xFF
_PADDING = "8 spare."  # so that a whole word can be read at any value

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(ext_hook=lambda _, digits: int(bytes(digits))).decode


def encode(values: list[Any]) -> bytes:
    """Write a list as MessagePack, with integers beyond 64 bits as an extension."""
    try:
        return _encode(values)
    except OverflowError:
        return _encode(_spelled(values))


def _spelled(value: object) -> object:
    if isinstance(value, list | tuple):
        return list(map(_spelled, value))
    if isinstance(value, msgspec.Struct):
        return _spelled(msgspec.structs.asdict(value))
    if isinstance(value, dict):
        return {key: _spelled(inner) for key, inner in value.items()}
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return msgspec.msgpack.Ext(0, b"%d" % value)
    return value


@dataclass(frozen=True, slots=True)
class Packed:
    """Values that lie anywhere in one buffer.

    >>> column = Packed.of([7, "a", {"b": [2**70]}])
    >>> column.kinds.tolist() == [INTEGER, TEXT, OBJECT], column.member("b").tolist()
    (True, [None, None, [1180591620717411303424]])
    """

    data: Bytes
    places: Int64Rows  # a row each for the kinds, the starts, the ends and the words

    @classmethod
    def of(cls, values: list[Any]) -> Self:
        """Make a column from a list."""
        column = cls(np.frombuffer(encode([values, _PADDING]), np.uint8), _places(len(values)))
        _note_list(column.data, _pending(), column.places)
        return column

    @classmethod
    def of_rows(cls, lists: list[bytes], size: int, width: int) -> list[Self]:
        """Make a column for each key, from encoded lists of `size` objects with the same keys."""
        data = np.frombuffer(b"".join([*lists, _PADDING.encode()]), np.uint8)
        places = _places(size * width)
        _note_rows(data, size, _pending(), places)
        return [cls(data, places[:, key * size : (key + 1) * size]) for key in range(width)]

    def __len__(self) -> int:
        return len(self.kinds)

    @property
    def kinds(self) -> Int64s:
        """Each value's kind."""
        kinds: Int64s = self.places[_KIND]
        return kinds

    @property
    def words(self) -> Int64s:
        """An integer or boolean itself, a float's bits, epoch milliseconds, or a text's start."""
        words: Int64s = self.places[_WORD]
        return words

    @property
    def ends(self) -> Int64s:
        """Where each value ends in the buffer."""
        ends: Int64s = self.places[_END]
        return ends

    def take(self, rows: Int64s) -> Self:
        """Select rows, sharing the buffer."""
        return type(self)(self.data, self.places.take(rows, axis=1))

    def without(self, rows: Any) -> Self:
        """Make the values in these rows null."""
        places = self.places.copy()
        places[:, rows] = 0
        return type(self)(self.data, places)

    def patched(self, rows: Int64s, others: Self) -> Self:
        """Put other values in these rows."""
        data, places = self.data, self.places.copy()
        places[:, rows] = others.places
        if others.data is not data:
            places[_START : _END + 1, rows] += len(data)
            places[_WORD, rows] += len(data) * (others.kinds <= TEXT)
            data = np.concatenate([data, others.data])
        return type(self)(data, places)

    def member(self, key: str) -> Self:
        """Go down into each object. Where that is not possible there is no value."""
        places = self.places.copy()
        _note_members(self.data, np.frombuffer(_encode(key), np.uint8), _pending(), places)
        return type(self)(self.data, places)

    def tolist(self) -> list[Any]:
        """Decode every value."""
        starts, ends = self.places[_START], self.ends
        header = b"\xdd" + len(self).to_bytes(4, "big")
        joined = np.empty(len(header) + np.maximum(ends - starts, 1).sum(), np.uint8)
        joined.data[: len(header)] = header
        _join(self.data, starts, ends, joined[len(header) :])
        values: list[Any] = _decode(joined.data)
        return values


def _places(size: int) -> Int64Rows:
    return np.empty((4, size), np.int64)


def _pending() -> Int64s:
    return np.empty(DEEPEST + 1, np.int64)


@kernel
def _note_list(data: Bytes, pending: Int64s, places: Int64Rows) -> None:
    position = _read(data, 1)[2]
    for row in range(places.shape[1]):
        position = _note(data, position, pending, places, row)


@kernel
def _note_rows(data: Bytes, size: int, pending: Int64s, places: Int64Rows) -> None:
    position = 0
    for row in range(size):
        kind, inner, position = _read(data, position)
        if kind == LIST:
            _, inner, position = _read(data, position)
        for key in range(inner // 2):
            position = _note(data, _read(data, position)[2], pending, places, key * size + row)


@kernel
def _note_members(data: Bytes, key: Bytes, pending: Int64s, places: Int64Rows) -> None:
    for row in range(places.shape[1]):
        _, inner, position = _read(data, places[_START, row])
        found = False
        for _ in range(inner // 2 if places[_KIND, row] == OBJECT else 0):
            end = _read(data, position)[2]
            found = same_bytes(data, position, end, key, 0, len(key))
            position = _note(data, end, pending, places, row)
            if found:
                break
        if not found:
            for part in range(4):
                places[part, row] = 0


@kernel
def _join(data: Bytes, starts: Int64s, ends: Int64s, joined: Uint8s) -> None:
    position = 0
    for row in range(len(starts)):
        joined[position] = _NIL  # for a value that was made null, and so has no bytes
        copy_items(data, starts[row], joined, position, ends[row] - starts[row])
        position += max(ends[row] - starts[row], 1)


@subkernel
def _note(data: Bytes, start: int, pending: Int64s, places: Int64Rows, row: int) -> int:
    """Note the value at `start`, and give its end. `pending` counts what is open at each level."""
    kind, word, end = _read(data, start)
    if kind >= LIST:
        depth, pending[1] = 1, word
        while depth:
            if not pending[depth]:
                depth -= 1
                continue
            pending[depth] -= 1
            inner_kind, inner, end = _read(data, end)
            if inner_kind >= LIST and depth < DEEPEST:
                depth += 1
                pending[depth] = inner
            elif inner_kind >= LIST:
                kind = TOO_DEEP
                pending[depth] += inner
    places[_KIND, row], places[_START, row] = kind, start
    places[_END, row], places[_WORD, row] = end, word
    return int(end)


@subkernel
def _read(data: Bytes, position: int) -> tuple[int, int, int]:
    """Give a value's kind, its word and its end.

    For a list or an object, the word counts the keys and values within, and they follow the end.
    """
    tag, after = int(data[np.uint64(position)]), position + 1
    if 0xA0 <= tag <= 0xBF:
        return TEXT, after, after + tag - 0xA0
    if tag <= 0x7F or tag >= 0xE0:
        return INTEGER, tag - 256 * (tag >= 0xE0), after
    if tag <= 0x9F:
        return (OBJECT, 2 * (tag - 0x80), after) if tag < 0x90 else (LIST, tag - 0x90, after)
    word = load_big_endian(data, after)
    if tag == 0xCB:
        return FLOAT, word, after + 8
    if 0xCC <= tag <= 0xD3:
        size, signed = 1 << (tag & 3), tag >= 0xD0
        integer = word >> 64 - 8 * size if signed else _first(word, size)
        return (INTEGER if signed or integer >= 0 else OTHER), integer, after + size
    if tag <= 0xC3:
        return (NULL, after, after) if tag == _NIL else (BOOLEAN, tag & 1, after)
    if 0xD9 <= tag <= 0xDB:
        size = 1 << tag - 0xD9
        return TEXT, after + size, after + size + _first(word, size)
    if tag >= 0xDC:
        size = 2 << (tag & 1)
        count = _first(word, size)
        return (LIST, count, after + size) if tag < 0xDE else (OBJECT, 2 * count, after + size)
    if tag <= 0xC6:  # bytes
        size = 1 << tag - 0xC4
        return OTHER, 0, after + size + _first(word, size)
    return _read_extension(data, tag, after, word)


@subkernel
def _read_extension(data: Bytes, tag: int, after: int, word: int) -> tuple[int, int, int]:
    size = 0 if tag >= 0xD4 else 1 << tag - 0xC7
    length, start = _first(word, size) if size else 1 << tag - 0xD4, after + size + 1
    if data[start - 1] != _TIMESTAMP:
        return OTHER, 0, start + length
    word = load_big_endian(data, start)
    if length == 4:
        seconds, nanoseconds = _first(word, 4), 0
    elif length == 8:
        seconds, nanoseconds = word & (1 << 34) - 1, _first(word, 4) >> 2
    else:
        seconds, nanoseconds = load_big_endian(data, start + 4), _first(word, 4)
    return INSTANT, 1000 * seconds + nanoseconds // 1_000_000, start + length


@subkernel
def _first(word: int, size: int) -> int:
    """Give a word's highest bytes as an unsigned number."""
    return int(np.int64(np.uint64(word) >> np.uint64(64 - 8 * size)))

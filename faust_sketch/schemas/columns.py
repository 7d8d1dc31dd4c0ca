"""Decode a batch of records into columns, setting bad rows aside with a reason."""

import contextlib
import copy
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, tzinfo
from operator import attrgetter
from typing import Any, Self

import numpy as np

from faust_sketch.algorithms.arrays import Bools, Float64s, Int64s
from faust_sketch.algorithms.texts import Texts
from faust_sketch.errors import InputError
from faust_sketch.schemas.batch import Batch
from faust_sketch.schemas.envelope import Envelope, is_in_envelope, reach, read_envelopes
from faust_sketch.schemas.rows import Decoded, attribute, decode_rows
from faust_sketch.schemas.times import NEVER, TimeUnit, from_epoch, from_iso
from faust_sketch.schemas.where import Filter

_NUMBER = re.compile(r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\s*", re.ASCII)
_SHOWN_LENGTH = 60


class Columns:
    """The fields of a batch. Reading a field adds the rows where it is unusable to `problems`."""

    def __init__(self, decoded: Decoded, envelopes: Callable[[], list[Envelope]] | None) -> None:
        self._rows, self._undecoded = decoded
        self._envelopes = envelopes
        self._blank: list[int] = []
        self.problems = dict(self._undecoded)

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def decoded(self) -> Bools:
        """Mask the rows that are objects at all."""
        return self._without(self._undecoded)

    @property
    def kept(self) -> Bools:
        """Mask the rows that no filter has set aside."""
        return self._without(self._blank)

    def only(self, rows: Bools) -> Self:
        """Give a view in which the other rows have no values, and are neither used nor rejected."""
        view = copy.copy(self)
        view._blank, view.problems = np.flatnonzero(~(rows & self.kept)).tolist(), {**self.problems}
        return view

    def usable(self) -> Bools:
        """Mask the rows that are kept and have had no problem so far."""
        return self._without([*self.problems, *self._blank])

    def rejected(self) -> dict[int, str]:
        """Give the problems of the rows that are kept."""
        if not self._blank:
            return self.problems
        kept = self.kept
        return {row: reason for row, reason in self.problems.items() if kept[row]}

    def refuse(self, field: str, rows: Iterable[int], problem: str) -> None:
        """Set rows aside because of a field. A row keeps its first reason."""
        if refused := [int(row) for row in rows if row not in self.problems]:
            values = self.values(field)
            for row in refused:
                self.problems.setdefault(row, f"field {field!r} {problem}{_shown(values[row])}")

    def values(self, field: str) -> list[Any]:
        """Read a field as JSON gave it, with `None` where it is missing."""
        values = self._in_value(field)
        if self._envelopes and is_in_envelope(field):
            outer, unreadable = read_envelopes(field, self._envelopes())
            for row in unreadable:
                self.problems.setdefault(row, f"field {field!r} needs a key that is a JSON object")
            # A record that came from a file or over HTTP has them among its fields.
            values = _first_of(outer, values)
        for row in self._blank:
            values[row] = None
        return values

    def present(self, field: str) -> Bools:
        """Mask the rows that have a value in a field."""
        return np.array([value not in (None, "") for value in self.values(field)], np.bool_)

    def texts(self, field: str, longest: int | None = None) -> Texts:
        """Read a field as text of at most `longest` bytes."""
        values = self.values(field)
        try:
            texts = Texts.of(values)
        except InputError:
            nested = [row for row, value in enumerate(values) if isinstance(value, list | dict)]
            self.refuse(field, nested, "is not a single value")
            for row in nested:
                values[row] = None
            texts = Texts.of(values)
        if longest is not None:
            self.refuse(field, np.flatnonzero(texts.lengths > longest), f"is over {longest} bytes")
        return texts

    def numbers(self, field: str) -> Float64s:
        """Read a field as numbers, with NaN for no value. Numerals and booleans count."""
        numbers = np.full(len(self), np.nan)
        for kind, rows, values in _by_type(self.values(field)):
            if kind in (int, float, bool):
                numbers[rows] = _floats(values)
            elif kind is not type(None):
                self.refuse(field, rows, "is not a number")
        return numbers

    def times(self, field: str, unit: TimeUnit | None = None, zone: tzinfo = UTC) -> Int64s:
        """Read a field that every row must have as epoch milliseconds."""
        times = np.full(len(self), NEVER)
        for kind, rows, values in _by_type(self.values(field)):
            if kind in (int, float):
                times[rows] = from_epoch(
                    _integers(values) if kind is int else _floats(values), unit
                )
            elif kind is str:
                times[rows] = [from_iso(text, zone) for text in values]
            elif kind is type(None):
                self.refuse(field, rows, "is missing")
        self.refuse(field, np.flatnonzero(times == NEVER), "is not an ISO 8601 or epoch time")
        return times

    def _in_value(self, field: str) -> list[Any]:
        values = list(map(attrgetter(attribute(field)), self._rows))
        if "." not in field:
            return values
        outer, *path = field.split(".")
        # A key that really has a dot in it, as in a flattened export, comes first.
        return _first_of(values, reach(self._in_value(outer), path))

    def _without(self, rows: Iterable[int]) -> Bools:
        mask = np.ones(len(self), np.bool_)
        mask[list(rows)] = False
        return mask


class Decoder:
    """Decode only the named fields. A dot reaches into an object.

    >>> columns = Decoder(["meta.n"]).decode([b'{"meta": {"n": 3}}', b"[]"])
    >>> columns.numbers("meta.n"), columns.problems
    (array([ 3., nan]), {1: 'not a JSON object: Expected `object`, got `array`'})
    """

    def __init__(self, fields: Iterable[str], filter: Filter | None = None) -> None:
        self.filter = filter or Filter(None)
        named = (*fields, *self.filter.fields)
        self._keys = frozenset(key for field in named for key in (field, field.split(".")[0]))

    def decode(self, values: list[bytes | None]) -> Columns:
        """Decode JSON that is not part of a batch."""
        return Columns(decode_rows(self._keys, values), None)

    def read(self, batch: Batch) -> Columns:
        """Decode a batch, and set aside what does not pass the filter."""
        return self.filter.apply(self.read_all(batch))

    def read_all(self, batch: Batch) -> Columns:
        """Decode a batch, unless that has been done for another operator."""
        batch.shared_keys |= self._keys
        keys, decoded = batch.memo.get("rows", (None, None))
        if keys is None or not self._keys <= keys:
            keys = frozenset(batch.shared_keys)
            decoded = decode_rows(keys, batch.values, batch.translate)
            batch.memo["rows"] = keys, decoded
        if decoded[1] and keys != self._keys:
            decoded = self._try_again(batch, decoded)
        return Columns(decoded, batch.envelopes)

    def _try_again(self, batch: Batch, decoded: Decoded) -> Decoded:
        """A row must not fail for a field that only another operator reads."""
        rows, failed = list(decoded[0]), list(decoded[1])
        values = [batch.values[row] for row in failed]
        again, problems = decode_rows(self._keys, values, batch.translate)
        for row, fields in zip(failed, again, strict=True):
            rows[row] = fields
        return rows, {failed[index]: reason for index, reason in problems.items()}


def _first_of(values: list[Any], others: list[Any]) -> list[Any]:
    return [other if value is None else value for value, other in zip(values, others, strict=True)]


def _by_type(values: list[Any]) -> Iterator[tuple[type, Int64s, list[Any]]]:
    """Split a column into its types, reading numerals as numbers and blank text as missing."""
    kinds = set(map(type, values))
    if str in kinds:
        values = [_from_numeral(value) if type(value) is str else value for value in values]
        kinds = set(map(type, values))
    if len(kinds) == 1:
        yield kinds.pop(), np.arange(len(values)), values
        return
    for kind in kinds:
        rows = [row for row, value in enumerate(values) if type(value) is kind]
        yield kind, np.array(rows), [values[row] for row in rows]


def _from_numeral(text: str) -> int | float | str | None:
    if not _NUMBER.fullmatch(text):
        return text if text.strip() else None
    with contextlib.suppress(ValueError):
        return int(text)
    return float(text)


def _floats(numbers: list[Any]) -> Float64s:
    try:
        return np.array(numbers, np.float64)
    except OverflowError:  # an integer of hundreds of digits, which as text reads as infinity
        return np.array([str(number) for number in numbers], np.float64)


def _integers(numbers: list[int]) -> Int64s:
    """Convert without going through floats, which cannot hold epoch nanoseconds."""
    try:
        return np.array(numbers, np.int64)
    except OverflowError:
        return np.array([n if abs(n) < 2**63 else -(2**63) for n in numbers], np.int64)


def _shown(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, list | dict):
        return ": a list" if isinstance(value, list) else ": an object"
    text = repr(value)
    return f": {text[:_SHOWN_LENGTH]}{'...' * (len(text) > _SHOWN_LENGTH)}"

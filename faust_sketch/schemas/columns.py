"""Decode a batch of records into columns, setting bad rows aside with a reason."""

import copy
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, tzinfo
from functools import reduce
from typing import Any, Self

import numpy as np

from faust_sketch.algorithms.arrays import Bools, Float64s, Int64s
from faust_sketch.algorithms.packed import FLOAT, INTEGER, LIST, NULL, TEXT, Packed
from faust_sketch.algorithms.texts import Texts
from faust_sketch.schemas.batch import Batch
from faust_sketch.schemas.envelope import is_in_envelope, read_envelopes
from faust_sketch.schemas.numbers import floats_of, with_numerals
from faust_sketch.schemas.parcel import Envelope
from faust_sketch.schemas.rows import Decoded, decode_rows, take_rows
from faust_sketch.schemas.times import NEVER, TimeUnit, from_epoch, from_isos
from faust_sketch.schemas.where import Filter

_LONGEST_ID = 1000  # bytes
_SHOWN_LENGTH = 60


class Columns:
    """The fields of a batch. Reading a field adds the rows where it is unusable to `problems`."""

    def __init__(self, decoded: Decoded, envelopes: Callable[[], list[Envelope]] | None) -> None:
        self._decoded = decoded
        self._envelopes = envelopes
        self._blank: list[int] = []
        self.problems = dict(decoded.problems)

    def __len__(self) -> int:
        return self._decoded.size

    @property
    def decoded(self) -> Bools:
        """Mask the rows that are objects at all."""
        return self._without(self._decoded.problems)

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
            values = self._column(field).take(np.array(refused)).tolist()
            for row, value in zip(refused, values, strict=True):
                self.problems.setdefault(row, f"field {field!r} {problem}{_shown(value)}")

    def values(self, field: str) -> list[Any]:
        """Read a field as JSON gave it, with `None` where it is missing."""
        return self._column(field).tolist()

    def missing(self, field: str) -> Bools:
        """Mask the rows in which a field is absent or null."""
        return np.asarray(self._column(field).kinds == NULL)

    def present(self, field: str) -> Bools:
        """Mask the rows that have a value in a field, other than the empty text."""
        column = self._column(field)
        return np.asarray((column.kinds > TEXT) | (column.words < column.ends))

    def texts(self, field: str, longest: int | None = None) -> Texts:
        """Read a field as text of at most `longest` bytes."""
        column = self._column(field)
        if len(nested := np.flatnonzero(column.kinds >= LIST)):
            self.refuse(field, nested, "is not a single value")
            column = column.without(nested)
        texts = Texts.of_packed(column)
        if longest is not None:
            self.refuse(field, np.flatnonzero(texts.lengths > longest), f"is over {longest} bytes")
        return texts

    def ids(self, field: str) -> Texts:
        """Read a field that every row must have as a short text."""
        ids = self.texts(field, _LONGEST_ID)
        self.refuse(field, np.flatnonzero(ids.lengths == 0), "is missing")
        return ids

    def numbers(self, field: str) -> Float64s:
        """Read a field as numbers, with NaN for no value. Numerals and booleans count."""
        column = with_numerals(self._column(field))
        kinds = column.kinds
        self.refuse(field, np.flatnonzero((kinds == TEXT) | (kinds >= LIST)), "is not a number")
        return floats_of(column)

    def times(self, field: str, unit: TimeUnit | None = None, zone: tzinfo = UTC) -> Int64s:
        """Read a field that every row must have as epoch milliseconds."""
        column = with_numerals(self._column(field))
        kinds, times = column.kinds, np.full(len(self), NEVER)
        if len(rows := np.flatnonzero(kinds == INTEGER)):  # floats cannot hold epoch nanoseconds
            times[rows] = from_epoch(column.words[rows], unit)
        if len(rows := np.flatnonzero(kinds == FLOAT)):
            times[rows] = from_epoch(floats_of(column.take(rows)), unit)
        if len(rows := np.flatnonzero(kinds == TEXT)):
            times[rows] = from_isos(column.take(rows).tolist(), zone)
        self.refuse(field, np.flatnonzero(kinds == NULL), "is missing")
        self.refuse(field, np.flatnonzero(times == NEVER), "is not an ISO 8601 or epoch time")
        return times

    def _column(self, field: str) -> Packed:
        column = self._decoded.columns[field]
        if "." in field:
            outer, *path = field.split(".")
            # A key that really has a dot in it, as in a flattened export, comes first.
            column = _first_of(column, reduce(Packed.member, path, self._decoded.columns[outer]))
        if self._envelopes and is_in_envelope(field):
            around, unreadable = read_envelopes(field, self._envelopes())
            for row in unreadable:
                self.problems.setdefault(row, f"field {field!r} needs a key that is a JSON object")
            # A record that came from a file or over HTTP has them among its fields.
            column = _first_of(around, column)
        return column.without(self._blank) if self._blank else column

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

    def take(self, rows: list[Mapping[str, Any]]) -> Columns:
        """Read dicts. What JSON cannot hold raises `TypeError` or `ValueError`."""
        return Columns(take_rows(self._keys, rows), None)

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
        if decoded.problems and keys != self._keys:
            decoded = self._try_again(batch, decoded)
        return Columns(decoded, batch.envelopes)

    def _try_again(self, batch: Batch, decoded: Decoded) -> Decoded:
        """A row must not fail for a field that only another operator reads."""
        failed = list(decoded.problems)
        again = decode_rows(self._keys, [batch.values[row] for row in failed], batch.translate)
        columns = {
            key: decoded.columns[key].patched(np.array(failed), column)
            for key, column in again.columns.items()
        }
        problems = {failed[index]: reason for index, reason in again.problems.items()}
        return Decoded(decoded.size, columns, problems)


def _first_of(column: Packed, other: Packed) -> Packed:
    rows = np.flatnonzero(column.kinds == NULL)
    return other if len(rows) == len(column) else column.patched(rows, other.take(rows))


def _shown(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, list | dict):
        return ": a list" if isinstance(value, list) else ": an object"
    text = repr(value)
    return f": {text[:_SHOWN_LENGTH]}{'...' * (len(text) > _SHOWN_LENGTH)}"

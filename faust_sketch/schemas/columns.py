"""Decode a batch of JSON records into columns, setting bad rows aside with a reason."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, tzinfo
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from faust_sketch.algorithms.arrays import Bools, Float64s, Int64s
from faust_sketch.algorithms.texts import Texts
from faust_sketch.errors import InputError
from faust_sketch.schemas.times import NEVER, TimeUnit, from_epoch, from_iso

_NUMBER = re.compile(r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\s*", re.ASCII)
_SHOWN_LENGTH = 60


class Columns:
    """The fields of a batch. Reading a field adds the rows where it is unusable to `problems`."""

    def __init__(self, rows: list[Any], attributes: dict[str, str], problems: dict[int, str]):
        self._rows = rows
        self._attributes = attributes
        self.problems = problems

    def __len__(self) -> int:
        return len(self._rows)

    def usable(self) -> Bools:
        """Mask the rows that have had no problem so far."""
        mask = np.ones(len(self), np.bool_)
        mask[list(self.problems)] = False
        return mask

    def refuse(self, field: str, rows: Iterable[int], problem: str) -> None:
        """Set rows aside because of a field. A row keeps its first reason."""
        for row in rows:
            if row not in self.problems:
                (value,) = self._values(field, self._rows[row : row + 1])
                self.problems[int(row)] = f"field {field!r} {problem}{_shown(value)}"

    def values(self, field: str) -> list[Any]:
        """Read a field as JSON gave it, with `None` where it is missing."""
        return self._values(field, self._rows)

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

    def _values(self, field: str, rows: list[Any]) -> list[Any]:
        values = list(map(attrgetter(self._attributes[field]), rows))
        if "." not in field:
            return values
        outer, *path = field.split(".")
        nested = self._values(outer, rows)
        for key in path:
            nested = [value.get(key) if type(value) is dict else None for value in nested]
        # A key that really has a dot in it, as in a flattened export, comes first.
        return [inner if flat is None else flat for flat, inner in zip(values, nested, strict=True)]


class Decoder:
    """Decode only the named fields. A dot reaches into an object.

    >>> columns = Decoder(["meta.n"]).decode([b'{"meta": {"n": 3}}', b"[]"])
    >>> columns.numbers("meta.n"), columns.problems
    (array([ 3., nan]), {1: 'not a JSON object: Expected `object`, got `array`'})
    """

    def __init__(self, fields: Iterable[str]) -> None:
        keys = {key for field in fields for key in (field, field.split(".")[0])}
        self._attributes = {key: f"field{index}" for index, key in enumerate(sorted(keys))}
        row_type = msgspec.defstruct(
            "Row",
            [(attribute, Any, None) for attribute in self._attributes.values()],
            rename={attribute: key for key, attribute in self._attributes.items()},
            gc=False,
        )
        self._empty_row = row_type()
        self._decode: Any = msgspec.json.Decoder(row_type).decode

    def decode(self, values: list[bytes | None]) -> Columns:
        """Decode each value by itself, so that a broken one cannot touch its neighbours."""
        rows: list[Any] = []
        problems = _not_utf8(values)
        remaining = iter(values)
        while len(rows) < len(values):
            try:
                rows.extend(map(self._decode, remaining))  # keeps the rows before an error
            except (msgspec.DecodeError, ValueError, TypeError, RecursionError) as error:
                tombstone = values[len(rows)] is None
                reason = "no value (a tombstone)" if tombstone else f"not a JSON object: {error}"
                problems.setdefault(len(rows), reason)
                rows.append(self._empty_row)
        return Columns(rows, self._attributes, problems)


def _not_utf8(values: list[bytes | None]) -> dict[int, str]:
    """Check what the JSON decoder does not: the fields that it skips."""
    problems = {}
    if not all(map(bytes.isascii, filter(None, values))):
        for row, value in enumerate(values):
            try:
                (value or b"").decode()
            except UnicodeDecodeError as error:
                problems[row] = f"not UTF-8 at byte {error.start}"
    return problems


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

"""What makes one slot of a bank a sketch on its own: updating, merging and storing it."""

import contextlib
import struct
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from numbers import Real
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from faust_sketch.algorithms.arrays import Float64s
from faust_sketch.algorithms.bank import Bank
from faust_sketch.algorithms.framing import Format
from faust_sketch.errors import InputError, SettingsError, StateError

SomeBank = TypeVar("SomeBank", bound=Bank[Any])

ONLY_SLOT = np.zeros(1, np.int64)

_BATCH = 8192  # small enough to stay in the processor's cache
_SLOTS = np.zeros(_BATCH, np.int64)


class Stored(NamedTuple):
    """A sketch's constructor arguments, and the dump of its slot."""

    settings: dict[str, Any]
    dump: bytes


class Sketch(ABC, Generic[SomeBank]):
    """A bank of one slot. It is not safe to share between threads without a lock."""

    _format: ClassVar[Format[Stored]]

    def __init__(self, bank: SomeBank, **settings: float) -> None:
        self._bank = bank
        self._settings = settings

    def update(self, values: Iterable[Any]) -> None:
        """Add the values of a list, an array or any iterable, or none if one of them is refused."""
        in_one_batch = isinstance(values, list | np.ndarray) and _size(values) <= _BATCH
        before = None if in_one_batch else self.to_bytes()
        try:
            for batch in _batches(values):
                self._bank.update(_SLOTS[: len(batch)], self._column(batch))
        except InputError:
            if before:
                self._bank = self.from_bytes(before)._bank
            raise

    def merge(self, other: Self) -> None:
        """Add all that another sketch of the same kind and settings has seen."""
        if not isinstance(other, Sketch) or other._format != self._format:
            raise InputError(f"a {type(other).__name__} cannot merge into a {self._format.name}")
        for key, value in self._settings.items():
            if other._settings[key] != value:
                theirs = other._settings[key]
                raise SettingsError(key, f"{value} and {theirs} differ; merge only equal settings")
        self._bank.absorb(ONLY_SLOT, other._bank.dump(ONLY_SLOT))

    def to_bytes(self) -> bytes:
        """Serialise the settings and the state, with a version and a checksum."""
        return self._format.pack(Stored(self._settings, self._bank.dump(ONLY_SLOT)))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Restore a sketch exactly."""
        if not isinstance(data, bytes | bytearray | memoryview):
            raise InputError(f"expected the bytes from to_bytes(), not a {type(data).__name__}")
        settings, dump = cls._format.unpack(bytes(data))
        try:
            sketch = cls(**settings)
        except (TypeError, SettingsError):
            raise StateError(f"the {cls._format.name} has unusable settings: {settings}") from None
        sketch._bank.absorb(ONLY_SLOT, dump)
        return sketch

    def __repr__(self) -> str:
        settings = ", ".join(f"{key}={value}" for key, value in self._settings.items())
        return f"{type(self).__name__}({settings})"

    @abstractmethod
    def _column(self, batch: Any) -> object:
        """Turn a list or a flat array into the column that the bank takes."""


def as_floats(batch: Any) -> Float64s:
    """Turn a list or a flat array of numbers into floats, and None into NaN."""
    if isinstance(batch, np.ndarray) and batch.dtype.kind in "biuf":
        return batch.astype(np.float64)
    # Unlike numpy, struct does not parse text; it is quicker too.
    with contextlib.suppress(struct.error, TypeError, OverflowError):
        if isinstance(batch, list):
            return np.frombuffer(bytearray(struct.Struct(f"{len(batch)}d").pack(*batch)))
    return np.array([_as_float(value) for value in batch], np.float64)


def _as_float(value: object) -> float:
    if value is None:
        return np.nan
    if not isinstance(value, Real):
        raise InputError(f"a {type(value).__name__} is not a number; convert it or leave it out")
    try:
        return float(value)
    except OverflowError:
        raise InputError("a number is too large for a float; leave it out or clip it") from None


def _size(values: Any) -> int:
    return values.size if isinstance(values, np.ndarray) else len(values)


def _batches(values: object) -> Iterator[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"expected many values, not one {type(values).__name__}; pass a list")
    if isinstance(values, np.ndarray) and values.ndim != 1:
        raise InputError(f"expected a flat array, not {values.ndim} dimensions; use ravel()")
    if isinstance(values, np.ma.MaskedArray):
        values = values.compressed()
    if isinstance(values, list | np.ndarray):
        yield from (values[start : start + _BATCH] for start in range(0, len(values), _BATCH))
    else:
        rest = iter(values)
        while batch := list(islice(rest, _BATCH)):
            yield batch

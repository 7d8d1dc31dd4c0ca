"""What makes one slot of a bank a sketch on its own: updating, merging and storing it."""

import contextlib
import struct
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, zip_longest
from numbers import Real
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from faust_sketch.algorithms.arrays import Float64s
from faust_sketch.algorithms.framing import Format
from faust_sketch.algorithms.sketches.bank import Bank
from faust_sketch.algorithms.sketches.weighted import Units, Weighted
from faust_sketch.algorithms.texts import Texts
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

    def __init__(self, bank: SomeBank, **settings: Any) -> None:
        self._bank = bank
        self._settings = settings

    def update(self, values: Iterable[Any]) -> None:
        """Add the values of a list, an array or any iterable, or none if one of them is refused."""
        with self._all_or_none(values):
            for batch in _batches(values):
                self._bank.update(_SLOTS[: len(batch)], self._column(batch))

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

    @property
    def bank(self) -> SomeBank:
        """The bank whose slot 0 this is."""
        return self._bank

    @property
    def settings(self) -> dict[str, Any]:
        """The constructor's arguments, with the defaults filled in."""
        return dict(self._settings)

    def __repr__(self) -> str:
        settings = ", ".join(f"{key}={value}" for key, value in self._settings.items())
        return f"{type(self).__name__}({settings})"

    @abstractmethod
    def _column(self, batch: Any) -> object:
        """Turn a list or a flat array into the column that the bank takes."""

    @contextlib.contextmanager
    def _all_or_none(self, *given: object) -> Iterator[None]:
        in_one_batch = all(map(_is_one_batch, given))
        before = None if in_one_batch else self._bank.dump(ONLY_SLOT)
        try:
            yield
        except InputError:
            if before:
                self._bank = type(self)(**self._settings)._bank
                self._bank.absorb(ONLY_SLOT, before)
            raise


class WeightedSketch(Sketch[SomeBank]):
    """A sketch of texts that may have weights."""

    def __init__(self, bank: SomeBank, units: Units, **settings: Any) -> None:
        super().__init__(bank, **settings, decimals=units.decimals)
        self._units = units

    def update(self, values: Iterable[Any], weights: Iterable[Any] | None = None) -> None:
        """Add values, each with its weight or else 1, or none if one of them is refused."""
        if weights is None and not self._units.decimals:
            super().update(values)
            return
        if weights is None:
            pairs: Iterator[tuple[Any, Float64s]]
            pairs = ((batch, np.ones(len(batch))) for batch in _batches(values))
        else:
            pairs = _paired_batches(values, weights)
        with self._all_or_none(values, weights):
            for batch, amounts in pairs:
                self._bank.update(_SLOTS[: len(batch)], self._weighted(batch, amounts))

    def _weighted(self, batch: Any, weights: Float64s) -> Weighted:
        units, problems = self._units.of(weights)
        for problem, rows in problems.items():
            if rows.any():
                raise InputError(f"the weight {weights[rows][0]:g} {problem}")
        return Weighted(as_texts(batch), units)

    def _column(self, batch: Any) -> Texts:
        return as_texts(batch)


def as_texts(batch: Any) -> Texts:
    """Turn values into texts."""
    try:
        return Texts.of(batch)
    except UnicodeEncodeError:
        raise InputError("a text has a lone surrogate, which is not Unicode; repair it") from None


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


def _is_one_batch(values: object) -> bool:
    if isinstance(values, np.ndarray):
        return values.size <= _BATCH
    return values is None or (isinstance(values, list) and len(values) <= _BATCH)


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


def _paired_batches(values: Any, weights: Any) -> Iterator[tuple[Any, Float64s]]:
    # What is masked becomes None, which keeps the two in step.
    both = (
        each.tolist() if isinstance(each, np.ma.MaskedArray) else each for each in (values, weights)
    )
    for batch, amounts in zip_longest(*map(_batches, both), fillvalue=()):
        if len(batch) != len(amounts):
            raise InputError("the values and the weights differ in number; give one weight each")
        yield batch, as_floats(amounts)

"""Measures written in plain Python: one object for each group and window."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from faust_sketch.algorithms.arrays import Bools, Int64s
from faust_sketch.algorithms.framing import Format
from faust_sketch.algorithms.sketches.bank import Bank
from faust_sketch.algorithms.sketches.slots import check_rows
from faust_sketch.errors import StateError, describe

_OVERHEAD = 400  # bytes, roughly, of a small object and its place in the bank

_log = logging.getLogger(__name__)


class Accumulator(ABC):
    """The state of a measure for one group in one window. A new one has seen nothing.

    No method may read a clock, draw unseeded random numbers or do I/O.
    """

    # Raise it when the bytes change their meaning: old state is then refused, not misread.
    version: ClassVar[int] = 1

    @abstractmethod
    def update(self, values: Any) -> None:
        """Add a list of values."""

    @abstractmethod
    def merge(self, other: Self) -> None:
        """Add all that another has seen."""

    @abstractmethod
    def to_bytes(self) -> bytes:
        """Serialise the state."""

    @abstractmethod
    def restore(self, data: bytes) -> None:
        """Make this new accumulator equal to the one that gave these bytes."""

    @abstractmethod
    def report(self) -> dict[str, Any]:
        """Give what appears in a result."""


class Values(NamedTuple):
    """A column for accumulators. They get a list if it is an array of objects, else an array."""

    rows: NDArray[Any]
    present: Bools


# The kind of accumulator, and for each slot its bytes, its error, or nothing.
_DUMP: Format[tuple[str, list[Any]]] = Format(
    "dump of accumulators", b"FSUM", 1, tuple[str, list[Any]]
)


class AccumulatorBank(Bank[Values]):
    """An accumulator for each slot. One that raises is replaced by its error, which is reported.

    So a fault in a user's code costs one measure of one group and window, not the partition.
    """

    def __init__(self, new: Callable[[], Accumulator], kind: str) -> None:
        self._new = new
        self._kind = kind
        self._states: dict[int, Accumulator | str] = {}
        self._sizes: dict[int, int] = {}  # as last serialised
        self._stored_bytes = 0
        self._has_logged = False

    def update(self, slots: Int64s, column: Values) -> None:
        check_rows(slots, column.rows)
        rows = np.flatnonzero((slots >= 0) & column.present)
        rows = rows[np.argsort(slots[rows], kind="stable")]
        used, starts = np.unique(slots[rows], return_index=True)
        values: Any = column.rows[rows]
        if values.dtype == object:
            values = values.tolist()
        bounds = [*starts.tolist(), len(rows)]
        for slot, start, end in zip(used.tolist(), bounds, bounds[1:], strict=False):
            with self._guarding(slot):
                if slot not in self._states:
                    self._states[slot] = self._new()
                if not isinstance(state := self._states[slot], str):
                    state.update(values[start:end])

    def dump(self, slots: Int64s) -> bytes:
        return _DUMP.pack((self._kind, [self._stored(slot) for slot in slots.tolist()]))

    def absorb(self, slots: Int64s, dump: bytes) -> None:
        kind, states = _DUMP.unpack(dump)
        if kind != self._kind:
            raise StateError(
                f"the state is of {kind}, not {self._kind}; use the same settings on both sides"
            )
        if len(states) != len(slots):
            raise StateError(
                f"the state is damaged: it holds {len(states)} sketches, not {len(slots)}"
            )
        for slot, stored in zip(slots.tolist(), states, strict=True):
            state = self._states.get(slot)
            if slot < 0 or stored is None or isinstance(state, str):
                continue
            if isinstance(stored, str):
                self._states[slot] = stored
                continue
            with self._guarding(slot):
                other = self._new()
                other.restore(stored)
                if state is None:
                    self._states[slot] = other
                else:
                    state.merge(other)
                self._note_size(slot, max(len(stored), self._sizes.get(slot, 0)))

    def report(self, slots: Int64s) -> list[dict[str, Any]]:
        return [self._report(slot) for slot in slots.tolist()]

    @property
    def nbytes(self) -> int:
        return _OVERHEAD * len(self._states) + self._stored_bytes

    def _stored(self, slot: int) -> bytes | str | None:
        state = self._states.get(slot)
        if state is None or isinstance(state, str):
            return state
        with self._guarding(slot):
            data = bytes(memoryview(state.to_bytes()))
            self._note_size(slot, len(data))
            return data
        return self._stored(slot)

    def _report(self, slot: int) -> dict[str, Any]:
        state = self._states.get(slot)
        if isinstance(state, str):
            return {"error": state}
        try:
            report = (self._new() if state is None else state).report()
            # Through JSON and back, so that writing the result cannot fail later.
            encoded = msgspec.json.encode(report, enc_hook=lambda array: array.tolist())
            return msgspec.json.decode(encoded, type=dict[str, Any])
        except Exception as error:
            # The state is kept, or an early result would change the final one.
            return {"error": self._logged(error)}

    def _note_size(self, slot: int, size: int) -> None:
        self._stored_bytes += size - self._sizes.get(slot, 0)
        self._sizes[slot] = size

    @contextmanager
    def _guarding(self, slot: int) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._states[slot] = self._logged(error)

    def _logged(self, error: Exception) -> str:
        if not self._has_logged:
            self._has_logged = True
            _log.error("%s failed; its results say why under `error`", self._kind, exc_info=error)
        return describe(error)

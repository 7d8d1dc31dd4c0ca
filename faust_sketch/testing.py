"""Checks for a measure of your own, and a broker for tests. It needs pytest.

For the fixture, put `pytest_plugins = ["faust_sketch.testing"]` in your top conftest.py.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import pytest

from faust_sketch.agents import embedded
from faust_sketch.algorithms.arrays import Int64s
from faust_sketch.algorithms.sketches.bank import Bank
from faust_sketch.algorithms.sketches.totals import CountBank, MinBank
from faust_sketch.errors import StateError
from faust_sketch.schemas.columns import Decoder
from faust_sketch.schemas.measures import Measure, load_measure

_SLOTS = np.arange(6)
# Groups of very different sizes. Rows of -1 are skipped, and the last slot gets none.
_SLOT_CHANCES = {-1: 0.05, 0: 0.6, 1: 0.2, 2: 0.1, 3: 0.04, 4: 0.01}
_MOST_DAMAGED = 150  # places in a dump


@pytest.fixture
def embedded_broker() -> Iterator[str]:
    """The address of a fresh in-process broker. It holds about 5 MB a partition."""
    with embedded.embedded_broker() as address:
        yield address


def check_measure(
    measure: Measure | Mapping[str, Any],
    records: Sequence[Mapping[str, Any]],
    *,
    lossless: bool = True,
    tolerance: float = 1e-9,
    seed: int = 0,
) -> None:
    """Raise `AssertionError` unless a measure keeps its contract on these records.

    Turn `lossless` off for an estimate that may depend on the order of merging. `tolerance` is
    for rounding, where sums are taken in another order; at 0 the stored bytes must match too.
    """
    trial = _Trial(load_measure(measure, "measure"), records, tolerance, seed)
    checks: list[Callable[[_Trial], None]] = [
        _check_batching,
        _check_groups_apart,
        _check_restoring,
        _check_damage,
    ]
    for check in [*checks, _check_merging] if lossless else checks:
        check(trial)


class _Trial:
    """Records dealt out to groups, and cut into three parts."""

    def __init__(
        self, measure: Measure, records: Sequence[Mapping[str, Any]], tolerance: float, seed: int
    ) -> None:
        self.new = measure.bank
        self.random = np.random.default_rng(seed)
        self.rows = np.arange(len(records))
        self.parts = np.split(self.rows, np.sort(self.random.integers(len(records) + 1, size=2)))
        self.slots = self.random.choice([*_SLOT_CHANCES], len(records), p=[*_SLOT_CHANCES.values()])
        self.tolerance = tolerance
        self._measure = measure
        self._decoder = Decoder(measure.inputs)
        self._values = [msgspec.json.encode(record) for record in records]

    def add(self, bank: Bank[Any], rows: Int64s, names: Int64s = _SLOTS) -> Bank[Any]:
        columns = self._decoder.decode([self._values[row] for row in rows])
        column = self._measure.read(columns)
        for row, reason in columns.problems.items():
            raise AssertionError(f"record {rows[row]} is rejected: {reason}")
        bank.update(np.where(self.slots[rows] < 0, -1, names[self.slots[rows]]), column)
        return bank

    def filled(self, rows: Int64s, names: Int64s = _SLOTS) -> Bank[Any]:
        return self.add(self.new(), rows, names)

    def merged(self, *banks: Bank[Any]) -> Bank[Any]:
        total = self.new()
        for bank in banks:
            total.absorb(_SLOTS, bank.dump(_SLOTS))
        return total

    def expect(self, law: str, got: Bank[Any], wanted: Bank[Any], exactly: bool = False) -> None:
        tolerance = 0 if exactly else self.tolerance
        for ours, theirs in zip(got.report(_SLOTS), wanted.report(_SLOTS), strict=True):
            _require(not (error := ours.get("error") or theirs.get("error")), f"it failed: {error}")
            _require(_are_close(ours, theirs, tolerance), f"{law}: {ours} is not {theirs}")
        if exactly and not self.tolerance:
            _require(got.dump(_SLOTS) == wanted.dump(_SLOTS), f"{law}: the stored bytes differ")


def _check_merging(trial: _Trial) -> None:
    law = "merging in any order must equal seeing everything"
    whole, merged = trial.filled(trial.rows), trial.merged
    first, second, third = map(trial.filled, trial.parts)
    trial.expect(law, merged(merged(first, second), third), whole)
    trial.expect(law, merged(first, merged(second, third)), whole)
    trial.expect(law, merged(third, trial.new(), second, first), whole)
    total, one_slot = trial.new(), np.zeros_like(_SLOTS)
    total.absorb(one_slot, whole.dump(_SLOTS))
    trial.expect(law, total, trial.filled(trial.rows, one_slot))


def _check_batching(trial: _Trial) -> None:
    bank = trial.new()
    for rows in np.split(trial.rows, np.sort(trial.random.integers(len(trial.rows) + 1, size=20))):
        trial.add(bank, rows)
    trial.expect(
        "batching must change nothing", bank, trial.filled(trial.rows), not trial.tolerance
    )


def _check_groups_apart(trial: _Trial) -> None:
    before = trial.new().report(_SLOTS[:1])
    crowd, apart = trial.filled(trial.rows), trial.new()
    for slot in _SLOTS[:, None]:
        apart.absorb(slot, trial.filled(trial.rows[trial.slots == slot]).dump(slot))
    _require(crowd.report(np.array([5000])) == before, "a group with no records must be empty")
    trial.expect("a group must be the same when it is stored by itself", apart, crowd, exactly=True)
    crowd.absorb(_SLOTS[:0], crowd.dump(_SLOTS[:0]))
    _require(crowd.report(_SLOTS[:0]) == [], "no groups must give no reports")


def _check_restoring(trial: _Trial) -> None:
    past, other, future = trial.parts
    original = trial.filled(past)
    original.absorb(_SLOTS, trial.filled(other).dump(_SLOTS))
    moved, restored = np.array([40, 3, 17, 0, 9, 1000]), trial.new()
    restored.absorb(moved, original.dump(_SLOTS))
    before = original.dump(_SLOTS)
    original.report(_SLOTS)  # as an early result does
    _require(original.dump(_SLOTS) == before, "reporting must leave the state as it was")
    for bank, names in (original, _SLOTS), (restored, moved):
        trial.add(bank, future, names).absorb(names, trial.filled(other).dump(_SLOTS))
    moved_back = trial.new()
    moved_back.absorb(_SLOTS, restored.dump(moved))
    trial.expect("restored state must continue exactly", moved_back, original, exactly=True)


def _check_damage(trial: _Trial) -> None:
    bank = trial.filled(trial.rows)
    dump = bank.dump(_SLOTS)
    places = trial.random.permutation(len(dump))[:_MOST_DAMAGED].tolist()
    foreign = MinBank() if isinstance(bank, CountBank) else CountBank()
    wrong = [dump + b"\0", foreign.dump(_SLOTS), bank.dump(_SLOTS[:5])]
    for data in *wrong, *(dump[:place] for place in places):
        _require(_refuses(bank, data), "bytes of the wrong length or kind must be refused")
    _require(bank.dump(_SLOTS) == dump, "refused bytes must change nothing")
    # A checksum guards whatever is stored, but a dump by itself must not break a bank either.
    for place in places:
        damaged, bank = bytearray(dump), trial.new()
        damaged[place] ^= 0x80
        if not _refuses(bank, bytes(damaged)):
            trial.expect("damaged bytes must leave a working bank", trial.merged(bank), bank)


def _refuses(bank: Bank[Any], dump: bytes) -> bool:
    try:
        bank.absorb(_SLOTS, dump)
    except StateError:
        return True
    return False


def _are_close(one: Any, other: Any, tolerance: float) -> bool:
    match one, other:
        case dict(), dict() if one.keys() == other.keys():
            return all(_are_close(one[key], other[key], tolerance) for key in one)
        case list(), list() if len(one) == len(other):
            return all(_are_close(a, b, tolerance) for a, b in zip(one, other, strict=True))
        case ((int() | float()), (int() | float())) if tolerance:
            return bool(one == pytest.approx(other, rel=tolerance, abs=tolerance))
    return bool(one == other)


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise AssertionError(complaint)

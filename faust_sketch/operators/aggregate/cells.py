"""A cell is one group in one pane of time, with a sketch for every measure."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from faust_sketch.algorithms.arrays import Int64s, grown
from faust_sketch.algorithms.keys import KeyIndex
from faust_sketch.algorithms.sketches.bank import as_dicts
from faust_sketch.algorithms.texts import Texts
from faust_sketch.operators.aggregate.carried import carry
from faust_sketch.schemas.measures import Measure


class StoredCells(msgspec.Struct):
    """Cells as they travel and are checkpointed. Numbers are little-endian int64."""

    panes: bytes
    key_ends: bytes
    keys: bytes
    # By name and fingerprint, so that a measure whose settings changed is never mixed in.
    sketches: dict[str, bytes]
    # A byte for each cell, set where the measure missed records. Absent if none did.
    partial: dict[str, bytes]


class Cells:
    """Many cells, numbered by slot. A pane is known by the time at which it starts."""

    def __init__(self, measures: Mapping[str, Measure]) -> None:
        self.measures = measures
        self.index = KeyIndex()
        self._banks = {name: measure.bank() for name, measure in measures.items()}
        self._labels = {name: f"{name}={spec.fingerprint()}" for name, spec in measures.items()}
        self._partial = {name: np.zeros(0, np.bool_) for name in measures}

    def __len__(self) -> int:
        return len(self.index)

    @property
    def nbytes(self) -> int:
        """Memory held."""
        return self.index.nbytes + sum(bank.nbytes for bank in self._banks.values())

    def add(self, panes: Int64s, keys: Texts) -> Int64s:
        """Find or make cells."""
        slots = self.index.add(panes, keys)
        self._partial = {name: grown(flags, len(self)) for name, flags in self._partial.items()}
        return slots

    def update(self, slots: Int64s, columns: Mapping[str, Any]) -> None:
        """Add each measure's column, skipping the rows whose slot is negative."""
        for name, bank in self._banks.items():
            bank.update(slots, columns[name])

    def dump(self, slots: Int64s) -> StoredCells:
        """Serialise these cells."""
        keys = self.index.keys(slots).compacted()
        partial = {self._labels[name]: flags[slots] for name, flags in self._partial.items()}
        return StoredCells(
            panes=self.index.panes[slots].tobytes(),
            key_ends=keys.ends.tobytes(),
            keys=keys.data.tobytes(),
            sketches={self._labels[name]: bank.dump(slots) for name, bank in self._banks.items()},
            partial={label: flags.tobytes() for label, flags in partial.items() if flags.any()},
        )

    def absorb(self, stored: StoredCells, slots: Int64s | None = None) -> Int64s:
        """Merge stored cells into the given slots, or else into those of their pane and group."""
        if slots is None:
            bounds = np.concatenate([[0], np.frombuffer(stored.key_ends, np.int64)])
            keys = Texts(np.frombuffer(stored.keys, np.uint8), bounds[:-1], bounds[1:])
            slots = self.add(np.frombuffer(stored.panes, np.int64).copy(), keys)
        for name, label in self._labels.items():
            if label in stored.sketches:
                self._banks[name].absorb(slots, stored.sketches[label])
            else:
                self._partial[name][slots] = True
            if label in stored.partial:
                self._partial[name][slots[np.frombuffer(stored.partial[label], np.bool_)]] = True
        return slots

    def report(self, slots: Int64s) -> list[dict[str, dict[str, Any]]]:
        """Give each cell's measures by name."""
        reports = {name: bank.report(slots) for name, bank in self._banks.items()}
        for name, flags in self._partial.items():
            for row in np.flatnonzero(flags[slots]).tolist():
                reports[name][row]["partial"] = True
        return _by_cell(reports)

    def sketches(self, slots: Int64s) -> list[dict[str, str | None]]:
        """Give each cell's sketches by name, as a result carries them."""
        return _by_cell(
            {
                name: carry(self.measures[name], map(bank.dump, slots[:, None]))
                for name, bank in self._banks.items()
            }
        )


def _by_cell(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return as_dicts(list(columns), zip(*columns.values(), strict=True))

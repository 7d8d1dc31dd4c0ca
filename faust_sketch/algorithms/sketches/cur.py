"""CUR by length-squared sampling: a matrix explained by some of its own rows and columns.

Each of `samples` reservoirs holds one row of `A`, drawn by its squared length. With `V` the leading
right singular vectors of those rows and `S` a like sample of the columns, `CUR = A S S' V V'`. This
is the method of Drineas, Kannan and Mahoney 2006, "Fast Monte Carlo Algorithms for Matrices III",
applied to the transpose, since a stream can keep rows but not columns.
"""

import copy
from collections.abc import Sequence
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from faust_sketch.algorithms.arrays import Float64Rows, Float64s, Int64s
from faust_sketch.algorithms.hashing import hash_bytes
from faust_sketch.algorithms.sketches.accumulators import Accumulator
from faust_sketch.algorithms.sketches.directions import principal_directions

Events = NDArray[np.void]  # rows of an id and a vector

_PILED_NUMBERS = 4096
_MOST_PILED = 128

_StoredEvents = tuple[list[str], bytes]
_Stored = tuple[int, int, bytes, _StoredEvents, _StoredEvents]


def as_events(ids: Sequence[str], vectors: Float64Rows) -> Events:
    """Pair vectors with their ids."""
    events = np.empty(len(ids), [("id", object), ("vector", "<f8", vectors.shape[1:])])
    events["id"], events["vector"] = ids, vectors
    return events


class CurSample(Accumulator):
    """Events and fields, drawn by squared length, that together approximate all the events.

    Rows wait in a pile and are drawn from a full pile at a time, so batching changes nothing.
    Random numbers come from a seed that is stored, and that every drawing hashes its data into.
    """

    def __init__(self, names: Sequence[str], rank: int, samples: int) -> None:
        self._names, self._rank, self._samples = names, rank, samples
        self._most_piled = min(_MOST_PILED, _PILED_NUMBERS // len(names))
        self._count = self._seed = 0
        self._energies: Float64s = np.zeros(len(names))  # of each field, but for the pile
        self._drawn = self._piled = self._events(([], b""))

    def update(self, values: Events) -> None:
        self._count += len(values)
        self._pile(values)

    def merge(self, other: Self) -> None:
        self._count += other._count
        self._blend(other._drawn, other._energies, self._random(other._seed.to_bytes(8)))
        self._pile(other._piled)

    def to_bytes(self) -> bytes:
        energies = self._energies.astype("<f8").tobytes()
        drawn, piled = _stored(self._drawn), _stored(self._piled)
        return msgspec.msgpack.encode((self._count, self._seed, energies, drawn, piled))

    def restore(self, data: bytes) -> None:
        self._count, self._seed, energies, drawn, piled = msgspec.msgpack.decode(data, type=_Stored)
        self._energies = np.frombuffer(energies, "<f8").copy()
        self._drawn, self._piled = self._events(drawn), self._events(piled)

    def report(self) -> dict[str, Any]:
        settled = copy.copy(self)
        settled._draw_from_pile()
        return {"count": self._count, **settled._decompose()}

    def _pile(self, events: Events) -> None:
        while len(events):
            room = self._most_piled - len(self._piled)
            self._piled, events = np.concatenate([self._piled, events[:room]]), events[room:]
            if len(self._piled) == self._most_piled:
                self._draw_from_pile()

    def _draw_from_pile(self) -> None:
        piled, self._piled = self._piled, self._piled[:0].copy()
        squares = np.square(piled["vector"])
        if squares.any():
            random = self._random(msgspec.msgpack.encode(_stored(piled)))
            drawn = piled[_draw(squares.sum(axis=1), self._samples, random)]
            self._blend(drawn, squares.sum(axis=0), random)

    def _blend(self, drawn: Events, energies: Float64s, random: np.random.Generator) -> None:
        """Give each reservoir the other sample's row, with that one's share of the energy."""
        self._energies = self._energies + energies
        if len(drawn) and len(self._drawn):
            replaced = random.random(self._samples) < energies.sum() / self._energies.sum()
            self._drawn = np.where(replaced, drawn, self._drawn)
        elif len(drawn):
            self._drawn = drawn

    def _random(self, data: bytes) -> np.random.Generator:
        self._seed, _ = hash_bytes(self._seed.to_bytes(8) + data)
        return np.random.Generator(np.random.PCG64(self._seed))

    def _decompose(self) -> dict[str, Any]:
        energy = float(self._energies.sum())
        if not energy:
            return {"energy": 0.0, "events": [], "fields": [], "u": []}
        events, event_draws = _distinct(self._drawn)
        event_shares = np.square(events["vector"]).sum(axis=1) / energy
        field_shares = self._energies / energy
        field_draws = np.bincount(_draw(field_shares, self._samples, self._random(b"")))
        fields = np.flatnonzero(field_draws)
        fields = fields[np.argsort(-field_shares[fields], kind="stable")]

        # Scaled by its draws over its expected draws, a sample stands for the whole.
        event_scales = np.sqrt(event_draws / (self._samples * event_shares))
        field_scales = field_draws[fields] / (self._samples * field_shares[fields])
        rows = event_scales[:, None] * events["vector"]
        squares, vectors = principal_directions(rows, self._rank)
        from_events = (vectors @ rows.T) / squares[:, None] * event_scales
        return {
            "energy": energy,
            "events": [
                {"id": name, "share": share, "vector": vector}
                for (name, vector), share in zip(events, event_shares, strict=True)
            ],
            "fields": [
                {"field": self._names[at], "share": field_shares[at]} for at in fields.tolist()
            ],
            "u": field_scales[:, None] * vectors.T[fields] @ from_events,
        }

    def _events(self, stored: _StoredEvents) -> Events:
        return as_events(stored[0], np.frombuffer(stored[1], "<f8").reshape(-1, len(self._names)))


def _stored(events: Events) -> _StoredEvents:
    return events["id"].tolist(), events["vector"].tobytes()


def _draw(weights: Float64s, count: int, random: np.random.Generator) -> Int64s:
    """Draw indices by weight, with replacement."""
    bounds = weights.cumsum()
    drawn: Int64s = (bounds / bounds[-1]).searchsorted(random.random(count), side="right")
    return drawn


def _distinct(events: Events) -> tuple[Events, Int64s]:
    """Give each event once, the longest first, with the number of times that it was drawn."""
    places: dict[tuple[str, bytes], list[int]] = {}
    for row in np.argsort(-np.square(events["vector"]).sum(axis=1), kind="stable").tolist():
        places.setdefault((events["id"][row], events["vector"][row].tobytes()), []).append(row)
    firsts = [rows[0] for rows in places.values()]
    return events[firsts], np.array([len(rows) for rows in places.values()])

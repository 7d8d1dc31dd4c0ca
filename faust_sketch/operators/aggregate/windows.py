"""Put windows together from their panes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from faust_sketch.algorithms.arrays import Int64s
from faust_sketch.algorithms.keys import KeyIndex
from faust_sketch.operators.aggregate.cells import Cells
from faust_sketch.schemas.aggregate import Aggregate

_WINDOWS_AT_ONCE = 256  # so that their reports stay in the processor's cache
_PANES_AT_ONCE = 512  # and likewise the sketches that are merged for them


class Windows(NamedTuple):
    """Some groups' windows, a row each."""

    ends: Int64s
    keys: list[bytes]
    measures: list[dict[str, dict[str, Any]]]
    sketches: list[dict[str, str | None]]  # empty unless results carry them


def assemble_windows(
    cells: Cells, slots: Int64s, first_ends: Int64s, last_ends: Int64s, settings: Aggregate
) -> Iterator[Windows]:
    """Report each window that one of these cells is named for, once, earliest first."""
    if not len(slots):
        return
    step, steps = settings.step_ms, settings.window_ms // settings.step_ms
    if steps > 1:
        slots, first_ends = _each_window_once(cells, slots, first_ends, last_ends, step)
    order = np.argsort(first_ends, kind="stable")
    at_once = max(min(_WINDOWS_AT_ONCE, _PANES_AT_ONCE // steps), 1)
    for rows in np.array_split(order, -(-len(order) // at_once)):
        ends, keys = first_ends[rows], cells.index.keys(slots[rows])
        joined, places = cells, slots[rows]
        if steps > 1:
            joined = Cells(cells.measures)
            places = joined.add(ends, keys)
            targets = places.repeat(steps)
            panes = (ends[:, None] - step * np.arange(steps, 0, -1)).ravel()
            found = cells.index.find(panes, keys.take(targets))
            joined.absorb(cells.dump(found[found >= 0]), targets[found >= 0])
        sketches = joined.sketches(places) if settings.sketches else []
        yield Windows(ends, keys.tobytes(), joined.report(places), sketches)


def _each_window_once(
    cells: Cells, slots: Int64s, first_ends: Int64s, last_ends: Int64s, step: int
) -> tuple[Int64s, Int64s]:
    """List the distinct windows, each as one of its group's cells and its end."""
    seen = KeyIndex()
    members = []
    while len(slots):
        known = len(seen)
        numbers, rows = np.unique(seen.add(first_ends, cells.index.keys(slots)), return_index=True)
        members.append(slots[rows[numbers >= known]])
        more = first_ends < last_ends
        slots, first_ends, last_ends = slots[more], first_ends[more] + step, last_ends[more]
    return np.concatenate(members), seen.panes

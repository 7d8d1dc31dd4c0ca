"""The cells that a merge partition holds, and which of their windows are yet to be published."""

from collections.abc import Iterable

import msgspec
import numpy as np

from faust_sketch.algorithms.arrays import Int64s, grown
from faust_sketch.algorithms.framing import Format
from faust_sketch.operators.aggregate.cells import Cells, StoredCells
from faust_sketch.operators.base import Parts
from faust_sketch.schemas.aggregate import Aggregate
from faust_sketch.schemas.times import NEVER

_PAGE = 4096  # cells in one part of a snapshot
_DONE = -NEVER


class _Page(msgspec.Struct):
    cells: StoredCells
    due: bytes


_STORED_PAGE = Format("page of cells", b"FSAC", 1, _Page)

# Cells, with the ends of the first and the last window that each should be published in.
Spans = tuple[Int64s, Int64s, Int64s]


class Panes:
    """Cells in the order of their arrival, so that a checkpoint skips the pages of old ones."""

    def __init__(self, settings: Aggregate) -> None:
        self._window, self._step = settings.window_ms, settings.step_ms
        self.cells = Cells(settings.measures)
        # For each cell, the end of its first window whose final result lacks some of its records.
        self._due = np.zeros(0, np.int64)
        self._changed = np.zeros(0, np.bool_)  # since its last early result
        self._unsaved_pages: set[int] = set()
        self._soonest_due = _DONE
        self._forgotten_through = NEVER

    @property
    def nbytes(self) -> int:
        """Memory held."""
        return self.cells.nbytes + self._due.nbytes + self._changed.nbytes

    def absorb(self, stored: StoredCells) -> None:
        """Merge in new records, which makes all their windows due again."""
        slots = self.cells.absorb(stored)
        self._set_due(slots, self.cells.index.panes[slots] + self._step)
        self._changed[slots] = True

    def take_due(self, passed: int) -> Spans:
        """Give the windows that end by `passed` and lack a final result, and mark them done."""
        due = self._due[: len(self.cells) if passed >= self._soonest_due else 0]
        slots = np.flatnonzero(due <= passed)
        first, last = due[slots], self.cells.index.panes[slots] + self._window
        if len(slots):
            self._set_due(slots, np.where(last <= passed, _DONE, passed + self._step))
            self._soonest_due = int(due.min())
        return slots, first, np.minimum(last, passed)

    def take_changed(self, after: int) -> Spans:
        """Give the windows that end after `after` and have changed since the last call."""
        panes = self.cells.index.panes
        slots = np.flatnonzero(self._changed[: len(panes)] & (panes + self._window > after))
        self._changed[:] = False
        return slots, np.maximum(panes[slots], after) + self._step, panes[slots] + self._window

    def forget_through(self, watermark: int) -> bool:
        """Free the cells whose windows cannot change, once they are enough to be worth a copy."""
        if watermark <= self._forgotten_through:
            return False
        self._forgotten_through = watermark
        old = self.cells
        kept = np.flatnonzero(old.index.panes + self._window > watermark)
        if len(kept) >= 0.75 * len(old):
            return False
        self.cells = Cells(old.measures)
        for start in range(0, len(kept), _PAGE):
            self.cells.absorb(old.dump(kept[start : start + _PAGE]))
        self._due, self._changed = self._due[kept], self._changed[kept]
        self._unsaved_pages = set(range(self._page_count))
        return True

    def snapshot(self) -> Parts:
        """Give a part for each page."""
        parts: Parts = {f"page-{page}": None for page in range(self._page_count)}
        for page in self._unsaved_pages:
            slots = np.arange(page * _PAGE, min((page + 1) * _PAGE, len(self.cells)))
            stored = _Page(self.cells.dump(slots), self._due[slots].tobytes())
            parts[f"page-{page}"] = _STORED_PAGE.pack(stored)
        self._unsaved_pages.clear()
        return parts

    def restore(self, pages: Iterable[bytes]) -> None:
        """Continue from a snapshot's parts, in their order."""
        for page in map(_STORED_PAGE.unpack, pages):
            slots = self.cells.absorb(page.cells)
            self._set_due(slots, np.frombuffer(page.due, np.int64))
        self._changed[:] = True
        self._unsaved_pages.clear()

    @property
    def _page_count(self) -> int:
        return -(-len(self.cells) // _PAGE)

    def _set_due(self, slots: Int64s, due: Int64s) -> None:
        self._due = grown(self._due, len(self.cells))
        self._changed = grown(self._changed, len(self.cells))
        self._due[slots] = due
        self._soonest_due = min(self._soonest_due, int(due.min()))
        self._unsaved_pages.update(np.flatnonzero(np.bincount(slots // _PAGE)).tolist())

"""The merge stage: partial sketches in, results out.

Final results follow from the partials and their order alone, never from a clock or from how they
were fetched. So after a crash the same results come again, with the same revisions.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import compress

import msgspec

from faust_sketch.algorithms.arrays import Int64s
from faust_sketch.algorithms.framing import Format
from faust_sketch.operators.aggregate.gauges import LatestResults
from faust_sketch.operators.aggregate.panes import Panes
from faust_sketch.operators.aggregate.partials import PARTIAL, Marks, Partial
from faust_sketch.operators.aggregate.results import ResultWriter
from faust_sketch.operators.aggregate.windows import assemble_windows
from faust_sketch.operators.base import Effects, GatherProcessor, Gauge, Moment, Parts
from faust_sketch.schemas.aggregate import Aggregate
from faust_sketch.schemas.times import NEVER, parse_duration

_LOT_BYTES = 2_000_000  # of results that are sent together


class _Ledger(msgspec.Struct):
    marks: dict[int, Marks] = {}
    revision: int = 0
    final_through: int = NEVER  # windows that end by this time get no more early results


_LEDGER = Format("merge ledger", b"FSAL", 1, _Ledger)


class Merger(GatherProcessor):
    """Joins the partials of some groups, and publishes their windows."""

    def __init__(self, pipeline: str, name: str, settings: Aggregate) -> None:
        self._settings = settings
        self._early_every = parse_duration(settings.early) if settings.early else None
        self._early_at = NEVER
        self._ledger = _Ledger()
        self._panes = Panes(settings)
        self._writer = ResultWriter(pipeline, name, settings)
        self._latest = LatestResults(settings.max_series)

    @property
    def nbytes(self) -> int:
        return self._panes.nbytes

    def receive(self, sender: int, payload: bytes, effects: Effects) -> None:
        self.merge(sender, PARTIAL.unpack(payload), effects)

    def merge(self, sender: int, partial: Partial, effects: Effects) -> None:
        """Take a partial that is already unpacked."""
        ledger = self._ledger
        self._panes.forget_through(self.watermark)
        # Following the senders' clocks keeps revisions rising even after a reset.
        ledger.revision = max(ledger.revision + 1, partial.sealed_at)
        ledger.marks[sender] = partial.marks
        if partial.cells is not None:
            self._panes.absorb(partial.cells)
        passed = self._slowest().passed
        ledger.final_through = max(ledger.final_through, passed)
        effects.more_results = self._publish(*self._panes.take_due(passed), final=True)
        self.watermark = self._slowest().watermark

    def tick(self, moment: Moment, effects: Effects) -> bool:
        self._latest.share_among(moment.partitions)
        shrank = self._panes.forget_through(self.watermark)
        # While catching up, an early result could be older than one that was already sent.
        if self._early_every and moment.caught_up:
            period = moment.now // self._early_every
            if period != self._early_at:
                self._early_at = period
                changed = self._panes.take_changed(after=self._ledger.final_through)
                effects.more_results = self._publish(*changed, final=False, now=moment.now)
        return shrank

    def snapshot(self) -> Parts:
        return {"ledger": _LEDGER.pack(self._ledger), **self._panes.snapshot()}

    def restore(self, parts: Mapping[str, bytes]) -> None:
        self._ledger = _LEDGER.unpack(parts["ledger"])
        self._panes.restore(data for name, data in parts.items() if name != "ledger")

    def gauges(self) -> Iterable[Gauge]:
        return self._latest.gauges()

    def _slowest(self) -> Marks:
        marks = self._ledger.marks.values()
        if len(marks) < max(mark.partitions for mark in marks):
            return Marks()
        return Marks(min(mark.watermark for mark in marks), min(mark.passed for mark in marks))

    def _publish(
        self, slots: Int64s, first_ends: Int64s, last_ends: Int64s, final: bool, now: int = NEVER
    ) -> Iterator[list[tuple[bytes, bytes]]]:
        cells = self._panes.cells
        lot: list[tuple[bytes, bytes]] = []
        size = 0
        for windows in assemble_windows(cells, slots, first_ends, last_ends, self._settings):
            results = self._writer.results(windows, final, self._ledger.revision)
            # Of the open windows, the dashboard wants the one that closes next.
            is_shown = final | (windows.ends <= now + self._settings.step_ms)
            self._latest.note(list(compress(results, is_shown)), windows.ends[is_shown], final)
            lot += (records := self._writer.encode(results))
            if (size := size + sum(len(value) for _, value in records)) > _LOT_BYTES:
                yield lot
                lot, size = [], 0
        yield lot

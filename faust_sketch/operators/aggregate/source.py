"""The source stage: records in, partial sketches out."""

from collections.abc import Mapping
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from faust_sketch.algorithms.arrays import Int64s
from faust_sketch.algorithms.hashing import hash_texts
from faust_sketch.algorithms.keys import join_keys
from faust_sketch.operators.aggregate.cells import Cells
from faust_sketch.operators.aggregate.partials import PARTIAL, Partial
from faust_sketch.operators.aggregate.progress import Progress
from faust_sketch.operators.base import Effects, Moment, Parts, SourceProcessor
from faust_sketch.schemas.aggregate import Aggregate
from faust_sketch.schemas.batch import Batch
from faust_sketch.schemas.columns import Columns, Decoder
from faust_sketch.schemas.measures import LONGEST_VALUE
from faust_sketch.schemas.times import to_iso
from faust_sketch.schemas.where import Filter

_MOST_DAYS_AHEAD = 30  # a window further off would hold its memory for too long
_DAY = 86_400_000


class Sketcher(SourceProcessor):
    """Fills cells from one partition, and hands them all on at each checkpoint."""

    def __init__(self, settings: Aggregate, as_stream: bool = True) -> None:
        self._settings = settings
        self._as_stream = as_stream
        self._step = settings.step_ms
        self._zone = ZoneInfo(settings.timezone)
        self._decoder = Decoder(settings.fields, settings.filter)
        self._filters = {name: Filter(each.where) for name, each in settings.measures.items()}
        self._progress = Progress(settings)
        self.cells = Cells(settings.measures)

    @property
    def watermark(self) -> int:
        return self._progress.watermark

    @watermark.setter
    def watermark(self, watermark: int) -> None:
        self._progress.watermark = watermark

    @property
    def due(self) -> int:
        return self._progress.due

    @property
    def nbytes(self) -> int:
        return self.cells.nbytes

    def process(self, batch: Batch, effects: Effects) -> None:
        settings = self._settings
        everything = self._decoder.read_all(batch)
        times = self._read_times(batch, everything)
        columns = self._decoder.filter.apply(everything)
        groups = [columns.texts(field, LONGEST_VALUE) for field in settings.group_by]
        inputs = {name: self._read_measure(name, columns) for name in settings.measures}
        effects.rejected = columns.rejected()

        counted = columns.usable()
        if self._as_stream:
            # Records that are filtered out tell the time too, or rare matches would close nothing.
            timed = np.flatnonzero(counted | (everything.usable() & ~columns.kept))
            late = timed[self._progress.judge(times[timed], batch.now)]
            late = late[counted[late]]
            effects.late = {
                row: f"late: the window of {to_iso(time)} has closed, and its grace has run out"
                for row, time in zip(late.tolist(), times[late].tolist(), strict=True)
            }
            counted[late] = False
        rows = np.flatnonzero(counted)
        keys = groups[0] if len(groups) == 1 else join_keys(groups, len(batch))
        slots = np.full(len(batch), -1)
        slots[rows] = self.cells.add(times[rows] // self._step * self._step, keys.take(rows))
        self.cells.update(slots, inputs)

    def tick(self, moment: Moment, effects: Effects) -> bool:
        moved = self._progress.advance(moment)
        cells = self.cells
        if len(cells):
            self.cells = Cells(cells.measures)
        # By the group alone, so that all panes of a hopping window meet.
        targets = hash_texts(cells.index.keys(np.arange(len(cells))))[0] % moment.targets
        for target in range(moment.targets):
            slots = np.flatnonzero(targets == target)
            if len(slots) or moved:
                stored = cells.dump(slots) if len(slots) else None
                partial = Partial(moment.now, self._progress.marks, stored)
                effects.forwards.append((target, PARTIAL.pack(partial)))
        return bool(effects.forwards)

    def snapshot(self) -> Parts:
        return {"progress": self._progress.to_bytes()}

    def restore(self, parts: Mapping[str, bytes]) -> None:
        self._progress.restore(parts["progress"])

    def _read_measure(self, name: str, columns: Columns) -> Any:
        matching = self._filters[name].apply(columns)
        column = self._settings.measures[name].read(matching)
        columns.problems |= matching.rejected()
        return column

    def _read_times(self, batch: Batch, columns: Columns) -> Int64s:
        if self._settings.time is None:
            times = batch.timestamps()
            for row in np.flatnonzero(times < 0).tolist():
                columns.problems.setdefault(row, "no Kafka timestamp; set `time` to a field")
        else:
            times = columns.times(self._settings.time, self._settings.time_unit, self._zone)
        if self._as_stream:
            for row in np.flatnonzero(times > batch.now + _MOST_DAYS_AHEAD * _DAY).tolist():
                reason = f"its time is over {_MOST_DAYS_AHEAD} days ahead of the worker's clock"
                columns.problems.setdefault(row, reason)
        return times

"""An aggregate over a file: one source partition, joined directly to one merge."""

import numpy as np

from faust_sketch.operators.aggregate.cells import Cells
from faust_sketch.operators.aggregate.merge import Merger
from faust_sketch.operators.aggregate.partials import Marks, Partial
from faust_sketch.operators.aggregate.source import Sketcher
from faust_sketch.operators.base import Effects, Replay
from faust_sketch.schemas.aggregate import Aggregate
from faust_sketch.schemas.batch import Batch
from faust_sketch.schemas.times import NEVER

_LARGEST_PARTIAL = 64_000_000
_END_OF_TIME = -NEVER // 2


class AggregateReplay(Replay):
    """Holds every window to the end of the file or, as a stream, until the watermark passes."""

    def __init__(self, settings: Aggregate, merger: Merger, as_stream: bool) -> None:
        self._sketcher = Sketcher(settings, as_stream)
        self._merger = merger

    def feed(self, topic: str, batch: Batch, effects: Effects) -> None:
        sketcher = self._sketcher
        sketcher.process(batch, effects)
        if sketcher.watermark > self._merger.watermark or sketcher.nbytes > _LARGEST_PARTIAL:
            self._hand_over(sketcher.watermark, effects)

    def finish(self, effects: Effects) -> None:
        self._hand_over(_END_OF_TIME, effects)

    def _hand_over(self, watermark: int, effects: Effects) -> None:
        cells = self._sketcher.cells
        self._sketcher.cells = Cells(cells.measures)
        stored = cells.dump(np.arange(len(cells))) if len(cells) else None
        self._merger.merge(0, Partial(0, Marks(watermark, watermark), stored), effects)

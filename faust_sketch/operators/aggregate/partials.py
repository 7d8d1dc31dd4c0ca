"""What a source partition tells a merge partition."""

import msgspec

from faust_sketch.algorithms.framing import Format
from faust_sketch.operators.aggregate.cells import StoredCells
from faust_sketch.schemas.times import NEVER


class Marks(msgspec.Struct, frozen=True):
    """How far one source partition has come."""

    # No more records will be counted in panes that end by this time. It never moves back.
    watermark: int = NEVER
    # Windows that end by this time need not wait for the partition. It moves back when an idle
    # partition wakes, and is never below the watermark.
    passed: int = NEVER
    partitions: int = 1  # of the source topic


class Partial(msgspec.Struct):
    """The cells that a source partition has filled since its last partial."""

    sealed_at: int
    marks: Marks
    cells: StoredCells | None


PARTIAL = Format("partial aggregate", b"FSAP", 1, Partial)

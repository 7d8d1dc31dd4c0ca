"""Decide what may be forgotten, from the times of the records in every source partition.

Each source partition reports a clock. The gather stage forgets only what the slowest of them has
left behind, so it never matters how unevenly the partitions are read.
"""

import msgspec
import numpy as np

from faust_sketch.algorithms.arrays import Int64s
from faust_sketch.algorithms.event_clock import VOTERS
from faust_sketch.operators.base import Moment
from faust_sketch.schemas.columns import Columns
from faust_sketch.schemas.remembering import Remembering
from faust_sketch.schemas.times import NEVER, parse_duration


class Reading(msgspec.Struct, frozen=True):
    """How far one source partition has come."""

    clock: int = NEVER  # the median time of its last records, which a few strays cannot move
    newest: int = NEVER  # the time by which to keep the records that come with this reading
    idle: bool = False
    partitions: int = 1  # of the source topic


def read_times(settings: Remembering, columns: Columns, stamps: Int64s, now: int) -> Int64s:
    """Give each row's time: its field, or else its Kafka timestamp, or else the present."""
    if settings.time:
        return columns.times(settings.time, settings.time_unit)
    return np.where(stamps < 0, now, stamps)


class PartitionClock:
    """It is in no checkpoint: a clock that starts anew only puts off forgetting."""

    def __init__(self, settings: Remembering) -> None:
        self._idle = parse_duration(settings.idle)
        self._votes = np.full(VOTERS, NEVER)
        self._newest = NEVER
        self._active_at: int | None = None
        self._reported: Reading | None = None

    def note(self, times: Int64s, now: int) -> None:
        """Take the times of some records. None counts as later than the present."""
        if len(times):
            self._votes = np.append(self._votes, np.minimum(times[-VOTERS:], now))[-VOTERS:]
            self._newest = max(self._newest, min(int(times.max()), now))
            self._active_at = now

    def report(self, moment: Moment) -> Reading | None:
        """Give a reading that covers the records since the last one, unless there is no news."""
        if self._active_at is None:
            self._active_at = moment.now
        clock = int(np.sort(self._votes)[VOTERS // 2])
        idle = moment.caught_up and moment.now - self._active_at >= self._idle
        quiet = Reading(clock, clock, idle, moment.partitions)
        if self._newest == NEVER and quiet == self._reported:
            return None
        newest, self._newest, self._reported = max(self._newest, clock), NEVER, quiet
        return Reading(clock, newest, idle, moment.partitions)


def horizon(readings: dict[int, Reading], settings: Remembering) -> int:
    """Give the time before which no record is needed, from each partition's last reading."""
    clocks = [reading.clock for reading in readings.values() if not reading.idle]
    if not clocks or len(readings) < max(reading.partitions for reading in readings.values()):
        return NEVER
    return max(min(clocks) - settings.within_ms - parse_duration(settings.grace), NEVER)

"""One source partition's progress through event time."""

import msgspec
import numpy as np

from faust_sketch.algorithms.arrays import Bools, Int64s
from faust_sketch.algorithms.event_clock import VOTERS, judge_times
from faust_sketch.algorithms.framing import Format
from faust_sketch.operators.aggregate.partials import Marks
from faust_sketch.operators.base import Moment
from faust_sketch.schemas.aggregate import Aggregate
from faust_sketch.schemas.times import NEVER, parse_duration

# With nothing left to read, so few records close a window: a trickle would take long to outvote
# the past. They cannot make a record late, so at worst the result is revised.
_TRICKLE_VOTERS = 3
# Idle partitions tend to wake together. Each waits this long before it moves on, so that the
# merge hears from the others first and does not publish a window with only a part of its records.
_WAKING_MS = 2500


class _Stored(msgspec.Struct):
    votes: list[int]
    marks: Marks


_STORED = Format("partition's progress", b"FSAW", 1, _Stored)


class Progress:
    """Decides which records are late, and what the merge stage may assume."""

    def __init__(self, settings: Aggregate) -> None:
        self._step = settings.step_ms
        self._grace = parse_duration(settings.grace)
        self._idle = parse_duration(settings.idle)
        self._retain = parse_duration(settings.retain)
        self._votes = np.full(VOTERS, NEVER)
        self._active_at: int | None = None
        self._woke_at = NEVER
        self._is_idle = False
        self.watermark = NEVER
        self.marks = Marks()

    @property
    def due(self) -> int:
        """By when live records or silence should have carried it past the next window's end."""
        passed = self.marks.passed
        return passed + self._step + self._grace + self._idle if passed > NEVER else NEVER

    def judge(self, times: Int64s, now: int) -> Bools:
        """Mask the times that are late, and advance by the others."""
        late = np.empty(len(times), np.bool_)
        self.watermark = judge_times(
            times, self._votes, self.watermark, now, self._step, self._grace, late
        )
        if not late.all():
            self._active_at = now
            if self._is_idle:
                self._is_idle, self._woke_at = False, now
        return late

    def advance(self, moment: Moment) -> bool:
        """Bring `marks` up to date. Return whether they changed."""
        if self._active_at is None:
            self._active_at = moment.now
        silence = moment.now - self._active_at if moment.caught_up else 0
        self._is_idle |= silence >= self._idle
        if silence >= max(self._idle, self._retain) and moment.leading_watermark > NEVER:
            self.watermark = max(
                self.watermark, self._floor(moment.leading_watermark - self._retain)
            )

        watermark, passed = self.watermark, NEVER
        if silence >= self._idle:
            passed = self._floor(moment.now)
        elif 0 <= moment.now - self._woke_at < _WAKING_MS:
            watermark = self.marks.watermark
        elif moment.caught_up:
            passed = self._floor(int(self._votes[-_TRICKLE_VOTERS:].min()) - self._grace)
        before, self.marks = self.marks, Marks(watermark, max(passed, watermark), moment.partitions)
        return self.marks != before

    def to_bytes(self) -> bytes:
        """Serialise all but the watermark, which the checkpoint itself holds."""
        return _STORED.pack(_Stored(self._votes.tolist(), self.marks))

    def restore(self, data: bytes) -> None:
        """Continue from `to_bytes`. Silence is measured afresh."""
        stored = _STORED.unpack(data)
        self._votes, self.marks = np.array(stored.votes), stored.marks

    def _floor(self, time: int) -> int:
        return time // self._step * self._step

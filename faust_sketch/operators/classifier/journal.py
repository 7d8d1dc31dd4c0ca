"""A learner's checkpoint: a full model now and then, and the lessons that it has had since.

A lesson is far smaller than the weights that it changes, and learning it again costs about what
writing those would. So an increment holds the lessons themselves.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from faust_sketch.algorithms.framing import Format
from faust_sketch.operators.base import Parts

BASE = "base"

_RUN = Format("run of lessons", b"LRUN", 1, list[bytes])
_FAN_IN = 16  # this many runs of one size merge, so that a few dozen parts hold any journal
_SMALLEST_JOURNAL = 128 * 1024
_MOST_LESSONS = 20_000  # however small, so that a restore takes a few seconds at most


@dataclass
class _Run:
    first: int  # how many lessons lie between the base and this run
    lessons: list[bytes]
    level: int = 0
    stored: bool = False

    @property
    def name(self) -> str:
        return f"lessons-{self.first}-{len(self.lessons)}-{self.level}"


class Journal:
    """Keeps track of what has been written, so that a snapshot holds only what is new."""

    def __init__(self) -> None:
        self._runs: list[_Run] = []
        self._fresh: list[bytes] = []
        self._base_bytes: int | None = None
        self._lessons = self.nbytes = 0

    @property
    def needs_base(self) -> bool:
        """Whether a full model is due. Its cost is spread over half its size in lessons."""
        if self._base_bytes is None or self._lessons > _MOST_LESSONS:
            return True
        return self.nbytes > max(self._base_bytes // 2, _SMALLEST_JOURNAL)

    def append(self, lesson: bytes) -> None:
        """Note a lesson that the model has had."""
        self._lessons += 1
        self.nbytes += len(lesson)
        self._fresh.append(lesson)

    def start_from(self, base: bytes) -> Parts:
        """Give a snapshot of a model that has had every lesson so far."""
        self._runs, self._fresh, self._lessons, self.nbytes = [], [], 0, 0
        self._base_bytes = len(base)
        return {BASE: base}

    def increment(self) -> Parts:
        """Give a snapshot that adds the latest lessons to the one before."""
        runs = self._runs
        if self._fresh:
            runs.append(_Run(self._lessons - len(self._fresh), self._fresh))
            self._fresh = []
        while len(runs) >= _FAN_IN and runs[-_FAN_IN].level == runs[-1].level:
            lessons = [lesson for run in runs[-_FAN_IN:] for lesson in run.lessons]
            runs[-_FAN_IN:] = [_Run(runs[-_FAN_IN].first, lessons, runs[-1].level + 1)]
        parts: Parts = {BASE: None}
        for run in runs:
            parts[run.name] = None if run.stored else _RUN.pack(run.lessons)
            run.stored = True
        return parts

    def restore(self, parts: Mapping[str, bytes]) -> None:
        """Continue after a whole snapshot."""
        self.start_from(parts[BASE])
        self._runs = _runs_in(parts)
        self._lessons = sum(len(run.lessons) for run in self._runs)
        self.nbytes = sum(len(lesson) for run in self._runs for lesson in run.lessons)


def lessons_after(count: int, parts: Mapping[str, bytes | None]) -> Iterator[bytes]:
    """Give a snapshot's lessons in order, without the first `count` after its base."""
    for run in _runs_in(parts):
        yield from run.lessons[max(count - run.first, 0) :]


def _runs_in(parts: Mapping[str, bytes | None]) -> list[_Run]:
    runs = []
    for name, data in parts.items():
        if name != BASE and data is not None:
            _, first, _, level = name.split("-")
            runs.append(_Run(int(first), _RUN.unpack(data), int(level), stored=True))
    return sorted(runs, key=lambda run: run.first)

"""Hold unflagged mail for a while, to be learnt as good if the model lacks good labels."""

from collections import deque
from typing import NamedTuple

import numpy as np

from faust_sketch.algorithms.arrays import Bools
from faust_sketch.algorithms.learning.learner_state import GOOD, PRESUMED_GOOD, UNLABELLED
from faust_sketch.operators.classifier.engine import Engine, Verdicts
from faust_sketch.schemas.classifier import Classifier
from faust_sketch.schemas.messages import Lesson, Messages
from faust_sketch.schemas.times import parse_duration

MOST_WAITING = 1000  # messages; one stops waiting when about this many have followed in its topic
_DULL = 0.06  # a score below which a good message has little to teach
_DOUBTFUL = 0.5  # above this it is too often unreported spam; an untrained model gives just this


class _Held(NamedTuple):
    due: int
    position: int
    messages: Messages
    eligible: Bools


class Unreported:
    """A sample that is not checkpointed: after a restart, other mail serves as well."""

    def __init__(self, settings: Classifier) -> None:
        self._enabled = settings.presume_good and not settings.classes
        self._delay = parse_duration(settings.presume_good_after)
        self._waiting: deque[_Held] = deque()
        self._position = 0
        self.partitions = 1  # of the topic, each with a sample of its own

    def hold(self, engine: Engine, scored: Lesson, verdicts: Verdicts, now: int) -> None:
        """Note messages that were just scored."""
        self._position += len(scored.messages)
        if self._enabled and engine.shortfall >= 0:
            eligible = np.equal(scored.labels, UNLABELLED) & (verdicts.choices == GOOD)
            eligible &= (verdicts.scores > _DULL) | ~verdicts.ready
            eligible &= verdicts.scores <= _DOUBTFUL
            if eligible.any():
                due = now + self._delay
                self._waiting.append(_Held(due, self._position, scored.messages, eligible))

    def release(self, engine: Engine, now: int) -> list[Lesson]:
        """Give those that have waited, as far as the model wants them. It skips any reported."""
        lessons, waiting = [], self._waiting
        wanted = max(engine.shortfall, 0) if waiting else 0
        overtaken = self._position - MOST_WAITING / self.partitions
        while waiting and (waiting[0].due <= now or waiting[0].position <= overtaken):
            held = waiting.popleft()
            if rows := np.flatnonzero(held.eligible)[:wanted].tolist():
                wanted -= len(rows)
                labels, times = [PRESUMED_GOOD] * len(rows), [now] * len(rows)
                lessons.append(Lesson(held.messages.take(rows), labels, times))
        return lessons

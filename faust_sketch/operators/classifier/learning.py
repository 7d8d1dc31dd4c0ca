"""The learn stage, and the copy of its model that every worker scores with."""

import logging
from collections.abc import Iterator, Mapping

import numpy as np

from faust_sketch.algorithms.arrays import Int64s
from faust_sketch.algorithms.learning.learner_state import SALT, SPAM
from faust_sketch.errors import StateError
from faust_sketch.operators.base import Effects, Follower, GatherProcessor, Gauge, Parts
from faust_sketch.operators.classifier.engine import LESSON, MODEL, Engine
from faust_sketch.operators.classifier.journal import BASE, Journal, lessons_after
from faust_sketch.operators.classifier.quality import assess, quality_gauges
from faust_sketch.schemas.classifier import Classifier

_RECENT_MESSAGES = 2000
_log = logging.getLogger(__name__)


def recent_quality(engine: Engine) -> Iterator[Gauge]:
    """Describe how well the latest labels were foreseen."""
    scores, choices, labels = engine.recent.T
    return quality_gauges(*assess(scores, choices, labels, bool(engine.settings.classes)))


class ModelCopy(Follower):
    """Has the lessons that the learner had, once they are durable."""

    def __init__(self, settings: Classifier) -> None:
        self.engine = Engine(settings)
        self._lessons = 0  # since the base
        self._flagged = np.empty(0, np.bool_)

    def follow(self, parts: Parts) -> None:
        if None not in parts.values() or parts.get(BASE) is not None:
            base, settings = parts.get(BASE), self.engine.settings
            self.engine = Engine.from_bytes(base, settings) if base else Engine(settings)
            self._lessons = 0
        for lesson in lessons_after(self._lessons, parts):
            self.engine.run(LESSON.unpack(lesson))
            self._lessons += 1

    def note(self, choices: Int64s) -> None:
        """Count verdicts that were given with this copy."""
        self._flagged = np.concatenate([self._flagged, choices == SPAM])[-_RECENT_MESSAGES:]

    def gauges(self) -> Iterator[Gauge]:
        engine = self.engine
        yield Gauge("model_version", "Labels learnt by this worker's model.", engine.version)
        yield Gauge("model_ready", "1 once the model may flag messages.", int(engine.ready))
        if engine.settings.classes:
            return
        yield Gauge("model_threshold", "The score above which it flags.", engine.threshold)
        if len(self._flagged):
            text = "The share of this worker's recent messages that were flagged."
            yield Gauge("flagged_ratio", text, float(self._flagged.mean()))


class Learner(GatherProcessor):
    """Takes lessons, and whole models that replace its own."""

    def __init__(self, settings: Classifier) -> None:
        self._engine, self._journal = Engine(settings), Journal()

    def receive(self, sender: int, payload: bytes, effects: Effects) -> None:
        if not payload.startswith(MODEL.tag):
            self._engine.run(LESSON.unpack(payload))
            self._journal.append(payload)
            return
        try:
            self._engine = Engine.from_bytes(payload, self._engine.settings)
        except StateError as error:  # raising would stop the learner at this payload for good
            _log.error("An imported model was ignored: %s", error)
        else:
            self._journal = Journal()

    def snapshot(self) -> Parts:
        if self._journal.needs_base:
            return self._journal.start_from(self._engine.to_bytes())
        return self._journal.increment()

    def restore(self, parts: Mapping[str, bytes]) -> None:
        copy = ModelCopy(self._engine.settings)
        copy.follow(dict(parts))
        self._engine, self._journal = copy.engine, Journal()
        if parts:
            self._journal.restore(parts)

    def gauges(self) -> Iterator[Gauge]:
        state, classes = self._engine.state, self._engine.settings.class_names
        kinds = classes or ["good", "spam", "presumed_good"]
        for kind, count in zip(kinds, state.examples.tolist(), strict=False):
            yield Gauge("model_examples", "Messages learnt.", count, {"kind": kind})
        users = int(np.count_nonzero(state.users[:, SALT]))
        yield Gauge("model_users", "Users who have weights of their own.", users)
        yield from recent_quality(self._engine)

    @property
    def nbytes(self) -> int:
        return self._engine.nbytes + self._journal.nbytes

"""The stages that read mail: a prediction for every message, and a sample of the unreported."""

from collections.abc import Sequence
from itertools import repeat

import msgspec
import numpy as np

from faust_sketch.algorithms.learning.learner_state import UNLABELLED
from faust_sketch.operators.base import Effects, Moment, SourceProcessor
from faust_sketch.operators.classifier.engine import LESSON, Engine, Verdicts
from faust_sketch.operators.classifier.explain import explain
from faust_sketch.operators.classifier.learning import ModelCopy
from faust_sketch.operators.classifier.refs import Origin, make_refs
from faust_sketch.operators.classifier.unreported import Unreported
from faust_sketch.schemas.batch import Batch
from faust_sketch.schemas.classifier import Classifier, Prediction
from faust_sketch.schemas.messages import Lesson, MessageReader, usable_rows

_encode = msgspec.json.Encoder().encode


class Predictor:
    """Turns records into predictions, for a worker, a posted message and a replay alike."""

    def __init__(self, name: str, settings: Classifier, origin: Origin) -> None:
        self._name, self._origin = name, origin
        filter = None if origin is Origin.POSTED else settings.filter  # who asks gets a verdict
        self._reader = MessageReader(settings, filter=filter)

    def predict(
        self, engine: Engine, batch: Batch, effects: Effects, explained: bool
    ) -> tuple[Lesson, Verdicts]:
        """Add a result for each usable row. Only the rows of a file are learnt from."""
        lesson, rows = self.read(batch, effects)
        if explained:  # one at a time, since each row may change the model
            steps = [
                (explain(engine, lesson.messages.take([row])), engine.run(lesson.take([row])))
                for row in range(len(rows))
            ]
            parts = [engine.run(lesson.take([])), *(verdicts for _, verdicts in steps)]
            verdicts = Verdicts(*map(np.concatenate, zip(*parts, strict=True)))
        else:
            steps, verdicts = [], engine.run(lesson)
        ids = lesson.messages.ids
        predictions = map(
            Prediction,
            ids,
            repeat(self._name),
            [user or None for user in lesson.messages.users],
            verdicts.scores.tolist(),
            map(engine.names.__getitem__, verdicts.choices.tolist()),
            verdicts.ready.tolist(),
            verdicts.versions.tolist(),
            make_refs(self._origin, batch, rows),
            [explanation for explanation, _ in steps] or repeat(None),
        )
        effects.results += zip(map(str.encode, ids), map(_encode, predictions), strict=True)
        return lesson, verdicts

    def read(self, batch: Batch, effects: Effects) -> tuple[Lesson, Sequence[int]]:
        """Give the usable rows and their places in the batch, and reject the others."""
        columns = self._reader.read(batch)
        messages = self._reader.messages(columns)
        learns = self._origin is Origin.FILE
        labels = self._reader.labels(columns) if learns else [UNLABELLED] * len(batch)
        effects.rejected |= columns.rejected()
        rows = usable_rows(columns)
        return Lesson(messages, labels, [batch.now] * len(batch)).take(rows), rows


class Scorer(SourceProcessor):
    """Scores one partition with this worker's copy of the model."""

    _origin = Origin.TOPIC

    def __init__(self, name: str, settings: Classifier, copy: ModelCopy) -> None:
        self._explained, self._copy = settings.explain, copy
        self._predictor = Predictor(name, settings, self._origin)
        self._unreported = Unreported(settings)

    def process(self, batch: Batch, effects: Effects) -> None:
        engine = self._copy.engine
        lesson, verdicts = self._predictor.predict(engine, batch, effects, self._explained)
        self._copy.note(verdicts.choices)
        self._presume(lesson, verdicts, batch.now, effects)

    def tick(self, moment: Moment, effects: Effects) -> bool:
        self._unreported.partitions = moment.partitions
        return self._release(moment.now, effects)

    def _presume(self, scored: Lesson, verdicts: Verdicts, now: int, effects: Effects) -> None:
        self._unreported.hold(self._copy.engine, scored, verdicts, now)
        self._release(now, effects)

    def _release(self, now: int, effects: Effects) -> bool:
        lessons = self._unreported.release(self._copy.engine, now)
        effects.forwards += [(0, LESSON.pack(lesson)) for lesson in lessons]
        return bool(lessons)


class Sampler(Scorer):
    """Finds unreported mail among what was scored over HTTP, which has had its answer already."""

    _origin = Origin.POSTED

    def process(self, batch: Batch, effects: Effects) -> None:
        if (engine := self._copy.engine).shortfall >= 0:
            lesson, _ = self._predictor.read(batch, effects)
            self._presume(lesson, engine.run(lesson), batch.now, effects)
            effects.rejected.clear()  # the sender was told, and dead letters are for the topics

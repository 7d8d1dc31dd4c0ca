"""The classifier's stages: score mail, collect labels, and learn from them in one order."""

from collections.abc import Iterable, Mapping

import msgspec
import numpy as np

from faust_sketch.algorithms.features import extract
from faust_sketch.algorithms.framing import Format
from faust_sketch.algorithms.hashing import hash_texts
from faust_sketch.algorithms.learner import UNLABELLED, score_then_learn
from faust_sketch.algorithms.texts import Texts, as_text
from faust_sketch.operators import base
from faust_sketch.operators.base import Effects, Gauge, Parts
from faust_sketch.operators.classifier.journal import BASE, Journal, lessons_after
from faust_sketch.schemas.batch import Batch
from faust_sketch.schemas.classifier import Classifier, Prediction
from faust_sketch.schemas.columns import Decoder

Rows = tuple[list[str], list[str], list[int]]  # users, texts, labels
_LESSON = Format("lesson", b"LESN", 0, tuple[list[str], list[str], list[int]])
_MODEL = Format("model", b"MODL", 0, tuple[int, bytes])
_LABELS = {"1": 1, "true": 1, "spam": 1, "0": 0, "false": 0, "ham": 0, "": UNLABELLED}


class _Model(base.Follower):
    def __init__(self, settings: Classifier) -> None:
        self.weights = np.zeros((1 << settings.bits, 2), np.float32)
        self.version = self.lessons = 0

    def run(self, rows: Rows) -> tuple[list[float], list[int]]:
        users, labels = Texts.of(rows[0]), np.array(rows[2], np.int64)
        salts = hash_texts(users)[0] * (users.lengths > 0)
        scores = np.empty(len(labels))
        hashes, values, bounds = extract(Texts.of(rows[1]))
        score_then_learn(self.weights, hashes, values, bounds, salts, labels, scores)
        learnt = labels != UNLABELLED
        versions = self.version + np.cumsum(learnt) - learnt
        self.version += int(learnt.sum())
        return scores.tolist(), versions.tolist()

    def follow(self, parts: Parts) -> None:
        if (stored := parts.get(BASE)) is not None:
            self.version, weights = _MODEL.unpack(stored)
            self.weights = np.frombuffer(weights, np.float32).reshape(-1, 2).copy()
            self.lessons = 0
        for lesson in lessons_after(self.lessons, parts):
            self.run(_LESSON.unpack(lesson))
            self.lessons += 1

    def gauges(self) -> Iterable[Gauge]:
        return [Gauge("model_version", "Labels learnt by this worker's model.", self.version)]


class _Learner(base.GatherProcessor):
    def __init__(self, settings: Classifier) -> None:
        self._model, self._journal = _Model(settings), Journal()

    def receive(self, sender: int, payload: bytes, effects: Effects) -> None:
        self._model.run(_LESSON.unpack(payload))
        self._journal.append(payload)

    def snapshot(self) -> Parts:
        if not self._journal.needs_base:
            return self._journal.increment()
        model = self._model
        return self._journal.start_from(_MODEL.pack((model.version, model.weights.tobytes())))

    def restore(self, parts: Mapping[str, bytes]) -> None:
        self._model.follow(dict(parts))
        self._journal.restore(parts)


class _Source(base.SourceProcessor):
    def __init__(self, name: str, settings: Classifier, model: _Model | None, learns: bool):
        self._name, self._settings, self._model, self._learns = name, settings, model, learns
        named = [settings.id, settings.user, settings.label, *settings.text]
        self._decoder = Decoder(filter(None, named))

    def read(self, batch: Batch, effects: Effects, labelled: bool) -> tuple[list[str], Rows]:
        settings, columns = self._settings, self._decoder.decode(batch.values)
        ids, users = (
            columns.texts(field, 1000).tolist() if field else [""] * len(batch)
            for field in (settings.id, settings.user)
        )
        if settings.id:
            columns.refuse(settings.id, [row for row, id in enumerate(ids) if not id], "is missing")
        fields = [columns.texts(field).tolist() for field in settings.text]
        texts = [" ".join(row) for row in zip(*fields, strict=True)]
        labels = [UNLABELLED] * len(batch)
        if self._learns:
            given = columns.texts(settings.label).tolist()
            labels = [_LABELS.get(as_text(label).lower(), -2) for label in given]
            wrong = np.flatnonzero(np.array(labels) < (0 if labelled else UNLABELLED))
            columns.refuse(settings.label, wrong, "is not 1, 0, true, false, spam or ham")
        effects.rejected.update(columns.problems)
        kept = np.flatnonzero(columns.usable()).tolist()
        rows = [users[i] for i in kept], [texts[i] for i in kept], [labels[i] for i in kept]
        return [ids[i] for i in kept], rows

    def process(self, batch: Batch, effects: Effects) -> None:
        ids, rows = self.read(batch, effects, labelled=self._model is None)
        if self._model is None:
            effects.forwards += [(0, _LESSON.pack(rows))] if ids else []
            return
        for id, user, score, version in zip(ids, rows[0], *self._model.run(rows), strict=True):
            prediction = Prediction(id, self._name, user or None, score, score > 0.5, version, "")
            effects.results.append((id.encode(), msgspec.json.encode(prediction)))


class _Replay(base.Replay):
    def __init__(self, name: str, settings: Classifier) -> None:
        self._labels, self._model = settings.labels, _Model(settings)
        self._source = _Source(name, settings, self._model, learns=True)

    def feed(self, topic: str, batch: Batch, effects: Effects) -> None:
        if topic == self._labels:
            self._model.run(self._source.read(batch, effects, labelled=True)[1])
        else:
            self._source.process(batch, effects)


class ClassifierOperator(base.Operator):
    """Every worker scores its own partitions with a copy of the one learner's model."""

    settings: Classifier

    def __init__(self, pipeline: str, name: str, settings: Classifier) -> None:
        self.name, self.settings = name, settings
        follower = _Model(settings)
        self.sources = [
            base.SourceStage(
                name="score",
                fingerprint={},
                checkpoint_seconds=1.0,
                urgent=True,
                topic=settings.topic,
                processor=lambda: _Source(name, settings, follower, learns=False),
                start=settings.start,
                needs_follower=True,
            ),
            base.SourceStage(
                name="labels",
                fingerprint={},
                checkpoint_seconds=0.25,
                urgent=True,
                topic=settings.labels,
                processor=lambda: _Source(name, settings, None, learns=True),
                forwards=True,
            ),
        ]
        self.gather = base.GatherStage(
            name="learn",
            fingerprint={"bits": settings.bits, "text": settings.text},
            checkpoint_seconds=0.25,
            urgent=True,
            processor=lambda: _Learner(settings),
            max_partitions=1,
            follower=follower,
        )

    def replay(self, as_stream: bool) -> base.Replay:
        return _Replay(self.name, self.settings)

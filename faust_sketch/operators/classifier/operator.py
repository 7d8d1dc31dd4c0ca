"""The classifier's stages: score mail, collect labels, and learn from them in one order."""

from faust_sketch.operators.base import Effects, GatherStage, Gauge, Operator, Replay, SourceStage
from faust_sketch.operators.classifier.engine import Engine
from faust_sketch.operators.classifier.labels import LabelReader
from faust_sketch.operators.classifier.learning import Learner, ModelCopy, recent_quality
from faust_sketch.operators.classifier.model import Model
from faust_sketch.operators.classifier.refs import Origin
from faust_sketch.operators.classifier.scoring import Predictor, Sampler, Scorer
from faust_sketch.operators.classifier.unreported import Unreported
from faust_sketch.schemas.batch import Batch
from faust_sketch.schemas.classifier import Classifier
from faust_sketch.schemas.times import parse_duration

# A label waits for two checkpoints, and must reach every worker within two seconds.
_LABEL_CHECKPOINT_SECONDS = 0.25


class ClassifierReplay(Replay):
    """Scores each row of the mail and then learns its label, if it has one."""

    def __init__(self, name: str, settings: Classifier) -> None:
        self._settings, self._engine = settings, Engine(settings)
        self._predictor = Predictor(name, settings, Origin.FILE)
        self._labels = LabelReader(settings, topics={})
        self._unreported = Unreported(settings)

    @property
    def model(self) -> Model:
        """The model as it has been trained so far."""
        return Model(self._engine)

    def start_from(self, model: bytes) -> None:
        """Continue from an exported model, or raise `StateError` if it does not fit."""
        self._engine = Engine.from_bytes(model, self._settings)

    def feed(self, topic: str, batch: Batch, effects: Effects) -> None:
        engine = self._engine
        if topic == self._settings.labels:
            engine.run(self._labels.read(batch, effects))
            return
        scored, verdicts = self._predictor.predict(engine, batch, effects, self._settings.explain)
        self._unreported.hold(engine, scored, verdicts, batch.now)
        for lesson in self._unreported.release(engine, batch.now):
            engine.run(lesson)


class ClassifierOperator(Operator):
    """Every worker scores its own partitions with a copy of the one learner's model."""

    settings: Classifier
    gather: GatherStage

    def __init__(self, pipeline: str, name: str, settings: Classifier) -> None:
        self.name, self.settings = name, settings
        self.posted_topic = f"{pipeline}.{name}.posted"
        # Posted mail is kept for as long as its refs can be used.
        retention = {"retention.ms": str(parse_duration(settings.label_horizon))}
        self.side_topics = {self.posted_topic: retention}
        self._copy = ModelCopy(settings)
        self._posted = Predictor(name, settings, Origin.POSTED)
        topics: dict[int, str] = {Origin.TOPIC: settings.topic, Origin.POSTED: self.posted_topic}
        self.sources = [
            SourceStage(
                name="score",
                fingerprint=settings.fingerprint
                | {"topic": settings.topic, "where": settings.filter.spelling},
                checkpoint_seconds=1.0,
                urgent=True,
                topic=settings.topic,
                processor=lambda: Scorer(name, settings, self._copy),
                start=settings.start,
                forwards=True,
                needs_follower=True,
            ),
            SourceStage(
                name="labels",
                fingerprint=settings.fingerprint | {"labels": settings.labels},
                checkpoint_seconds=_LABEL_CHECKPOINT_SECONDS,
                urgent=True,
                topic=settings.labels,
                processor=lambda: LabelReader(settings, topics),
                forwards=True,
            ),
        ]
        if settings.presume_good and not settings.classes:
            self.sources.append(
                SourceStage(
                    name="posted",
                    fingerprint={},
                    checkpoint_seconds=1.0,
                    topic=self.posted_topic,
                    processor=lambda: Sampler(name, settings, self._copy),
                    start="latest",
                    forwards=True,
                    needs_follower=True,
                )
            )
        self.gather = GatherStage(
            name="learn",
            fingerprint=settings.fingerprint,
            checkpoint_seconds=_LABEL_CHECKPOINT_SECONDS,
            urgent=True,
            processor=lambda: Learner(settings),
            max_partitions=1,
            follower=self._copy,
        )

    def replay(self, as_stream: bool) -> ClassifierReplay:
        return ClassifierReplay(self.name, self.settings)

    def score(self, batch: Batch, explain: bool) -> Effects:
        """Score records whose partition and offsets are their place in `posted_topic`."""
        effects = Effects()
        _, verdicts = self._posted.predict(self._copy.engine, batch, effects, explain)
        self._copy.note(verdicts.choices)
        return effects

    @property
    def model(self) -> Model:
        """This worker's copy of the model. It is for scoring only."""
        return Model(self._copy.engine)

    def model_gauges(self) -> list[Gauge]:
        """Describe the model and its recent quality, which are the same in every worker."""
        gauges = *self._copy.gauges(), *recent_quality(self._copy.engine)
        return [gauge for gauge in gauges if gauge.name.startswith("model_")]

    def export_model(self) -> bytes:
        """Give this worker's copy of the model, as `Model.from_bytes` reads it."""
        return self._copy.engine.to_bytes()

    def import_payload(self, model: bytes) -> bytes:
        """Give the payload that replaces the learner's model, or raise `StateError`."""
        return Engine.from_bytes(model, self.settings).to_bytes()

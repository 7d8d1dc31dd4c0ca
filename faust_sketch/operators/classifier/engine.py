"""A classifier's state, and the one path by which messages are scored and learnt."""

import math
from itertools import chain
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from faust_sketch.algorithms.arrays import Bools, Float64s, Int64s
from faust_sketch.algorithms.framing import Format
from faust_sketch.algorithms.hashing import hash_texts
from faust_sketch.algorithms.learning import learner_state as state
from faust_sketch.algorithms.learning.features import Features, extract
from faust_sketch.algorithms.learning.learner import score_then_learn
from faust_sketch.algorithms.learning.losses import LOSSES, SQUARED
from faust_sketch.algorithms.learning.readings import standing
from faust_sketch.algorithms.texts import Texts
from faust_sketch.errors import SettingsError, StateError
from faust_sketch.operators.classifier.quality import RECENT_LABELS
from faust_sketch.operators.classifier.vectors import DenseFeatures
from faust_sketch.schemas.classifier import Classifier
from faust_sketch.schemas.messages import Lesson, Messages
from faust_sketch.schemas.times import parse_duration

_ROWS_AT_ONCE = 256  # so that features stay in the processor's cache, and memory bounded


class _Stored(msgspec.Struct):
    settings: dict[str, Any]
    arrays: list[memoryview]  # those of `state.State` and then `Engine.recent`, little-endian


MODEL = Format("model", b"MODL", 1, _Stored)
LESSON = Format("lesson", b"LESN", 1, Lesson, Texts.tolist, lambda _, texts: Texts.of(texts))


class Verdicts(NamedTuple):
    """What the model made of each row, before it learnt from it."""

    scores: Float64s
    choices: Int64s  # GOOD or SPAM, or the number of a class
    ready: Bools
    versions: Int64s
    # What quality is measured by: the score, but with classes that of the row's label.
    assessed: Float64s


class Engine:
    """The same lessons in the same order give the same state, however they are cut up."""

    def __init__(self, settings: Classifier) -> None:
        self.settings = settings
        # How a prediction writes each choice.
        self.names: list[bool | str] = [*settings.class_names] or [False, True]
        self.state = state.untrained(settings.bits, settings.user is not None, len(self.names))
        self.recent = np.empty((0, 3))  # assessed score, choice and label of the latest labels
        self._dense = DenseFeatures(settings.kernel)
        odds = 1 if settings.classes else settings.threshold / (1 - settings.threshold)
        self.rules = state.Rules(
            has_users=settings.user is not None,
            bias_only=settings.personalise == "bias",
            loss=LOSSES.index(settings.chosen_loss),
            l2=settings.l2,
            ready_after=settings.ready_after,
            horizon=parse_duration(settings.label_horizon),
            threshold=math.log(odds),
            false_positive_rate=settings.false_positive_rate or 0.0,
        )

    @property
    def version(self) -> int:
        """The number of labels learnt."""
        return int(self.state.examples[: state.PRESUMED_GOOD].sum())

    @property
    def ready(self) -> bool:
        """Whether it has seen enough of two classes to flag anything."""
        return standing(self.state.examples, self.state.totals, self.rules.ready_after)[0]

    @property
    def shortfall(self) -> int:
        """How many unreported messages it would learn as good, or -1 if it needs none."""
        return standing(self.state.examples, self.state.totals, self.rules.ready_after)[1]

    @property
    def threshold(self) -> float:
        """The score above which a message is flagged now."""
        shift = self.state.totals[state.THRESHOLD_SHIFT] if self.rules.false_positive_rate else 0
        return 0.5 + math.tanh((self.rules.threshold + shift) / 2) / 2

    @property
    def nbytes(self) -> int:
        """Memory held once all of it has been written to."""
        return sum(array.nbytes for array in (*self.state, self.recent))

    def score(self, messages: Messages) -> Verdicts:
        """Score messages and learn nothing."""
        rows = len(messages)
        return self.run(Lesson(messages, [state.UNLABELLED] * rows, [0] * rows))

    def run(self, lesson: Lesson) -> Verdicts:
        """Score each row, and then do what its label asks."""
        messages = lesson.messages
        labels, times = np.array([lesson.labels, lesson.times], np.int64)
        users, ids = keys_of(messages.users + messages.ids).reshape(2, -1)
        chances = np.empty((len(labels), len(self.settings.classes) or 1))
        outcomes = np.zeros((len(labels), 4), np.int64)
        for first in range(0, len(labels), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            arguments: tuple[Any, ...] = (*self.state, *self.rules, *self.features(messages, rows))
            columns = (column[rows] for column in (users, ids, labels, times, chances, outcomes))
            score_then_learn(*arguments, *columns)
        versions, ready, choices, learnt = outcomes.T
        scores = assessed = chances[:, 0]
        if self.settings.classes:
            if self.rules.loss == SQUARED:  # it holds margins short, which leaves scores too timid
                chances *= chances
            chances += np.finfo(float).tiny  # every head may be sure that the class is not its own
            chances /= chances.sum(axis=1, keepdims=True)
            scores, assessed = chances[np.arange(len(labels)), [choices, labels.clip(0)]]
        if learnt.any():
            latest = np.column_stack([assessed, choices, labels])[learnt == 1]
            self.recent = np.concatenate([self.recent, latest])[-RECENT_LABELS:]
        return Verdicts(scores, choices, ready == 1, versions, assessed)

    def features(self, messages: Messages, rows: slice = slice(None)) -> Features:
        """Give the features of one or more rows."""
        texts = Texts.joined([field.take(rows) for field in messages.texts])
        categories = Texts.of(_joined(messages.categories, rows))
        numbers = np.array(_joined(messages.numbers, rows)).reshape(-1, len(messages.ids[rows]))
        dense = self._dense.of(_joined(messages.vectors, rows), numbers)
        return extract(texts, categories, numbers, dense)

    def to_bytes(self) -> bytes:
        """Serialise the settings and the whole state."""
        arrays = [array.ravel().view(np.uint8).data for array in (*self.state, self.recent)]
        return MODEL.pack(_Stored(msgspec.structs.asdict(self.settings), arrays))

    @classmethod
    def from_bytes(cls, data: bytes, settings: Classifier | None = None) -> Self:
        """Read a model, to be run under its own settings or under others that fit it."""
        stored = MODEL.unpack(data)
        try:
            own = Classifier.load(stored.settings, "model")
        except SettingsError as error:
            raise StateError(f"the model has settings that cannot be used: {error}") from None
        engine = cls(settings or own)
        for key, value in engine.settings.fingerprint.items():
            if own.fingerprint[key] != value:
                trained = own.fingerprint[key]
                was, now = (own.user, engine.settings.user) if key == "user" else (trained, value)
                raise StateError(
                    f"the model was trained with {key} = {was!r}, not {now!r}; "
                    "use that setting, or train a new model"
                )
        arrays: tuple[Any, ...] = engine.state
        try:
            for array, content in zip(arrays, stored.arrays[:-1], strict=True):
                array[:] = np.frombuffer(content, array.dtype).reshape(array.shape)
            engine.recent = np.frombuffer(stored.arrays[-1]).reshape(-1, 3).copy()
        except ValueError:
            raise StateError("the model is damaged: its arrays do not fit its settings") from None
        if not (np.isfinite(engine.state.weights).all() and np.isfinite(engine.state.totals).all()):
            raise StateError("the model is damaged: it holds numbers that are not finite")
        return engine


def _joined(fields: list[list[Any]], rows: slice) -> list[Any]:
    return list(chain.from_iterable(field[rows] for field in fields))


def keys_of(names: list[str]) -> Int64s:
    """Hash users or ids into odd keys, since tables keep 0 for an empty row."""
    texts = Texts.of(names)
    return np.where(texts.lengths, hash_texts(texts)[0].view(np.int64) | 1, state.ANONYMOUS)

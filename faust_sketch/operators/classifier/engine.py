"""A classifier's state, and the one path by which messages are scored and learnt."""

import math
from itertools import chain
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from faust_sketch.algorithms import learner_state as state
from faust_sketch.algorithms.arrays import Bools, Float64s, Int64s
from faust_sketch.algorithms.features import Features, extract
from faust_sketch.algorithms.framing import Format
from faust_sketch.algorithms.hashing import hash_texts
from faust_sketch.algorithms.learner import score_then_learn
from faust_sketch.algorithms.texts import Texts
from faust_sketch.errors import SettingsError, StateError
from faust_sketch.operators.classifier.quality import RECENT_LABELS
from faust_sketch.schemas.classifier import Classifier
from faust_sketch.schemas.messages import Lesson, Messages
from faust_sketch.schemas.times import parse_duration

_ROWS_AT_ONCE = 256  # so that features stay in the processor's cache, and memory bounded


class _Stored(msgspec.Struct):
    settings: dict[str, Any]
    arrays: list[memoryview]  # those of `state.State` and then `Engine.recent`, little-endian


MODEL = Format("model", b"MODL", 1, _Stored)
LESSON = Format("lesson", b"LESN", 1, Lesson)


class Verdicts(NamedTuple):
    """What the model made of each row, before it learnt from it."""

    scores: Float64s
    flagged: Bools
    ready: Bools
    versions: Int64s


class Engine:
    """The same lessons in the same order give the same state, however they are cut up."""

    def __init__(self, settings: Classifier) -> None:
        self.settings = settings
        self.state = state.untrained(settings.bits, settings.user is not None)
        self.recent = np.empty((0, 3))  # score, verdict and label of the latest labels
        self.rules = state.Rules(
            has_users=settings.user is not None,
            bias_only=settings.personalise == "bias",
            ready_after=settings.ready_after,
            horizon=parse_duration(settings.label_horizon),
            threshold=math.log(settings.threshold / (1 - settings.threshold)),
            false_positive_rate=settings.false_positive_rate or 0.0,
        )

    @property
    def version(self) -> int:
        """The number of labels learnt."""
        return int(self.state.totals[state.GOOD] + self.state.totals[state.SPAM])

    @property
    def ready(self) -> bool:
        """Whether it has seen enough of both classes to flag anything."""
        return state.standing(self.state.totals, self.rules.ready_after)[0]

    @property
    def shortfall(self) -> int:
        """About how many unreported messages it would learn as good, or -1 if it needs none."""
        return state.standing(self.state.totals, self.rules.ready_after)[1]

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
        scores, outcomes = np.empty(len(labels)), np.zeros((len(labels), 4), np.int64)
        for first in range(0, len(labels), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            arguments: tuple[Any, ...] = (*self.state, *self.rules, *features_of(messages, rows))
            columns = (column[rows] for column in (users, ids, labels, times, scores, outcomes))
            score_then_learn(*arguments, *columns)
        versions, ready, flagged, learnt = outcomes.T
        if learnt.any():
            latest = np.column_stack([scores, flagged, labels])[learnt == 1]
            self.recent = np.concatenate([self.recent, latest])[-RECENT_LABELS:]
        return Verdicts(scores, flagged == 1, ready == 1, versions)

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
                raise StateError(
                    f"the model was trained with {key} = {getattr(own, key)!r}, not "
                    f"{getattr(settings, key)!r}; use that setting, or train a new model"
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


def features_of(messages: Messages, rows: slice = slice(None)) -> Features:
    """Give the features of one or more rows."""
    count = len(messages.ids[rows])
    texts, categories = (
        Texts.of(list(chain.from_iterable(field[rows] for field in fields)))
        for fields in (messages.texts, messages.categories)
    )
    numbers = np.array([field[rows] for field in messages.numbers]).reshape(-1, count)
    return extract(count, texts, categories, numbers)


def keys_of(names: list[str]) -> Int64s:
    """Hash users or ids into odd keys, since tables keep 0 for an empty row."""
    texts = Texts.of(names)
    return np.where(texts.lengths, hash_texts(texts)[0].view(np.int64) | 1, state.ANONYMOUS)

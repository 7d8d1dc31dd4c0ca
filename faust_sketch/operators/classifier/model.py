"""The classifier in plain Python, without Kafka."""

import time
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, Self

import msgspec

from faust_sketch.algorithms.learning.learner_state import RESET, UNLABELLED
from faust_sketch.errors import InputError
from faust_sketch.operators.classifier.engine import Engine, Verdicts
from faust_sketch.operators.classifier.explain import explain
from faust_sketch.schemas.classifier import Classifier, Explanation
from faust_sketch.schemas.columns import Columns
from faust_sketch.schemas.messages import Lesson, MessageReader, Messages

Message = Mapping[str, Any]

_ROWS_AT_ONCE = 1000
_NO_TOPICS = {"topic": "messages", "labels": "labels", "output": "predictions"}


class Verdict(msgspec.Struct, frozen=True, gc=False):
    """As in a prediction."""

    score: float
    label: bool | str
    ready: bool


class Model:
    """Scores and learns as a worker does, and shares its file format.

    >>> model = Model.untrained(text=["text"], bits=16, ready_after=1, threshold=0.6)
    >>> _ = model.learn([{"text": "cheap pills now", "label": 1}, {"text": "lunch?", "label": 0}])
    >>> model.score({"text": "CHEAP P1LLS N0W"}).label, model.version
    (True, 2)
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._reader = MessageReader(engine.settings)

    @classmethod
    def untrained(cls, **settings: Any) -> Self:
        """Start from a classifier's settings, of which the topics may be left out."""
        return cls(Engine(Classifier.load(_NO_TOPICS | settings, "classifier")))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read a model, or raise `StateError`."""
        return cls(Engine.from_bytes(data))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a model from a file."""
        return cls.from_bytes(Path(path).read_bytes())

    def to_bytes(self) -> bytes:
        """Serialise the settings and all that was learnt."""
        return self._engine.to_bytes()

    def save(self, path: str | Path) -> None:
        """Write the model to a file. One that is there stays whole until the new one is."""
        unfinished = Path(f"{path}.unfinished")
        unfinished.write_bytes(self.to_bytes())
        unfinished.replace(path)

    @property
    def settings(self) -> Classifier:
        """The settings that it runs under."""
        return self._engine.settings

    @property
    def version(self) -> int:
        """The number of labels learnt."""
        return self._engine.version

    def score(self, message: Message) -> Verdict:
        """Score a message, which needs no id."""
        return self.score_many([message])[0]

    def score_many(self, messages: Iterable[Message]) -> list[Verdict]:
        """Score messages, at a small part of the cost of one at a time."""
        scored = (self._engine.score(self._read(chunk)) for chunk in _chunks(messages))
        return self._verdicts(scored)

    def explain(self, message: Message) -> Explanation:
        """Give the words that weigh most in a message's score."""
        return explain(self._engine, self._read([message]))

    def learn(self, messages: Message | Iterable[Message]) -> list[Verdict]:
        """Learn from labelled messages in order, and give the verdict that each had just before.

        An unusable one raises `InputError`.
        """
        chunks = _chunks([messages] if isinstance(messages, Mapping) else messages)
        return self._verdicts(map(self._engine.run, map(self._lesson, chunks)))

    def reset(self, user: str) -> None:
        """Give a user the global verdicts again."""
        self._engine.run(Lesson(Messages([""], [user], [], [], [], []), [RESET], [0]))

    def _read(self, messages: list[Message]) -> Messages:
        columns = self._columns(messages)
        read = self._reader.messages(columns, named=False)
        _check(columns)
        return read

    def _lesson(self, messages: list[Message]) -> Lesson:
        columns = self._columns(messages)
        read, labels = self._reader.messages(columns), self._reader.labels(columns)
        unlabelled = [row for row, label in enumerate(labels) if label == UNLABELLED]
        columns.refuse(self.settings.label, unlabelled, "is missing")
        _check(columns)
        return Lesson(read, labels, [time.time_ns() // 10**6] * len(messages))

    def _columns(self, messages: list[Message]) -> Columns:
        try:
            return self._reader.take(messages)
        except (AttributeError, TypeError, ValueError, RecursionError) as error:
            raise InputError(f"a message must be a dict of what JSON can hold: {error}") from None

    def _verdicts(self, scored: Iterable[Verdicts]) -> list[Verdict]:
        verdicts: list[Verdict] = []
        for scores, choices, ready, *_ in scored:
            labels = map(self._engine.names.__getitem__, choices.tolist())
            verdicts += map(Verdict, scores.tolist(), labels, ready.tolist())
        return verdicts


def _chunks(messages: Iterable[Message]) -> Iterator[list[Message]]:
    remaining = iter(messages)
    while chunk := list(islice(remaining, _ROWS_AT_ONCE)):
        yield chunk


def _check(columns: Columns) -> None:
    if columns.problems:
        raise InputError(f"a message cannot be used: {columns.problems[min(columns.problems)]}")

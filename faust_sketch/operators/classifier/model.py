"""The classifier in plain Python, without Kafka."""

import time
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from faust_sketch.algorithms.learning.learner_state import RESET, UNLABELLED
from faust_sketch.errors import InputError
from faust_sketch.operators.classifier.engine import Engine
from faust_sketch.operators.classifier.explain import explain
from faust_sketch.schemas.classifier import Classifier, Explanation
from faust_sketch.schemas.columns import Columns
from faust_sketch.schemas.messages import Lesson, MessageReader, Messages

Message = Mapping[str, Any]

_ROWS_AT_ONCE = 1000
_NO_TOPICS = {"topic": "messages", "labels": "labels", "output": "predictions"}


class Verdict(NamedTuple):
    """As in a prediction."""

    score: float
    label: bool | str
    ready: bool


class Model:
    """Scores and learns as a worker does, and shares its file format.

    >>> model = Model.untrained(text=["text"], bits=16, ready_after=1, threshold=0.6)
    >>> model.learn([{"text": "cheap pills now", "label": 1}, {"text": "lunch?", "label": 0}])
    >>> model.score({"text": "CHEAP P1LLS N0W"}).label, model.version
    (True, 2)
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._named = MessageReader(engine.settings)
        self._nameless = MessageReader(msgspec.structs.replace(engine.settings, id=None))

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
        scores, choices, ready, *_ = self._engine.score(self._read(message))
        return Verdict(float(scores[0]), self._engine.names[choices[0]], bool(ready[0]))

    def explain(self, message: Message) -> Explanation:
        """Give the words that weigh most in a message's score."""
        return explain(self._engine, self._read(message))

    def learn(self, messages: Message | Iterable[Message]) -> None:
        """Learn from labelled messages in order. An unusable one raises `InputError`."""
        remaining = iter([messages] if isinstance(messages, Mapping) else messages)
        while chunk := list(islice(remaining, _ROWS_AT_ONCE)):
            columns = _decode(self._named, chunk)
            read, labels = self._named.messages(columns), self._named.labels(columns)
            unlabelled = [row for row, label in enumerate(labels) if label == UNLABELLED]
            columns.refuse(self.settings.label, unlabelled, "is missing")
            _check(columns)
            self._engine.run(Lesson(read, labels, [time.time_ns() // 10**6] * len(chunk)))

    def reset(self, user: str) -> None:
        """Give a user the global verdicts again."""
        self._engine.run(Lesson(Messages([""], [user], [], [], [], []), [RESET], [0]))

    def _read(self, message: Message) -> Messages:
        columns = _decode(self._nameless, [message])
        read = self._nameless.messages(columns)
        _check(columns)
        return read


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}")


_encode = msgspec.json.Encoder(enc_hook=_plain).encode


def _decode(reader: MessageReader, messages: list[Message]) -> Columns:
    try:
        return reader.decode([_encode(dict(message)) for message in messages])
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"a message must be a dict of what JSON can hold: {error}") from None


def _check(columns: Columns) -> None:
    if columns.problems:
        raise InputError(f"a message cannot be used: {columns.problems[min(columns.problems)]}")

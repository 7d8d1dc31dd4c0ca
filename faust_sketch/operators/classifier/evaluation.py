"""Test-then-train over labelled rows: the global model beside the personalised one."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np

from faust_sketch.algorithms.arrays import Float64s, Int64s, Uint8s
from faust_sketch.algorithms.learning.learner_state import SPAM, UNLABELLED
from faust_sketch.operators.base import Effects
from faust_sketch.operators.classifier.engine import Engine
from faust_sketch.operators.classifier.quality import Quality, assess, roc_curve
from faust_sketch.operators.classifier.refs import Origin
from faust_sketch.operators.classifier.scoring import Predictor
from faust_sketch.schemas.batch import Batch
from faust_sketch.schemas.classifier import Classifier
from faust_sketch.schemas.messages import Lesson

Rows = TypeVar("Rows", bound=Batch)

_LEARNING_POINTS = 40


class Result(NamedTuple):
    """How one model did."""

    quality: Quality
    false_positive_rates: Float64s  # these two are the ROC curve, empty with classes
    true_positive_rates: Float64s
    labels_seen: Int64s  # and these the learning curve: the loss since the point before
    log_losses: Float64s


class Report(NamedTuple):
    """The results are "global", and "personalised" if the settings name a user."""

    results: dict[str, Result]
    unlabelled: int


def evaluate(
    settings: Classifier,
    batches: Iterable[Rows],
    on_read: Callable[[Rows, dict[int, str]], None] | None = None,
) -> Report:
    """Score each labelled row and then learn from it. A few bytes are kept per row and model.

    `on_read` is given each batch, and the reasons for which rows of it were rejected.
    """
    alone = msgspec.structs.replace(settings, user=None, personalise="features")
    engines = {"global": Engine(alone)}
    if settings.user:
        engines["personalised"] = Engine(settings)
    reader = Predictor("", settings, Origin.FILE)
    scores: dict[str, list[Float64s]] = {name: [np.empty(0)] for name in engines}
    choices = {name: [np.empty(0, np.uint8)] for name in engines}
    labels, unlabelled = [np.empty(0, np.uint8)], 0
    for batch in batches:
        lesson, rows = reader.read(batch, effects := Effects())
        if on_read:
            on_read(batch, effects.rejected)
        lesson = lesson.take(np.flatnonzero(np.not_equal(lesson.labels, UNLABELLED)).tolist())
        unlabelled += len(rows) - len(lesson.labels)
        labels.append(np.array(lesson.labels, np.uint8))
        for name, engine in engines.items():
            verdicts = engine.run(lesson if engine.rules.has_users else _without_users(lesson))
            scores[name].append(verdicts.assessed)
            choices[name].append(verdicts.choices.astype(np.uint8))
    truth, has_classes = np.hstack(labels), bool(settings.classes)
    results = {
        name: _result(np.hstack(scores[name]), np.hstack(choices[name]), truth, has_classes)
        for name in engines
    }
    return Report(results, unlabelled)


def _without_users(lesson: Lesson) -> Lesson:
    """Move the user into the id, so that two users' labels of one message stay two labels."""
    messages = lesson.messages
    ids = [f"{len(user)}:{user}{id}" for user, id in zip(messages.users, messages.ids, strict=True)]
    anonymous = msgspec.structs.replace(messages, ids=ids, users=[""] * len(ids))
    return Lesson(anonymous, lesson.labels, lesson.times)


def _result(scores: Float64s, choices: Uint8s, labels: Uint8s, has_classes: bool) -> Result:
    quality, losses = assess(scores, choices, labels, has_classes)
    count = len(labels)
    ends = np.unique(np.geomspace(1, max(count, 1), _LEARNING_POINTS).round().astype(np.int64))
    ends = ends[(ends <= count) & (ends >= min(20, count))]
    means = np.diff(np.cumsum(losses)[ends - 1], prepend=0) / np.diff(ends, prepend=0)
    roc = (np.empty(0), np.empty(0)) if has_classes else roc_curve(scores, labels == SPAM)
    return Result(quality, *roc, ends, means)

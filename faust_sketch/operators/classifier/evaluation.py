"""Test-then-train over labelled rows: the global model beside the personalised one."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np

from faust_sketch.algorithms.arrays import Bools, Float64s, Int64s
from faust_sketch.algorithms.learner_state import SPAM, UNLABELLED
from faust_sketch.operators.base import Effects
from faust_sketch.operators.classifier.engine import Engine
from faust_sketch.operators.classifier.quality import Quality, log_losses, measure, roc_curve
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
    false_positive_rates: Float64s  # these two are the ROC curve
    true_positive_rates: Float64s
    labels_seen: Int64s  # and these the learning curve: the loss since the point before
    log_losses: Float64s


class Report(NamedTuple):
    """The results are "global", and "personalised" if the settings name a user."""

    results: dict[str, Result]
    unlabelled: int
    rejected: int


def evaluate(
    settings: Classifier,
    batches: Iterable[Rows],
    on_read: Callable[[Rows, dict[int, str]], None] | None = None,
) -> Report:
    """Score each labelled row and then learn from it. Ten bytes are kept per row and model.

    `on_read` is given each batch, and the reasons for which rows of it were rejected.
    """
    alone = msgspec.structs.replace(settings, user=None, personalise="features")
    engines = {"global": Engine(alone)}
    if settings.user:
        engines["personalised"] = Engine(settings)
    reader = Predictor("", settings, Origin.FILE)
    scores: dict[str, list[Float64s]] = {name: [np.empty(0)] for name in engines}
    flagged: dict[str, list[Bools]] = {name: [np.empty(0, np.bool_)] for name in engines}
    spam, unlabelled, rejected = [np.empty(0, np.bool_)], 0, 0
    for batch in batches:
        lesson, rows = reader.read(batch, effects := Effects())
        if on_read:
            on_read(batch, effects.rejected)
        lesson = lesson.take(np.flatnonzero(np.not_equal(lesson.labels, UNLABELLED)).tolist())
        rejected += len(effects.rejected)
        unlabelled += len(rows) - len(lesson.labels)
        spam.append(np.equal(lesson.labels, SPAM))
        for name, engine in engines.items():
            verdicts = engine.run(lesson if engine.rules.has_users else _without_users(lesson))
            scores[name].append(verdicts.scores)
            flagged[name].append(verdicts.flagged)
    results = {
        name: _result(np.hstack(scores[name]), np.hstack(flagged[name]), np.hstack(spam))
        for name in engines
    }
    return Report(results, unlabelled, rejected)


def _without_users(lesson: Lesson) -> Lesson:
    """Move the user into the id, so that two users' labels of one message stay two labels."""
    messages = lesson.messages
    ids = [f"{len(user)}:{user}{id}" for user, id in zip(messages.users, messages.ids, strict=True)]
    anonymous = msgspec.structs.replace(messages, ids=ids, users=[""] * len(ids))
    return Lesson(anonymous, lesson.labels, lesson.times)


def _result(scores: Float64s, flagged: Bools, spam: Bools) -> Result:
    ends = np.unique(np.geomspace(1, max(len(spam), 1), _LEARNING_POINTS).round().astype(np.int64))
    ends = ends[(ends <= len(spam)) & (ends >= min(20, len(spam)))]
    totals = np.cumsum(log_losses(scores, spam))[ends - 1]
    losses = np.diff(totals, prepend=0) / np.diff(ends, prepend=0)
    return Result(measure(scores, flagged, spam), *roc_curve(scores, spam), ends, losses)

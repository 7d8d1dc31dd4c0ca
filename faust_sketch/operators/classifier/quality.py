"""How well scores that were given before their labels were known agree with those labels."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from faust_sketch.algorithms.arrays import Bools, Float64s
from faust_sketch.algorithms.learning.learner_state import SPAM
from faust_sketch.operators.base import Gauge

RECENT_LABELS = 5000
_LATEST_LABELS = 250  # those that the drift signal compares with the rest
_SUREST = 1e-15


class Quality(NamedTuple):
    """The usual measures. One that these labels leave undefined is NaN."""

    labels: int
    log_loss: float
    accuracy: float
    auc: float = np.nan
    precision: float = np.nan
    recall: float = np.nan
    false_positive_rate: float = np.nan
    missed_at_one_percent: float = np.nan  # of spam, when 1% of good mail may be flagged


def assess(
    scores: Float64s, choices: NDArray[Any], labels: NDArray[Any], has_classes: bool
) -> tuple[Quality, Float64s]:
    """Give the measures and each row's loss. With classes, a score is that of the row's label."""
    if has_classes:
        losses = log_losses(scores, np.ones(len(scores), np.bool_))
        return Quality(len(labels), _mean(losses), _mean(choices == labels)), losses
    spam = labels == SPAM
    return measure(scores, choices == SPAM, spam), log_losses(scores, spam)


def measure(scores: Float64s, flagged: Bools, spam: Bools) -> Quality:
    """Compare scores and verdicts with the truth.

    >>> scores = np.array([0.1, 0.4, 0.35, 0.8])
    >>> measure(scores, scores > 0.5, np.array([False, False, True, True]))[2:]
    (0.75, 0.75, 1.0, 0.5, 0.0, 0.5)
    """
    false_rates, true_rates = roc_curve(scores, spam)
    ranked = spam.any() and not spam.all()
    return Quality(
        labels=len(spam),
        log_loss=_mean(log_losses(scores, spam)),
        accuracy=_mean(flagged == spam),
        auc=float(np.trapezoid(true_rates, false_rates)) if ranked else np.nan,
        precision=_mean(spam[flagged]),
        recall=_mean(flagged[spam]),
        false_positive_rate=_mean(flagged[~spam]),
        missed_at_one_percent=float(1 - true_rates[false_rates <= 0.01][-1]) if ranked else np.nan,
    )


def roc_curve(scores: Float64s, spam: Bools) -> tuple[Float64s, Float64s]:
    """Give the false and the true positive rate at every threshold, from the highest down."""
    order = np.argsort(-scores)
    last_of_ties = np.diff(scores[order], append=-1.0) != 0
    good, caught = (np.r_[0, np.cumsum(kind[order])[last_of_ties]] for kind in (~spam, spam))
    return good / max(good[-1], 1), caught / max(caught[-1], 1)


def log_losses(scores: Float64s, spam: Bools) -> Float64s:
    """Give each score's loss."""
    losses: Float64s = -np.log(np.maximum(np.where(spam, scores, 1 - scores), _SUREST))
    return losses


def drift(losses: Float64s) -> float:
    """Say by how many standard errors the latest losses exceed those before them."""
    earlier, latest = losses[:-_LATEST_LABELS], losses[-_LATEST_LABELS:]
    if len(earlier) < _LATEST_LABELS:
        return 0.0
    # The floor keeps one mistake from counting as drift in a model that had made none.
    error = np.sqrt(max(losses.var(), 0.01) * (1 / len(earlier) + 1 / len(latest)))
    return float((latest.mean() - earlier.mean()) / error)


def quality_gauges(quality: Quality, losses: Float64s) -> Iterator[Gauge]:
    """Describe recent labels to Prometheus, leaving out what they do not define."""
    for name in ("log_loss", "accuracy", "auc", "precision", "recall", "false_positive_rate"):
        if not np.isnan(value := getattr(quality, name)):
            text = f"Test-then-train {name.replace('_', ' ')} over recent labels."
            yield Gauge(f"model_{name}", text, value)
    text = "Standard errors by which the latest labels' loss exceeds that of those before."
    yield Gauge("model_drift", text, drift(losses))


def _mean(values: Float64s | Bools) -> float:
    return float(values.mean()) if len(values) else np.nan

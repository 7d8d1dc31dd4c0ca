"""Rows through the classifier's replay, and a generated stream of many users' mail."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from faust_sketch.operators.base import Effects
from faust_sketch.operators.classifier import ClassifierOperator
from faust_sketch.operators.classifier.quality import Quality, measure
from faust_sketch.schemas.batch import FileBatch
from faust_sketch.schemas.classifier import Classifier, Prediction

Row = dict[str, Any]

BATCH = 1000
USERS, MESSAGES = 400_000, 1_500_000
_VOCABULARY, _NEWSLETTERS, _WORDS = 30_000, 20, 20
_decode = msgspec.json.Decoder(Prediction).decode


def operator(**settings: Any) -> ClassifierOperator:
    """Make a classifier with defaults for all but these settings."""
    table = {"topic": "mail", "labels": "labels", "output": "scored", "id": "id", "text": ["text"]}
    return ClassifierOperator("bench", "spam", Classifier.load(table | settings, "spam"))


def batches(rows: list[Row]) -> Iterator[FileBatch]:
    """Encode rows as a worker would get them."""
    for first in range(0, len(rows), BATCH):
        values = [msgspec.json.encode(row) for row in rows[first : first + BATCH]]
        yield FileBatch(values, 0, 0, list(range(first, first + len(values))))


class Filter:
    """One replay, fed by turns with mail and with labels."""

    def __init__(self, **settings: Any) -> None:
        self.replay = operator(**settings).replay(as_stream=False)

    def feed(self, rows: list[Row], topic: str = "mail") -> np.ndarray:
        """Give each row's score and verdict. Mail with a label is learnt after it is scored."""
        effects = Effects()
        for batch in batches(rows):
            self.replay.feed(topic, batch, effects)
        if effects.rejected:
            raise SystemExit(f"rows were rejected: {effects.rejected}")
        predictions = [_decode(value) for _, value in effects.results]
        return np.array([(prediction.score, prediction.label) for prediction in predictions])


def unlabelled(rows: list[Row]) -> list[Row]:
    """Hide the labels."""
    return [row | {"label": None} for row in rows]


def quality(verdicts: np.ndarray, labels: Any) -> Quality:
    """Compare what `Filter.feed` gave with the truth."""
    return measure(verdicts[:, 0], verdicts[:, 1] == 1, np.asarray(labels) == 1)


def crowd() -> Iterator[tuple[list[Row], np.ndarray, np.ndarray, np.ndarray]]:
    """Give lots of mail, with the truth, each user's rank in activity, and if they ever label.

    Every user gets a message, and the rest go out by Zipf's law. Good mail, spam and each of 20
    newsletters draw a fifth of their words from a list of their own. Each user dislikes each
    newsletter with probability 0.4. One user in five labels, and labels half of their mail.
    """
    random = np.random.default_rng(0)
    activity = 1 / np.arange(1, USERS + 1)
    busy = random.choice(USERS, MESSAGES - USERS, p=activity / activity.sum())
    order = random.permutation(np.concatenate([np.arange(USERS), busy]))
    labels_ever, dislikes = random.random(USERS) < 0.2, random.random((USERS, _NEWSLETTERS)) < 0.4
    letters = np.array(list("abcdefghjkmnopqrstuvwxyz"))
    words = np.array(["".join(word) for word in random.choice(letters, (_VOCABULARY, 6))], object)
    topics = random.integers(_VOCABULARY, size=(2 + _NEWSLETTERS, 500))
    shares = [0.45, 0.3] + [0.25 / _NEWSLETTERS] * _NEWSLETTERS
    for lot, users in enumerate(np.split(order, 150)):
        kinds, shape = random.choice(len(shares), len(users), p=shares), (len(users), _WORDS)
        spam = np.where(kinds < 2, kinds == 1, dislikes[users, kinds - 2])
        common = (_VOCABULARY ** random.random(shape)).astype(int)
        topical = topics[kinds[:, None], (500 ** random.random(shape)).astype(int)]
        texts = words[np.where(random.random(shape) < 0.2, topical, common)].tolist()
        told = labels_ever[users] & (random.random(len(users)) < 0.5)
        labels = np.where(told, spam, None).tolist()
        rows = [
            {"id": f"{lot}-{row}", "user": f"u{user}", "text": " ".join(text), "label": label}
            for row, (user, text, label) in enumerate(zip(users, texts, labels, strict=True))
        ]
        yield rows, spam, users, labels_ever[users]

"""Find the words that weighed most in a score.

Hashes cannot be turned back into words. So each word, and each pair of neighbours, is hashed again
as a message of its own, and is credited with the features that it shares with the real one.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from string import punctuation
from typing import Any, NamedTuple

import numpy as np

from faust_sketch.algorithms.arrays import Float32Rows, Uint32s
from faust_sketch.algorithms.learning.features import HEAD, TAIL, VIEWS
from faust_sketch.algorithms.learning.learner import TAIL_HANDICAP
from faust_sketch.algorithms.learning.readings import contributions
from faust_sketch.algorithms.texts import Texts
from faust_sketch.operators.classifier.engine import Engine, keys_of
from faust_sketch.schemas.classifier import Explanation, Reason
from faust_sketch.schemas.messages import Messages, text_names

_MOST_REASONS = 10
_LONGEST_REASON = 60
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")


class _Piece(NamedTuple):
    field: int  # counting texts, then categories, then numbers
    content: str | float
    words: tuple[str, ...]  # which share its credit


def explain(engine: Engine, message: Messages) -> Explanation:
    """Explain the score of a single message."""
    settings = engine.settings
    head = int(engine.score(message).choices[0]) if settings.classes else 0
    hashes, parts = _weigh(engine, message, head)
    # A kernel mixes all numbers into every one of its features, so none can be credited.
    numbers = [] if settings.kernel else settings.numbers
    fields = [*text_names(settings), *settings.categories, *numbers]
    credits: dict[tuple[str, str], Float32Rows] = {}
    for field, name in enumerate(fields):
        if not (pieces := list(_pieces(message, field))):
            continue
        features = engine.features(_as_messages(pieces, message))
        known, first = np.unique(features.hashes[: features.bounds[-1]], return_index=True)
        owners = (np.searchsorted(features.bounds, first, side="right") - 1) // VIEWS
        shared = np.flatnonzero(np.isin(hashes, known) & (hashes != 0))
        for index, owner in zip(shared, owners[known.searchsorted(hashes[shared])], strict=True):
            for word in (words := pieces[owner].words):
                credit = credits.setdefault((name, word), np.zeros(2, np.float32))
                credit += parts[:, index] / len(words)
    return Explanation(*(_heaviest(credits, owner) for owner in range(2)))


def _weigh(engine: Engine, message: Messages, head: int) -> tuple[Uint32s, Float32Rows]:
    """Give the features of the view that decides the score, and what each of them adds."""
    hashes, values, bounds = engine.features(message)
    hashes, parts = hashes[: bounds[-1]], np.zeros((2, bounds[-1]), np.float32)
    weights, users, *_ = engine.state
    user = int(keys_of(message.users)[0])
    contributions(weights, users, engine.rules.has_users, user, head, hashes, values, parts)
    if engine.rules.bias_only:
        parts[1, hashes != 0] = 0
    whole, tail = slice(bounds[1]), slice(bounds[1], None)
    by_tail = bounds[2] > bounds[1] and parts[:, tail].sum() - TAIL_HANDICAP > parts[:, whole].sum()
    view = tail if by_tail and not engine.settings.classes else whole
    return hashes[view], parts[:, view]


def _pieces(message: Messages, field: int) -> Iterator[_Piece]:
    fields: list[Any] = [*map(Texts.tolist, message.texts), *message.categories, *message.numbers]
    (value,) = fields[field]
    if field >= len(message.texts):
        if value == value and value != "":
            yield _Piece(field, value, (str(value)[:_LONGEST_REASON],))
        return
    text = " ".join(value.split())
    found = list(_WORD.finditer(text := text[:HEAD] + text[HEAD:][-TAIL:]))
    for word in found:
        yield _Piece(field, word[0], (_shown(word[0]),))
    for one, two in pairwise(found):
        yield _Piece(field, text[one.start() : two.end()], (_shown(one[0]), _shown(two[0])))


def _shown(word: str) -> str:
    return (word.strip(punctuation) or word).lower()[:_LONGEST_REASON]


def _as_messages(pieces: list[_Piece], like: Messages) -> Messages:
    blank, missing = [""] * len(pieces), [np.nan] * len(pieces)
    texts, categories = len(like.texts), len(like.categories)
    fields: list[Any] = [blank] * (texts + categories) + [missing] * len(like.numbers)
    fields[pieces[0].field] = [piece.content for piece in pieces]
    columns, others = list(map(Texts.of, fields[:texts])), fields[texts:]
    return Messages(blank, blank, columns, others[:categories], others[categories:], [])


def _heaviest(credits: dict[tuple[str, str], Float32Rows], owner: int) -> list[Reason]:
    reasons = [Reason(*key, round(float(credit[owner]), 4)) for key, credit in credits.items()]
    reasons.sort(key=lambda reason: -abs(reason.weight))
    return [reason for reason in reasons[:_MOST_REASONS] if reason.weight]

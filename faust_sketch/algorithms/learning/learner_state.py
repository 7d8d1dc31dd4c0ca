"""What the learner keeps."""

from typing import NamedTuple

import numpy as np

from faust_sketch.algorithms.arrays import (
    Float32Rows,
    Float64s,
    Int64Rows,
    Int64s,
)
from faust_sketch.algorithms.jit import subkernel
from faust_sketch.algorithms.learning.recency import KEY
from faust_sketch.algorithms.learning.trust import CROWD

# What a row asks for. With classes, a label from 0 up is the number of one.
RESET, UNLABELLED, PRESUMED_GOOD, GOOD, SPAM = range(-3, 2)
THRESHOLD_SHIFT, ALLOWANCE = range(2)  # in `totals`
# A user's columns after the key and the stamp. The salt is 0 while they have no weights.
SALT, DOUBT = 2, 3
MOST_CLASSES = 256
ANONYMOUS = 1  # the key of no user

_SPAM_PER_GOOD = 10  # with fewer good labels than this, unreported mail stands in for them
_AMPLY_PRESUMED = 200


class State(NamedTuple):
    """All that has been learnt. Its size never changes."""

    weights: Float32Rows
    users: Int64Rows  # key, version at their last label, salt, doubt
    labelled: Int64Rows  # key of user and message, the time * MOST_CLASSES + the label
    crowd: Int64Rows
    examples: Int64s  # how many were learnt, by label: PRESUMED_GOOD is the last
    totals: Float64s


class Rules(NamedTuple):
    """The settings that the kernel needs."""

    has_users: bool
    bias_only: bool
    loss: int
    l2: float
    ready_after: int
    horizon: int
    threshold: float  # in log odds
    false_positive_rate: float  # 0 leaves the threshold where it is


def untrained(bits: int, has_users: bool, classes: int) -> State:
    """Make a state with 2^bits weights. Memory is taken as it is written to."""
    return State(
        np.zeros((2, 1 << bits), np.float32),
        np.zeros((1 << (bits - 4 if has_users else 4), 4), np.int64),
        np.zeros((1 << (bits - 2), 2), np.int64),
        np.zeros((CROWD, 2), np.int64),
        np.zeros(classes + 1, np.int64),
        np.zeros(2),
    )


@subkernel
def salt_of(users: Int64Rows, entry: int, user: int) -> int:
    """Give the salt of the user whose place this is, or 0 for one who has no weights."""
    return int(users[entry, SALT]) if users[entry, KEY] == user else 0


@subkernel
def is_ready(examples: Int64s, ready_after: int) -> bool:
    """Say whether two classes have been seen often enough."""
    # A few presumed messages against many reports would leave it flagging nearly everything.
    enough = max(ready_after, min(examples[SPAM], _AMPLY_PRESUMED))
    seen = int(examples[GOOD] >= ready_after or examples[PRESUMED_GOOD] >= enough)
    for label in range(SPAM, len(examples) - 1):
        seen += examples[label] >= ready_after
    return seen >= 2


@subkernel
def shortfall(examples: Int64s, totals: Float64s) -> int:
    """Say how many unreported messages would be learnt now, or -1 if good labels suffice.

    Each reported spam allows a fixed number. Going by errors instead feeds back on itself: a model
    that scores good mail high would be allowed little of it, and never recover.
    """
    if examples[GOOD] * _SPAM_PER_GOOD > examples[SPAM]:
        return -1
    return max(int(np.ceil(totals[ALLOWANCE])), 0)

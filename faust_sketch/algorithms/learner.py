"""Online logistic regression with personal weights: score each row, then act on its label."""

import numpy as np

from faust_sketch.algorithms.arrays import (
    Float32Rows,
    Float32s,
    Float64Rows,
    Float64s,
    Int64Rows,
    Int64s,
    Uint32s,
)
from faust_sketch.algorithms.features import VIEWS, Features
from faust_sketch.algorithms.hashing import mix
from faust_sketch.algorithms.jit import kernel, subkernel
from faust_sketch.algorithms.learner_state import (
    ALLOWANCE,
    ANONYMOUS,
    DOUBT,
    GOOD,
    PRESUMED_GOOD,
    RESET,
    SALT,
    SPAM,
    THRESHOLD_SHIFT,
    UNLABELLED,
    is_ready,
    salt_of,
    shortfall,
)
from faust_sketch.algorithms.recency import KEY, STAMP, place_of
from faust_sketch.algorithms.trust import doubt_after, join_crowd
from faust_sketch.algorithms.weights import Space, descend, margin_of, shift, spaces_of

VERSION, READY, FLAGGED, LEARNT = range(4)  # the columns of `outcomes`
TAIL_HANDICAP = 2.0  # log odds by which a message's end must look worse than the whole to count

_NEGLIGIBLE = 2e-3  # an error that is not worth a step
_PRESUMED_SHARE = 0.4
_PAYOUT = 0.8  # of a reported spam's error. At 1, unreported spam could cancel every report.
_MOST_ALLOWANCE = 50.0
_CLEARANCE = 1.0  # log odds past the threshold to which a correction moves its message
_FARTHEST_THRESHOLD = 15.0


@kernel
def score_then_learn(
    weights: Float32Rows,
    users: Int64Rows,
    labelled: Int64Rows,
    crowd: Int64Rows,
    totals: Float64s,
    has_users: bool,
    bias_only: bool,
    ready_after: int,
    horizon: int,
    threshold: float,
    false_positive_rate: float,
    hashes: Uint32s,
    values: Float32s,
    bounds: Int64s,
    user_keys: Int64s,
    message_keys: Int64s,
    labels: Int64s,
    times: Int64s,
    scores: Float64s,
    outcomes: Int64Rows,
) -> None:
    """Take a `State`, `Rules`, `Features` and the rows' columns, and fill in the last two."""
    margins = np.empty((VIEWS, 2))
    for row in range(len(labels)):
        # 1. Score.
        features = Features(hashes, values, bounds[VIEWS * row :])
        user, label = user_keys[row], labels[row]
        entry = place_of(users, user)
        salt = salt_of(users, entry, user)
        margin = _margin(weights, spaces_of(weights, has_users, salt), features, bias_only, margins)
        bar = threshold + (totals[THRESHOLD_SHIFT] if false_positive_rate else 0.0)
        version, ready = int(totals[GOOD] + totals[SPAM]), is_ready(totals, ready_after)
        flagged = ready and margin > bar
        scores[row] = _probability(margin if ready else min(margin, 0.0))
        outcomes[row, VERSION], outcomes[row, READY] = version, ready
        outcomes[row, FLAGGED] = flagged
        if label == RESET and salt:
            users[entry, SALT] = 0
        if label in (UNLABELLED, RESET):
            continue

        # 2. Decide whether the label is news, and how far to trust it.
        if label != PRESUMED_GOOD and not salt:
            salt = _enrol(users, entry, user, version)
        key = int(np.int64(mix(np.uint64(message_keys[row] ^ salt)))) | 1
        record = labelled[place_of(labelled, key)]
        known = record[KEY] == key and times[row] - (record[STAMP] >> 1) <= horizon
        if label == PRESUMED_GOOD:
            if known or shortfall(totals) <= 0:
                continue
            share = _PRESUMED_SHARE
        else:
            if known and record[STAMP] & 1 == label:
                continue
            record[KEY], record[STAMP] = key, times[row] << 1 | label
            doubt = doubt_after(users[entry, DOUBT], margins[0, 0] * (1 - 2 * label))
            users[entry, STAMP], users[entry, DOUBT] = version, doubt
            share = max(join_crowd(crowd, user, doubt), 1.0 * (user == ANONYMOUS))
            outcomes[row, LEARNT] = 1
        totals[label] += 1
        balance = _PAYOUT * (1 - scores[row]) if label == SPAM else -_probability(margin)
        totals[ALLOWANCE] = min(max(totals[ALLOWANCE] + share * balance, -1.0), _MOST_ALLOWANCE)
        if label == GOOD and ready and false_positive_rate:
            _track(totals, flagged, false_positive_rate, share)

        # 3. Learn.
        spaces = spaces_of(weights, has_users, salt)
        _learn(weights, spaces, features, bias_only, margins, label, share)
        if known and not (bias_only and salt):
            _correct(weights, spaces, features, label, bar)


@subkernel
def _margin(
    weights: Float32Rows,
    spaces: tuple[Space, Space],
    features: Features,
    bias_only: bool,
    margins: Float64Rows,
) -> float:
    """Give a message's log odds, and fill in each view's global and personal part."""
    worst = -np.inf
    for view in range(VIEWS):
        for owner in range(2):
            part = _part(features, view, spaces[owner], bias_only and owner == 1)
            margins[view, owner] = margin_of(weights, spaces[owner], *part)
        if features.bounds[view + 1] > features.bounds[view]:
            worst = max(worst, margins[view, 0] + margins[view, 1] - view * TAIL_HANDICAP)
    return worst


@subkernel
def _learn(
    weights: Float32Rows,
    spaces: tuple[Space, Space],
    features: Features,
    bias_only: bool,
    margins: Float64Rows,
    label: int,
    share: float,
) -> None:
    """Step on each view: by `share` for everyone, and in full for a user who gave the label.

    The global weights answer for their own error, since they are all that a new user has. The
    personal ones learn what is left.
    """
    shares = share, share if label == PRESUMED_GOOD else 1.0
    for view in range(VIEWS):
        for owner in range(2):
            error = (label == SPAM) - _probability(margins[view, 0] + owner * margins[view, 1])
            if abs(error) > _NEGLIGIBLE:
                hashes, values = _part(features, view, spaces[owner], bias_only and owner == 1)
                descend(weights, spaces[owner], hashes, values, error, shares[owner])


@subkernel
def _part(features: Features, view: int, space: Space, bias_only: bool) -> tuple[Uint32s, Float32s]:
    """Give the features of a view for which a space has weights.

    Only subkernels may call this: a kernel would release arrays that were never counted.
    """
    start, end = features.bounds[view], features.bounds[view + 1]
    end = start if not space.salt else min(end, start + 1) if bias_only else end
    return features.hashes[start:end], features.values[start:end]


@subkernel
def _probability(margin: float) -> float:
    return float(1 / (1 + np.exp(-margin)))


@subkernel
def _enrol(users: Int64Rows, entry: int, user: int, version: int) -> int:
    """Give a user weights in places of their own, other than any that they had before."""
    if users[entry, KEY] != user:
        users[entry, KEY], users[entry, DOUBT] = user, 0
    users[entry, SALT] = 0 if user == ANONYMOUS else np.int64(mix(np.uint64(user + version))) | 1
    return int(users[entry, SALT])


@subkernel
def _track(totals: Float64s, flagged: bool, rate: float, share: float) -> None:
    """Follow a quantile of good mail's margins by stochastic approximation."""
    step = share * max(0.1, 1 / np.sqrt(1 + totals[GOOD] * rate))
    moved = totals[THRESHOLD_SHIFT] + step * (flagged - rate)
    totals[THRESHOLD_SHIFT] = min(max(moved, -_FARTHEST_THRESHOLD), _FARTHEST_THRESHOLD)


@subkernel
def _correct(
    weights: Float32Rows, spaces: tuple[Space, Space], features: Features, label: int, bar: float
) -> None:
    """Put a message on its label's side of the threshold, by its user's weights if it has one."""
    side, movable = 2 * label - 1, spaces[1] if spaces[1].salt else spaces[0]
    # Views share features, and features may share slots, so one shift is not always enough.
    for attempt in range(4 * VIEWS):
        view = attempt % VIEWS if label == GOOD else 0
        change = bar + side * _CLEARANCE + view * TAIL_HANDICAP
        for space in spaces:
            change -= margin_of(weights, space, *_part(features, view, space, False))
        hashes, values = _part(features, view, movable, False)
        if side * change > 0 and len(hashes) > 1:  # the bias would move all their other mail
            shift(weights, movable, hashes[1:], values[1:], change)

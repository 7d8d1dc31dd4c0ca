"""An online linear model with personal weights: score each row, then act on its label.

A head is one margin. A spam filter has a single head. With classes, each has its own, which
learns it against the rest.
"""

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
from faust_sketch.algorithms.hashing import mix
from faust_sketch.algorithms.jit import kernel, subkernel
from faust_sketch.algorithms.learning.features import VIEWS, Features
from faust_sketch.algorithms.learning.learner_state import (
    ALLOWANCE,
    ANONYMOUS,
    DOUBT,
    GOOD,
    MOST_CLASSES,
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
from faust_sketch.algorithms.learning.losses import error_of, probability
from faust_sketch.algorithms.learning.recency import KEY, STAMP, place_of
from faust_sketch.algorithms.learning.trust import doubt_after, join_crowd
from faust_sketch.algorithms.learning.weights import Space, descend, margin_of, shift, spaces_of

VERSION, READY, VERDICT, LEARNT = range(4)  # the columns of `outcomes`
TAIL_HANDICAP = 2.0  # log odds by which a message's end must look worse than the whole to count

_NEGLIGIBLE = 2e-3  # an error that is not worth a step
_PRESUMED_SHARE = 0.4
_PRESUMED_PER_REPORT = 4.0  # with many more, unreported spam cancels the reports
_MOST_ALLOWANCE = 250.0
_CLEARANCE = 1.0  # log odds past the threshold to which a correction moves its message
_FARTHEST_THRESHOLD = 15.0


@kernel
def score_then_learn(
    weights: Float32Rows,
    users: Int64Rows,
    labelled: Int64Rows,
    crowd: Int64Rows,
    examples: Int64s,
    totals: Float64s,
    has_users: bool,
    bias_only: bool,
    loss: int,
    l2: float,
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
    chances: Float64Rows,
    outcomes: Int64Rows,
) -> None:
    """Take a `State`, `Rules`, `Features` and the rows' columns, and fill in the last two.

    `chances` has a column for each head.
    """
    heads, version = chances.shape[1], 0
    binary = heads == 1
    views = VIEWS if binary else 1  # only spam hides behind padding
    margins = np.empty((VIEWS * heads, 2))
    for index in range(len(examples) - 1):
        version += examples[index]
    for row in range(len(labels)):
        # 1. Score.
        features = Features(hashes, values, bounds[VIEWS * row :])
        user, label = user_keys[row], labels[row]
        entry = place_of(users, user)
        salt = salt_of(users, entry, user)
        ready, best, margin = is_ready(examples, ready_after), 0, -np.inf
        for head in range(heads):
            spaces = spaces_of(weights, has_users, salt, head)
            own = _margin(weights, spaces, features, bias_only, margins[VIEWS * head :][:views])
            chances[row, head] = probability(min(own, 0.0) if binary and not ready else own)
            if own > margin:
                best, margin = head, own
        bar = threshold + (totals[THRESHOLD_SHIFT] if false_positive_rate else 0.0)
        flagged = ready and margin > bar
        outcomes[row, VERSION], outcomes[row, READY] = version, ready
        outcomes[row, VERDICT] = int(flagged) if binary else best
        if label == RESET and salt:
            users[entry, SALT] = 0
        if label in (UNLABELLED, RESET):
            continue

        # 2. Decide whether the label is news, and how far to trust it.
        positive = label - binary  # the head that should be above 0; none for good mail
        if label != PRESUMED_GOOD and not salt:
            salt = _enrol(users, entry, user, version)
        key = int(np.int64(mix(np.uint64(message_keys[row] ^ salt)))) | 1
        record = labelled[place_of(labelled, key)]
        known = record[KEY] == key and times[row] - record[STAMP] // MOST_CLASSES <= horizon
        if label == PRESUMED_GOOD:
            if known or shortfall(examples, totals) <= 0:
                continue
            share = _PRESUMED_SHARE
        else:
            if known and record[STAMP] % MOST_CLASSES == label:
                continue
            record[KEY], record[STAMP] = key, times[row] * MOST_CLASSES + label
            contradiction = -np.inf
            for head in range(heads):
                side = 2 * (head == positive) - 1
                contradiction = max(contradiction, -side * margins[VIEWS * head, 0])
            doubt = doubt_after(users[entry, DOUBT], contradiction)
            users[entry, STAMP], users[entry, DOUBT] = version, doubt
            share = max(join_crowd(crowd, user, doubt), 1.0 * (user == ANONYMOUS))
            outcomes[row, LEARNT] = 1
            version += 1
        examples[label] += 1
        earned = share * _PRESUMED_PER_REPORT if label == SPAM else -1.0
        totals[ALLOWANCE] = min(max(totals[ALLOWANCE] + earned, -1.0), _MOST_ALLOWANCE)
        if label == GOOD and ready and false_positive_rate:
            _track(totals, examples[GOOD], flagged, false_positive_rate, share)

        # 3. Learn.
        shares = share, share if label == PRESUMED_GOOD else 1.0
        for head in range(heads):
            spaces, wanted = spaces_of(weights, has_users, salt, head), head == positive
            before = margins[VIEWS * head :][:views]
            _learn(weights, spaces, features, bias_only, before, wanted, shares, loss, l2)
            if known and not (bias_only and salt):
                _correct(weights, spaces, features, views, wanted, bar)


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
    for view in range(len(margins)):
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
    positive: bool,
    shares: tuple[float, float],
    loss: int,
    l2: float,
) -> None:
    """Step on each view, by one share for everyone and another for the user.

    The global weights answer for their own error, since they are all that a new user has. The
    personal ones learn what is left.
    """
    for view in range(len(margins)):
        for owner in range(2):
            error = error_of(loss, margins[view, 0] + owner * margins[view, 1], positive)
            if abs(error) > _NEGLIGIBLE or l2:
                hashes, values = _part(features, view, spaces[owner], bias_only and owner == 1)
                descend(weights, spaces[owner], hashes, values, error, shares[owner], l2)


@subkernel
def _part(features: Features, view: int, space: Space, bias_only: bool) -> tuple[Uint32s, Float32s]:
    """Give the features of a view for which a space has weights.

    Only subkernels may call this: a kernel would release arrays that were never counted.
    """
    start, end = features.bounds[view], features.bounds[view + 1]
    end = start if not space.salt else min(end, start + 1) if bias_only else end
    return features.hashes[start:end], features.values[start:end]


@subkernel
def _enrol(users: Int64Rows, entry: int, user: int, version: int) -> int:
    """Give a user weights in places of their own, other than any that they had before."""
    if users[entry, KEY] != user:
        users[entry, KEY], users[entry, DOUBT] = user, 0
    users[entry, SALT] = 0 if user == ANONYMOUS else np.int64(mix(np.uint64(user + version))) | 1
    return int(users[entry, SALT])


@subkernel
def _track(totals: Float64s, seen: int, flagged: bool, rate: float, share: float) -> None:
    """Follow a quantile of good mail's margins by stochastic approximation."""
    step = share * max(0.1, 1 / np.sqrt(1 + seen * rate))
    moved = totals[THRESHOLD_SHIFT] + step * (flagged - rate)
    totals[THRESHOLD_SHIFT] = min(max(moved, -_FARTHEST_THRESHOLD), _FARTHEST_THRESHOLD)


@subkernel
def _correct(
    weights: Float32Rows,
    spaces: tuple[Space, Space],
    features: Features,
    views: int,
    positive: bool,
    bar: float,
) -> None:
    """Put a message on its label's side of the threshold, by its user's weights if it has one."""
    side, movable = 2 * positive - 1, spaces[1] if spaces[1].salt else spaces[0]
    # Views share features, and features may share slots, so one shift is not always enough.
    for attempt in range(4 * VIEWS):
        view = 0 if positive else attempt % views
        change = bar + side * _CLEARANCE + view * TAIL_HANDICAP
        for space in spaces:
            change -= margin_of(weights, space, *_part(features, view, space, False))
        hashes, values = _part(features, view, movable, False)
        if side * change > 0 and len(hashes) > 1:  # the bias would move all their other mail
            shift(weights, movable, hashes[1:], values[1:], change)

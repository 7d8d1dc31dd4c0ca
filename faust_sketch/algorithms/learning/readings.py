"""What can be read off the learner's state without learning."""

from faust_sketch.algorithms.arrays import (
    Float32Rows,
    Float32s,
    Float64s,
    Int64Rows,
    Int64s,
    Uint32s,
)
from faust_sketch.algorithms.jit import kernel
from faust_sketch.algorithms.learning.learner_state import is_ready, salt_of, shortfall
from faust_sketch.algorithms.learning.recency import place_of
from faust_sketch.algorithms.learning.weights import locate, spaces_of


@kernel
def standing(examples: Int64s, totals: Float64s, ready_after: int) -> tuple[bool, int]:
    """Give `is_ready` and `shortfall` to Python."""
    return is_ready(examples, ready_after), shortfall(examples, totals)


@kernel
def contributions(
    weights: Float32Rows,
    users: Int64Rows,
    has_users: bool,
    user: int,
    head: int,
    hashes: Uint32s,
    values: Float32s,
    parts: Float32Rows,
) -> None:
    """Fill in the log odds that each feature adds: for everyone in row 0, for the user in row 1."""
    salt = salt_of(users, place_of(users, user), user)
    spaces = spaces_of(weights, has_users, salt, head)
    for owner in range(2 if salt else 1):
        for index in range(len(hashes)):
            slot, sign = locate(spaces[owner], hashes[index])
            parts[owner, index] = weights[0, slot] * sign * values[index]

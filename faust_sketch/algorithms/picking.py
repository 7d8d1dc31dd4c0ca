"""Visit a few positions among many: flag them in a loop that vectorises, and then list them."""

import numpy as np

from faust_sketch.algorithms.arrays import Uint8s, Uint32s
from faust_sketch.algorithms.bits import count_ones, top_bits, trailing_zeros
from faust_sketch.algorithms.jit import subkernel

PICKED = 0x80
BLOCK = 64


@subkernel
def whole_blocks(length: int) -> int:
    """Round a length up: vectors that run past the end cost less than the last few items singly."""
    return (length + BLOCK - 1) & -BLOCK


@subkernel
def pick(flags: Uint8s, length: int, picked: Uint32s) -> int:
    """List the positions whose flags have `PICKED`, and count them. Both need a block to spare."""
    found = np.uint64(0)
    for block in range(0, length, BLOCK):
        within = ~np.uint64(0) >> np.uint64(max(block + BLOCK - length, 0))
        bits = top_bits(flags, block) & within
        place, found = found, found + count_ones(bits)
        while bits:
            for _ in range(8):  # too many, as a branch on their number is often mispredicted
                picked[place] = np.uint64(block) + trailing_zeros(bits)
                bits &= bits - np.uint64(1)
                place += np.uint64(1)
    return int(np.int64(found))

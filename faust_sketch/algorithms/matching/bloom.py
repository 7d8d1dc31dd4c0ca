"""A Bloom filter of 64-bit hashes (Bloom 1970), sized from a capacity and an error rate."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from faust_sketch.algorithms.arrays import Bools, Int64s, Uint8s, Uint64s
from faust_sketch.algorithms.hashing import mix
from faust_sketch.algorithms.jit import kernel, subkernel

LARGEST_CAPACITY = 1 << 24  # keeps a bit's position within 32 bits

_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@dataclass
class BloomFilter:
    """Holds hashes, each under a period. A hash is found from its own period and the two beside.

    >>> bloom, seen = BloomFilter.sized(100, 1e-6), np.zeros(4, np.bool_)
    >>> rows = bloom.add(np.array([7, 8, 7, 7], np.uint64), np.array([0, 0, 1, 2]), seen)
    >>> seen.tolist()
    [False, False, True, False]
    """

    bits: Uint8s
    probes: int
    room: int  # how many more hashes it takes

    @classmethod
    def sized(cls, capacity: int, rate: float) -> Self:
        """Make a filter that, when full, finds a new hash with probability `rate` at most."""
        # With half of the bits set, each probe halves the chance. A search tries three periods.
        probes = math.ceil(math.log2(3 / rate))
        return cls(
            np.zeros(math.ceil(capacity * probes / math.log(256)), np.uint8), probes, capacity
        )

    def find(self, hashes: Uint64s, periods: Int64s, seen: Bools) -> None:
        """Set `seen` for the rows that it holds."""
        _sift(self.bits, self.probes, -1, hashes, periods, seen)

    def add(self, hashes: Uint64s, periods: Int64s, seen: Bools) -> int:
        """Find or else add each row not yet `seen`, until full. Return how many rows were done."""
        done = _sift(self.bits, self.probes, self.room, hashes, periods, seen)
        self.room -= done - int(np.count_nonzero(seen[:done]))
        return done


@kernel
def _sift(
    bits: Uint8s, probes: int, room: int, hashes: Uint64s, periods: Int64s, seen: Bools
) -> int:
    """With a negative `room`, nothing is added."""
    for row in range(len(hashes)):
        if room == 0:
            return row
        for period in range(periods[row] - 1, periods[row] + 2):
            seen[row] = seen[row] or _holds(bits, probes, _salted(hashes[row], period))
        if room > 0 and not seen[row]:
            room -= 1
            key = _salted(hashes[row], periods[row])
            for probe in range(probes):
                byte, mask = _locate(bits, key, probe)
                bits[byte] |= mask
    return len(hashes)


@subkernel
def _salted(code: np.uint64, period: int) -> np.uint64:
    return code ^ mix(np.uint64(period))


@subkernel
def _holds(bits: Uint8s, probes: int, key: np.uint64) -> bool:
    found = True
    for probe in range(probes):
        byte, mask = _locate(bits, key, probe)
        found &= bits[byte] & mask != 0
        # Stopping only after every fourth probe makes the branch predictable.
        if probe % 4 == 3 and not found:
            break
    return found


@subkernel
def _locate(bits: Uint8s, key: np.uint64, probe: int) -> tuple[np.uint64, np.uint8]:
    # Independent probes: with double hashing, a small filter cannot reach one in a million.
    word = mix(key + np.uint64(probe) * _STRIDE)
    byte = (word >> np.uint64(32)) * np.uint64(len(bits)) >> np.uint64(32)
    return byte, np.uint8(np.uint64(1) << (word & np.uint64(7)))

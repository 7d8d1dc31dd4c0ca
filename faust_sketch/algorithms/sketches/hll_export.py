"""Write a distinct count as a compact Apache DataSketches HLL_8, serial version 1.

The hash, the choice of register and the rank are DataSketches' own, so the bytes describe the
sketch that it would have built from the same strings.
"""

import struct

import numpy as np

from faust_sketch.algorithms.arrays import Int64s, Uint8s

_LIST, _SET, _HLL = range(3)
_PREAMBLE_WORDS = {_LIST: 2, _SET: 3, _HLL: 10}
_VERSION, _FAMILY, _HLL_8 = 1, 7, 2
_EMPTY, _COMPACT, _OUT_OF_ORDER = 4, 8, 16
_ADDRESS_BITS = 26
_LIST_BITS, _LEAST_SET_BITS = 3, 5


def hll_of_hashes(precision: int, hashes: Int64s, ranks: Int64s) -> bytes:
    """Write a few values, given by their first hash word and their rank, as coupons."""
    coupons = np.unique(ranks << _ADDRESS_BITS | hashes & (1 << _ADDRESS_BITS) - 1).astype("<u4")
    count = len(coupons)
    if count < 1 << _LIST_BITS:
        header = _header(_LIST, precision, _LIST_BITS, 0 if count else _EMPTY, count)
    else:
        table_bits = max(_LEAST_SET_BITS, ((4 * count - 1) // 3).bit_length())
        header = _header(_SET, precision, table_bits, 0, 0) + struct.pack("<I", count)
    return header + coupons.tobytes()


def hll_of_ranks(precision: int, ranks: Uint8s) -> bytes:
    """Write each register's highest rank."""
    chances = np.ldexp(1.0, -ranks.astype(np.int32))
    low_sum, high_sum = chances[ranks < 32].sum(), chances[ranks >= 32].sum()
    # Being out of order tells a reader that there is no running estimate to use.
    header = _header(_HLL, precision, 0, _OUT_OF_ORDER, 0)
    totals = struct.pack("<dddII", 0, low_sum, high_sum, np.count_nonzero(ranks == 0), 0)
    return header + totals + ranks.tobytes()


def _header(mode: int, precision: int, table_bits: int, flags: int, count: int) -> bytes:
    identity = _PREAMBLE_WORDS[mode], _VERSION, _FAMILY, precision
    return bytes([*identity, table_bits, _COMPACT | flags, count, _HLL_8 << 2 | mode])

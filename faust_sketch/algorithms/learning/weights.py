"""One vector of signed, hashed weights for everyone and for each user (Weinberger et al. 2009).

Row 0 holds the weights, and row 1 the squared gradients from which AdaGrad takes its step sizes
(Duchi, Hazan and Singer 2011). Where there are users they share the upper half of the vector, so
nothing that they teach their own weights can collide with a global one.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from faust_sketch.algorithms.arrays import Float32Rows, Float32s, Uint32s
from faust_sketch.algorithms.hashing import mix
from faust_sketch.algorithms.jit import subkernel

_GLOBAL_SALT = np.uint64(0x9E3779B97F4A7C15)
_RATE = np.float32(0.5)
_GLOBAL_SOFTENING = 1e-7
# Users share slots, so each writes little unless the model was clearly wrong about their mail.
_PERSONAL_SOFTENING = 1e-3
# Squared gradients fade over this many outright mistakes, so that steps never shrink to nothing.
_MEMORY = 500.0
_LARGEST_WEIGHT = np.float32(100)
_AHEAD = 64  # features whose weights are on their way from memory


def _fetch(_typing: Any, row: Any, _slot: Any) -> Any:
    """_prefetch(row, slot): start loading `row[slot]` into the cache, without waiting."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        address = builder.gep(context.make_array(row)(context, builder, args[0]).data, [args[1]])
        pointer, word = builder.bitcast(address, ir.IntType(8).as_pointer()), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, word, word, word])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], kind)
        builder.call(prefetch, [pointer, word(0), word(2), word(1)])

    return types.void(row, types.uint64), generate


_prefetch: Any = intrinsic(_fetch)


class Space(NamedTuple):
    """Where in the vector one model's weights are, and how readily they move."""

    salt: np.uint64  # odd
    first: np.uint64
    mask: np.uint64
    softening: float  # a squared gradient below which steps shrink


@subkernel
def spaces_of(weights: Float32Rows, has_users: bool, salt: int, head: int) -> tuple[Space, Space]:
    """Give one head's global space, and that of the user with this salt, which may be 0."""
    size = np.uint64(weights.shape[1] >> has_users)
    mask, twist = size - np.uint64(1), mix(np.uint64(head)) << np.uint64(1)
    own = np.uint64(salt) ^ twist if salt else np.uint64(0)
    return (
        Space(_GLOBAL_SALT ^ twist, np.uint64(0), mask, _GLOBAL_SOFTENING),
        Space(own, size * np.uint64(has_users), mask, _PERSONAL_SOFTENING),
    )


@subkernel
def locate(space: Space, feature: np.uint32) -> tuple[np.uint64, np.float32]:
    """Give a feature's slot and sign, by multiply-shift hashing."""
    word = (np.uint64(feature) + np.uint64(1)) * space.salt
    sign = np.float32(np.int32(np.int64(word) >> 63 | 1))
    return space.first + (word >> np.uint64(32) & space.mask), sign


@subkernel
def margin_of(weights: Float32Rows, space: Space, hashes: Uint32s, values: Float32s) -> float:
    """Give the log odds that one space adds."""
    _preload(weights[0], space, hashes[:_AHEAD])
    total = np.float32(0)
    for index in range(len(hashes)):
        coming = hashes[np.uint64(min(index + _AHEAD, len(hashes) - 1))]
        _prefetch(weights[0], locate(space, coming)[0])
        slot, sign = locate(space, hashes[index])
        total += weights[0, slot] * (sign * values[index])
    return float(total)


@subkernel
def descend(
    weights: Float32Rows,
    space: Space,
    hashes: Uint32s,
    values: Float32s,
    error: float,
    share: float,
    l2: float,
) -> None:
    """Take `share` of a step against an error. `l2` draws these features' weights towards 0."""
    _preload(weights[1], space, hashes)
    part, kept = np.float32(share), np.float32(1 - share * error * error / _MEMORY)
    for index in range(len(hashes)):
        slot, sign = locate(space, hashes[index])
        gradient = np.float32(error) * sign * values[index] - np.float32(l2) * weights[0, slot]
        squares = weights[1, slot] * kept
        step = (
            _RATE * gradient / np.sqrt(squares + gradient * gradient + np.float32(space.softening))
        )
        weights[0, slot] = _bounded(weights[0, slot] + part * step)
        weights[1, slot] = squares + part * gradient * gradient


@subkernel
def shift(
    weights: Float32Rows, space: Space, hashes: Uint32s, values: Float32s, change: float
) -> None:
    """Move these features' margin by `change`, with the least change to the weights."""
    length = 0.0
    for index in range(len(values)):
        length += values[index] ** 2
    factor = np.float32(change / length)
    for index in range(len(hashes)):
        slot, sign = locate(space, hashes[index])
        weights[0, slot] = _bounded(weights[0, slot] + factor * sign * values[index])


@subkernel
def _preload(row: Float32s, space: Space, hashes: Uint32s) -> None:
    """Ask for every slot at once: waiting for memory is most of what a margin costs."""
    for index in range(len(hashes)):
        _prefetch(row, locate(space, hashes[index])[0])


@subkernel
def _bounded(weight: np.float32) -> np.float32:
    return max(-_LARGEST_WEIGHT, min(_LARGEST_WEIGHT, weight))

"""Machine instructions that numba does not offer by name. Only kernels can call them.

None of them checks bounds.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from faust_sketch.algorithms.arrays import Bytes
from faust_sketch.algorithms.jit import subkernel


def _address(context: Any, builder: Any, kind: Any, array: Any, position: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [position])


def _word_at(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    address = _address(context, builder, signature.args[0], *args)
    return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)


def _load_word(_typing: Any, data: Any, _position: Any) -> Any:
    """load_word(bytes, position): the eight bytes there as a little-endian uint64."""
    return types.uint64(data, types.int64), _word_at


def _load_big_endian(_typing: Any, data: Any, _position: Any) -> Any:
    """load_big_endian(bytes, position): the eight bytes there as a big-endian int64."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bswap(_word_at(context, builder, signature, args))

    return types.int64(data, types.int64), generate


def _copy_items(
    _typing: Any, source: Any, _start: Any, target: Any, _place: Any, _count: Any
) -> Any:
    """copy_items(source, start, target, place, count): memmove, counting the source's items."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        origin = _address(context, builder, source, *args[0:2])
        destination = _address(context, builder, target, *args[2:4])
        cgutils.raw_memmove(builder, destination, origin, args[4], source.dtype.bitwidth // 8)

    return types.void(source, types.int64, target, types.int64, types.int64), generate


def _leading_zeros(_typing: Any, _word: Any) -> Any:
    """leading_zeros(uint64): from 0 to 64, as an int64."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.ctlz(args[0], ir.Constant(ir.IntType(1), 0))

    return types.int64(types.uint64), generate


def _trailing_zeros(_typing: Any, _word: Any) -> Any:
    """trailing_zeros(uint64): from 0 to 64, as a uint64."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.Constant(ir.IntType(1), 0))

    return types.uint64(types.uint64), generate


def _count_ones(_typing: Any, _word: Any) -> Any:
    """count_ones(uint64): from 0 to 64, as a uint64."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.uint64(types.uint64), generate


def _top_bits(_typing: Any, data: Any, _position: Any) -> Any:
    """top_bits(bytes, position): the highest bit of each of the 64 bytes there, as a uint64."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        block = ir.VectorType(ir.IntType(8), 64)
        address = builder.bitcast(_address(context, builder, data, *args), block.as_pointer())
        are_set = builder.icmp_signed("<", builder.load(address, align=1), block(None))
        return builder.bitcast(are_set, ir.IntType(64))

    return types.uint64(data, types.int64), generate


load_word: Any = intrinsic(_load_word)
load_big_endian: Any = intrinsic(_load_big_endian)
copy_items: Any = intrinsic(_copy_items)
leading_zeros: Any = intrinsic(_leading_zeros)
trailing_zeros: Any = intrinsic(_trailing_zeros)
count_ones: Any = intrinsic(_count_ones)
top_bits: Any = intrinsic(_top_bits)


@subkernel
def same_bytes(
    data: Bytes, start: int, end: int, other: Bytes, other_start: int, other_end: int
) -> bool:
    """Whether two spans hold the same."""
    if end - start != other_end - other_start:
        return False
    difference = 0
    for index in range(end - start):
        difference |= data[np.uint64(start + index)] ^ other[np.uint64(other_start + index)]
    return difference == 0

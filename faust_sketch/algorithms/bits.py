"""Machine instructions that numba does not offer by name. Only kernels can call them."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _load_word(_typing: Any, data: Any, _position: Any) -> Any:
    """load_word(bytes, position): the eight bytes there as a little-endian uint64, unchecked."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(data)(context, builder, args[0]).data, [args[1]])
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(data, types.int64), generate


def _leading_zeros(_typing: Any, _word: Any) -> Any:
    """leading_zeros(uint64): from 0 to 64, as an int64."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.ctlz(args[0], ir.Constant(ir.IntType(1), 0))

    return types.int64(types.uint64), generate


load_word: Any = intrinsic(_load_word)
leading_zeros: Any = intrinsic(_leading_zeros)

"""The bytes that a bank's slots travel in: a header, then little-endian arrays end to end.

| bytes | holds                                                    |
|-------|----------------------------------------------------------|
| 1     | a letter for the kind of bank                            |
| 4     | the number of slots                                      |
| 8     | the setting that must match for a merge, as a float64    |
"""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faust_sketch.algorithms.arrays import Scalar
from faust_sketch.errors import StateError

_HEADER = struct.Struct("<cId")


@dataclass(frozen=True)
class DumpKind:
    """What a bank writes, and so all that it may absorb."""

    name: str
    letter: bytes
    setting: float = 0

    def write(self, slots: int, *arrays: NDArray[Any]) -> bytes:
        """Make the dump of this many slots."""
        parts = [array.astype(array.dtype.newbyteorder("<"), copy=False) for array in arrays]
        header = _HEADER.pack(self.letter, slots, self.setting)
        return b"".join([header, *(part.tobytes() for part in parts)])

    def read(self, slots: int, dump: bytes) -> "DumpReader":
        """Start reading a dump that must hold this many slots."""
        if len(dump) < _HEADER.size or dump[:1] != self.letter:
            raise StateError(f"these bytes are not the state of a {self.name} measure")
        _, dumped, setting = _HEADER.unpack_from(dump)
        if setting != self.setting:
            raise StateError(
                f"the {self.name} state was made with the setting {setting:g}, not "
                f"{self.setting:g}; use the same settings on both sides"
            )
        reader = DumpReader(self.name, memoryview(dump)[_HEADER.size :])
        reader.require(dumped == slots, f"it holds {dumped} sketches, not {slots}")
        return reader


@dataclass
class DumpReader:
    """Takes a dump's arrays in order, never reading past its end."""

    name: str
    rest: memoryview

    def take(self, scalar: type[Scalar], count: int | np.integer[Any]) -> NDArray[Scalar]:
        """Copy out the next array."""
        stored = np.dtype(scalar).newbyteorder("<")
        size = int(count) * stored.itemsize
        self.require(0 <= size <= len(self.rest), "it is cut short")
        part, self.rest = self.rest[:size], self.rest[size:]
        return np.frombuffer(part, stored).astype(scalar)

    def require(self, holds: bool | np.bool_, problem: str) -> None:
        """Refuse the dump unless something holds."""
        if not holds:
            raise StateError(f"the {self.name} state is damaged: {problem}")

    def finish(self) -> None:
        """Refuse the dump unless all of it has been read."""
        self.require(not self.rest, "it has bytes left over")

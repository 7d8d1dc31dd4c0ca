"""Distinct counts: a set of hashes while that is small, then UltraLogLog registers."""

import base64
from typing import Any

import numpy as np

from faust_sketch.algorithms.arrays import Bytes, Int32Rows, Int64s
from faust_sketch.algorithms.bits import leading_zeros
from faust_sketch.algorithms.hashing import hash_span
from faust_sketch.algorithms.jit import kernel, subkernel
from faust_sketch.algorithms.ranges import checked_whole
from faust_sketch.algorithms.sketches.arena import DENSE, SIZE, START, USED, Arena, allocate
from faust_sketch.algorithms.sketches.bank import Bank
from faust_sketch.algorithms.sketches.dumps import DumpKind
from faust_sketch.algorithms.sketches.hll_export import hll_of_hashes, hll_of_ranks
from faust_sketch.algorithms.sketches.slots import check_rows
from faust_sketch.algorithms.sketches.tables import enlarge, place_for, sorted_cells
from faust_sketch.algorithms.sketches.ultraloglog import are_possible, estimate, merged
from faust_sketch.algorithms.texts import Texts

# A token stands for a value: 57 bits of its first hash word, above 6 bits of its rank.
_RANK_BITS = 6
_RANK_MASK = (1 << _RANK_BITS) - 1
_HASH_MASK = (1 << 57) - 1
_STANDARD_ERRORS = 2.0  # 95.4% of a normal law, which leaves a little for skew


class DistinctBank(Bank[Texts]):
    """Distinct counts with 95% intervals, each in at most `2**precision` bytes.

    A slot's state depends only on the set of its values, not on their order or on merges.
    """

    def __init__(self, precision: int = 12, export: bool = False) -> None:
        self.precision = checked_whole("precision", precision, 8, 18)
        self._export = export
        self._registers = 1 << self.precision
        # What a table as large as the registers can hold.
        self.exact_up_to = self._registers // 8 * 3 // 4
        self._kind = DumpKind("distinct", b"D", self.precision)
        self._arena = Arena()

    def update(self, slots: Int64s, column: Texts) -> None:
        check_rows(slots, column)
        tokens = np.empty(len(column), np.int64)
        _tokenise(column.data, column.starts, column.ends, tokens)
        self._arena.apply(_add_tokens, slots, tokens, self._registers)

    def dump(self, slots: Int64s) -> bytes:
        blocks, words = self._arena.select(slots), self._arena.words
        dense = blocks[:, USED] == DENSE
        size = self._registers // 8
        registers = [words[start : start + size] for start in blocks[dense, START].tolist()]
        tokens = sorted_cells(words, blocks[~dense])
        return self._kind.write(len(slots), blocks[:, USED], tokens, *registers)

    def absorb(self, slots: Int64s, dump: bytes) -> None:
        reader = self._kind.read(len(slots), dump)
        used = reader.take(np.int32, len(slots))
        reader.require((used >= DENSE).all(), "a size is negative")
        dense, sizes = used == DENSE, np.maximum(used, 0)
        tokens = reader.take(np.int64, sizes.sum())
        registers = reader.take(np.uint8, np.count_nonzero(dense) * self._registers)
        reader.finish()
        reader.require(((tokens > 0) & (tokens & _RANK_MASK > 0)).all(), "a hash has no rank")
        if len(registers):
            filled = registers.reshape(-1, self._registers).any(axis=1).all()
            reader.require(filled and are_possible(registers), "its registers are impossible")
            self._arena.apply(_add_registers, slots[dense], registers, self._registers)
        self._arena.apply(_add_tokens, slots.repeat(sizes), tokens, self._registers)

    def report(self, slots: Int64s) -> list[dict[str, Any]]:
        blocks = self._arena.select(slots)
        counts = blocks[:, USED]
        reports = [{"value": count, "lower": count, "upper": count} for count in counts.tolist()]
        dense = np.flatnonzero(counts == DENSE)
        if len(dense):
            starts = blocks[dense, START].astype(np.int64)
            values, errors = estimate(self._arena.words, starts, self._registers)
            spread = np.exp(_STANDARD_ERRORS * errors / values)
            bounds = np.array([values.round(), np.floor(values / spread), np.ceil(values * spread)])
            bounds = np.maximum(bounds, self.exact_up_to + 1)
            for index, value, lower, upper in zip(dense.tolist(), *bounds.tolist(), strict=True):
                reports[index] = {"value": int(value), "lower": int(lower), "upper": int(upper)}
        if self._export:
            for slot, report in zip(slots.tolist(), reports, strict=True):
                report["sketch"] = base64.b64encode(self.to_datasketches(slot)).decode()
        return reports

    def to_datasketches(self, slot: int) -> bytes:
        """Write one slot as an Apache DataSketches HLL."""
        ((start, size, used),) = self._arena.select(np.array([slot])).tolist()
        block = self._arena.words[start : start + size]
        if used == DENSE:
            registers = block.astype("<i8").view(np.uint8)
            return hll_of_ranks(self.precision, (registers >> 2).astype(np.uint8))
        tokens = block[block > 0]
        return hll_of_hashes(self.precision, tokens >> _RANK_BITS, tokens & _RANK_MASK)

    @property
    def nbytes(self) -> int:
        return self._arena.nbytes


@kernel
def _tokenise(data: Bytes, starts: Int64s, ends: Int64s, tokens: Int64s) -> None:
    """Give each value its token, and each row without one a 0."""
    for row in range(len(tokens)):
        first, second = hash_span(data, starts[row], ends[row])
        rank = min(leading_zeros(second) + 1, _RANK_MASK)
        token = (np.int64(first) & _HASH_MASK) << _RANK_BITS | rank
        tokens[row] = token if ends[row] > starts[row] else 0


@kernel
def _add_tokens(
    words: Int64s, blocks: Int32Rows, slots: Int64s, first_row: int, tokens: Int64s, registers: int
) -> int:
    for row in range(first_row, len(slots)):
        slot, token = slots[row], tokens[row]
        if slot < 0 or not token:
            continue
        while blocks[slot, USED] != DENSE:
            position = place_for(words, blocks, slot, blocks[slot, SIZE], token, 0)
            if position:
                words[position] = token
                break
            if blocks[slot, SIZE] < registers // 8:
                moved = enlarge(words, blocks, slot, 0)
            else:
                moved = _make_dense(words, blocks, slot, registers)
            if not moved:
                return row
        if blocks[slot, USED] == DENSE:
            _add_to_registers(words, blocks[slot, START], registers, token)
    return len(slots)


@kernel
def _add_registers(
    words: Int64s, blocks: Int32Rows, slots: Int64s, first_row: int, others: Bytes, registers: int
) -> int:
    for row in range(first_row, len(slots)):
        slot = slots[row]
        if slot < 0:
            continue
        if blocks[slot, USED] != DENSE and not _make_dense(words, blocks, slot, registers):
            return row
        own, other = words[blocks[slot, START] :].view(np.uint8), others[row * registers :]
        for index in range(registers):
            own[index] = merged(own[index], other[index])
    return len(slots)


@subkernel
def _add_to_registers(words: Int64s, start: int, registers: int, token: int) -> None:
    index = token >> _RANK_BITS & registers - 1
    position, shift = start + (index >> 3), 8 * (index & 7)
    register = words[position] >> shift & 255
    words[position] ^= (register ^ merged(register, (token & _RANK_MASK) << 2)) << shift


@subkernel
def _make_dense(words: Int64s, blocks: Int32Rows, slot: int, registers: int) -> bool:
    """Turn a slot's set into registers. False if the arena is full."""
    start = allocate(words, registers // 8)
    if not start:
        return False
    for position in range(blocks[slot, START], blocks[slot, START] + blocks[slot, SIZE]):
        _add_to_registers(words, start, registers, words[position])  # an empty cell adds nothing
    blocks[slot, START], blocks[slot, SIZE], blocks[slot, USED] = start, registers // 8, DENSE
    return True

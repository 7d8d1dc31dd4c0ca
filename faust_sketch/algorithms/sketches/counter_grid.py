"""The arena blocks of Count-Min and Count Sketch.

A token is a positive word that stands for a text. A slot starts as an exact table: tokens in the
first half of its block and their weights in the second. When that would be larger than the grid of
`depth` rows by `width` counters, it becomes the grid.
"""

import numpy as np

from faust_sketch.algorithms.arrays import Bytes, Int32Rows, Int64Rows, Int64s
from faust_sketch.algorithms.hashing import hash_span, mix
from faust_sketch.algorithms.jit import kernel, subkernel
from faust_sketch.algorithms.sketches.arena import DENSE, SIZE, START, USED, allocate
from faust_sketch.algorithms.sketches.tables import SMALLEST_TABLE, find, place_for
from faust_sketch.algorithms.sketches.weighted import add_units

_ROW_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@kernel
def tokenise(data: Bytes, starts: Int64s, ends: Int64s, tokens: Int64s) -> None:
    """Give each text its token, and each row without one a 0."""
    for row in range(len(tokens)):
        first, _ = hash_span(data, starts[row], ends[row])
        tokens[row] = np.int64(first >> np.uint64(1)) | 1 if ends[row] > starts[row] else 0


@kernel
def add_tokens(
    words: Int64s,
    blocks: Int32Rows,
    slots: Int64s,
    first_row: int,
    tokens: Int64s,
    weights: Int64s,
    width: int,
    depth: int,
    signed: bool,
) -> int:
    """Add each token's weight, as a step of `Arena.apply`. Token 0 is skipped.

    A negative token stands for the grid that begins at `weights[~token]`.
    """
    for row in range(first_row, len(slots)):
        slot, token = slots[row], tokens[row]
        if slot < 0 or not token:
            continue
        while blocks[slot, USED] != DENSE:
            if token > 0 and _add_to_table(words, blocks, slot, token, weights[row]):
                break
            if not _move(words, blocks, slot, token < 0, width, depth, signed):
                return row
        start = blocks[slot, START]
        if token < 0:
            for index in range(width * depth):
                words[start + index] = add_units(words[start + index], weights[~token + index])
        elif blocks[slot, USED] == DENSE:
            _add_to_grid(words, start, token, weights[row], width, depth, signed)
    return len(slots)


@kernel
def read_tokens(
    words: Int64s, blocks: Int32Rows, tokens: Int64s, width: int, signed: bool, readings: Int64Rows
) -> None:
    """Give what each row of block `i` says of token `i`. Every row of a table says the same."""
    for query, token in enumerate(tokens):
        start, cells = blocks[query, START], blocks[query, SIZE] // 2
        for row in range(readings.shape[1]):
            reading = 0
            if blocks[query, USED] == DENSE:
                offset, sign = _counter_of(token, row, width, signed)
                reading = sign * words[start + offset]
            elif cells:
                reading = words[find(words, start, cells, token, 0) + cells]
            readings[query, row] = reading


@subkernel
def _counter_of(token: int, row: int, width: int, signed: bool) -> tuple[int, int]:
    """Give a token's offset in the grid for this row, and its sign there."""
    word = mix(np.uint64(token) + np.uint64(row) * _ROW_STRIDE)
    column = np.int64(word >> np.uint64(32)) * width >> 32
    return int(row * width + column), int(1 - 2 * (np.int64(word) & signed))


@subkernel
def _add_to_grid(
    words: Int64s, start: int, token: int, weight: int, width: int, depth: int, signed: bool
) -> None:
    for row in range(depth):
        offset, sign = _counter_of(token, row, width, signed)
        words[start + offset] = add_units(words[start + offset], sign * weight)


@subkernel
def _add_to_table(words: Int64s, blocks: Int32Rows, slot: int, token: int, weight: int) -> bool:
    """False if the token is new and the table is full."""
    cells = blocks[slot, SIZE] // 2
    position = place_for(words, blocks, slot, cells, token, 0)
    if position:
        words[position] = token
        words[position + cells] = add_units(words[position + cells], weight)
    return position > 0


@subkernel
def _move(
    words: Int64s, blocks: Int32Rows, slot: int, dense: bool, width: int, depth: int, signed: bool
) -> bool:
    """Move a table to one of twice the size, or to a grid. False if the arena is full."""
    old_start, old_cells = blocks[slot, START], blocks[slot, SIZE] // 2
    cells = max(2 * old_cells, SMALLEST_TABLE)
    dense = dense or 2 * cells > width * depth
    size = width * depth if dense else 2 * cells
    start = allocate(words, size)
    if not start:
        return False
    for old in range(old_start, old_start + old_cells):
        token, weight = words[old], words[old + old_cells]
        if token and dense:
            _add_to_grid(words, start, token, weight, width, depth, signed)
        elif token:
            position = find(words, start, cells, token, 0)
            words[position], words[position + cells] = token, weight
    blocks[slot, START], blocks[slot, SIZE] = start, size
    if dense:
        blocks[slot, USED] = DENSE
    return True

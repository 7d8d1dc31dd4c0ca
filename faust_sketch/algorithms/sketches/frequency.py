"""How often any text occurred: exact while there are few, then Count-Min or Count Sketch."""

import itertools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from faust_sketch.algorithms.arrays import Int32Rows, Int64Rows, Int64s
from faust_sketch.algorithms.ranges import checked_number
from faust_sketch.algorithms.sketches.arena import DENSE, SIZE, START, USED, Arena
from faust_sketch.algorithms.sketches.bank import Bank
from faust_sketch.algorithms.sketches.counter_grid import add_tokens, read_tokens, tokenise
from faust_sketch.algorithms.sketches.dumps import DumpKind
from faust_sketch.algorithms.sketches.tables import sorted_cells
from faust_sketch.algorithms.sketches.weighted import LARGEST_TOTAL, Units, Weighted, split
from faust_sketch.algorithms.texts import Texts

_ROW_FAILURE = 0.1  # Chebyshev's bound on the chance that one row of a Count Sketch is too far off


class FrequencyBank(Bank[Texts | Weighted]):
    """Total weights by text, each within `error` times a norm of them all with some confidence.

    Count-Min never undercounts, and its norm is the sum. With `signed` it is Count Sketch, whose
    norm is Euclidean. A slot's state depends only on its values, not on their order or on merges.
    """

    def __init__(
        self,
        watch: Iterable[object] = (),
        error: float | None = None,
        confidence: float = 0.99,
        signed: bool = False,
        decimals: int | None = None,
    ) -> None:
        default, least = (0.05, 0.005) if signed else (0.001, 0.00001)
        self.error = checked_number("error", default if error is None else error, least, 0.5)
        self.confidence = checked_number("confidence", confidence, 0.5, 0.999999)
        self.signed = bool(signed)
        self.units = Units(decimals, self.signed)
        self.width, self.depth = _grid_shape(self.error, 1 - self.confidence, self.signed)
        self._watch = list(dict.fromkeys(Texts.of(watch).tolist()))
        self._kind = DumpKind("frequency", b"G" if signed else b"F", self.width + self.depth / 100)
        self._arena = Arena()

    def update(self, slots: Int64s, column: Texts | Weighted) -> None:
        slots, texts, weights = split(slots, column)
        self._add(slots, _tokens_of(texts), weights)

    def dump(self, slots: Int64s) -> bytes:
        blocks = self._arena.select(slots)
        tables = blocks[blocks[:, USED] != DENSE]
        first_halves = tables.copy()
        first_halves[:, SIZE] //= 2
        tokens = sorted_cells(self._arena.words, first_halves)
        weights = self._read(tables.repeat(tables[:, USED], axis=0), tokens, 1)
        grids = map(self._grid, blocks[blocks[:, USED] == DENSE, START].tolist())
        return self._kind.write(len(slots), blocks[:, USED], tokens, weights, *grids)

    def absorb(self, slots: Int64s, dump: bytes) -> None:
        reader = self._kind.read(len(slots), dump)
        used = reader.take(np.int32, len(slots))
        reader.require((used >= DENSE).all(), "a size is negative")
        sizes, dense, size = np.maximum(used, 0), slots[used == DENSE], self.width * self.depth
        tokens = reader.take(np.int64, sizes.sum())
        weights = reader.take(np.int64, len(tokens) + len(dense) * size)
        reader.finish()
        reader.require((tokens > 0).all(), "a hash is not positive")
        least, most = weights.min(initial=0), weights.max(initial=0)
        possible = least >= -LARGEST_TOTAL * self.signed and most <= LARGEST_TOTAL
        reader.require(possible, "a count is impossible")
        self._add(dense, ~(len(tokens) + size * np.arange(len(dense))), weights)
        self._add(slots.repeat(sizes), tokens, weights)

    def report(self, slots: Int64s) -> list[dict[str, Any]]:
        items = (
            {"item": item, "value": value, "lower": lower, "upper": upper}
            for item, value, lower, upper in zip(
                itertools.cycle(self._watch), *self.estimate(slots, Texts.of(self._watch))
            )
        )
        return [{"items": list(itertools.islice(items, len(self._watch)))} for _ in slots]

    def estimate(self, slots: Int64s, texts: Texts) -> list[list[Any]]:
        """Give three lists, of values, lower and upper bounds: for each slot, of every text."""
        blocks = self._arena.select(slots)
        margins = np.zeros(len(slots), np.int64)
        for row in np.flatnonzero(blocks[:, USED] == DENSE):
            margins[row] = min(self.error * self._norm(int(blocks[row, START])), LARGEST_TOTAL // 2)
        tokens = np.tile(_tokens_of(texts), len(slots))
        readings = np.sort(self._read(blocks.repeat(len(texts), axis=0), tokens, self.depth))
        values = readings[:, self.depth // 2 if self.signed else 0] * (tokens > 0)
        margins = margins.repeat(len(texts)) * (tokens > 0)
        lower = values - margins if self.signed else np.maximum(values - margins, 0)
        return [self.units.shown(each) for each in (values, lower, values + margins * self.signed)]

    @property
    def nbytes(self) -> int:
        return self._arena.nbytes

    def _add(self, slots: Int64s, tokens: Int64s, weights: Int64s) -> None:
        self._arena.apply(add_tokens, slots, tokens, weights, self.width, self.depth, self.signed)

    def _read(self, blocks: Int32Rows, tokens: Int64s, rows: int) -> Int64Rows:
        readings = np.empty((len(tokens), rows), np.int64)
        read_tokens(self._arena.words, blocks, tokens, self.width, self.signed, readings)
        return readings

    def _grid(self, start: int) -> Int64Rows:
        return self._arena.words[start : start + self.width * self.depth].reshape(self.depth, -1)

    def _norm(self, start: int) -> float:
        grid = self._grid(start)
        if not self.signed:
            return float(grid[0].sum(dtype=np.float64))
        # Each row's sum of squares is an unbiased estimate of the squared norm.
        return math.sqrt(np.median(np.square(grid, dtype=np.float64).sum(axis=1)))


def _grid_shape(error: float, failure: float, signed: bool) -> tuple[int, int]:
    """Give the width and depth at which an estimate is too far off with at most this chance."""
    if not signed:
        return math.ceil(math.e / error), math.ceil(-math.log(failure))
    depth = next(odd for odd in itertools.count(1, 2) if _most_rows_fail(odd) <= failure)
    return math.ceil(1 / _ROW_FAILURE / error**2), depth


def _most_rows_fail(depth: int) -> float:
    return sum(
        math.comb(depth, failed) * _ROW_FAILURE**failed * (1 - _ROW_FAILURE) ** (depth - failed)
        for failed in range(depth // 2 + 1, depth + 1)
    )


def _tokens_of(texts: Texts) -> Int64s:
    tokens = np.empty(len(texts), np.int64)
    tokenise(texts.data, texts.starts, texts.ends, tokens)
    return tokens

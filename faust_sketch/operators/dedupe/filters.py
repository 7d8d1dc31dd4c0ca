"""Bloom filters that rotate and grow, so that their error rate holds at any volume.

New keys go into the last filter. When it is full another is opened, sized from how many keys are
held, and a filter is dropped once all its keys have expired. As in a scalable Bloom filter (Almeida
et al. 2007), the filters' error rates are terms of a series that adds up to the rate asked for.
"""

from collections.abc import Mapping
from itertools import count
from typing import Self

import msgspec
import numpy as np

from faust_sketch.algorithms.arrays import Bools, Int64s, Uint64s
from faust_sketch.algorithms.framing import Format
from faust_sketch.algorithms.matching.bloom import LARGEST_CAPACITY, BloomFilter
from faust_sketch.operators.base import Parts
from faust_sketch.schemas.times import NEVER

_SMALLEST_CAPACITY = 1024
_MOST_PAGES = 256  # in a journal
_SMALLEST_PAGE = 4096  # keys


class FilterHeader(msgspec.Struct):
    """All of a filter but its keys."""

    number: int
    rank: int  # its term of the series, which no other filter has while it lives
    capacity: int
    rate: float
    newest: int = NEVER
    pages: int = 0  # of its journal that are complete


_BITS = Format("Bloom filter", b"FSDB", 1, bytes)
_PAGE = Format("page of keys", b"FSDK", 1, tuple[bytes, bytes])  # hashes and periods


class _Filter:
    """Each key changes bits all over, so a filter is stored as a journal of keys until full."""

    def __init__(self, header: FilterHeader) -> None:
        self.header = header
        self.bloom = BloomFilter.sized(header.capacity, header.rate)
        # The journal's last page, and whatever came after the last snapshot.
        self._hashes: list[Uint64s] = []
        self._periods: list[Int64s] = []
        self._changed = False

    @classmethod
    def restore(cls, header: FilterHeader, parts: Mapping[str, bytes]) -> Self:
        restored = cls(header)
        if bits := parts.get(f"filter-{header.number}"):
            restored.bloom.bits[:] = np.frombuffer(_BITS.unpack(bits), np.uint8)
            restored.bloom.room = 0
            return restored
        for page in range(header.pages + 1):
            hashes, periods = map(bytearray, _PAGE.unpack(parts[restored._page_name(page)]))
            keys = np.frombuffer(hashes, "<u8"), np.frombuffer(periods, "<i8")
            restored.bloom.add(*keys, np.zeros(len(keys[0]), np.bool_))
            restored._hashes, restored._periods = [keys[0]], [keys[1]]
        return restored

    @property
    def keys(self) -> int:
        return self.header.capacity - self.bloom.room

    @property
    def nbytes(self) -> int:
        return self.bloom.bits.nbytes + 2 * sum(hashes.nbytes for hashes in self._hashes)

    def add(self, hashes: Uint64s, periods: Int64s, seen: Bools, newest: int) -> int:
        done = self.bloom.add(hashes, periods, seen)
        if len(added := np.flatnonzero(~seen[:done])):
            self.header.newest = max(self.header.newest, newest)
            self._hashes.append(hashes[added])
            self._periods.append(periods[added])
            self._changed = True
        if not self.bloom.room:
            self._hashes, self._periods = [], []
        return done

    def snapshot(self) -> Parts:
        header, changed, self._changed = self.header, self._changed, False
        if not self.bloom.room:
            bits = _BITS.pack(self.bloom.bits.tobytes()) if changed else None
            return {f"filter-{header.number}": bits}
        parts: Parts = dict.fromkeys(map(self._page_name, range(header.pages + 1)))
        if changed:
            hashes, periods = np.concatenate(self._hashes), np.concatenate(self._periods)
            size, first = max(header.capacity // _MOST_PAGES, _SMALLEST_PAGE), header.pages
            for page, start in enumerate(range(0, len(hashes) + 1, size), first):
                rows = slice(start, start + size)
                parts[self._page_name(page)] = _PAGE.pack(
                    (hashes[rows].tobytes(), periods[rows].tobytes())
                )
                header.pages = page
            self._hashes, self._periods = [hashes[rows].copy()], [periods[rows].copy()]
        return parts

    def _page_name(self, page: int) -> str:
        return f"filter-{self.header.number}.{page}"


class Filters:
    """The keys of one gather partition."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._filters: list[_Filter] = []

    @property
    def headers(self) -> list[FilterHeader]:
        """Describe the filters, oldest first. Read this after `snapshot`."""
        return [each.header for each in self._filters]

    @property
    def keys(self) -> int:
        """How many keys are held."""
        return sum(each.keys for each in self._filters)

    @property
    def nbytes(self) -> int:
        """Memory held."""
        return sum(each.nbytes for each in self._filters)

    def sift(self, hashes: Uint64s, periods: Int64s, newest: int, expected: int) -> Bools:
        """Mask the keys seen before, and keep the others until `newest` has expired."""
        seen = np.zeros(len(hashes), np.bool_)
        for each in self._filters:
            if not each.bloom.room:
                each.bloom.find(hashes, periods, seen)
        rest = hashes, periods, seen
        while not rest[2].all():
            last = self._open(expected)
            done = last.add(*rest, newest)
            rest = rest[0][done:], rest[1][done:], rest[2][done:]
            last.bloom.find(*rest)
        return seen

    def forget_before(self, time: int) -> None:
        """Drop the filters that hold nothing from this time on."""
        self._filters = [each for each in self._filters if each.header.newest >= time]

    def snapshot(self) -> Parts:
        """Give the keys, as parts of which few have changed."""
        return {name: part for each in self._filters for name, part in each.snapshot().items()}

    def restore(self, headers: list[FilterHeader], parts: Mapping[str, bytes]) -> None:
        """Continue from a snapshot."""
        self._filters = [_Filter.restore(header, parts) for header in headers]

    def _open(self, expected: int) -> _Filter:
        if not self._filters or not self._filters[-1].bloom.room:
            headers = self.headers
            ranks = {header.rank for header in headers}
            rank = next(rank for rank in count(1) if rank not in ranks)
            capacity = min(max(expected, self.keys // 2, _SMALLEST_CAPACITY), LARGEST_CAPACITY)
            number = headers[-1].number + 1 if headers else 0
            rate = self._rate / (rank * (rank + 1))
            self._filters.append(_Filter(FilterHeader(number, rank, capacity, rate)))
        return self._filters[-1]

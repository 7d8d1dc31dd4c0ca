"""The messages that are remembered, oldest first, stored in pages that never change once full."""

from collections.abc import Mapping
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from faust_sketch.algorithms.arrays import Int64Rows, Int64s, Scalar, Uint16Rows
from faust_sketch.algorithms.framing import Format
from faust_sketch.algorithms.matching.lsh import BandIndex, Search
from faust_sketch.algorithms.matching.minhash import SLOTS
from faust_sketch.operators.base import Parts
from faust_sketch.schemas.times import NEVER

_PAGE = 512  # messages
_ID_BYTES = 100  # of memory for a usual id


class Signed(msgspec.Struct):
    """Messages by column. The arrays are little-endian."""

    ids: list[str]
    signatures: bytes
    times: bytes

    @classmethod
    def of(cls, ids: list[str], signatures: Uint16Rows, times: Int64s) -> Self:
        """Pack the columns."""
        return cls(ids, signatures.tobytes(), times.tobytes())


class _Page(msgspec.Struct):
    messages: Signed
    clusters: list[str]
    kept_by: bytes


_STORED = Format("page of signatures", b"FSNP", 1, _Page)


class Archive:
    """Messages are numbered from the start of the stream. Rows begin at the oldest page held."""

    def __init__(self, search: Search, oldest: int = 0) -> None:
        self._search = search
        self.oldest = oldest  # the number of the first message that is not forgotten
        self._base = oldest // _PAGE * _PAGE  # the number of row 0
        self._saved = self._base
        self.ids: list[str] = []
        self.clusters: list[str] = []
        self._signatures = np.empty((0, SLOTS), np.uint16)
        self._times = np.empty(0, np.int64)
        self._kept_by = np.empty(0, np.int64)  # never falls, so messages expire in order
        self._index = BandIndex(search, 0)

    def __len__(self) -> int:
        return self._end - self.oldest

    @property
    def nbytes(self) -> int:
        """Memory held."""
        arrays = self._signatures, self._times, self._kept_by, self._index
        return sum(array.nbytes for array in arrays) + _ID_BYTES * len(self.ids)

    def add(self, messages: Signed, newest: int) -> tuple[int, Int64Rows, Int64Rows]:
        """Enter messages, each as its own cluster. Give the first one's row, and their matches."""
        newest = max(newest, self._kept_by[len(self.ids) - 1] if len(self) else NEVER)
        start = self._append(messages, messages.ids, np.full(len(messages.ids), newest))
        rows = self.oldest - self._base, start, len(self.ids)
        return start, *self._index.match(self._signatures, self._times, *rows)

    def forget_before(self, time: int) -> int:
        """Forget what has expired, and then what is over the limit. Count the latter."""
        expired = self._base + int(np.searchsorted(self._kept_by[: len(self.ids)], time))
        due = max(self.oldest, expired)
        self.oldest = max(due, self._end - self._search.reach)
        if len(self._times) > 4 * (len(self) + _PAGE):
            self._make_room(0)
        return self.oldest - due

    def snapshot(self) -> Parts:
        """Give the pages. Only the last one, and those added since, have changed."""
        parts: Parts = {}
        for first in range(self.oldest // _PAGE * _PAGE, self._end, _PAGE):
            is_saved = min(first + _PAGE, self._end) <= self._saved
            parts[f"page-{first // _PAGE}"] = None if is_saved else self._pack(first - self._base)
        self._saved = self._end
        return parts

    def restore(self, parts: Mapping[str, bytes]) -> None:
        """Take back the pages from `oldest` on."""
        self._make_room(_PAGE * len(parts))
        for number in range(self._base // _PAGE, self._base // _PAGE + len(parts)):
            page = _STORED.unpack(parts[f"page-{number}"])
            self._append(page.messages, page.clusters, np.frombuffer(page.kept_by, "<i8"))
        self._saved = self._end

    @property
    def _end(self) -> int:
        return self._base + len(self.ids)

    def _append(self, messages: Signed, clusters: list[str], kept_by: Int64s) -> int:
        if len(self.ids) + len(clusters) > len(self._times):
            self._make_room(len(clusters))
        start, end = len(self.ids), len(self.ids) + len(clusters)
        self.ids += messages.ids
        self.clusters += clusters
        self._signatures[start:end] = np.frombuffer(messages.signatures, "<u2").reshape(-1, SLOTS)
        self._times[start:end] = np.frombuffer(messages.times, "<i8")
        self._kept_by[start:end] = kept_by
        self._index.enter(self._signatures, start, end)
        return start

    def _make_room(self, more: int) -> None:
        """Move what is still needed into new arrays, and index it afresh."""
        kept = slice(self.oldest // _PAGE * _PAGE - self._base, len(self.ids))
        self._base += kept.start
        self.ids, self.clusters = self.ids[kept], self.clusters[kept]
        count = len(self.ids)
        capacity = max(count + more, min(2 * count, self._search.reach) + count // 4) + _PAGE
        del self._index  # before its successor takes up memory
        self._signatures = _resized(self._signatures[kept], capacity)
        self._times = _resized(self._times[kept], capacity)
        self._kept_by = _resized(self._kept_by[kept], capacity)
        self._index = BandIndex(self._search, capacity)
        self._index.enter(self._signatures, 0, count)

    def _pack(self, start: int) -> bytes:
        rows = slice(start, min(start + _PAGE, len(self.ids)))
        messages = Signed.of(self.ids[rows], self._signatures[rows], self._times[rows])
        return _STORED.pack(_Page(messages, self.clusters[rows], self._kept_by[rows].tobytes()))


def _resized(array: NDArray[Scalar], length: int) -> NDArray[Scalar]:
    resized = np.empty((length, *array.shape[1:]), array.dtype)
    resized[: len(array)] = array
    return resized

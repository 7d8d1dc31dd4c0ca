"""The latest results as Prometheus gauges, under a cap on series."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from faust_sketch.algorithms.arrays import Int64s
from faust_sketch.operators.aggregate.results import group_path
from faust_sketch.operators.base import Gauge
from faust_sketch.schemas.aggregate import Result
from faust_sketch.schemas.times import NEVER

_FAMILIES = {
    True: ("result", "A measure in the newest window that has a final result."),
    False: ("open_result", "A measure so far in the window that closes next."),
}


@dataclass
class _Window:
    end: int = NEVER
    results: dict[str, Result] = field(default_factory=dict)
    overflowed: bool = False


class LatestResults:
    """Keeps the newest final window and the one that closes next, as far as they can be shown."""

    def __init__(self, max_series: int) -> None:
        self._max_series = self._share = max_series
        self._windows = {True: _Window(), False: _Window()}

    def share_among(self, partitions: int) -> None:
        """Split the cap, so that it holds for the whole operator."""
        self._share = self._max_series // partitions

    def note(self, results: list[Result], ends: Int64s, final: bool) -> None:
        """Take results that were just published, earliest first."""
        if not results:
            return
        if ends[-1] > self._windows[final].end:
            self._windows[final] = _Window(int(ends[-1]))
        window = self._windows[final]
        for result in results[ends.searchsorted(window.end) :]:
            if result.id in window.results or len(window.results) < self._share:
                window.results[result.id] = result
            else:
                window.overflowed = True
        if self._windows[False].end <= self._windows[True].end:
            self._windows[False] = _Window()

    def gauges(self) -> Iterator[Gauge]:
        """Show whole groups while there is room, final results first."""
        room, capped = self._share, False
        for final, window in self._windows.items():
            capped |= window.overflowed
            for result in window.results.values():
                series = list(_series(result, *_FAMILIES[final]))
                if len(series) > room:
                    capped = True
                    break
                room -= len(series)
                yield from series
        yield Gauge("series_capped", "Merge partitions with groups hidden by max_series.", capped)


def _series(result: Result, name: str, help_text: str) -> Iterator[Gauge]:
    for measure, report in result.measures.items():
        labels = {"group": group_path(result.group.values()), "measure": measure}
        for more, value in _figures(report):
            if isinstance(value, int | float) and abs(value) <= sys.float_info.max:
                yield Gauge(name, help_text, value, labels | more)


def _figures(report: dict[str, Any]) -> Iterator[tuple[dict[str, str], object]]:
    """Find what may be numbers. A user's own measure can report anything under these names."""
    for stat in ("value", "lower", "upper"):
        yield {"stat": stat}, report.get(stat)
    if isinstance(quantiles := report.get("quantiles"), dict):
        yield from (({"stat": "value", "q": q}, value) for q, value in quantiles.items())
    if isinstance(items := report.get("items"), list):
        for item in items:
            if isinstance(item, dict) and "item" in item:
                yield {"stat": "value", "item": str(item["item"])}, item.get("value")

"""Windowed results from us and from peers in one shape, and their check against exact answers."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import orjson

from benchmarks.peers.common import QUANTILES, Shape, milliseconds

_TOP_ERROR, _VALUE_ERROR = 0.007, 0.0101
_SAMPLED = 10  # one group in so many has its events kept

Key = tuple[int, str]  # a window's start in milliseconds, and a group


class Errors(NamedTuple):
    """How far a distinct count may be off, at four standard errors, and a quantile's rank."""

    distinct: float
    rank: float


OUR_ERRORS = Errors(0.048, 0)  # our quantiles are bounded by value instead
DATASKETCHES_ERRORS = Errors(0.065, 0.025)
DUCKDB_ERRORS = Errors(0.55, 0.025)  # it has 64 registers


class Summary(NamedTuple):
    """A peer that has no sketches gives the count and the mean alone."""

    count: int
    distinct: float | None = None
    top: str | None = None
    quantiles: Sequence[float] = ()
    mean: float | None = None


Results = dict[Key, Summary]
Reader = Callable[[Iterable[bytes]], Results]


def ours(lines: Iterable[bytes]) -> Results:
    """Read the final results."""
    found = {}
    for result in map(orjson.loads, lines):
        if result["final"]:
            measures = result["measures"]
            start = round(datetime.fromisoformat(result["start"]).timestamp() * 1000)
            items = measures.get("pages", {}).get("items")
            found[start, *result["group"].values()] = Summary(
                measures["requests"]["value"],
                measures["users"]["value"],
                items[0]["item"] if items else None,
                list(measures["latency"]["quantiles"].values()),
            )
    return found


def theirs(lines: Iterable[bytes]) -> Results:
    return {
        (result["start"], result["group"]): Summary(result["requests"], mean=result["mean"])
        if "mean" in result
        else Summary(
            result["requests"],
            result["users"][0],
            result["pages"][0][0] if result["pages"] else None,
            result["latency"],
        )
        for result in map(orjson.loads, lines)
    }


def total(results: Results) -> int:
    return sum(summary.count for summary in results.values())


def check_distinct(estimate: float, exact: int, errors: Errors) -> None:
    assert abs(estimate - exact) <= max(1, errors.distinct * exact), (
        f"{estimate} distinct, not {exact}"
    )


def check_top(item: Any, counts: Counter[Any]) -> None:
    """An item passes if its count is within the sketches' error of the greatest."""
    best, most = counts.most_common(1)[0]
    assert most - counts[item] <= _TOP_ERROR * counts.total(), f"the top is {best}, not {item}"


def check_quantiles(estimates: Sequence[float], ordered: Sequence[float], errors: Errors) -> None:
    last = len(ordered) - 1
    for q, estimate in zip(QUANTILES, estimates, strict=True):
        exact = ordered[int(q * last)]
        low = ordered[int((q - errors.rank) * last)]
        high = ordered[math.ceil(min(q + errors.rank, 1) * last)]
        in_rank = np.float32(low) <= np.float32(estimate) <= np.float32(high)  # as the peers hold
        close = in_rank or abs(estimate - exact) <= _VALUE_ERROR * abs(exact)
        assert close, f"quantile {q} is {exact}, not {estimate}"


class Exact:
    """Every window's count, and the events themselves for a sample of the groups."""

    def __init__(self, events: Iterable[bytes], shape: Shape) -> None:
        panes: Counter[Key] = Counter()
        kept, numbers = defaultdict(list), {}
        for event in map(orjson.loads, events):
            time = milliseconds(event["time"]) if shape.iso_times else event["time"]
            key = time - time % shape.step, event[shape.by]
            panes[key] += 1
            if numbers.setdefault(key[1], len(numbers)) % _SAMPLED == 0:
                kept[key].append((event["user"], event["page"], event[shape.number]))
        self._counts: Counter[Key] = Counter()
        self._events = defaultdict(list)
        for (start, group), count in panes.items():
            for window in range(start, start - shape.window, -shape.step):
                self._counts[window, group] += count
                if (start, group) in kept:
                    self._events[window, group] += kept[start, group]

    def check(self, results: Results, errors: Errors = OUR_ERRORS) -> str:
        counts = {key: summary.count for key, summary in results.items()}
        assert counts == dict(self._counts), "the counts are wrong"
        for key, events in self._events.items():
            summary, (users, pages, numbers) = results[key], zip(*events, strict=True)
            if summary.mean is not None:
                assert math.isclose(summary.mean, sum(numbers) / len(numbers)), "a mean is wrong"
                continue
            check_distinct(summary.distinct, len(set(users)), errors)
            check_top(summary.top, Counter(pages))
            check_quantiles(summary.quantiles, sorted(numbers), errors)
        return f"{len(counts):,} windows"

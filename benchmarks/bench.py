"""What every benchmark is given: sizes, data, a broker, and runs that become a row of a table."""

import gzip
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import job
from benchmarks.measure import Reading
from benchmarks.page import Row
from tests.clients import Client
from tests.cluster import any_broker

Contestant = Callable[[], Reading]


class NoDataError(Exception):
    """A benchmark needs data that was not given."""


class Bench(ExitStack):
    """Starts a broker when one is first needed, and deletes its own topics at the end."""

    def __init__(self, scale: float, runs: int, data: Path | None) -> None:
        super().__init__()
        self.scale, self.runs, self._data = scale, runs, data
        self._topics: dict[tuple[Any, ...], str] = {}

    def size(self, usual: int, least: int = 1) -> int:
        return max(least, round(usual * self.scale))

    def data(self, name: str) -> Path:
        if not self._data or not (self._data / name).exists():
            raise NoDataError(f"it needs {name}; name a folder that holds it with --data")
        return self._data / name

    def lines(self, name: str) -> list[bytes]:
        return gzip.decompress(self.data(name).read_bytes()).splitlines()

    @cached_property
    def client(self) -> Client:
        client = Client(self.enter_context(any_broker()))
        self.callback(job.delete_topics, client)
        return client

    def topic(
        self, rows: Callable[..., Iterable[bytes]], *how: Any, partitions: int = job.PARTITIONS
    ) -> str:
        """Give a topic of `rows(*how)` and events that close its windows. It is filled once."""
        key = rows, how, partitions
        if key not in self._topics:
            topic = self._topics[key] = job.new_name()
            job.fill(self.client, topic, rows(*how), partitions)
            job.close_windows(self.client, topic)
        return self._topics[key]

    def alternate(
        self, *contestants: Contestant, check: Callable[..., Any] = lambda *_: None
    ) -> tuple[list[Reading], Any]:
        """Run each in turn, checking every round's answers. Give medians, and what `check` said."""
        rounds = []
        for _ in range(self.runs):
            readings = [contestant() for contestant in contestants]
            verdict = check(*(reading.answer for reading in readings))
            rounds.append([reading[:3] for reading in readings])
        by_contestant = (zip(*runs, strict=True) for runs in zip(*rounds, strict=True))
        return [Reading(*map(median, figures), None) for figures in by_contestant], verdict

    def compare(
        self,
        work: str,
        peer: str,
        *,
        target: float,
        items: int,
        ours: Contestant,
        theirs: Contestant,
        check: Callable[[Any, Any], str],
        their_items: int | None = None,
    ) -> Row:
        """`check` takes both answers, raises if one is wrong, and else says what it found."""
        (own, other), verdict = self.alternate(ours, theirs, check=check)
        their_items = their_items or items
        fewer = f" (peer {their_items:,})" if their_items != items else ""
        return {
            "work": work,
            "peer": peer,
            "items": f"{items:,}{fewer}",
            "ours per CPU-s": figure(items / own.cpu),
            "peer's per CPU-s": figure(their_items / other.cpu),
            "CPU ratio": f"{items / own.cpu * other.cpu / their_items:.2f}",
            "target": f"{target:g}",
            "wall ratio": f"{items / own.wall * other.wall / their_items:.2f}",
            "our MB": f"{own.peak:.0f}",
            "peer's MB": f"{other.peak:.0f}",
            "checked": verdict,
        }


def figure(number: float) -> str:
    """Three significant digits.

    >>> figure(836_912), figure(0.01234)
    ('837,000', '0.0123')
    """
    return f"{float(f'{number:.3g}'):,.12g}"

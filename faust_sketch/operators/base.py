"""What the runtime asks of an operator.

An operator is a few stages. A source stage reads one of the user's topics. A gather stage receives
what source stages forward, exactly once and in one order. Each partition of a stage has its own
processor, whose state is checkpointed together with its position.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from faust_sketch.schemas.batch import Batch
from faust_sketch.schemas.parcel import Parcel
from faust_sketch.schemas.settings import OperatorSettings
from faust_sketch.schemas.times import NEVER

LARGEST_OUTPUT = 900_000  # bytes of key and value; a broker takes about 1 MB by default

# State by name, in order. `None` is a part that is as it was in the snapshot before.
Parts = dict[str, bytes | None]


@dataclass
class Effects:
    """What one call to a processor wants done."""

    # Keys and values for the output topic. Sent now, and at least once.
    results: list[tuple[bytes, bytes]] = field(default_factory=list)
    # Results too many to hold at once. They are made as they are sent, before the next call.
    more_results: Iterable[list[tuple[bytes, bytes]]] = ()
    # (partition, payload) for the gather stage. Of any size, and delivered exactly once.
    forwards: list[tuple[int, bytes]] = field(default_factory=list)
    # (topic, partition, records) from a gather stage that `passes_on`. Written exactly once.
    passed: list[tuple[str, int, Parcel]] = field(default_factory=list)
    # Rows of the batch that go to the dead letters, with their reasons.
    rejected: dict[int, str] = field(default_factory=dict)
    late: dict[int, str] = field(default_factory=dict)

    def all_results(self) -> Iterator[list[tuple[bytes, bytes]]]:
        """Give the results in lots, none of them empty."""
        return filter(None, chain([self.results], self.more_results))


class Moment(NamedTuple):
    """What a processor may know of the world outside."""

    now: int  # the wall clock in epoch milliseconds
    caught_up: bool  # a recent fetch found nothing more in this partition
    partitions: int = 1  # of this stage
    targets: int = 1  # partitions of the gather stage
    leading_watermark: int = NEVER  # the highest of this stage's partitions


class Gauge(NamedTuple):
    """A Prometheus sample. The name gets the prefix `faust_sketch_`, the labels the operator."""

    name: str
    help: str
    value: float
    labels: Mapping[str, str] = {}


class Processor:
    """One partition of one stage."""

    # Nothing is accepted for a window that ends at or before this time.
    watermark: int = NEVER

    @property
    def due(self) -> int:
        """By when it should pass the next window's end, if it has windows and keeps up."""
        return NEVER

    def tick(self, moment: Moment, effects: Effects) -> bool:
        """Act before a checkpoint, or as time passes. Return whether that changed the state."""
        return False

    def snapshot(self) -> Parts:
        """Give the whole state. Parts that are left out are deleted."""
        return {}

    def restore(self, parts: Mapping[str, bytes]) -> None:
        """Continue from a snapshot, which also counts as the one before the next."""

    def gauges(self) -> Iterable[Gauge]:
        """Describe the state to Prometheus."""
        return ()

    @property
    def nbytes(self) -> int:
        """Memory held by the state."""
        return 0


class SourceProcessor(Processor, ABC):
    """Reads a partition of a user's topic."""

    def lookups(self, batch: Batch) -> dict[int, tuple[str, int, int]]:
        """Name, by row, the topic, partition and offset of records to put in `batch.found`.

        They come from the batch, so a partition or an offset may never have existed.
        """
        return {}

    @abstractmethod
    def process(self, batch: Batch, effects: Effects) -> None:
        """Use each row, or name it in `effects` as rejected or late. Bad input never raises."""


class GatherProcessor(Processor, ABC):
    """Receives what source processors forward."""

    @abstractmethod
    def receive(self, sender: int, payload: bytes, effects: Effects) -> None:
        """Take one payload. The same payloads in the same order must give the same results."""


class Follower(ABC):
    """A copy, on every worker, of the state of a gather stage that has one partition."""

    @abstractmethod
    def follow(self, parts: Parts) -> None:
        """Move to a newer snapshot. `None` marks a part that this copy has already taken in."""

    def gauges(self) -> Iterable[Gauge]:
        """Describe the copy to Prometheus."""
        return ()


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One step of an operator, with its own changelog."""

    name: str
    # Settings that give the state its meaning. One that differs from the stored one is refused.
    fingerprint: Mapping[str, object]
    checkpoint_seconds: float
    # Fetch each record as it comes, instead of waiting a moment for fuller batches.
    urgent: bool = False


@dataclass(frozen=True, kw_only=True)
class SourceStage(Stage):
    """A stage that reads `topic`."""

    topic: str
    processor: Callable[[], SourceProcessor]
    start: str = "earliest"
    forwards: bool = False  # feeds the gather stage
    needs_follower: bool = False  # waits until the follower is up to date
    whole: bool = False  # reads the timestamps, keys or headers of most batches


@dataclass(frozen=True, kw_only=True)
class GatherStage(Stage):
    """A stage with as many partitions as the stage that feeds it, up to `max_partitions`."""

    processor: Callable[[], GatherProcessor]
    max_partitions: int
    max_bytes: int | None = None  # of state in one worker
    follower: Follower | None = None
    passes_on: bool = False  # writes `Effects.passed`, in transactions


class Replay(ABC):
    """An operator run over files, in one process."""

    @abstractmethod
    def feed(self, topic: str, batch: Batch, effects: Effects) -> None:
        """Take rows that stand in for a topic."""

    def finish(self, effects: Effects) -> None:  # noqa: B027
        """Put out what remains."""

    def notes(self) -> list[str]:
        """Say what the results do not show."""
        return []


class Operator(ABC):
    """Settings made runnable."""

    name: str
    settings: OperatorSettings
    sources: list[SourceStage]
    gather: GatherStage | None = None
    # Topics that it needs beside its sources and its output, with the settings to create them with.
    side_topics: Mapping[str, Mapping[str, str]] = {}

    @property
    def stages(self) -> list[SourceStage | GatherStage]:
        """Every stage, in the order that records pass through them."""
        return [*self.sources, self.gather] if self.gather else [*self.sources]

    @property
    def follower(self) -> Follower | None:
        """This worker's copy of the gather stage's state, if the operator keeps one."""
        return self.gather.follower if self.gather else None

    @abstractmethod
    def replay(self, as_stream: bool) -> Replay:
        """Start a run over files. With `as_stream`, rows can be late as in a worker."""

"""Prometheus metrics of one pipeline in one worker."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import prometheus_client
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector

from faust_sketch.operators.base import Gauge

OUTCOMES = ("processed", "late", "rejected")

_PREFIX = "faust_sketch"
_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10)


class Metrics:
    """Counters that tasks advance, and gauges that are read from them at each scrape."""

    def __init__(self, gauges: Callable[[], Iterable[Gauge]] = tuple) -> None:
        self.registry = CollectorRegistry()
        self.records = self._counter(
            "records", "Input records, each counted once it is checkpointed.", "outcome"
        )
        self.results = self._counter("results", "Records sent to the output topic.")
        self.lost = self._counter(
            "lost_offsets", "Offsets that retention removed before they were read.", "topic"
        )
        self.fenced = self._counter(
            "fenced", "Times that a partition was restored because of another writer.", "stage"
        )
        self.absent = prometheus_client.Gauge(
            "absent_field",
            "1 while no sampled record has had a field that the operator reads.",
            ["operator", "field"],
            _PREFIX,
            registry=self.registry,
        )
        self.batch_seconds = self._histogram("batch_seconds", "Time to process one fetch.")
        self.checkpoint_seconds = self._histogram("checkpoint_seconds", "Time to checkpoint.")
        self.restore_seconds = self._histogram("restore_seconds", "Time to claim and restore.")
        self.registry.register(_Gauges(gauges))
        ProcessCollector(registry=self.registry)

    def _counter(self, name: str, help_text: str, *labels: str) -> Counter:
        return Counter(name, help_text, ["operator", *labels], _PREFIX, registry=self.registry)

    def _histogram(self, name: str, help_text: str) -> Histogram:
        labels = ["operator", "stage"]
        return Histogram(name, help_text, labels, _PREFIX, registry=self.registry, buckets=_SECONDS)


class _Gauges(Collector):
    def __init__(self, gauges: Callable[[], Iterable[Gauge]]) -> None:
        self._gauges = gauges

    def collect(self) -> Iterator[Metric]:
        """Add up the samples that have the same name and labels."""
        families: dict[str, Metric] = {}
        totals: dict[tuple[str, tuple[tuple[str, str], ...]], float] = defaultdict(float)
        for gauge in self._gauges():
            name = f"{_PREFIX}_{gauge.name}"
            if name not in families:
                families[name] = Metric(name, gauge.help, "gauge")
            totals[name, tuple(gauge.labels.items())] += gauge.value
        for (name, labels), value in totals.items():
            families[name].add_sample(name, dict(labels), value)
        yield from families.values()

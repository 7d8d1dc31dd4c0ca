"""Try an operator on the newest records of its topic."""

from collections.abc import Iterator, Mapping

from faust_sketch.agents.checks.findings import Finding
from faust_sketch.agents.kafka import Kafka
from faust_sketch.operators.base import Operator, SourceProcessor, SourceStage
from faust_sketch.runtime.files.census import Census
from faust_sketch.runtime.trial import try_out
from faust_sketch.runtime.watch import expected_fields

_RECORDS = 2000
_MOST_PARTITIONS = 20
_MOST_BYTES = 32_000_000


class Sample:
    """What one source stage makes of some real records. Its effects go nowhere."""

    def __init__(self, operator: Operator, stage: SourceStage) -> None:
        self.processors: list[SourceProcessor] = []
        self._operator, self._stage = operator, stage
        self._census = Census(expected_fields(operator, stage))
        self._is_readable = False
        self._records = self._bytes = 0
        self._rejected: list[str] = []
        self._late: list[str] = []

    async def take(self, kafka: Kafka, widths: Mapping[str, int]) -> None:
        """`widths` has the partition counts of the topics that may be read."""
        topic, spans = self._stage.topic, {}
        self._is_readable = bool(widths.get(topic))
        for partition in range(widths.get(topic, 0)):
            start, end = [await kafka.offset(topic, partition, at) for at in ("earliest", "latest")]
            if start < end:
                spans[partition] = start, end
            if len(spans) == _MOST_PARTITIONS:
                break
        for partition, (start, end) in spans.items():
            self.processors.append(processor := self._stage.processor())
            start = max(start, end - _RECORDS // len(spans))
            async for fetch in kafka.read(topic, partition, start, end):
                if not len(fetch):
                    continue
                effects = await try_out(kafka, self._operator.settings, processor, fetch, widths)
                self._census.look_at(fetch)
                places = [f"partition {partition} offset {each}" for each in fetch.offsets()]
                self._rejected += [f"{places[row]}: {why}" for row, why in effects.rejected.items()]
                self._late += [f"{places[row]}: {why}" for row, why in effects.late.items()]
                self._records += len(fetch)
                self._bytes += len(fetch.data)
                if self._bytes > _MOST_BYTES:
                    return

    def findings(self) -> Iterator[Finding]:
        """Name absent fields, and the first record that is rejected or late."""
        name, topic = self._operator.name, self._stage.topic
        if not self._records:
            if self._is_readable:
                yield Finding("warning", f"{name}: {topic} has no records to try the fields on")
            return
        among = f"{self._records:,} recent record(s) of {topic}"
        absent = self._census.absent("record")
        for complaint in absent.values():
            yield Finding("problem", f"{name}: of {among}, {complaint}")
        if rejected := self._rejected:
            text = f"{name}: rejects {len(rejected):,} of {among}, such as {rejected[0]}"
            yield Finding("problem" if 2 * len(rejected) > self._records else "warning", text)
        if late := self._late:
            yield Finding("warning", f"{name}: drops {len(late):,} of {among}, such as {late[0]}")
        if not (absent or rejected or late):
            yield Finding("ok", f"{name}: takes all {among}, and finds every field")

"""Restore a stage's checkpoints as a worker would, but without claiming them."""

from collections.abc import AsyncIterator, Mapping

from faust_sketch.agents.checks.findings import Finding
from faust_sketch.agents.kafka import Kafka
from faust_sketch.errors import StateError
from faust_sketch.operators.base import GatherStage, SourceStage
from faust_sketch.runtime.changelog import Changelog
from faust_sketch.runtime.manifest import Position
from faust_sketch.runtime.memory import megabytes
from faust_sketch.runtime.task import explaining, processor_parts
from faust_sketch.runtime.topics import TopicNames

_NEARLY_FULL = 0.8


async def check_state(
    kafka: Kafka, topics: TopicNames, stage: SourceStage | GatherStage, widths: Mapping[str, int]
) -> AsyncIterator[Finding]:
    """`widths` has the partition counts of the topics that may be read."""
    name, changelog = f"{topics.operator.name} {stage.name}", topics.changelog(stage)
    source = stage.topic if isinstance(stage, SourceStage) else topics.relay
    if changelog not in widths or source not in widths:
        return
    stored = nbytes = lag = 0
    for partition in range(widths[changelog]):
        try:
            with explaining(topics.operator.name, changelog, partition):
                restored = await Changelog(kafka, changelog, partition, stage.fingerprint).peek()
                if restored is None:
                    continue
                position, parts = restored
                processor = stage.processor()
                processor.restore(processor_parts(parts))
                earliest, latest = await _span(kafka, source, partition, widths, position)
                _check_relay(topics, position, widths)
        except StateError as error:
            yield Finding("problem", str(error))
            return
        # A running worker may have moved on and trimmed the relay since this checkpoint.
        if earliest > position.offset and isinstance(stage, SourceStage):
            lost = f"offsets {position.offset} to {earliest - 1} of {source} partition {partition}"
            yield Finding("warning", f"{name}: retention removed {lost} unread; lengthen it")
        stored, nbytes = stored + 1, nbytes + processor.nbytes
        lag += latest - max(position.offset, earliest)
    if not stored:
        yield Finding("ok", f"{name}: has no stored state")
        return
    text = f"{name}: {stored} partition(s) restore, {megabytes(nbytes)} in all, {lag:,} behind"
    limit = stage.max_bytes if isinstance(stage, GatherStage) else None
    if limit and nbytes > _NEARLY_FULL * limit:
        yield Finding("warning", f"{text}; raise max_state_mb, or run enough workers")
    else:
        yield Finding("ok", text)


async def _span(
    kafka: Kafka, topic: str, partition: int, widths: Mapping[str, int], position: Position
) -> tuple[int, int]:
    earliest = latest = 0
    if partition < widths[topic]:
        earliest = await kafka.offset(topic, partition, "earliest")
        latest = await kafka.offset(topic, partition, "latest")
    if latest < position.offset:
        raise StateError(f"{topic} ends before offset {position.offset}; was it made anew?")
    return earliest, latest


def _check_relay(topics: TopicNames, position: Position, widths: Mapping[str, int]) -> None:
    gather, width = topics.operator.gather, widths.get(topics.relay)
    if gather and width and 0 < len(position.relayed) != min(width, gather.max_partitions):
        raise StateError(f"partitions were added to {topics.relay}")

"""The topics, settings and rights that a pipeline needs: for workers, `topics` and `check`."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from faust_sketch.runtime.topics import TopicNames
from faust_sketch.schemas.aggregate import Aggregate
from faust_sketch.schemas.classifier import Classifier

LEAST_MESSAGE_BYTES = 1_000_000

_COMPACTED = {"cleanup.policy": "compact"}
_UNCOMPACTED = {"cleanup.policy": "delete"}
# Compaction leaves the newest segment alone, and a restore has to read it: keep segments small.
_CHANGELOG = _COMPACTED | {
    "segment.bytes": str(32 << 20),
    "segment.ms": "3600000",
    "min.cleanable.dirty.ratio": "0.3",
    "delete.retention.ms": "3600000",
}
# Trimmed after each checkpoint, never by age: workers may be off for longer than any retention.
_KEPT = _UNCOMPACTED | {"retention.ms": "-1", "retention.bytes": "-1"}
_RELAY = _KEPT | {"segment.bytes": str(64 << 20)}


class Right(NamedTuple):
    """An ACL that allows one operation, in the words of Kafka's own tools."""

    operation: str
    resource: Literal["topic", "group", "transactional-id"]
    name: str
    prefixed: bool = False

    def __str__(self) -> str:
        return f"{self.operation} on {self.resource} {self.name}{'*' * self.prefixed}"


@dataclass(frozen=True)
class TopicNeed:
    """One topic."""

    name: str
    role: str
    operations: tuple[str, ...]
    config: Mapping[str, str] = field(default_factory=dict)  # to create it with
    essential: Mapping[str, str] = field(default_factory=dict)  # with others, records are lost
    partitions: int | None = None  # `None`: any number, or not known before `follows` exists
    follows: str | None = None  # the topic that its partitions are counted from
    grows: bool = False  # fewer than `partitions` will not do

    @property
    def rights(self) -> list[Right]:
        """What must be allowed. Read and Write each include Describe."""
        operations = self.operations + ("DescribeConfigs",) * bool(self.essential)
        return [Right(operation, "topic", self.name) for operation in operations]

    def fault(self, config: Mapping[str, str]) -> str | None:
        """Say which of an existing topic's settings would lose records, if any."""
        wrong = [key for key, value in self.essential.items() if config.get(key, value) != value]
        if not wrong:
            return None
        found = " and ".join(f"{key}={config[key]}" for key in wrong)
        remedy = " and ".join(f"{key} to {self.essential[key]}" for key in wrong)
        return f"{self.name} has {found}, so Kafka could drop what it holds; set its {remedy}"


def changelog_need(name: str, partitions: int | None, follows: str | None = None) -> TopicNeed:
    """Describe a compacted topic with a partition for each of another's."""
    return TopicNeed(
        name, "changelog", ("Read", "Write"), _CHANGELOG, _COMPACTED, partitions, follows, True
    )


def operator_needs(topics: TopicNames, widths: Mapping[str, int]) -> Iterator[TopicNeed]:
    """List an operator's topics, given the partition counts of those that exist."""
    operator = topics.operator
    for topic in inputs([topics]):
        yield TopicNeed(topic, "input", ("Read",), partitions=widths.get(topic))
    for topic, config in operator.side_topics.items():
        if isinstance(operator.settings, Classifier):
            yield TopicNeed(topic, "posted mail", ("Read", "Write"), config, {}, widths.get(topic))
        else:
            yield TopicNeed(topic, "output", ("Write",), config)
    for stage in operator.sources:
        yield changelog_need(topics.changelog(stage), widths.get(stage.topic), stage.topic)
    if gather := operator.gather:
        senders = [stage.topic for stage in operator.sources if stage.forwards]
        widest = max(senders, key=lambda topic: widths.get(topic, 0))
        wanted = 1 if gather.max_partitions == 1 else widths.get(widest)
        width = widths.get(topics.relay) or (wanted and min(wanted, gather.max_partitions))
        rights = "Read", "Write", "Delete"  # the last is for trimming it
        yield TopicNeed(topics.relay, "relay", rights, _RELAY, _KEPT, width, widest)
        yield changelog_need(topics.changelog(gather), width, topics.relay)
        if gather.passes_on:
            yield replace(changelog_need(topics.receipts, width, topics.relay), role="receipts")
    yield TopicNeed(operator.settings.output, "output", ("Write",))
    yield TopicNeed(topics.dead_letters, "dead letters", ("Write",), _UNCOMPACTED, _UNCOMPACTED, 1)


def inputs(operators: Iterable[TopicNames]) -> list[str]:
    """List the user's topics that are read."""
    read = (
        stage.topic
        for topics in operators
        for stage in topics.operator.sources
        if stage.topic not in topics.operator.side_topics
    )
    return list(dict.fromkeys(read))


def topic_needs(operators: Iterable[TopicNames], widths: Mapping[str, int]) -> list[TopicNeed]:
    """List a pipeline's topics, each once, although one operator may read another's output."""
    needs: dict[str, TopicNeed] = {}
    for topics in operators:
        for need in operator_needs(topics, widths):
            first = needs.get(need.name, need)
            operations = tuple(dict.fromkeys(first.operations + need.operations))
            needs[need.name] = replace(
                need if first.role == "input" else first, operations=operations
            )
    return list(needs.values())


def worker_rights(operators: list[TopicNames]) -> list[Right]:
    """List all that a worker must be allowed, on topics that were made beforehand."""
    rights = [right for need in topic_needs(operators, {}) for right in need.rights]
    rights.append(Right("Read", "group", operators[0].pipeline))
    for topics in operators:
        if (gather := topics.operator.gather) and gather.passes_on:
            rights.append(Right("Write", "transactional-id", f"{topics.receipts}-", prefixed=True))
    return rights


def optional_rights(operators: list[TopicNames]) -> list[Right]:
    """List what a worker runs without: `/api` reads what it wrote, and `check` all settings."""
    rights = [
        Right("Read", "topic", each.operator.settings.output)
        for each in operators
        if isinstance(each.operator.settings, Aggregate | Classifier)
    ]
    rights.append(Right("Read", "topic", operators[0].dead_letters))
    rights += [Right("DescribeConfigs", "topic", need.name) for need in topic_needs(operators, {})]
    required = worker_rights(operators)
    return [right for right in dict.fromkeys(rights) if right not in required]


def resent_need(topics: TopicNames) -> TopicNeed:
    """Describe the topic that remembers which dead letters were sent again."""
    return replace(changelog_need(topics.resent, 1), role="resent letters")


def resend_rights(operators: list[TopicNames]) -> list[Right]:
    """List what the `dead-letters` commands need beyond a worker's rights."""
    return [
        Right("Read", "topic", operators[0].dead_letters),
        *(
            Right(operation, "topic", topic)
            for topic in inputs(operators)
            for operation in ("Write", "DescribeConfigs")
        ),
        *resent_need(operators[0]).rights,
        Right("Write", "transactional-id", operators[0].resent),
    ]

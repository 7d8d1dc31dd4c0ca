"""Compare the topics that exist with those that a pipeline needs."""

import difflib
from collections.abc import AsyncIterator, Iterator, Mapping

from faust_sketch.agents.admin import Admin
from faust_sketch.agents.checks.findings import Finding
from faust_sketch.agents.kafka import Kafka
from faust_sketch.agents.survey import TopicFacts, settings_of
from faust_sketch.errors import BrokerError
from faust_sketch.runtime.needs import LEAST_MESSAGE_BYTES, TopicNeed, topic_needs
from faust_sketch.runtime.topics import TopicNames
from faust_sketch.schemas.classifier import Classifier
from faust_sketch.schemas.times import parse_duration

_HOUR = 3_600_000


async def check_topics(
    kafka: Kafka, operators: list[TopicNames], facts: Mapping[str, TopicFacts]
) -> AsyncIterator[Finding]:
    """Give at least one finding for each topic that is not hidden by a missing right."""
    admin = Admin(kafka)
    widths = {name: each.partitions for name, each in facts.items() if each.partitions}
    for need in topic_needs(operators, widths):
        found = facts[need.name]
        if not found.partitions:
            if not found.denied:
                yield await _missing(admin, need, operators)
            continue
        config = await settings_of(kafka, need.name)
        findings = [
            *_settings(need, config),
            *_durability(need, found, config, len(kafka.client.cluster.brokers())),
            *_retention(need.name, config, operators),
        ]
        if need.grows and need.partitions and found.partitions < need.partitions:
            findings.append(await _narrow(admin, need, found.partitions))
        unread = "" if config else "; its settings could not be read, and are not checked"
        text = f"{need.name} ({need.role}) has {found.partitions} partition(s){unread}"
        for finding in findings or [Finding("ok", text)]:
            yield finding


async def _missing(admin: Admin, need: TopicNeed, operators: list[TopicNames]) -> Finding:
    text = f"{need.name} ({need.role}) does not exist"
    if need.role == "input":
        nearest = difflib.get_close_matches(need.name, await admin.existing(), 1, 0.8)
        if any(need.name == each.operator.settings.topic for each in operators):
            remedy = (
                f"did you mean {nearest[0]!r}?" if nearest else "create it, or correct the name"
            )
            return Finding("problem", f"{text}; {remedy}")
    try:
        await admin.create(need.name, need.partitions, need.config, pretend=True)
    except BrokerError as error:
        return Finding("problem", f"{text}, and a worker {error}")
    return Finding("warning" if need.role == "input" else "ok", f"{text}; a worker will create it")


async def _narrow(admin: Admin, need: TopicNeed, partitions: int) -> Finding:
    text = f"{need.name} has {partitions} partition(s), fewer than {need.follows}"
    try:
        await admin.grow(need.name, need.partitions or partitions, pretend=True)
    except BrokerError as error:
        return Finding("problem", f"{text}, and a worker {error}")
    return Finding("ok", f"{text}; a worker will add the others")


def _settings(need: TopicNeed, config: Mapping[str, str]) -> Iterator[Finding]:
    if fault := need.fault(config):
        yield Finding("problem", fault)
    limit = int(config.get("max.message.bytes", LEAST_MESSAGE_BYTES))
    if "Write" in need.operations and limit < LEAST_MESSAGE_BYTES:
        text = f"{need.name} has max.message.bytes={limit}, so a large write would stop a worker"
        yield Finding("problem", f"{text}; raise it to {LEAST_MESSAGE_BYTES}")


def _durability(
    need: TopicNeed, found: TopicFacts, config: Mapping[str, str], brokers: int
) -> Iterator[Finding]:
    if need.essential and config.get("unclean.leader.election.enable") == "true":
        text = f"{need.name} can lose acknowledged records when a broker fails"
        yield Finding("warning", f"{text}; set its unclean.leader.election.enable to false")
    if need.essential and found.replicas == 1 < brokers:
        yield Finding("warning", f"{need.name} would be lost with one broker; give it replicas")


def _retention(
    topic: str, config: Mapping[str, str], operators: list[TopicNames]
) -> Iterator[Finding]:
    """A label's `ref` is resolved by reading its message again."""
    for operator in (each.operator for each in operators):
        settings = operator.settings
        if not isinstance(settings, Classifier):
            continue
        if topic not in (settings.topic, *operator.side_topics):
            continue
        policy, cause = config.get("cleanup.policy", ""), None
        kept = int(config.get("retention.ms", -1))
        if "compact" in policy:
            cause = "is compacted"
        elif 0 <= kept < parse_duration(settings.label_horizon):
            cause = f"keeps records for {kept / _HOUR:.3g} h"
        elif int(config.get("retention.bytes", -1)) >= 0:
            cause = f"has retention.bytes={config['retention.bytes']}"
        if cause:
            yield Finding(
                "warning",
                f"{topic} {cause}, so a ref may expire before the label_horizon of "
                f"{operator.name}, {settings.label_horizon}; keep records that long, or lower it",
            )

"""Find what would go wrong before a worker starts. Nothing here creates, claims or writes."""

from collections.abc import AsyncIterator, Iterator, Sequence

from faust_sketch.agents.checks.findings import Finding
from faust_sketch.agents.checks.sample import Sample
from faust_sketch.agents.checks.state import check_state
from faust_sketch.agents.checks.topics import check_topics
from faust_sketch.agents.kafka import Kafka
from faust_sketch.agents.survey import denied_rights, describe, explain_denial
from faust_sketch.operators.base import Operator, SourceProcessor
from faust_sketch.runtime.memory import expected_memory, megabytes
from faust_sketch.runtime.needs import optional_rights, topic_needs, worker_rights
from faust_sketch.runtime.topics import TopicNames


async def check_cluster(kafka: Kafka, operators: list[TopicNames]) -> AsyncIterator[Finding]:
    """Check rights and topics, and then each operator's state, fields and memory."""
    yield Finding("ok", f"connected to {len(kafka.client.cluster.brokers())} broker(s)")
    if denied := await denied_rights(kafka, worker_rights(operators)):
        for right in denied:
            yield Finding("problem", explain_denial([right]))
    else:
        yield Finding("ok", "no right that a worker needs is denied")
    if denied := await denied_rights(kafka, optional_rights(operators)):
        yield Finding("warning", f"for /api and for this check, {explain_denial(denied)}")
    facts = await describe(kafka, [need.name for need in topic_needs(operators, {})])
    async for finding in check_topics(kafka, operators, facts):
        yield finding
    readable = {name: each.partitions for name, each in facts.items() if "Read" not in each.denied}
    for topics in operators:
        operator, sampled = topics.operator, []
        for stage in operator.stages:
            async for finding in check_state(kafka, topics, stage, readable):
                yield finding
        for source in operator.sources:
            if source.topic in operator.side_topics:
                continue
            sample = Sample(operator, source)
            await sample.take(kafka, readable)
            sampled += sample.processors
            for finding in sample.findings():
                yield finding
        for finding in check_memory(operator, sampled):
            yield finding


def check_memory(operator: Operator, sampled: Sequence[SourceProcessor] = ()) -> Iterator[Finding]:
    """Say how much memory to expect, if that can be told."""
    if estimate := expected_memory(operator, sampled):
        text = f"{operator.name}: expect {megabytes(estimate.nbytes)} {estimate.basis}"
        limit = operator.gather and operator.gather.max_bytes
        if limit and estimate.nbytes > limit:
            yield Finding("warning", f"{text}; raise max_state_mb, or run enough workers")
        else:
            yield Finding("ok", text)

"""Ask a cluster about topics and rights, without creating or changing anything."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from aiokafka import errors
from aiokafka.protocol.admin import DescribeConfigsRequest
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.group import HeartbeatRequest
from aiokafka.protocol.transaction import EndTxnRequest
from aiokafka.protocol.types import Array, Boolean, Int16, Int32, Schema, String

from faust_sketch.agents.connection import GRANT, Connection, persist
from faust_sketch.errors import BrokerError
from faust_sketch.runtime.needs import Right

_TOPIC = 2  # as a kind of resource
_OPERATION_BITS = {"Read": 3, "Write": 4, "Delete": 6, "DescribeConfigs": 10}
_MOST_NAMED = 4
_TEXT, _NODES = String("utf-8"), Array(Int32)


def _array(*types: Any) -> Any:
    return Array(*((str(place), kind) for place, kind in enumerate(types)))


# Version 8 of Metadata tells what the caller may do with each topic. aiokafka stops at 5.
class _MetadataResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 8
    _PARTITIONS = _array(Int16, Int32, Int32, Int32, _NODES, _NODES, _NODES)
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", _array(Int32, _TEXT, Int32, _TEXT)),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        ("topics", _array(Int16, _TEXT, Boolean, _PARTITIONS, Int32)),
        ("cluster_operations", Int32),
    )


class _MetadataStruct(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 8
    RESPONSE_TYPE = _MetadataResponse
    SCHEMA = Schema(
        ("topics", Array(_TEXT)),
        ("create", Boolean),
        ("cluster_operations", Boolean),
        ("topic_operations", Boolean),
    )


class _MetadataRequest(Request[_MetadataStruct]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topics: Collection[str]) -> None:
        self._topics = list(topics)

    def build(self, struct: Any) -> Any:
        return struct(self._topics, False, False, True)


@dataclass(frozen=True)
class TopicFacts:
    """What a broker says of a topic. One that is missing or hidden has no partitions."""

    partitions: int
    replicas: int
    denied: Collection[str]  # operations


async def describe(connection: Connection, topics: Collection[str]) -> dict[str, TopicFacts]:
    """Look topics up by name."""
    response = await _ask(connection, "describe topics", _MetadataRequest(topics))
    facts = {}
    for error_code, name, _, partitions, allowed in response.topics:
        if error_code == errors.TopicAuthorizationFailedError.errno:
            allowed = 0
        elif error_code or allowed < 0:  # it does not exist, or the broker does not say
            allowed = -1
        denied = [key for key, bit in _OPERATION_BITS.items() if not allowed >> bit & 1]
        replicas = min((len(partition[4]) for partition in partitions), default=0)
        facts[name] = TopicFacts(len(partitions), replicas, denied)
    return facts


async def widths_of(connection: Connection, topics: Collection[str]) -> dict[str, int]:
    """Give the partition counts of those topics that exist."""
    facts = await describe(connection, set(topics))
    return {name: each.partitions for name, each in facts.items() if each.partitions}


async def settings_of(connection: Connection, topic: str) -> dict[str, str]:
    """Give a topic's settings, or none if the broker will not say."""
    request = DescribeConfigsRequest([(_TOPIC, topic, None)])
    try:
        response = await _ask(connection, f"read the settings of {topic}", request)
    except BrokerError as error:
        if isinstance(error.__cause__, errors.IncompatibleBrokerVersion):  # the embedded broker
            return {}
        raise
    return {key: value for key, value, *_ in response.resources[0][-1]}


async def denied_rights(connection: Connection, rights: Collection[Right]) -> list[Right]:
    """Pick the rights that this connection lacks."""
    facts = await describe(connection, {each.name for each in rights if each.resource == "topic"})

    async def is_denied(right: Right) -> bool:
        if right.resource == "topic":
            return right.operation in facts[right.name].denied
        # These come from no member and no producer, so they do nothing. Rights are checked first.
        if right.resource == "group":
            request, denial = (
                HeartbeatRequest(right.name, -1, ""),
                errors.GroupAuthorizationFailedError,
            )
        else:
            request = EndTxnRequest(right.name + "0" * right.prefixed, -1, -1, False)
            denial = errors.TransactionalIdAuthorizationFailed
        return bool((await _ask(connection, "ask for rights", request)).error_code == denial.errno)

    return [right for right in rights if await is_denied(right)]


async def require_rights(connection: Connection, rights: Collection[Right]) -> None:
    """Refuse now what Kafka would refuse at the first result, which may be hours away."""
    if denied := await denied_rights(connection, rights):
        raise BrokerError(explain_denial(denied))


def explain_denial(denied: Iterable[Right]) -> str:
    """Name missing rights in one line."""
    names = list(map(str, denied))
    more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
    listed = ", ".join(names[:_MOST_NAMED])
    return f"Kafka does not allow {listed}{more}; {GRANT}"


async def _ask(connection: Connection, what: str, request: Any) -> Any:
    client = connection.client
    try:
        return await persist(what, lambda: client.send(client.get_random_node(), request))
    except NotImplementedError:  # aiokafka's word for a request that the broker is too old for
        raise BrokerError(f"cannot {what}: the broker is older than Kafka 2.3") from None

"""Say why a cluster cannot be used. aiokafka's client logs the cause, and raises without it."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Iterable, Mapping
from typing import Any

from aiokafka import errors
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.protocol.metadata import MetadataRequest

from faust_sketch.agents.oauth import NoTokenError
from faust_sketch.errors import BrokerError

Address = tuple[str, int]

_SECONDS = 10

# At debug level aiokafka logs every request, and this one holds the password or the token.
logging.getLogger("aiokafka.conn").addFilter(
    lambda record: not any("SaslAuthenticate" in type(each).__name__ for each in record.args or ())
)


async def greet(options: Mapping[str, Any]) -> None:
    """Log in to one of the given brokers, and then to one of those that it advertises."""
    given = [(host, port) for host, port, _ in collect_hosts(options["bootstrap_servers"], False)]
    advertised = await _greet_any(given, options, "")
    if advertised and not set(advertised) <= set(given):
        await _greet_any(advertised, options, ", which the cluster advertises")


async def _greet_any(
    addresses: Iterable[Address], options: Mapping[str, Any], note: str
) -> list[Address]:
    attempts = [asyncio.create_task(_greet(address, options, note)) for address in addresses]
    try:
        problems = []
        for attempt in asyncio.as_completed(attempts):
            if isinstance(answer := await attempt, list):
                return answer
            problems.append(answer)
        # A broker that refuses says more than one that is down.
        raise BrokerError(min(problems, key=lambda problem: problem.startswith("cannot reach")))
    finally:
        for task in attempts:
            task.cancel()


async def _greet(address: Address, options: Mapping[str, Any], note: str) -> list[Address] | str:
    """Give the brokers that this one advertises, or else what is wrong."""
    settings = {name: value for name, value in options.items() if name != "bootstrap_servers"}
    connection = None
    try:
        async with asyncio.timeout(_SECONDS):
            connection = await create_conn(*address, **settings)
            metadata = await connection.send(MetadataRequest([]))
        # aiokafka takes the refusal of a token for success, and is then told of no broker.
        if not metadata.brokers and options.get("sasl_mechanism") == "OAUTHBEARER":
            raise errors.SaslAuthenticationFailed
        return [(host, port) for _, host, port, *_ in metadata.brokers]
    except (OSError, errors.KafkaError) as error:
        place = f"Kafka at {address[0]}:{address[1]}{note}"
        return _explain(error, place, options, was_greeted=connection is not None)
    finally:
        if connection is not None:
            connection.close()


def _explain(error: Exception, place: str, options: Mapping[str, Any], was_greeted: bool) -> str:
    """Never quote the broker: what it says of a refused login may hold the token."""
    protocol, mechanism = options["security_protocol"], options.get("sasl_mechanism")
    uses_tls = protocol.endswith("SSL")
    if isinstance(error, NoTokenError):
        return str(error)
    if isinstance(error, ssl.SSLCertVerificationError):
        remedy = (
            "connect by a name that is in the certificate"
            if "mismatch" in error.verify_message
            else "name its authority's certificate in FAUST_SKETCH_TLS_CA"
        )
        cause = error.verify_message.rstrip(".")
        return f"the certificate of {place} is not trusted: {cause}; {remedy}"
    if isinstance(error, errors.UnsupportedSaslMechanismError):
        return f"{place} does not offer {mechanism}; check FAUST_SKETCH_SASL_MECHANISM"
    if isinstance(error, errors.SaslAuthenticationFailed) or (was_greeted and mechanism):
        secret = "token" if mechanism == "OAUTHBEARER" else "user name or password"
        return f"{place} refuses the {secret} ({mechanism}); check the credentials"
    if isinstance(error, errors.IllegalSaslStateError):
        return f"{place} takes no SASL login; check the port, or unset FAUST_SKETCH_SASL_*"
    if was_greeted:
        return f"{place} hangs up without a login; set FAUST_SKETCH_SASL_MECHANISM"
    if isinstance(error, ssl.SSLError | ConnectionResetError) and uses_tls:
        return f"{place} fails the TLS handshake; if it has no TLS, set FAUST_SKETCH_TLS=off"
    if isinstance(error, errors.KafkaError) and uses_tls:
        return f"{place} hangs up; it may need a certificate it trusts in FAUST_SKETCH_TLS_CERT"
    if isinstance(error, errors.KafkaError):
        return f"{place} hangs up on plain text; if that port has TLS, set FAUST_SKETCH_TLS=on"
    cause = "the connection fails"
    if isinstance(error, TimeoutError):
        cause = f"no answer in {_SECONDS} s"
    elif isinstance(error, socket.gaierror):
        cause = "the name is unknown"
    return f"cannot reach {place}: {cause}; check the address and the broker"

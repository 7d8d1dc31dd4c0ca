"""Arguments and set-up that several commands share."""

import logging
import re
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

if TYPE_CHECKING:
    from faust_sketch.agents.kafka import Kafka

Outcome = TypeVar("Outcome")

_ADDRESS = r"\s*(?:[\w.-]+|\[[0-9a-fA-F:]+\]):([1-9]\d{0,4})\s*"


def check_broker(
    _context: click.Context, _option: click.Parameter, value: str | None
) -> str | None:
    """Refuse what is not a list of addresses, without repeating it: it may hold a password."""
    for address in value.split(",") if value is not None else ():
        if not (match := re.fullmatch(_ADDRESS, address)) or int(match[1]) > 65535:
            raise click.BadParameter("write HOST:PORT, or several with commas between them")
    return value


pipeline_argument = click.argument("pipeline", type=click.Path(path_type=Path))
_broker_option = partial(
    click.option,
    "--broker",
    envvar="FAUST_SKETCH_BROKER",
    metavar="HOST:PORT",
    callback=check_broker,
    help="Kafka's address, or several with commas between them.",
)
broker_option = _broker_option(required=True)
optional_broker_option = _broker_option()
operator_option = click.option("--operator", help="Which classifier, if there are several.")
port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=6066,
    show_default=True,
    help="For the live page, metrics and health checks; 0 takes a free one.",
)


def set_up_logging(level: int = logging.INFO, libraries: int = logging.CRITICAL) -> None:
    """Log to standard error. Kafka's client logs every retry, so by default it is kept quiet."""
    logging.basicConfig(
        level=max(level, logging.ERROR), format="%(asctime)s %(levelname)s %(message)s"
    )
    logging.getLogger("faust_sketch").setLevel(level)
    for name in ("aiokafka", "faust", "mode"):
        logging.getLogger(name).setLevel(libraries)


def on_kafka(broker: str, action: Callable[["Kafka"], Awaitable[Outcome]]) -> Outcome:
    """Connect, do one thing, and disconnect."""
    import asyncio

    from faust_sketch.agents.worker import connect

    async def connected() -> Outcome:
        async with connect(broker) as kafka:
            return await action(kafka)

    set_up_logging()
    return asyncio.run(connected())

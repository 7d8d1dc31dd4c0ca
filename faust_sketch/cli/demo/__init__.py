"""`faust-sketch demo` and `faust-sketch traffic`."""

import contextlib
import logging
import os
import signal

import click

from faust_sketch.cli.options import (
    broker_option,
    check_broker,
    on_kafka,
    port_option,
    set_up_logging,
)
from faust_sketch.cli.terminal import say

_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM

_seconds_option = click.option(
    "--seconds",
    type=click.FloatRange(0, min_open=True),
    metavar="N",
    help="Stop after so long, counted from when it is ready. By default, on Ctrl-C.",
)


@click.command()
@_seconds_option
@click.option(
    "--broker",
    metavar="HOST:PORT",
    callback=check_broker,
    help="Use this Kafka, in topics named demo.*, instead of the embedded broker.",
)
@port_option
def demo(seconds: float | None, broker: str | None, port: int) -> None:
    """Run generated web traffic and mail through a worker, and show the results live."""
    _leave_at_once_on_signals()
    import asyncio

    from faust_sketch.agents.credentials import forget_credentials
    from faust_sketch.agents.embedded import embedded_broker
    from faust_sketch.cli.demo.live import load_kernels, run_demo

    set_up_logging(logging.WARNING)
    if not broker:
        forget_credentials()
    load_kernels()
    with contextlib.nullcontext(broker) if broker else embedded_broker() as address:
        embedded = f"an embedded broker at {address}, which keeps nothing on disk"
        say(f"Starting a worker on {f'Kafka at {address}' if broker else embedded}.")
        asyncio.run(run_demo(address, port, seconds))


@click.command()
@broker_option
@_seconds_option
def traffic(broker: str, seconds: float | None) -> None:
    """Send the demo's generated web traffic and mail, for workers that run elsewhere."""
    _leave_at_once_on_signals()
    from faust_sketch.agents.kafka import Kafka
    from faust_sketch.cli.demo.source import Traffic

    async def send(kafka: Kafka) -> None:
        source = Traffic(kafka)
        await source.open()
        say(f"Sending to {', '.join(source.topics)}.")
        await source.flow(seconds)
        say(source.summary())

    on_kafka(broker, send)


def _leave_at_once_on_signals() -> None:
    """Until a worker takes the signals over there is nothing to save.

    An exception would not do: raised inside an import or the compiler, it is printed or lost.
    """
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: os._exit(0))

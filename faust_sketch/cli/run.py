"""`faust-sketch run`."""

import logging
from pathlib import Path

import click

from faust_sketch.cli.options import broker_option, pipeline_argument, port_option, set_up_logging


@click.command()
@pipeline_argument
@broker_option
@port_option
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="Where to listen. Any address but loopback needs a token in FAUST_SKETCH_TOKEN.",
)
@click.option(
    "--session-timeout",
    type=click.FloatRange(3, 1800),
    default=10,
    show_default=True,
    metavar="SECONDS",
    help="How long the others wait for a worker that has gone silent.",
)
@click.option("--verbose", is_flag=True, help="Log what Faust and Kafka's client do, too.")
def run(
    pipeline: Path, broker: str, port: int, host: str, session_timeout: float, verbose: bool
) -> None:
    """Run one worker. Start more of them to scale out."""
    import asyncio

    from faust_sketch.agents.worker import run_worker
    from faust_sketch.schemas.pipeline import read_pipeline

    set_up_logging(libraries=logging.INFO if verbose else logging.CRITICAL)
    asyncio.run(run_worker(read_pipeline(pipeline), broker, host, port, session_timeout))

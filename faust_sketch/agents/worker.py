"""A whole worker for a pipeline file: a Faust app with nothing in it but the plugin."""

import asyncio
import contextlib
import gc
import signal
import tempfile
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

import faust

from faust_sketch.agents.credentials import read_credentials
from faust_sketch.agents.internals import client_options
from faust_sketch.agents.kafka import Kafka
from faust_sketch.agents.plugin import Plugin
from faust_sketch.errors import SketchError
from faust_sketch.schemas.pipeline import Pipeline

SESSION_SECONDS = 10

_ALLOCATIONS_PER_COLLECTION = 100_000
_STOP_SECONDS = 25


async def run_worker(
    pipeline: Pipeline,
    broker: str,
    host: str,
    port: int,
    session_seconds: float = SESSION_SECONDS,
    beside: Callable[[Plugin], Coroutine[Any, Any, None]] | None = None,
) -> None:
    """Work until SIGTERM, SIGINT, a failure, or the end of `beside`, which runs once started."""
    loop = asyncio.get_running_loop()
    ended: asyncio.Future[None] = loop.create_future()

    def end(error: BaseException | None = None) -> None:
        if not ended.done():
            if error is None:
                ended.set_result(None)
            else:
                ended.set_exception(error if isinstance(error, SketchError) else _unexpected(error))

    async def live() -> None:
        try:
            await app.start()
            # Collections would walk all of Faust and numba each time that many results are made.
            gc.freeze()
            gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
            await (beside(plugin) if beside else app.wait_until_stopped())
            if app.crash_reason or not beside:
                raise app.crash_reason or RuntimeError("Faust has stopped by itself")
        except (Exception, asyncio.CancelledError) as error:
            end(error)
        end()

    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, end)
    with tempfile.TemporaryDirectory() as unused_datadir:  # Faust insists on one
        app = _make_app(pipeline.name, broker, session_seconds, unused_datadir)
        plugin = Plugin(app, pipeline, host, port, on_failure=end)
        living = asyncio.create_task(live())
        try:
            await ended
        finally:
            living.cancel()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(app.stop(), _STOP_SECONDS)


def _unexpected(error: BaseException) -> Exception:
    """Wrap an error, since a cancellation or a broken pipe would end the process in silence."""
    wrapped = RuntimeError("the worker has failed")
    wrapped.__cause__ = error
    return wrapped


@contextlib.asynccontextmanager
async def connect(broker: str) -> AsyncIterator[Kafka]:
    """Connect as a worker would, for a command that only reads, writes or administers."""
    kafka = Kafka(client_options(_make_app("faust-sketch", broker, SESSION_SECONDS, ".")))
    try:
        await kafka.start()
        yield kafka
    finally:
        await kafka.stop()


def _make_app(name: str, broker: str, session_seconds: float, datadir: str) -> faust.App:
    return faust.App(
        name,
        broker=[f"kafka://{address.strip()}" for address in broker.split(",")],
        broker_credentials=read_credentials(),
        datadir=datadir,
        web_enabled=False,
        topic_disable_leader=True,
        stream_recovery_delay=0,
        broker_session_timeout=session_seconds,
        broker_heartbeat_interval=1,
        broker_rebalance_timeout=max(session_seconds, 30),
        broker_request_timeout=max(session_seconds, 30) + 5,
        # A worker with no partitions never polls, and must stay in the group as a spare.
        broker_max_poll_interval=1e9,
        consumer_metadata_max_age_ms=30_000,
    )

"""The demo itself: one worker, with a source of traffic and a reader of its output beside it."""

import asyncio
import functools
from collections.abc import Callable

from numba.core import event

from faust_sketch.agents.kafka import Kafka
from faust_sketch.agents.plugin import Plugin
from faust_sketch.agents.worker import connect, run_worker
from faust_sketch.algorithms.jit import compile_kernels
from faust_sketch.cli.demo.board import Board
from faust_sketch.cli.demo.display import show
from faust_sketch.cli.demo.source import PIPELINE, SPAM, TRAFFIC, Traffic
from faust_sketch.cli.terminal import say
from faust_sketch.operators.build import build_operators

_POLL_SECONDS = 0.25


class _CompilerNotice(event.Listener):  # type: ignore[misc]
    _given = False

    def on_start(self, _: object) -> None:
        if not self._given:
            say("Compiling kernels. This takes a while, on the first start only.")
        self._given = True

    def on_end(self, _: object) -> None:
        pass


def load_kernels() -> None:
    """Load the kernels, explaining the wait if they are not in the cache yet."""
    with event.install_listener("numba:compile", _CompilerNotice()):
        build_operators(PIPELINE)  # which imports their kernels
        compile_kernels()


async def run_demo(broker: str, port: int, seconds: float | None) -> None:
    """Run for `seconds` from when the worker is ready, or until a signal."""
    async with connect(broker) as kafka:
        traffic = Traffic(kafka)
        await traffic.open()
        beside = functools.partial(_perform, kafka, traffic, seconds)
        await run_worker(PIPELINE, broker, "127.0.0.1", port, beside=beside)
    say(traffic.summary())


async def _perform(kafka: Kafka, traffic: Traffic, seconds: float | None, plugin: Plugin) -> None:
    while not plugin.is_ready():
        await asyncio.sleep(_POLL_SECONDS)
    say(f"Ready. Ctrl-C stops the demo. Open the live page: {plugin.web.url}/")
    board = Board()
    works = [
        _read_new(kafka, TRAFFIC.output, board.take_result),
        _read_new(kafka, SPAM.output, board.take_prediction),
        traffic.flow(seconds),
        show(board),
    ]
    tasks = list(map(asyncio.create_task, works))
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _read_new(kafka: Kafka, topic: str, take: Callable[[bytes], None]) -> None:
    partitions = range(await kafka.partitions(topic))
    offsets = [await kafka.offset(topic, partition, "latest") for partition in partitions]
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        for partition in partitions:
            end = await kafka.offset(topic, partition, "latest")
            async for fetch in kafka.read(topic, partition, offsets[partition], end):
                offsets[partition] = fetch.next_offset
                for value in filter(None, fetch.values):
                    take(value)

"""What all stages in one worker share."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

import faust

from faust_sketch.agents.connection import Connection, persist
from faust_sketch.agents.convoy import Convoy
from faust_sketch.agents.internals import Group, client_options
from faust_sketch.agents.kafka import Kafka
from faust_sketch.metrics import Metrics
from faust_sketch.runtime.registry import Registry
from faust_sketch.runtime.task import Context
from faust_sketch.runtime.topics import TopicNames
from faust_sketch.schemas.settings import OperatorSettings


class Services:
    """Connections and background work, which end together."""

    kafka: Kafka
    group: Group

    def __init__(self, app: faust.App, metrics: Metrics, fail: Callable[[Exception], None]) -> None:
        self.metrics = metrics
        self.fail = fail
        self.commit_soon = asyncio.Event()
        self._app = app
        self._registries: dict[tuple[str, str | None], Registry] = {}
        self._convoys: dict[tuple[str, Registry | None], Convoy] = {}
        self._connections: list[Connection] = []
        self._background: set[asyncio.Task[None]] = set()

    async def start(self, changelogs: set[str]) -> None:
        """Connect."""
        self.kafka = Kafka(client_options(self._app))
        self._connections.append(self.kafka)
        await self.kafka.start()
        self.group = Group(self._app, changelogs)

    async def stop(self) -> None:
        """End the background work and disconnect."""
        for work in self._background:
            work.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)
        await asyncio.gather(*(connection.stop() for connection in self._connections))
        await asyncio.gather(*(registry.close() for registry in self._registries.values()))

    async def connect(self) -> Connection:
        """Open a connection for long polls."""
        connection = Connection(client_options(self._app))
        self._connections.append(connection)
        await connection.start()
        return connection

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run something in the background. If it raises, the worker stops."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._reap)
        return task

    def context(self, topics: TopicNames) -> Context:
        """Give a task what it needs."""
        registry = self._registry(topics.operator.settings)
        return Context(topics.operator, topics, self.kafka, self.metrics, self._notes, registry)

    def convoy(self, topic: str, settings: OperatorSettings) -> Convoy:
        """Give the company of the stages that read a topic in the same format."""
        return self._convoys.setdefault((topic, self._registry(settings)), Convoy())

    def _registry(self, settings: OperatorSettings) -> Registry | None:
        """Give the one registry for a format and an address. JSON needs none."""
        key = settings.format, settings.registry
        if settings.format != "json" and key not in self._registries:
            self._registries[key] = Registry(settings)
        return self._registries.get(key)

    async def _notes(self, changelog: str) -> dict[int, str]:
        partitions = await self.kafka.partitions(changelog)
        return await persist("read offsets", lambda: self.group.notes(changelog, partitions))

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._background.discard(task)
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            self.fail(error)

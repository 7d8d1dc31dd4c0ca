"""Attach operators to a Faust app."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import faust

from faust_sketch.agents.admin import Admin
from faust_sketch.agents.following import follow
from faust_sketch.agents.queries import Queries
from faust_sketch.agents.services import Services
from faust_sketch.agents.stage import StageRunner
from faust_sketch.agents.survey import require_rights
from faust_sketch.agents.table import CheckpointTable
from faust_sketch.agents.upkeep import Upkeep
from faust_sketch.algorithms.jit import compile_kernels
from faust_sketch.errors import SettingsError
from faust_sketch.metrics import OUTCOMES, Metrics
from faust_sketch.operators.base import Gauge
from faust_sketch.runtime.needs import worker_rights
from faust_sketch.runtime.topics import TopicNames, pipeline_topics
from faust_sketch.schemas.pipeline import Pipeline, check_pipeline
from faust_sketch.schemas.settings import OperatorSettings
from faust_sketch.web.server import WebServer

logger = logging.getLogger(__name__)

_PORT_BESIDE_FAUST = 1000


def attach(
    app: faust.App,
    operators: Mapping[str, OperatorSettings],
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
) -> "Plugin":
    """Add operators, by name, to an app. Call it once, where the app's agents are defined.

    Metrics are served on `port`. By default that is the app's web port, or 1000 above it if
    Faust's own web server is on: that one listens on every address, and is given nothing.
    """
    return Plugin(app, check_pipeline(app.conf.id, operators), host, port)


class Plugin(faust.Service):
    """A pipeline inside a Faust app. It starts before the app's consumer and stops after it."""

    logger = logging.getLogger("faust.sketch")  # a service's chatter belongs with Faust's own

    def __init__(
        self,
        app: faust.App,
        pipeline: Pipeline,
        host: str,
        port: int | None,
        on_failure: Callable[[Exception], None] | None = None,
    ) -> None:
        if any(isinstance(table, CheckpointTable) for table in app.tables.values()):
            raise SettingsError("attach", "was called twice; pass all operators in one call")
        super().__init__()
        self.app = app
        self.metrics = Metrics(self._gauges)
        self.web = WebServer(self.metrics, self.is_ready)
        self._address = host, port
        self._services = Services(app, self.metrics, on_failure or self._crash_app)
        self._topics = pipeline_topics(pipeline)
        self._runners = [
            StageRunner(app, self._services, topics, stage)
            for topics in self._topics
            for stage in topics.operator.stages
        ]
        for runner in self._runners:
            CheckpointTable(app, runner, self._hand_over)
        self._queries = Queries(app, self._services, self._runners)
        self.web.routes += self._queries.routes(self._topics)
        app.on_partitions_revoked.connect(self._hand_over)
        app.add_dependency(self)

    def is_ready(self) -> bool:
        """Whether this worker is in its group and has restored all that it was assigned."""
        return not self.app.rebalancing and all(runner.is_ready for runner in self._runners)

    async def on_start(self) -> None:
        if self.app.client_only or self.app.producer_only:
            return
        host, port = self._address
        if port is None:
            port = self.app.conf.web_port + _PORT_BESIDE_FAUST * self.app.conf.web_enabled
        await self.web.start(host, port)
        await self._services.start({runner.changelog for runner in self._runners})
        await require_rights(self._services.kafka, worker_rights(self._topics))
        url = self.web.url  # said only now, so that a refused login is the one line in the log
        logger.info("The live page is at %s/, and metrics at %s/metrics", url, url)
        await self._declare_app_topics()
        admin = Admin(self._services.kafka)
        for topics in self._topics:
            await admin.declare(topics)
            for outcome in OUTCOMES:
                self.metrics.records.labels(topics.operator.name, outcome)
        # Before joining the group, where a slow first batch would hold up everyone's rebalance.
        await asyncio.to_thread(compile_kernels)
        for topics in self._topics:
            self._let_read(topics, with_follower=False)
            if (gather := topics.operator.gather) and gather.follower:
                release = partial(self._let_read, topics, with_follower=True)
                self._services.spawn(follow(self._services, topics, gather, release))
        self._upkeep = Upkeep(self._services, admin, self._runners)
        self._upkeep.start()

    async def on_stop(self) -> None:
        await self._services.stop()
        await self.web.stop()
        await self._queries.watch.stop()

    async def _declare_app_topics(self) -> None:
        """Let the app make its own topics first, or one that we share would get the defaults."""
        for agent in self.app.agents.values():
            if isinstance(agent.channel, faust.Topic) and agent.channel.internal:
                await self.app.producer.maybe_start()
                await agent.channel.maybe_declare()

    def _let_read(self, topics: TopicNames, with_follower: bool) -> None:
        for runner in self._runners:
            if runner.topics is topics and runner.waits_for_follower == with_follower:
                runner.may_read.set()

    async def _hand_over(self, *_: Any, **__: Any) -> None:
        await asyncio.gather(*(runner.pause() for runner in self._runners))
        if any(runner.tasks for runner in self._runners):
            await self._upkeep.commit_if_quick()

    def _gauges(self) -> Iterator[Gauge]:
        is_ready = self.is_ready()
        for topics in self._topics:
            operator = topics.operator
            yield Gauge("ready", "1 while /ready says so.", is_ready, {"operator": operator.name})
            sources: list[Any] = [operator.follower] if operator.follower else []
            for runner in self._runners:
                if runner.topics is topics:
                    sources += runner.tasks.values()
            for source in sources:
                for gauge in source.gauges():
                    yield gauge._replace(labels={"operator": operator.name, **gauge.labels})

    def _crash_app(self, error: Exception) -> None:
        self._crashing = asyncio.create_task(self.app.crash(error))

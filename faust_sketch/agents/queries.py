"""Give `/api` its view of Kafka."""

from collections.abc import Iterator

import faust
from aiohttp import web

from faust_sketch.agents.connection import Connection, persist
from faust_sketch.agents.internals import client_options
from faust_sketch.agents.services import Services
from faust_sketch.agents.stage import StageRunner
from faust_sketch.runtime.topics import TopicNames
from faust_sketch.schemas.aggregate import Aggregate
from faust_sketch.schemas.classifier import Classifier
from faust_sketch.web.aggregates import AggregateQueries
from faust_sketch.web.answers import Refusal
from faust_sketch.web.overview import Overview
from faust_sketch.web.watch import Watch


class _QueryConnection(Connection):
    def __init__(self, app: faust.App, services: Services) -> None:
        super().__init__(client_options(app))
        self._group = services.group

    async def committed(self, topic: str, partitions: int) -> dict[int, int]:
        found = await persist("read offsets", lambda: self._group.committed(topic, partitions))
        return {partition: offset for partition, (offset, _) in found.items() if offset >= 0}


class Queries:
    """The routes of `/api`. They cost nothing until one is asked."""

    def __init__(self, app: faust.App, services: Services, runners: list[StageRunner]) -> None:
        self._app, self._services, self._runners = app, services, runners
        self.watch = Watch(self._connect)

    def routes(self, operators: list[TopicNames]) -> Iterator[web.RouteDef]:
        """Route the queries about the pipeline and about each operator."""
        yield from Overview(operators, self.watch).routes()
        for topics in operators:
            name, settings = topics.operator.name, topics.operator.settings
            if isinstance(settings, Aggregate):
                yield from AggregateQueries(topics.pipeline, name, settings, self.watch).routes()
        for runner in self._runners:
            operator = runner.topics.operator
            if isinstance(operator.settings, Classifier) and runner.stage is operator.sources[0]:
                yield from self._classifier_routes(runner)

    def _classifier_routes(self, scorer: StageRunner) -> Iterator[web.RouteDef]:
        # Imported on demand, since a worker compiles every kernel that has been imported.
        from faust_sketch.operators.classifier import ClassifierOperator
        from faust_sketch.web.classifiers import ClassifierQueries
        from faust_sketch.web.scoring import score_route

        operator, has_model = scorer.topics.operator, scorer.may_read.is_set
        assert isinstance(operator, ClassifierOperator)
        yield from ClassifierQueries(operator, has_model, self.watch).routes()
        yield score_route(operator, self._store, has_model)

    async def _store(self, topic: str, value: bytes) -> tuple[int, int]:
        return await self._services.kafka.store(topic, value)

    def _connect(self) -> _QueryConnection:
        # Asking for a topic before it is declared could have the broker create it wrongly.
        if not any(runner.is_ready for runner in self._runners):
            raise Refusal(503, "this worker is starting or rebalancing; ask again or elsewhere")
        return _QueryConnection(self._app, self._services)

"""The last checkpoint of a stage, with stand-ins that can hold a step at a chosen point."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import faust
from aiokafka.errors import TopicAuthorizationFailedError

from faust_sketch import Aggregate, Count
from faust_sketch.agents.batches import KafkaFetch
from faust_sketch.agents.services import Services
from faust_sketch.agents.stage import StageRunner
from faust_sketch.metrics import Metrics
from faust_sketch.operators.aggregate import AggregateOperator
from faust_sketch.runtime.topics import TopicNames


def test_a_failed_read_leads_to_no_checkpoint_in_the_middle_of_a_step():
    async def fail_beside_a_step():
        app, failed = faust.App("handover"), asyncio.Event()
        settings = Aggregate(topic="in", output="out", window="1m", measures={"n": Count()})
        operator = AggregateOperator("handover", "any", settings)
        # No agent runs, so the first partition's step never ends. The second cannot be read.
        answers = {0: Mock(KafkaFetch), 1: TopicAuthorizationFailedError.errno}
        connection = Mock(leader=lambda *_: 1, fetch=AsyncMock(return_value=answers))
        services = Services(app, Metrics(), lambda _: failed.set())
        services.group, services.connect = AsyncMock(), AsyncMock(return_value=connection)
        runner = StageRunner(app, services, TopicNames("handover", operator), operator.sources[0])
        runner.tasks |= dict(enumerate(tasks))
        runner.may_read.set()

        await runner.assign({0, 1})
        await failed.wait()
        await runner.pause()

    position = SimpleNamespace(offset=0)
    tasks = [Mock(partition=number, position=position, flush=AsyncMock()) for number in range(2)]

    asyncio.run(fail_beside_a_step())

    tasks[0].flush.assert_not_called()

"""Feed an operator's follower on this worker."""

from collections.abc import Callable

from faust_sketch.agents.services import Services
from faust_sketch.operators.base import GatherStage
from faust_sketch.runtime.following import Following
from faust_sketch.runtime.task import explaining
from faust_sketch.runtime.topics import TopicNames


async def follow(
    services: Services, topics: TopicNames, stage: GatherStage, on_up_to_date: Callable[[], None]
) -> None:
    """Read the gather stage's changelog for as long as the worker runs."""
    changelog = topics.changelog(stage)
    following = Following(stage, await services.connect(), changelog)
    # Such as a model that was imported before any worker started.
    backlog = await services.kafka.offset(topics.relay, 0, "latest")
    while True:
        with explaining(topics.operator.name, changelog, 0):
            await following.read_on()
        if following.is_up_to_date and following.relay_offset >= backlog:
            on_up_to_date()

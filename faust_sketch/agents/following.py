"""Feed an operator's follower on this worker."""

from collections.abc import Callable

from faust_sketch.agents.services import Services
from faust_sketch.errors import StateError
from faust_sketch.operators.base import GatherStage
from faust_sketch.runtime.following import Following
from faust_sketch.runtime.topics import TopicNames

_WAIT = 0.5


async def follow(
    services: Services, topics: TopicNames, stage: GatherStage, on_up_to_date: Callable[[], None]
) -> None:
    """Read the gather stage's changelog for as long as the worker runs."""
    changelog = topics.changelog(stage)
    following = Following(stage)
    connection = await services.connect()
    while True:
        wait = _WAIT if following.is_up_to_date else 0
        fetch = await connection.fetch_one(changelog, 0, following.offset, wait)
        with services.context(topics).explaining(changelog, 0):
            if fetch is not None:
                following.step(fetch)
            elif (earliest := await connection.offset(changelog, 0, "earliest")) > following.offset:
                following.start_over(earliest)
            else:
                raise StateError("its newest records are gone")
        if following.is_up_to_date:
            on_up_to_date()

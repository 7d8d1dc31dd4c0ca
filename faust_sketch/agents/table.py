"""A stage's Faust table: whoever is assigned a partition of its changelog runs that partition."""

import logging
from collections.abc import Awaitable, Callable, Set
from typing import Any

import faust
from faust.types import TP

from faust_sketch.agents.internals import exempt_from_recovery
from faust_sketch.agents.stage import StageRunner


class CheckpointTable(faust.Table[bytes, bytes]):
    """Its state is in the runner's tasks, out of reach of Faust's open table routes."""

    logger = logging.getLogger("faust.sketch")

    def __init__(
        self, app: faust.App, runner: StageRunner, hand_over: Callable[[], Awaitable[None]]
    ) -> None:
        changelog = app.topic(runner.changelog, key_type=bytes, value_type=bytes, acks=False)
        super().__init__(
            app,
            name=runner.name,
            store="memory://",
            changelog_topic=changelog,
            help=f"Checkpoints of {runner.name}",
        )
        self._runner = runner
        self._hand_over = hand_over
        app.tables.add(self)
        exempt_from_recovery(app, runner.changelog)

    async def on_start(self) -> None:
        """Leave the changelog alone: the plugin has made it, with the broker's replication."""

    async def on_rebalance(self, assigned: Set[TP], *_: Any, **__: Any) -> None:
        """Run the assigned partitions."""
        changelog = self._runner.changelog
        await self._runner.assign({tp.partition for tp in assigned if tp.topic == changelog})

    async def on_stop(self) -> None:
        """Checkpoint all stages at once. Faust stops tables in turn, and waits would add up."""
        await self._hand_over()

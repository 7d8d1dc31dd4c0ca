"""Chores beside the data path. None of them decides what is counted."""

import asyncio
import contextlib
import time

from aiokafka.errors import CommitFailedError, KafkaError

from faust_sketch.agents.admin import Admin
from faust_sketch.agents.connection import is_passing
from faust_sketch.agents.services import Services
from faust_sketch.agents.stage import StageRunner
from faust_sketch.errors import BrokerError
from faust_sketch.operators.base import GatherStage, SourceStage

_COMMIT_SECONDS = 2
_RECOMMIT_SECONDS = 60  # brings back offsets and notes that someone deleted
_GROWTH_SECONDS = 3
_TRIM_SECONDS = 60

Offsets = dict[tuple[str, int], tuple[int, str]]


class Upkeep:
    """Commits offsets, follows topics that grow, and trims relay topics."""

    def __init__(self, services: Services, admin: Admin, runners: list[StageRunner]) -> None:
        self._services = services
        self._admin = admin
        self._runners = runners
        self._committed: Offsets = {}
        self._recommit_at = 0.0

    def start(self) -> None:
        """Run the chores in the background."""
        for chore in (self._keep_committing, self._follow_growth, self._trim_relays):
            self._services.spawn(chore())

    async def commit_if_quick(self) -> None:
        """Commit, without holding up a hand-over while the broker is away."""
        await asyncio.wait([self._services.spawn(self._commit())], timeout=_COMMIT_SECONDS)

    async def _commit(self) -> None:
        """Show progress to lag monitors. Workers resume from checkpoints, never from these."""
        offsets = self._offsets()
        if offsets and (offsets != self._committed or time.monotonic() > self._recommit_at):
            try:
                await self._services.group.commit(offsets)
            except CommitFailedError:
                pass  # a rebalance
            except KafkaError as error:
                # New partitions wait for the notes, so this cannot be left to fail in silence.
                if not is_passing(error):
                    self._services.fail(BrokerError(f"cannot commit offsets: {error}"))
            else:
                self._committed, self._recommit_at = offsets, time.monotonic() + _RECOMMIT_SECONDS

    def _offsets(self) -> Offsets:
        offsets: Offsets = {}
        for runner in self._runners:
            for partition, task in runner.tasks.items():
                offsets[runner.changelog, partition] = task.changelog.end_offset, task.note
                if not self._services.group.is_read_by_app(runner.topic):
                    place, entry = (runner.topic, partition), (task.durable_offset, "")
                    offsets[place] = min(entry, offsets.get(place, entry))
        return offsets

    async def _keep_committing(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._services.commit_soon.wait(), _COMMIT_SECONDS)
            self._services.commit_soon.clear()
            await self._commit()

    async def _follow_growth(self) -> None:
        sources = [runner for runner in self._runners if isinstance(runner.stage, SourceStage)]
        partitions = self._services.kafka.partitions
        # Of the changelogs, since a source may have grown while the worker was starting.
        widths = {runner: await partitions(runner.changelog) for runner in sources}
        while True:
            await asyncio.sleep(_GROWTH_SECONDS)
            for runner in sources:
                if (width := await partitions(runner.topic)) > widths[runner]:
                    await self._admin.ensure_changelog(runner.changelog, width)
                    self._services.group.notice_new_partitions()
                    widths[runner] = width
                runner.open_spare_partitions(width)

    async def _trim_relays(self) -> None:
        gathers = [runner for runner in self._runners if isinstance(runner.stage, GatherStage)]
        while True:
            await asyncio.sleep(_TRIM_SECONDS)
            for runner in gathers:
                for task in list(runner.tasks.values()):
                    await self._admin.trim(runner.topic, task.partition, task.durable_offset)

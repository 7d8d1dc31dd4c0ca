"""Hold a connection and what was read through it, only for as long as someone keeps asking."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Any, Protocol, TypeVar, cast

from faust_sketch.errors import BrokerError
from faust_sketch.runtime.broker import BrokerReader
from faust_sketch.web.answers import Refusal
from faust_sketch.web.tail import Tail

_MOST_WAITING = 64
_PATIENCE_SECONDS = 20


class Cluster(BrokerReader, Protocol):
    """A connection for queries, apart from those that the data flows through."""

    async def start(self) -> None:
        """Connect."""

    async def stop(self) -> None:
        """Disconnect."""

    async def committed(self, topic: str, partitions: int) -> dict[int, int]:
        """Give the pipeline's committed offset in each partition that has one."""


class View(Protocol):
    """What is kept of a topic's end."""

    tail: Tail


SomeView = TypeVar("SomeView", bound=View)


class Watch:
    """Reads only during a request, and forgets everything after `linger` seconds without one."""

    def __init__(self, connect: Callable[[], Cluster], linger: float = 60) -> None:
        self._connect = connect
        self._linger = linger
        self._cluster: Cluster | None = None
        self._connecting = asyncio.Lock()
        self._views: dict[str, tuple[Any, asyncio.Lock]] = {}
        self._waiting = 0
        self._expiry: asyncio.Task[None] | None = None

    @contextlib.asynccontextmanager
    async def cluster(self) -> AsyncIterator[Cluster]:
        """Lend the connection for a limited time."""
        if self._waiting >= _MOST_WAITING:
            raise Refusal(429, f"{_MOST_WAITING} queries are waiting already; ask less often")
        self._waiting += 1
        if self._expiry:
            self._expiry.cancel()
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                async with self._connecting:
                    cluster = self._cluster or await self._open()
                yield cluster
        except TimeoutError:
            problem = f"reading from Kafka took over {_PATIENCE_SECONDS} s; check it, or ask again"
            raise Refusal(503, problem) from None
        except BrokerError as error:
            raise Refusal(503, str(error)) from None
        finally:
            self._waiting -= 1
            if not self._waiting:
                self._expiry = asyncio.create_task(self._expire())

    async def view(self, name: str, make: Callable[[], SomeView]) -> SomeView:
        """Give the view with this name, as of now."""
        async with self.cluster() as cluster:
            if name not in self._views:
                self._views[name] = make(), asyncio.Lock()
            view, turn = self._views[name]
            async with turn:
                await view.tail.catch_up(cluster)
            return cast(SomeView, view)

    async def stop(self) -> None:
        """Let go of everything now."""
        if self._expiry:
            self._expiry.cancel()
        await self._close()

    async def _open(self) -> Cluster:
        cluster = self._connect()
        try:
            await cluster.start()
        except BaseException:
            await cluster.stop()
            raise
        self._cluster = cluster
        return cluster

    async def _expire(self) -> None:
        await asyncio.sleep(self._linger)
        await self._close()

    async def _close(self) -> None:
        cluster, self._cluster, self._views = self._cluster, None, {}
        if cluster:
            await asyncio.shield(cluster.stop())

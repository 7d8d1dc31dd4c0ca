"""Give a partition's fetches the schemas that they need, without ever waiting long."""

import asyncio
from collections.abc import Iterable

from faust_sketch.errors import InputError, describe
from faust_sketch.runtime.broker import Fetch
from faust_sketch.runtime.registry import Registry
from faust_sketch.schemas.wire import FRAME_BYTES, schema_id, schema_ids

_PATIENCE = 0.25  # seconds that a fetch waits for the registry, and so a rebalance for the fetch


class Translator:
    """One task's use of a registry. Without a registry every fetch is ready as it is."""

    def __init__(self, registry: Registry | None) -> None:
        self._registry = registry
        self._asking: asyncio.Task[None] | None = None
        # A refusal holds for the records that were there when it was given. By the time of a later
        # one, the schema may have been registered.
        self._refusals: dict[int, str] = {}
        self._refused_before = 0

    async def prepare(self, fetch: Fetch, values: Iterable[bytes | None]) -> bool:
        """Let a fetch read these values, unless their schemas are still being waited for."""
        if (registry := self._registry) is None:
            return True
        fetch.translate = self._translate
        if not (missing := schema_ids(values) - registry.codecs.keys()):
            return True
        if fetch.start < self._refused_before:
            fetch.cut_at(self._refused_before)
        else:
            self._refusals, self._asking = {}, None
            self._refused_before = max(fetch.end_offset, fetch.next_offset)
        if self._asking is None and (new := missing - self._refusals.keys()):
            self._asking = registry.ask(new, self._refusals)
        if asking := self._asking:
            await asyncio.wait([asking], timeout=_PATIENCE)
            if asking.done():
                self._asking = None
                asking.result()
        return not missing - registry.codecs.keys() - self._refusals.keys()

    def _translate(self, value: bytes) -> bytes:
        assert self._registry
        if (codec := self._registry.codecs.get(id := schema_id(value))) is None:
            raise InputError(self._refusals[id])
        try:
            return codec(value[FRAME_BYTES:])
        except Exception as error:
            raise InputError(f"does not fit its schema, id {id}: {describe(error)}") from None

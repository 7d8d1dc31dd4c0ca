"""Fetch schemas from a Confluent schema registry, ahead of the records that need them."""

import asyncio
import logging
import time
from collections.abc import Iterable
from typing import Any

from faust_sketch.errors import InputError, RegistryError, SettingsError, describe
from faust_sketch.runtime.registry_client import open_client, registry_address
from faust_sketch.schemas.settings import OperatorSettings
from faust_sketch.schemas.wire import Codec, codec_maker

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 1
_COMPLAIN_EVERY = 60
_MOST_REFERENCES = 1000
# Random bytes name ids all over the range. Once this many have proved unknown, one that is far
# beyond every known id is not worth a request.
_FLOOD, _FAR_BEYOND = 100, 1_000_000

_FORMATS = {"AVRO": "avro", "PROTOBUF": "protobuf", "JSON": "json_schema"}
_NO_SUCH_ID = {40403}
_NO_SUCH_REFERENCE = {40401, 40402}


class Registry:
    """The schemas of one format. Requests go out one at a time, in the background."""

    def __init__(self, settings: OperatorSettings) -> None:
        self._format = settings.format
        self.address = registry_address(settings)
        try:
            self._make_codec = codec_maker(settings.format)
            self._client = open_client(self.address)
        except ImportError:
            extra = settings.format.replace("_", "-")
            problem = f"{settings.format} needs an extra; run: pip install 'faust-sketch[{extra}]'"
            raise SettingsError("format", problem) from None
        self.codecs: dict[int, Codec] = {}
        self._asking: set[asyncio.Task[None]] = set()
        self._turn = asyncio.Lock()
        self._complain_at = 0.0

    def ask(self, ids: Iterable[int], refusals: dict[int, str]) -> asyncio.Task[None]:
        """Put each id in `codecs`, or in `refusals` with a reason, however long that takes."""
        asking = asyncio.create_task(self._ask_all(sorted(ids), refusals))
        self._asking.add(asking)
        asking.add_done_callback(self._forget)
        return asking

    async def close(self) -> None:
        """Give up what is being asked, and disconnect."""
        for asking in self._asking:
            asking.cancel()
        await asyncio.gather(*self._asking, return_exceptions=True)
        await self._client.aclose()

    def _forget(self, asking: asyncio.Task[None]) -> None:
        self._asking.discard(asking)
        if not asking.cancelled():
            asking.exception()  # or asyncio would log it, if its partition has gone elsewhere

    async def _ask_all(self, ids: list[int], refusals: dict[int, str]) -> None:
        for id in ids:
            if len(refusals) >= _FLOOD and id > max(self.codecs, default=0) + _FAR_BEYOND:
                refusals[id] = f"schema id {id} is one of a flood of unknown ids, and far too high"
            while id not in self.codecs and id not in refusals:
                try:
                    async with self._turn:
                        if id not in self.codecs:
                            self.codecs[id] = await self._load(id)
                except InputError as error:
                    refusals[id] = str(error)
                except ConnectionError as error:
                    self._complain(error)
                    await asyncio.sleep(_RETRY_SECONDS)

    async def _load(self, id: int) -> Codec:
        form = "serialized" if self._format == "protobuf" else None
        unknown = f"the registry knows no schema id {id}"
        if not 0 < id < 2**31:
            raise InputError(unknown)
        schema = await self._answer(self._client.get_schema(id, fmt=form), _NO_SUCH_ID, unknown)
        if (format := _FORMATS.get(schema.schema_type or "AVRO")) != self._format:
            raise InputError(f"schema id {id} is {format}, but format is {self._format!r}")
        if form and ";" in schema.schema_str:
            raise RegistryError(
                f"the registry at {self.address} gives Protobuf schemas only as text; "
                "upgrade it to one that knows format=serialized"
            )
        references: dict[str, str] = {}
        if format != "json_schema":  # whose payloads are read without it
            await self._gather(id, schema, form, references, set())
        try:
            return self._make_codec(schema.schema_str, references)
        except Exception as error:
            raise InputError(f"schema id {id} cannot be used: {describe(error)}") from None

    async def _gather(
        self, id: int, schema: Any, form: str | None, found: dict[str, str], seen: set[str]
    ) -> None:
        """Collect what a schema refers to, each after its own references."""
        for each in schema.references or ():
            if each.name not in seen:
                seen.add(each.name)
                if len(seen) > _MOST_REFERENCES:
                    raise InputError(f"schema id {id} has over {_MOST_REFERENCES} references")
                version = await self._answer(
                    self._client.get_version(each.subject, each.version, deleted=True, fmt=form),
                    _NO_SUCH_REFERENCE,
                    f"schema id {id} refers to {each.subject!r}, which the registry does not have",
                )
                await self._gather(id, version.schema, form, found, seen)
                found[each.name] = version.schema.schema_str

    async def _answer(self, request: Any, absent: set[int], reason: str) -> Any:
        """Blame a record only when the registry itself says that there is no such schema."""
        try:
            answer = await request
        except Exception as error:
            status = getattr(error, "http_status_code", None)
            if status == 404 and getattr(error, "error_code", None) in absent:
                raise InputError(reason) from None
            if status in (401, 403):
                raise RegistryError(
                    f"the registry at {self.address} refuses this worker (HTTP {status}); check "
                    "FAUST_SKETCH_REGISTRY_USERNAME and _PASSWORD, or _TOKEN, and their rights"
                ) from None
            # Not the answer's body, which could repeat a secret.
            raise ConnectionError(f"HTTP {status}" if status else describe(error)) from None
        if not getattr(answer, "schema", answer).schema_str:
            await self._client.clear_caches()
            raise ConnectionError("its answer holds no schema")
        return answer

    def _complain(self, error: Exception) -> None:
        if time.monotonic() >= self._complain_at:
            self._complain_at = time.monotonic() + _COMPLAIN_EVERY
            logger.warning("Waiting for the schema registry at %s: %s", self.address, error)

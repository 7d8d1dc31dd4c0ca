"""A classifier's verdict over HTTP, for a mail server that cannot wait for a topic."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable

import msgspec
from aiohttp import web

from faust_sketch.errors import InputError
from faust_sketch.operators.base import LARGEST_OUTPUT
from faust_sketch.operators.classifier import ClassifierOperator
from faust_sketch.schemas.batch import FileBatch
from faust_sketch.web.classifiers import require_model

_STORE_SECONDS = 1

# Writes a value to a topic, and gives its partition and offset.
Store = Callable[[str, bytes], Awaitable[tuple[int, int]]]


def score_route(
    operator: ClassifierOperator, store: Store, has_model: Callable[[], bool]
) -> web.RouteDef:
    """Route `POST /api/<operator>/score`. The body is a message as it would be in the topic."""

    async def score(request: web.Request) -> web.Response:
        require_model(has_model)
        message = await request.read()
        place = None
        # Kept for its `ref`. A verdict does not wait long for that, or fail without it.
        if len(message) <= LARGEST_OUTPUT:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_STORE_SECONDS):
                    place = await store(operator.posted_topic, message)
        partition, offset = place or (0, 0)
        batch = FileBatch([message], partition, time.time_ns() // 1_000_000, [offset])
        effects = operator.score(batch, request.query.get("explain", "false") not in ("0", "false"))
        if effects.rejected:
            raise InputError(effects.rejected[0])
        ((_, prediction),) = effects.results
        if place is None:
            prediction = msgspec.json.encode(msgspec.json.decode(prediction) | {"ref": None})
        return web.Response(body=prediction, content_type="application/json")

    return web.post(f"/api/{operator.name}/score", score)

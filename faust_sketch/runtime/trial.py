"""Put records through a source processor as a worker would, to see what becomes of them."""

import time
from collections.abc import Mapping

from faust_sketch.errors import RegistryError
from faust_sketch.operators.base import Effects, SourceProcessor
from faust_sketch.runtime.broker import Broker, Fetch
from faust_sketch.runtime.lookups import Places, provide
from faust_sketch.runtime.registry import Registry
from faust_sketch.runtime.translator import Translator
from faust_sketch.schemas.settings import OperatorSettings

_PATIENCE_SECONDS = 15


async def try_out(
    broker: Broker,
    settings: OperatorSettings,
    processor: SourceProcessor,
    fetch: Fetch,
    widths: Mapping[str, int],
) -> Effects:
    """Only the topics in `widths` are looked into, since asking for another could create it."""

    def lookups(fetch: Fetch) -> Places:
        return {row: at for row, at in processor.lookups(fetch).items() if widths.get(at[0])}

    registry = None if settings.format == "json" else Registry(settings)
    translator, deadline = Translator(registry), time.monotonic() + _PATIENCE_SECONDS
    try:
        while not await provide(broker, translator, fetch, lookups):
            if registry and time.monotonic() > deadline:
                raise RegistryError(
                    f"the registry at {registry.address} gives no schemas; check that address"
                )
    finally:
        if registry:
            await registry.close()
    effects = Effects()
    processor.process(fetch, effects)
    return effects

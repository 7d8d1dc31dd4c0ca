"""Fetch what a batch refers to: its schemas, and records such as the mail behind a `ref`."""

from collections.abc import Callable, Mapping

from faust_sketch.runtime.broker import Broker, Fetch
from faust_sketch.runtime.translator import Translator
from faust_sketch.schemas.parcel import Envelope

_MOST_BYTES = 32_000_000

Places = Mapping[int, tuple[str, int, int]]


async def provide(
    broker: Broker, translator: Translator, fetch: Fetch, lookups: Callable[[Fetch], Places]
) -> bool:
    """Make a fetch ready for a processor, unless the registry is still being waited for."""
    if not await translator.prepare(fetch, fetch.values):
        return False
    if places := lookups(fetch):
        await look_up(broker, fetch, places)
        return await translator.prepare(fetch, fetch.found.values())
    return True


async def look_up(broker: Broker, fetch: Fetch, places: Places) -> None:
    """Fill in `fetch.found`. Rows for which there is no room are left to the next fetch."""
    widths = {topic: await broker.partitions(topic) for topic in {p[0] for p in places.values()}}
    nearby: dict[tuple[str, int], dict[int, tuple[bytes | None, Envelope]]] = {}
    size = 0
    for row, (topic, partition, offset) in sorted(places.items()):
        if size > _MOST_BYTES:
            fetch.cut_at(int(fetch.offsets()[row]))
            return
        if offset not in nearby.get((topic, partition), ()) and partition < widths[topic]:
            around = await broker.fetch_one(topic, partition, offset)
            nearby[topic, partition] = _by_offset(around) if around else {}
        found = nearby.get((topic, partition), {}).get(offset, (None, (None, [])))
        fetch.found[row], fetch.found_envelopes[row] = found
        size += len(fetch.found[row] or b"")


def _by_offset(fetch: Fetch) -> dict[int, tuple[bytes | None, Envelope]]:
    records = zip(fetch.values, fetch.envelopes(), strict=True)
    return dict(zip(fetch.offsets().tolist(), records, strict=True))

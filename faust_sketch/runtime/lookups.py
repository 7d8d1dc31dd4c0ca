"""Fetch the records that a batch refers to, such as the mail behind a label's `ref`."""

from collections.abc import Mapping

from faust_sketch.runtime.broker import Broker, Fetch

_MOST_BYTES = 32_000_000


async def look_up(broker: Broker, fetch: Fetch, places: Mapping[int, tuple[str, int, int]]) -> None:
    """Fill in `fetch.found`. Rows for which there is no room are left to the next fetch."""
    widths = {topic: await broker.partitions(topic) for topic in {p[0] for p in places.values()}}
    nearby: dict[tuple[str, int], dict[int, bytes | None]] = {}
    size = 0
    for row, (topic, partition, offset) in sorted(places.items()):
        if size > _MOST_BYTES:
            fetch.next_offset = int(fetch.offsets()[row])
            del fetch.values[row:]
            return
        if offset not in nearby.get((topic, partition), ()) and partition < widths[topic]:
            around = await broker.fetch_one(topic, partition, offset)
            offsets, values = (around.offsets().tolist(), around.values) if around else ([], [])
            nearby[topic, partition] = dict(zip(offsets, values, strict=True))
        fetch.found[row] = nearby.get((topic, partition), {}).get(offset)
        size += len(fetch.found[row] or b"")

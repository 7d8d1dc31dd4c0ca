"""Records that could not be used, with the reason."""

from collections.abc import Iterator

from faust_sketch.operators.base import LARGEST_OUTPUT, Effects
from faust_sketch.runtime.broker import Fetch, Record

_LONGEST_REASON = 1000


def dead_letters(
    operator: str, topic: str, origin: int, fetch: Fetch, effects: Effects
) -> Iterator[Record]:
    """Give each rejected or late record as it came, with headers that say where from and why."""
    reasons = effects.late | effects.rejected
    timestamps = fetch.timestamps()
    for row, (offset, record) in zip(sorted(reasons), fetch.records(reasons), strict=True):
        facts = {
            "operator": operator,
            "topic": topic,
            "partition": fetch.partition,
            "offset": offset,
            "timestamp": timestamps[row],
            "origin": origin,
            "outcome": "rejected" if row in effects.rejected else "late",
            "reason": reasons[row][:_LONGEST_REASON],
        }
        headers = [(name, str(fact).encode()) for name, fact in facts.items()]
        # Ours go last, since Kafka's clients take the last header of a name.
        letter = record._replace(headers=[*record.headers, *headers])
        if letter.size > LARGEST_OUTPUT:
            letter = Record(None, None, [*headers, ("omitted_bytes", b"%d" % record.size)])
        yield letter

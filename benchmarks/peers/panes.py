"""The windowed job's four measures in DataSketches, for the peers that use it."""

from typing import Any

import orjson
from datasketches import (
    frequent_items_error_type,
    frequent_strings_sketch,
    hll_sketch,
    hll_union,
    kll_floats_sketch,
)

from benchmarks.peers.common import QUANTILES, Task

PRECISION, TOP_SIZE = 12, 10  # exponents of two, which match our defaults


class Pane:
    """One group in one step of a window."""

    __slots__ = ("count", "latency", "pages", "users")

    def __init__(self) -> None:
        self.count, self.users = 0, hll_sketch(PRECISION)
        self.pages, self.latency = frequent_strings_sketch(TOP_SIZE), kll_floats_sketch()

    def add(self, event: dict[str, Any]) -> "Pane":
        self.count += 1
        self.users.update(event["user"])
        self.pages.update(event["page"])
        self.latency.update(event["ms"])
        return self

    def __deepcopy__(self, _: object) -> "Pane":
        """Bytewax copies its windows at the end of each epoch."""
        return joined(self)

    def result(self, start: int, group: str) -> bytes:
        users, top = self.users, frequent_items_error_type.NO_FALSE_NEGATIVES
        result = {
            "start": start,
            "group": group,
            "requests": self.count,
            "users": [users.get_estimate(), users.get_lower_bound(2), users.get_upper_bound(2)],
            "pages": self.pages.get_frequent_items(top)[:10],
            "latency": self.latency.get_quantiles(QUANTILES),
        }
        return orjson.dumps(result)


def joined(*panes: Pane) -> Pane:
    whole, users = Pane(), hll_union(PRECISION)
    for pane in panes:
        whole.count += pane.count
        users.update(pane.users)
        whole.pages.merge(pane.pages)
        whole.latency.merge(pane.latency)
    whole.users = users.get_result()
    return whole


def publish(task: Task, panes: dict[tuple[int, str], Pane]) -> None:
    """Send every window's result. Panes are keyed by their step's number and their group."""
    producer, steps, step = task.producer(), task.shape.steps, task.shape.step
    for first, group in {(last - back, group) for last, group in panes for back in range(steps)}:
        members = [pane for n in range(steps) if (pane := panes.get((first + n, group)))]
        window = members[0] if steps == 1 else joined(*members)
        producer.produce(task.output, window.result(first * step, group), f"{first} {group}")
    producer.flush()

"""confluent-kafka, orjson and DataSketches in a plain loop, with no fault tolerance."""

import signal
from collections import defaultdict

from orjson import loads

from benchmarks.peers.common import Task, milliseconds
from benchmarks.peers.panes import Pane, publish


def main(task: Task) -> None:
    panes: dict[tuple[int, str], Pane] = defaultdict(Pane)
    shape = task.shape
    by, number, step, iso_times = shape.by, shape.number, shape.step, shape.iso_times
    for messages in task.batches(task.topic):
        for message in messages:
            event = loads(message.value())
            if by not in event:  # one of those that close our worker's windows
                continue
            time = milliseconds(event["time"]) if iso_times else event["time"]
            pane = panes[time // step, event[by]]
            # Pane.add, written out: at this speed a call would show.
            pane.count += 1
            pane.users.update(event["user"])
            pane.pages.update(event["page"])
            pane.latency.update(event[number])
    publish(task, panes)
    signal.pause()


if __name__ == "__main__":
    main(Task.given())

"""An ordinary Faust agent with DataSketches. It has no table, and so no changelog to pay for."""

from collections import defaultdict
from typing import Any

import faust
from orjson import loads

from benchmarks.peers.common import Task, started
from benchmarks.peers.panes import Pane, publish


def main(task: Task) -> None:
    app = faust.App(
        task.output, broker=f"kafka://{task.broker}", web_enabled=False, datadir=task.path
    )

    @app.agent(app.topic(task.topic, value_serializer="raw"))
    async def count(stream: Any) -> None:
        panes: dict[tuple[int, str], Pane] = defaultdict(Pane)
        left, step = task.records, task.shape.step
        async for value in stream:
            started()
            if "site" in (event := loads(value)):
                panes[event["time"] // step, event["site"]].add(event)
            if not (left := left - 1):
                publish(task, panes)

    faust.Worker(
        app, loglevel="warning", quiet=True, redirect_stdouts=False
    ).execute_from_commandline()


if __name__ == "__main__":
    main(Task.given())

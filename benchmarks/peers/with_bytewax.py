"""Bytewax's `fold_window` with DataSketches, unordered, which is quicker, and with no recovery."""

import signal
from datetime import UTC, datetime, timedelta
from typing import Any

import bytewax.operators as op
from bytewax.connectors.kafka import KafkaSink, KafkaSinkMessage, KafkaSource
from bytewax.dataflow import Dataflow
from bytewax.operators.windowing import EventClock, TumblingWindower, fold_window
from bytewax.run import cli_main
from orjson import loads

from benchmarks.peers.common import PROMPT_FETCHES, Task, started
from benchmarks.peers.panes import Pane, joined


def parse(messages: list[Any]) -> list[tuple[str, dict[str, Any]]]:
    started()
    return [(event["site"], event) for each in messages if "site" in (event := loads(each.value))]


def main(task: Task) -> None:
    def result(closed: tuple[str, tuple[int, Pane]]) -> KafkaSinkMessage:
        site, (number, pane) = closed
        return KafkaSinkMessage(f"{number} {site}", pane.result(number * task.shape.window, site))

    flow = Dataflow("bench")
    source = KafkaSource([task.broker], [task.topic], tail=False, add_config=PROMPT_FETCHES)
    events = op.flat_map_batch("parse", op.input("read", flow, source), parse)
    # Its watermark is not per partition, so in a backlog only a long wait keeps records on time.
    clock = EventClock(
        lambda event: datetime.fromtimestamp(event["time"] / 1000, UTC), timedelta(1)
    )
    length, epoch = timedelta(milliseconds=task.shape.window), datetime.fromtimestamp(0, UTC)
    windower = TumblingWindower(length, epoch)
    windows = fold_window("fold", events, clock, windower, Pane, Pane.add, joined, ordered=False)
    op.output("write", op.map("show", windows.down, result), KafkaSink([task.broker], task.output))
    cli_main(flow)
    signal.pause()


if __name__ == "__main__":
    main(Task.given())

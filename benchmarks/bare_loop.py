"""The peer: confluent-kafka, orjson and DataSketches in a plain loop, with no fault tolerance.

Usage: bare_loop BROKER TOPIC OUTPUT EVENTS STEPS. Prints its CPU and wall seconds.
"""

import sys
import time
from datetime import UTC, datetime
from typing import Any

import orjson
from confluent_kafka import Consumer, Producer
from datasketches import (
    frequent_items_error_type,
    frequent_strings_sketch,
    hll_sketch,
    hll_union,
    kll_floats_sketch,
)

WINDOW = 60_000
PRECISION, TOP_SIZE = 12, 10

Panes = dict[tuple[int, str], list[Any]]


def consume(consumer: Consumer, events: int, step: int, messages: list[Any]) -> Panes:
    panes: Panes = {}
    loads = orjson.loads
    while True:
        for message in messages:
            event = loads(message.value())
            if "site" not in event:  # one of those that close the worker's windows
                continue
            key = event["time"] // step, event["site"]
            pane = panes.get(key)
            if pane is None:
                sketches = hll_sketch(PRECISION), frequent_strings_sketch(TOP_SIZE)
                pane = panes[key] = [0, *sketches, kll_floats_sketch()]
            pane[0] += 1
            pane[1].update(event["user"])
            pane[2].update(event["page"])
            pane[3].update(event["ms"])
        events -= len(messages)
        if events <= 0:
            return panes
        messages = consumer.consume(min(events, 10_000), 1)


def join(panes: list[list[Any]]) -> list[Any]:
    users, pages, latency = (
        hll_union(PRECISION),
        frequent_strings_sketch(TOP_SIZE),
        kll_floats_sketch(),
    )
    for pane in panes:
        users.update(pane[1])
        pages.merge(pane[2])
        latency.merge(pane[3])
    return [sum(pane[0] for pane in panes), users, pages, latency]


def publish(producer: Producer, topic: str, panes: Panes, steps: int) -> None:
    for first, site in {(pane - back, site) for pane, site in panes for back in range(steps)}:
        members = [pane for n in range(steps) if (pane := panes.get((first + n, site)))]
        count, users, pages, latency = members[0] if steps == 1 else join(members)
        start = datetime.fromtimestamp(first * WINDOW / steps / 1000, UTC)
        result = {
            "key": f"{start:%Y-%m-%dT%H:%M:%SZ} {site}",
            "requests": count,
            "users": [users.get_estimate(), users.get_lower_bound(2), users.get_upper_bound(2)],
            "pages": pages.get_frequent_items(frequent_items_error_type.NO_FALSE_NEGATIVES)[:10],
            "latency": latency.get_quantiles([0.5, 0.99]),
        }
        while len(producer) > 50_000:
            producer.poll(0.01)
        producer.produce(topic, orjson.dumps(result), result["key"])
    producer.flush()


def main(broker: str, topic: str, output: str, events: str, steps: str) -> None:
    config = {"bootstrap.servers": broker}
    reading = {"group.id": output, "auto.offset.reset": "earliest", "fetch.queue.backoff.ms": 10}
    consumer, producer = Consumer({**config, **reading}), Producer(config)
    consumer.subscribe([topic])
    first = consumer.consume(1, 60)  # joining the group is not timed
    cpu, wall = time.process_time(), time.monotonic()
    panes = consume(consumer, int(events), WINDOW // int(steps), first)
    publish(producer, output, panes, int(steps))
    print(time.process_time() - cpu, time.monotonic() - wall)
    consumer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])

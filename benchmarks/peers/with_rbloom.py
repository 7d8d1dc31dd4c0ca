"""Dedupe by two confluent-kafka loops: one shuffles by key, and one asks a Bloom filter.

It has no checkpoints and no transactions, and drops the records' own keys and headers.
"""

import signal

from orjson import loads
from rbloom import Bloom

from benchmarks.peers.common import Task


def main(task: Task) -> None:
    shuffled, duplicates = f"{task.output}.shuffled", f"{task.output}.duplicates"
    producer, seen, firsts = task.producer(), Bloom(task.records, 1e-6), 0
    for messages in task.batches(task.topic):
        for message in messages:
            value = message.value()
            producer.produce(shuffled, value, loads(value)["user"])
        producer.poll(0)
    producer.flush()
    for messages in task.batches(shuffled):
        for message in messages:
            if (key := message.key()) in seen:
                producer.produce(duplicates, message.value())
            else:
                seen.add(key)
                firsts += 1
                producer.produce(task.output, message.value())
        producer.poll(0)
    producer.flush()
    print("finished", firsts, flush=True)
    signal.pause()


if __name__ == "__main__":
    main(Task.given())

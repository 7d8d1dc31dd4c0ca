"""Follow an aggregate's results, keeping each window's highest revision. Ctrl-C stops it.

python examples/consumer.py TOPIC
"""

import contextlib
import json
import os
import sys
import uuid

from confluent_kafka import Consumer

# The table is in memory, so every start reads the topic from its beginning.
settings = {
    "bootstrap.servers": os.environ["FAUST_SKETCH_BROKER"],
    "group.id": f"results-{uuid.uuid4()}",
    "auto.offset.reset": "earliest",
    "enable.auto.commit": False,
    "topic.metadata.refresh.interval.ms": 2000,  # the worker may not have made the topic yet
}
latest = {}

with contextlib.closing(Consumer(settings)) as consumer, contextlib.suppress(KeyboardInterrupt):
    consumer.subscribe([sys.argv[1]])
    while True:
        if (message := consumer.poll(1)) is None:
            continue
        if message.error():
            print(message.error().str(), file=sys.stderr)
            continue
        result = json.loads(message.value())
        known = latest.get(result["id"])
        if known and known["revision"] >= result["revision"]:
            continue  # a repeat after a crash, or older than what is here
        latest[result["id"]] = result
        values = {name: report.get("value", report) for name, report in result["measures"].items()}
        state = "final" if result["final"] else "early"
        print(result["start"], json.dumps(result["group"]), state, json.dumps(values), flush=True)

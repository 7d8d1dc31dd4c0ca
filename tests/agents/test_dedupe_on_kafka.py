"""Dedupe, near-duplicates and product checks in real workers."""

import asyncio
import json
import subprocess
import sys
import threading
import time
from collections import Counter

import numpy as np
import pytest

from faust_sketch.agents.worker import connect
from faust_sketch.runtime.changelog import FencedError
from faust_sketch.runtime.once import OnceWriter
from faust_sketch.schemas.parcel import Parcel
from tests.clients import Client, produce
from tests.cluster import Worker, wait_for

PIPELINE = """
name = "{name}"

[dedupe.once]
topic = "{name}.in"
output = "{name}.out"
key = ["id"]
within = "1h"
false_positive_rate = 1e-9
"""
OTHERS = """
[near_duplicates.campaigns]
topic = "{name}.mail"
output = "{name}.similar"
id = "id"
text = ["text"]
within = "1h"

[verify_product.audit]
topic = "{name}.products"
output = "{name}.checked"
id = "id"
"""


@pytest.fixture
def client(broker):
    return Client(broker)


def write_pipeline(folder, name, text):
    path = folder / "pipeline.toml"
    path.write_text(text.format(name=name))
    return path


def test_each_first_sighting_is_seen_once_after_a_kill_under_load(client, unique_name, tmp_path):
    name, sent, stop = unique_name, [], threading.Event()
    client.create(f"{name}.in", 3)
    pipeline = write_pipeline(tmp_path, name, PIPELINE)

    def keep_sending():
        producer = client.producer()
        while not stop.wait(0.05):
            for n in range(len(sent), len(sent) + 150):
                sent.append({"n": n, "id": n if n % 3 else n // 2})  # some copies come much later
                produce(producer, f"{name}.in", sent[-1], partition=n // 7 % 3)
        producer.flush(60)

    sender = threading.Thread(target=keep_sending)
    with Worker.run(pipeline, client.broker) as worker:
        worker.wait_until_ready()
        firsts, copies = client.tail(f"{name}.out"), client.tail(f"{name}.out.duplicates")
        sender.start()
        try:
            # Well before the sieve's next checkpoint, so that its successor repeats this output.
            worker.wait_for(lambda: len(firsts.rows()) > 3000)
            worker.kill()
            time.sleep(0.5)
        finally:
            stop.set()
            sender.join()
    client.send(f"{name}.in", last := [{"n": -1 - n, "id": n} for n in range(300)])
    sent += last
    with Worker.run(pipeline, client.broker) as worker:
        worker.wait_for(lambda: len(firsts.rows()) + len(copies.rows()) >= len(sent))
        worker.wait_for(lambda: worker.metric("dedupe_records") == len(sent))
        worker.stop()
    assert Counter(row["id"] for row in firsts.rows()) == Counter({row["id"] for row in sent})
    numbers = [row["n"] for row in firsts.rows() + copies.rows()]
    assert sorted(numbers) == sorted(row["n"] for row in sent)


def test_records_pass_untouched_and_a_reset_starts_afresh(client, unique_name, tmp_path):
    name = unique_name
    client.create(f"{name}.in", 2, message_timestamp_after_max_ms=10**12)
    client.create(f"{name}.out", 2, message_timestamp_after_max_ms=60_000)
    client.create(f"{name}.mail", 2)
    client.create(f"{name}.products", 1)
    pipeline = write_pipeline(tmp_path, name, PIPELINE + OTHERS)
    now = time.time_ns() // 1_000_000
    headers = [("trace", b"\xff\x00"), ("trace", None)]
    producer = client.producer()
    whole = {"key": b"\xfe", "headers": headers, "timestamp": now - 5000, "partition": 1}
    for value in (b'{ "id":1.0 }', b"broken", b'{"id": "1"}', b"{}", b"{}"):
        produce(producer, f"{name}.in", value, **whole)
    produce(producer, f"{name}.in", b'{"id": "ahead"}', timestamp=now + 10**9, partition=0)
    producer.flush(60)
    client.send(f"{name}.mail", [{"id": n, "text": "one and the same text"} for n in range(2)])
    client.send(f"{name}.products", [{"id": "p", "a": [[2]], "b": [[3]], "c": [[7]]}])

    with Worker.run(pipeline, client.broker) as worker:
        worker.wait_until_ready()
        topics = "out", "out.duplicates", "dead-letters", "similar", "checked"
        firsts, copies, dead, similar, checked = (client.tail(f"{name}.{t}") for t in topics)
        worker.wait_for(lambda: len(firsts.messages()) == 4 and copies.messages())
        worker.wait_for(lambda: dead.messages() and similar.rows() and checked.rows())
        worker.wait_for(lambda: worker.metric("results_total", operator="once") == 4)
        assert worker.metric("near_duplicates_messages") == 2
        assert worker.metric("products", verdict="wrong") == 1
        worker.stop()
    passed = [message for message in firsts.messages() if message.partition() == 1]
    assert sorted(message.value() for message in passed) == [b'{ "id":1.0 }', b"{}", b"{}"]
    for message in [*passed, *copies.messages()]:
        assert (message.key(), message.headers()) == (b"\xfe", headers)
        assert message.timestamp()[1] == now - 5000
    assert [message.value() for message in copies.messages()] == [b'{"id": "1"}']
    assert [message.value() for message in dead.messages()] == [b"broken"]
    assert [row["matches"][0]["similarity"] for row in similar.rows()] == [1]
    assert [row["verified"] for row in checked.rows()] == [False]

    reset = "reset", pipeline, "once", "--broker", client.broker, "--yes"
    subprocess.run([sys.executable, "-m", "faust_sketch", *reset], check=True)
    with Worker.run(pipeline, client.broker) as worker:
        worker.wait_for(lambda: len(firsts.messages()) == 8)


def test_a_new_owner_aborts_the_open_transaction_and_fences_the_old(client, unique_name):
    output, receipts = f"{unique_name}.out", f"{unique_name}.receipts"
    for topic in (output, receipts):
        client.create(topic, 1)

    def passed(offset):
        return [(output, 0, Parcel([json.dumps(offset).encode()], np.int64(-1).tobytes()))]

    async def hand_over():
        async with connect(client.broker) as kafka:
            old, new = OnceWriter(kafka, receipts, 0), OnceWriter(kafka, receipts, 0)
            await old.open()
            await old.write(0, passed(0))
            await old.commit(1)
            await old.write(1, passed(1))
            await new.open()
            with pytest.raises(FencedError):
                await old.commit(2)
            for offset in range(3):
                await new.write(offset, passed(offset))
            await new.commit(3)

    asyncio.run(hand_over())
    tail = client.tail(output)
    wait_for(lambda: 2 in tail.rows())
    assert tail.rows() == [0, 1, 2]

"""Confluent's own serializer, a real registry, and operators that share a topic."""

import json

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from tests.agents.job import PAST, headers
from tests.clients import produce
from tests.registry import StandIn, apicurio, frame

HTTP = {"type": "record", "name": "Http", "fields": [{"name": "status", "type": "int"}]}
FIELDS = {"t": {"type": "long", "logicalType": "timestamp-millis"}, "id": "int", "text": "string"}


def mail_schema(references=(), **more):
    fields = [{"name": name, "type": kind} for name, kind in (FIELDS | more).items()]
    text = json.dumps({"type": "record", "name": "Mail", "fields": fields})
    return Schema(text, "AVRO", list(references))


@pytest.mark.usefixtures("kafka_tools")
def test_operators_read_one_avro_topic_as_its_schema_evolves(job, tmp_path_factory):
    address = job.enter_context(apicurio(tmp_path_factory.mktemp("registry")))
    registry = SchemaRegistryClient({"url": address})
    registry.register_schema("http", Schema(json.dumps(HTTP), "AVRO"))
    schemas = mail_schema(), mail_schema([SchemaReference("Http", "http", 1)], http="Http")
    writers = [
        AvroSerializer(registry, schema, conf={"subject.name.strategy.type": "TOPIC"})
        for schema in schemas
    ]

    avro = {"format": "avro", "registry": address}
    failures = {"op": "count", "where": {'"http.status"': {"ge": 500}}}
    counts = job.aggregate("counts", 2, measures={"n": failures}, **avro)
    avro["topic"], labels = counts.topic, f"{job.name}.labels"
    in_europe = {"within": "1h", "where": {'"$headers.region"': "eu"}}
    once = job.add("dedupe", "once", 0, avro | in_europe | {"key": ["$key"]})
    learning = {"labels": labels, "id": "id", "user": "$key", "text": ["text"], "bits": 10}
    spam = job.add("classifier", "spam", 0, avro | learning | {"presume_good": False})
    job.client.create(labels, 1)

    context, sent = SerializationContext(counts.topic, MessageField.VALUE), []
    for n in range(40):
        row = {"t": PAST * 1000, "id": n, "text": "hi", "http": {"status": 480 + n}}
        sent.append(writers[n % 2](row, context))
        region = [("region", b"eu" if n >= 30 else b"us")]
        produce(
            job.producer, counts.topic, sent[n], key=f"u{n % 4}", partition=n % 2, headers=region
        )
    job.client.send(counts.topic, [frame(999) + b"\xff"], producer=job.producer)
    job.start()

    counts.expect_counts({PAST: 10})
    job.expect(lambda: {each.value() for each in once.output.messages()}, set(sent[30:34]))
    once.expect_outcomes(processed=40, rejected=1)
    (letter,) = counts.dead_letters(1)
    assert letter.value() == frame(999) + b"\xff"
    assert headers(letter)["reason"] == "the registry knows no schema id 999"

    job.expect(lambda: len(spam.output.rows()), 40)
    reports = [{"ref": row["ref"], "user": row["user"], "label": 1} for row in spam.output.rows()]
    job.client.send(labels, reports[:5], producer=job.producer)
    job.expect(lambda: spam.metric("model_version"), 5)


def test_a_registry_that_hangs_costs_no_record_and_delays_no_shutdown(job):
    server = job.enter_context(StandIn())
    counts = job.aggregate("counts", format="json_schema", registry=server.address)
    old, new = (server.add("JSON", {}) + b'{"t": %d}' % PAST for _ in range(2))
    counts.send([old] * 3)
    job.start()
    counts.expect_outcomes(processed=3)

    server.fault = "hang"
    counts.send([new, old])
    job.expect(lambda: counts.metric("lag_records", stage="sketch"), 2)
    job.worker.stop()
    assert "no last checkpoint" not in job.worker.log

    server.fault = 503, {}
    later = job.aggregate("later", 0, **counts.settings | {"output": f"{job.name}.later.out"})
    job.start()
    job.wait_for(lambda: "Waiting for the schema registry" in job.worker.log)
    server.fault = None
    counts.expect_counts({PAST: 5})
    later.expect_counts({PAST: 5})
    counts.expect_outcomes(processed=2)

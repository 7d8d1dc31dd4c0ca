"""Records in the wire format, through a registry, into columns."""

import asyncio
import base64
import io
import random
import sys
from datetime import UTC, datetime
from decimal import Decimal

import fastavro
import pytest
from google.protobuf import (
    descriptor_pb2,
    descriptor_pool,
    message_factory,
    text_format,
    timestamp_pb2,
)

from faust_sketch.errors import RegistryError, SettingsError
from faust_sketch.runtime.broker import Record
from faust_sketch.runtime.registry import Registry
from faust_sketch.runtime.translator import Translator
from faust_sketch.schemas.columns import Decoder
from faust_sketch.schemas.settings import OperatorSettings
from tests.memory_broker import MemoryFetch
from tests.registry import StandIn, frame

MOMENT = datetime(2020, 1, 2, 3, 4, 5, 678000, UTC)
MILLISECONDS = 1_577_934_245_678
ONE = b'{"n": 1}'


@pytest.fixture
def server():
    with StandIn() as server:
        yield server


@pytest.fixture
def reader(server):
    with asyncio.Runner() as runner:
        reader = Reader(runner, server.address)
        yield reader
        if reader.registry:
            runner.run(reader.registry.close())


class Reader:
    """Reads one partition as a task does."""

    def __init__(self, runner, address):
        self.runner, self.address, self.registry, self.offset = runner, address, None, 0

    def open(self, format):
        self.registry = Registry(settings(format=format, registry=self.address))
        self.translator = Translator(self.registry)
        return self

    def attempt(self, values, backlog=0):
        entries = [(self.offset + row, Record(None, value)) for row, value in enumerate(values)]
        end = self.offset + len(values)
        fetch = MemoryFetch(values, 0, 0, self.offset, end, end + backlog, entries)
        if not self.runner.run(self.translator.prepare(fetch, values)):
            return None
        self.offset = fetch.next_offset
        return fetch

    def read(self, values, *fields, backlog=0):
        while (fetch := self.attempt(values, backlog)) is None:
            pass
        return Decoder(fields).read(fetch)


def settings(**given):
    return OperatorSettings.load({"topic": "in", "output": "out", **given}, "op")


def record(name, **fields):
    listed = [{"name": key, "type": kind} for key, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def avro(schema, value):
    fastavro.schemaless_writer(stream := io.BytesIO(), schema, value)
    return stream.getvalue()


def test_avro_is_read_by_each_records_own_schema(server, reader):
    place = record("Place", city="string")
    price = {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2}
    old, new = record("Sale", n="int"), record("Sale", price=price, n="long", at=["null", place])
    server.add("AVRO", place, "Place")
    referring = record("Sale", price=price, n="long", at=["null", "Place"])
    values = [
        server.add("AVRO", old) + avro(old, {"n": 1}),
        server.add("AVRO", referring, references=["Place"])
        + avro(new, {"price": Decimal("9.50"), "n": 2, "at": {"city": "Oslo"}}),
        server.add("AVRO", ["null", "Place"], references=["Place"]) + b"\2\2x",
        b'{"n": 4}',
    ]
    columns = reader.open("avro").read(values, "n", "price", "at.city", "city")
    assert columns.values("n") == [1, 2, None, 4]
    assert columns.values("at.city") == [None, "Oslo", None, None]
    assert (columns.values("city")[2], columns.numbers("price")[1]) == ("x", 9.5)
    assert not columns.problems


def test_avros_logical_timestamps_are_times(server, reader):
    values = []
    for logical, number in [
        ("timestamp-millis", MILLISECONDS),
        ("timestamp-micros", MILLISECONDS * 10**3),
        ("timestamp-nanos", MILLISECONDS * 10**6),
        ("local-timestamp-millis", MILLISECONDS),
    ]:
        schema = record("Event", t={"type": "long", "logicalType": logical})
        values.append(server.add("AVRO", schema) + avro("long", number))
    assert reader.open("avro").read(values, "t").times("t").tolist() == [MILLISECONDS] * 4


def test_each_unreadable_record_gets_its_own_reason(server, reader):
    good = server.add("AVRO", record("Link", next=["null", "Link"]))
    cases = {
        good: "does not fit its schema, id 1",
        good + b"\0\0": "left over",
        good + b"\2" * 500_000: "RecursionError",
        frame(77): "knows no schema id 77",
        server.add("JSON", {}) + ONE: "is json_schema, but format is 'avro'",
        server.add("AVRO", "{"): "cannot be used",
        server.add("AVRO", '"Gone"', references=["Gone"]): "refers to 'Gone'",
        b"\0\0": "not a JSON object",
        None: "tombstone",
    }
    problems = reader.open("avro").read([*cases, good + b"\0"], "next").problems
    assert len(problems) == len(cases)
    for row, reason in enumerate(cases.values()):
        assert reason in problems[row]


PLACE = """name: "place.proto" syntax: "proto3"
message_type { name: "Place" field { name: "city" number: 1 type: TYPE_STRING } }"""
EVENTS = """name: "events.proto" syntax: "proto3"
dependency: ["place.proto", "google/protobuf/timestamp.proto"]
enum_type { name: "Kind" value { name: "VIEW" number: 0 } value { name: "BUY" number: 1 } }
message_type {
  name: "Event"
  field { name: "big_n" number: 1 type: TYPE_INT64 }
  field { name: "kind" number: 2 type: TYPE_ENUM type_name: ".Kind" }
  field { name: "t" number: 3 type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp" }
  field { name: "at" number: 4 type: TYPE_MESSAGE type_name: ".Place" }
  field { name: "tip" number: 5 type: TYPE_INT32 proto3_optional: true oneof_index: 0 }
  field { name: "xs" number: 6 type: TYPE_INT64 label: LABEL_REPEATED }
  field { name: "tags" number: 7 type: TYPE_MESSAGE label: LABEL_REPEATED
          type_name: ".Event.TagsEntry" }
  nested_type { name: "TagsEntry" options { map_entry: true }
                field { name: "key" number: 1 type: TYPE_STRING }
                field { name: "value" number: 2 type: TYPE_STRING } }
  oneof_decl { name: "_tip" }
}
message_type {
  name: "Box" nested_type { name: "Inner" field { name: "big_n" number: 9 type: TYPE_INT64 } }
}"""


def test_protobuf_has_zeros_imports_and_many_messages(server, reader):
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
    for text, references in ((PLACE, []), (EVENTS, ["place.proto"])):
        pool.Add(file := text_format.Parse(text, descriptor_pb2.FileDescriptorProto()))
        schema = base64.b64encode(file.SerializeToString()).decode()
        head = server.add("PROTOBUF", schema, file.name, references)

    def message(name, **fields):
        kind = message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
        return kind(**fields).SerializeToString()

    full = {"big_n": 2**60, "kind": 1, "t": MOMENT, "at": {"city": "Oslo"}, "tip": 0, "xs": [1]}
    values = [
        head + b"\0" + message("Event", tags={"env": "live"}, **full),
        head + b"\0" + message("Event"),
        head + b"\4\2\0" + message("Box.Inner", big_n=7),
        head + b"\2\x12",
        head + b"\0\xff",
    ]
    expected = {
        "big_n": [2**60, 0, 7],
        "kind": ["BUY", "VIEW", None],
        "at.city": ["Oslo", None, None],
        "tip": [0, None, None],
        "xs": [[1], [], None],
        "tags.env": ["live", None, None],
    }
    columns = reader.open("protobuf").read(values, "t", *expected)
    assert {field: columns.values(field)[:3] for field in expected} == expected
    assert list(columns.problems) == [3, 4]
    assert columns.times("t")[0] == MILLISECONDS
    assert all("format=serialized" in path for path in server.requests)


def test_protobuf_as_text_stops_the_worker_instead_of_rejecting_every_record(server, reader):
    head = server.add("PROTOBUF", 'syntax = "proto3"; message Empty {}')
    with pytest.raises(RegistryError, match="only as text"):
        reader.open("protobuf").read([head + b"\0"])


@pytest.mark.parametrize("fault", ["drop", (503, {}), (404, "no such page"), (200, {})], ids=str)
def test_a_fault_of_the_registry_is_waited_out(server, reader, fault, caplog):
    values, server.fault = [server.add("JSON", {}) + ONE], fault
    reader.open("json_schema")
    while "Waiting for the schema registry" not in caplog.text:
        assert reader.attempt(values) is None
    server.fault = None
    assert reader.read(values, "n").values("n") == [1]


def test_known_schemas_outlast_a_registry_that_hangs(server, reader):
    known, new = server.add("JSON", {}) + ONE, server.add("JSON", {}) + ONE
    reader.open("json_schema").read([known])
    server.fault = "hang"
    assert reader.attempt([known])
    assert reader.attempt([known, new]) is None


@pytest.mark.parametrize(
    ("variables", "header"),
    [
        ({"USERNAME": "ann", "PASSWORD": "sesame"}, "Basic YW5uOnNlc2FtZQ=="),
        ({"TOKEN": "sesame"}, "Bearer sesame"),
    ],
)
def test_credentials_are_sent_and_never_repeated(server, reader, monkeypatch, variables, header):
    for name, value in variables.items():
        monkeypatch.setenv(f"FAUST_SKETCH_REGISTRY_{name}", value)
    values = [server.add("JSON", {}) + ONE]
    with pytest.raises(RegistryError, match="HTTP 401") as refusal:
        reader.open("json_schema").read(values)
    assert header.split()[1] not in str(refusal.value)
    server.authorization = header
    assert reader.read(values, "n").values("n") == [1]


def test_an_unknown_id_is_asked_about_again_only_for_newer_records(server, reader):
    reader.open("json_schema")
    for backlog in (200, 100, 0):
        assert len(reader.read([frame(1) + ONE] * 100, backlog=backlog).problems) == 100
    assert len(server.requests) == 1
    assert not reader.read([server.add("JSON", {}) + ONE]).problems


def test_a_flood_of_random_ids_costs_few_requests_and_no_good_record(server, reader):
    rng = random.Random(1)
    values = [b"\0" + rng.randbytes(12) for _ in range(20_000)] + [server.add("JSON", {}) + ONE]
    problems = reader.open("json_schema").read(values).problems
    assert sorted(problems) == list(range(20_000))
    assert len(server.requests) < 120


def test_json_that_is_framed_names_the_setting():
    assert "set format =" in Decoder([]).decode([frame(1) + b"\xff"]).problems[0]


def test_what_is_missing_or_misplaced_is_said_in_a_line(server, monkeypatch):
    monkeypatch.delenv("FAUST_SKETCH_REGISTRY", raising=False)
    with pytest.raises(SettingsError, match="or set FAUST_SKETCH_REGISTRY"):
        Registry(settings(format="avro"))
    with pytest.raises(SettingsError, match="put credentials in") as refusal:
        settings(format="avro", registry="http://ann:sesame@127.0.0.1")
    assert "sesame" not in str(refusal.value)
    monkeypatch.setenv("FAUST_SKETCH_REGISTRY", server.address)
    monkeypatch.delitem(sys.modules, "faust_sketch.schemas.wire.avro", raising=False)
    monkeypatch.setitem(sys.modules, "fastavro", None)
    with pytest.raises(SettingsError, match=r"pip install 'faust-sketch\[avro\]'"):
        Registry(settings(format="avro"))

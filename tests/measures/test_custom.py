"""Users' own measures, and the checks that they are given."""

import json
import random
import subprocess
import sys

import numpy as np
import pytest
from confluent_kafka.admin import AdminClient

from examples.correlation import Correlation
from faust_sketch import Accumulator, Custom
from faust_sketch.errors import SettingsError
from faust_sketch.operators.aggregate.gauges import LatestResults
from faust_sketch.schemas.aggregate import Result
from faust_sketch.schemas.measures import load_measure
from faust_sketch.testing import check_measure, embedded_broker  # noqa: F401
from tests.cluster import ROOT
from tests.measures.rig import aggregate, measured

CORRELATION = {"op": "examples.correlation:Correlation", "fields": ["x", "y"]}
_chance = random.Random(0)
ROWS = [{"x": n / 7, "y": n + _chance.gauss(0, 50)} for n in range(300)]


class Listing(Accumulator):
    def __init__(self):
        self.seen = []

    def update(self, values):
        self.seen = sorted(self.seen + values)

    def merge(self, other):
        self.update(other.seen)

    def to_bytes(self):
        return json.dumps(self.seen).encode()

    def restore(self, data):
        self.seen = json.loads(data)

    def report(self):
        return {"value": self.seen}


def test_the_example_agrees_with_numpy_and_keeps_the_contract():
    report, _ = measured(ROWS, CORRELATION)
    assert report["value"] == pytest.approx(
        np.corrcoef([[*r.values()] for r in ROWS], rowvar=False)[0, 1]
    )
    assert measured(ROWS, CORRELATION | {"least_count": 301}) == ({"value": None}, {})
    check_measure(CORRELATION, ROWS)


@pytest.mark.parametrize(
    ("method", "fault", "law"),
    [
        ("merge", lambda self, other: self.update(other.seen[:-1]), "merging in any order"),
        ("update", lambda self, values: self.seen.append(values[-1]), "batching"),
        ("to_bytes", lambda self: json.dumps(self.seen[:20]).encode(), "stored by itself"),
        ("report", lambda self: {"value": self.seen and self.seen.pop()}, "reporting"),
        ("merge", lambda self, other: 1 / 0, "it failed: ZeroDivisionError"),
    ],
)
def test_the_checks_catch_a_faulty_measure(method, fault, law):
    check_measure(Custom(accumulator=Listing, field="x"), ROWS)
    with pytest.raises(AssertionError, match=law):
        check_measure(Custom(accumulator=type("F", (Listing,), {method: fault}), field="x"), ROWS)


def test_a_value_that_raises_rejects_only_its_record():
    bad = [{"x": "far", "y": 1}, {"x": 1e99, "y": 1}, {"x": {}, "y": 1}, {"x": 1}]
    report, rejected = measured([*ROWS[:100], *bad, *ROWS[100:]], CORRELATION)
    assert report == measured(ROWS, CORRELATION)[0]
    assert sorted(rejected) == [100, 101, 102]
    assert rejected[101] == "Correlation refused x, y: ValueError: a number is too large to square"


def test_values_that_raise_only_together_spoil_one_measure_of_one_group():
    rows = [{"g": "mixed", "x": 1}, {"g": "mixed", "x": "a"}, {"g": "fine", "x": 2}]
    measures = {"all": Custom(accumulator=Listing, field="x"), "n": {"op": "count"}}
    records, rejected = aggregate(rows, measures, group_by=["g"])
    mixed, fine = (json.loads(value)["measures"] for _, value in records)
    assert mixed["all"]["error"].startswith("TypeError: '<' not supported")
    assert (mixed["n"], fine["all"], rejected) == ({"value": 2}, {"value": [2]}, {})


@pytest.mark.parametrize(
    ("report", "key"),
    [([], "error"), ({"a": object()}, "error"), ({f"k{n}": n for n in range(10**5)}, "truncated")],
)
def test_a_report_that_cannot_be_sent_does_not_stop_the_result(report, key):
    odd = type("Odd", (Listing,), {"report": lambda self: report})
    assert [*measured(ROWS, Custom(accumulator=odd, field="x"))[0]] == [key]


def test_only_numbers_become_gauges():
    odd = {"value": "text", "lower": 10**400, "upper": 2, "items": [1, {}], "quantiles": 3}
    latest = LatestResults(10)
    latest.note([Result("", "", {}, "", "", True, 1, {"m": odd})], np.array([1]), True)
    assert [gauge.value for gauge in latest.gauges() if gauge.name == "result"] == [2]


def test_options_and_the_version_are_in_the_fingerprint():
    later = type("Correlation", (Correlation,), {"version": 2})
    kinds = [(Correlation, {}), (Correlation, {"least_count": 5}), (later, {})]
    spelt = {Custom(accumulator=cls, field="x", options=each).fingerprint() for cls, each in kinds}
    assert len(spelt) == 3


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"op": "examples.absent:Correlation"}, "m.op: cannot import .*PYTHONPATH"),
        ({"op": "json:JSONDecoder"}, "m.op: is no accumulator"),
        ({"least": 3}, "m.op: .*unexpected keyword argument 'least'"),
        ({"fields": []}, "m.field: write either"),
    ],
)
def test_a_mistake_in_naming_one_is_explained(change, problem):
    with pytest.raises(SettingsError, match=problem):
        load_measure(CORRELATION | change, "m")


def test_the_command_finds_a_module_in_the_working_directory():
    row = b'{"time": 0, "bytes": %d, "cpu_ms": %d}\n'
    command = [
        sys.executable,
        "-P",
        "-m",
        "faust_sketch",
        "replay",
        "examples/correlation.toml",
        "-",
    ]
    rows = b"".join(row % (n, -2 * n) for n in range(10))
    output = subprocess.check_output(command, input=rows, cwd=ROOT)
    assert json.loads(output)["measures"] == {"size_and_cpu": {"value": -1}}


def test_the_fixture_gives_a_broker_on_loopback(embedded_broker):  # noqa: F811
    assert embedded_broker.startswith("127.0.0.1:")
    assert AdminClient({"bootstrap.servers": embedded_broker}).list_topics(timeout=30).brokers

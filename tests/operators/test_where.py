import json

import pytest

from faust_sketch import Aggregate, Count, Sum, replay
from faust_sketch.errors import InputError, SettingsError
from faust_sketch.operators.base import Effects
from faust_sketch.operators.build import build_operator
from faust_sketch.schemas.columns import Decoder
from faust_sketch.schemas.pipeline import check_pipeline, read_pipeline
from faust_sketch.schemas.where import Filter
from tests.two_stages import HOUR, START, TwoStages, batch_of

VALUES = [500, "500", 500.0, 404, "n/a", True, None, "", [500], "/api/é"]


@pytest.mark.parametrize(
    ("test", "rows"),
    [
        (500, [0, 1, 2]),
        (["404", "true"], [3, 5]),
        ({"not": [500, "n/a"]}, [3, 5, 6, 7, 8, 9]),
        ({"ge": 404, "lt": 500}, [3]),
        ({"gt": 404, "le": 500}, [0, 1, 2]),
        ({"prefix": ["/api/", 4, "5000"]}, [3, 9]),
        ({"exists": False}, [6, 7]),
    ],
)
def test_values_compare_as_text_or_as_numbers_and_never_fail(test, rows):
    batch = batch_of([{"a": {"b": value}} for value in VALUES])
    columns = Decoder([], Filter({"a.b": test})).read(batch)
    assert (columns.usable().nonzero()[0].tolist(), columns.rejected()) == (rows, {})


def test_a_table_needs_all_its_tests_and_a_list_any_table():
    batch = batch_of([{"a": 1, "b": 1}, {"a": 1}, {"c": 1}, b"junk"])
    columns = Decoder([], Filter([{"a": 1, "b": 1}, {"c": 1}])).read(batch)
    assert (columns.usable().tolist(), list(columns.rejected())) == ([1, 0, 1, 0], [3])


@pytest.mark.parametrize(
    ("where", "complaint"),
    [
        ("status >= 500", "tests by field"),
        ({}, "tests by field"),
        ({"meta": {"kind": "x"}}, 'in quotes: "meta.kind"'),
        ({"status": {"ge": "500"}}, "write a number"),
        ({"status": ""}, "exists = false"),
        ({"status": []}, "a list of 1 to"),
        ({f"f{n}": 1 for n in range(101)}, "at most 100"),
    ],
)
def test_a_wrong_filter_is_refused_with_its_place(where, complaint):
    with pytest.raises(SettingsError, match=rf"measures\.n\.where.*{complaint}"):
        aggregate(measures={"n": Count(where=where)})


def aggregate(**settings):
    usual = {"topic": "in", "output": "out", "time": "t", "window": "1h", "early": None}
    settings = Aggregate(**usual | {"measures": {"n": Count()}} | settings)
    return build_operator(check_pipeline("p", {"op": settings}), "op")


def test_a_measure_reads_only_its_own_records():
    measures = {"all": Count(), "bad": Count(where={"s": {"ge": 500}})}
    run = aggregate(measures=measures | {"ms": Sum(field="ms", where={"s": 200})}).replay(False)
    rows = [{"s": 503, "ms": "timeout"}, {"s": 200, "ms": 7}, {"s": 200, "ms": "timeout"}]
    run.feed("in", batch_of([{"t": START, **row} for row in rows]), effects := Effects())
    run.finish(effects)
    ((_, result),) = next(effects.all_results())
    assert list(effects.rejected) == [2]
    assert [each["value"] for each in json.loads(result)["measures"].values()] == [2, 1, 7]


def test_records_that_are_filtered_out_close_windows_and_are_never_late():
    stages = TwoStages(aggregate(where={"s": 500}))
    stages.send([{"t": START, "s": 500}])
    others = [{"t": START + 2 * HOUR, "s": 200}] * 40 + [{"s": 200}]
    stages.sources[0].process(batch_of(others), effects := Effects())
    stages.sources[0].process(batch_of([{"t": START, "s": 200}, {"t": START, "s": 500}]), effects)
    assert (list(effects.late), effects.rejected) == ([1], {})
    assert stages.sources[0].watermark > START


def test_the_fingerprint_follows_the_meaning_of_a_filter():
    def fingerprints(where):
        own, measured = aggregate(where=where), aggregate(measures={"n": Count(where=where)})
        return own.sources[0].fingerprint["where"], measured.gather.fingerprint["measures.n"]

    same = fingerprints({"a": 1, "b": ["x", "y"]})
    assert fingerprints({"b": {"is": ["y", "x"]}, "a": "1"}) == same
    for other in (None, {"a": 2, "b": ["x", "y"]}):
        assert not set(fingerprints(other)) & set(same)


KINDS = {
    "aggregate": 'window = "1h"\ngroup_by = ["id"]\nmeasures = { n = { op = "count" } }',
    "classifier": 'labels = "labels"\nid = "id"\ntext = ["text"]\nbits = 10',
    "dedupe": 'key = ["id"]\nwithin = "1h"',
    "near_duplicates": 'id = "id"\ntext = ["text"]\nwithin = "1h"',
    "verify_product": 'id = "id"',
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_operator_filters_and_replay_takes_headers_from_columns(kind, tmp_path):
    claim = {"text": "one and the same text", "a": [[1]], "b": [[1]], "c": [[1]]}
    live, test = {"$headers": {"env": "live"}}, {"$headers.env": "test"}
    rows = [claim | live | {"id": "a"}, claim | test | {"id": "b"}, {"id": []}]
    rows.append(claim | live | {"id": "c"})
    (file := tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    head = f'name = "p"\n[{kind}.op]\ntopic = "in"\noutput = "out"\n{KINDS[kind]}\n'
    (path := tmp_path / "p.toml").write_text(head + 'where = { "$headers.env" = "live" }')
    ids = [result.get("group", result)["id"] for result in replay(path, file)]
    assert ids == (["c"] if kind == "near_duplicates" else ["a", "c"])
    assert build_operator(read_pipeline(path), "op").sources[0].fingerprint["where"]

    path.write_text(head + 'where = { txet = "live" }')
    with pytest.raises(InputError, match="did you mean 'text'"):
        list(replay(path, file))

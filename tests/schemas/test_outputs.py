"""The published JSON Schemas are those of the code, and describe what it really writes."""

import copy
import json
import subprocess
import sys
import tomllib

import pytest
from jsonschema import Draft202012Validator, ValidationError

import faust_sketch
from faust_sketch.schemas.measures import _OPS
from faust_sketch.schemas.outputs import json_schemas
from tests.cluster import ROOT

PUBLISHED = {path.name: json.loads(path.read_text()) for path in ROOT.glob("docs/schemas/*.json")}
TIMINGS = 'op = "low_rank", fields = ["cpu_ms", "disk_ms"]'
SHAPES = {
    'op = "count"': "NumberReport",
    **{f'op = "{op}", field = "credit"': "NumberReport" for op in ("sum", "min", "max", "mean")},
    'op = "mean", field = "never"': "NumberReport",
    'op = "distinct", field = "user", export = "datasketches"': "DistinctReport",
    'op = "top_k", field = "page"': "ItemsReport",
    'op = "frequency", field = "page", watch = ["/1", 2]': "ItemsReport",
    'op = "quantiles", field = "bytes"': "QuantilesReport",
    'op = "quantiles", field = "never"': "QuantilesReport",
    TIMINGS: "SvdReport",
    f'{TIMINGS}, method = "cur", id = "id"': "CurReport",
}


def validate(file, record, shape=None):
    """Unknown keys are refused here, so that none can be missing from the published schema."""
    schema = copy.deepcopy(PUBLISHED[file])
    for part in (schema, *schema.get("$defs", {}).values()):
        part["additionalProperties"] = False
    if shape:
        schema = {"$defs": schema["$defs"], "$ref": f"#/$defs/{shape}"}
    Draft202012Validator(schema).validate(record)


def test_the_published_schemas_are_up_to_date():
    assert json_schemas() == PUBLISHED, "run: make schemas"
    for schema in PUBLISHED.values():
        Draft202012Validator.check_schema(schema)


def test_every_measure_has_its_shape(tmp_path):
    log, pipeline = tmp_path / "log.jsonl", tmp_path / "pipeline.toml"
    log.write_bytes(subprocess.check_output([sys.executable, ROOT / "examples/requests_log.py"]))
    head = (ROOT / "examples/rollup.toml").read_text().partition("requests = {")[0]
    pipeline.write_text(head + "".join(f"m{n} = {{ {m} }}\n" for n, m in enumerate(SHAPES)))
    assert {tomllib.loads(f"m = {{ {m} }}")["m"]["op"] for m in SHAPES} == set(_OPS)
    results = list(faust_sketch.replay(pipeline, log, strict=False))
    assert len(results) == 6
    for result in [*results, *faust_sketch.merge(results, window="1d", group_by=[])]:
        validate("aggregate-result.json", result)
        for number, shape in enumerate(SHAPES.values()):
            validate("aggregate-result.json", result["measures"][f"m{number}"], shape)
    with pytest.raises(ValidationError):
        validate("aggregate-result.json", results[0] | {"revision": "1"})


@pytest.mark.parametrize(
    ("file", "example"),
    [
        ("prediction.json", "kernels"),
        ("near-duplicate.json", "near_duplicates"),
        ("product-check.json", "verify_product"),
    ],
)
def test_the_examples_results_are_valid(file, example):
    path = ROOT / "examples" / example
    records = list(faust_sketch.replay(f"{path}.toml", f"{path}.jsonl"))
    assert records
    for record in records[-5:]:
        validate(file, record)


def test_an_explained_prediction_is_valid(tmp_path):
    mail, pipeline = tmp_path / "mail.tsv", tmp_path / "pipeline.toml"
    mail.write_text("".join(f"spam\tWin prize {n}\nham\tMinutes {n}\n" for n in range(10)))
    pipeline.write_text(
        'name = "p"\n[classifier.spam]\ntopic = "a"\nlabels = "b"\noutput = "c"\n'
        'text = ["text"]\nbits = 12\nexplain = true'
    )
    *_, last = faust_sketch.replay(pipeline, mail)
    assert last["explanation"]["global"]
    validate("prediction.json", last)

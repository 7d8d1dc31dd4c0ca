"""JSON Schemas of the output records. `make schemas` writes them to docs/schemas."""

import json
import sys
from pathlib import Path
from typing import Any

import msgspec

from faust_sketch.schemas.aggregate import Result
from faust_sketch.schemas.classifier import Prediction
from faust_sketch.schemas.remembering import NearDuplicate
from faust_sketch.schemas.reports import SHAPES
from faust_sketch.schemas.verify_product import Verdict

Schema = dict[str, Any]


def json_schemas() -> dict[str, Schema]:
    """Give each kind of record's schema, by the name of its file."""
    return {
        "aggregate-result.json": _result(),
        "prediction.json": _prediction(),
        "near-duplicate.json": _schema(NearDuplicate),
        "product-check.json": _schema(Verdict),
    }


def _schema(record: type, *parts: type) -> Schema:
    _, definitions = msgspec.json.schema_components([record, *parts])
    root = definitions.pop(record.__name__)
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, **root, **({"$defs": definitions} if definitions else {})}


def _result() -> Schema:
    schema = _schema(Result, *SHAPES)
    fields = schema["properties"]
    # Shapes overlap, and a record does not name its measures' ops: the pipeline does.
    shapes = [{"$ref": f"#/$defs/{shape.__name__}"} for shape in SHAPES]
    fields["measures"]["additionalProperties"] = {"anyOf": shapes}
    fields["start"]["format"] = fields["end"]["format"] = "date-time"
    return schema


def _prediction() -> Schema:
    schema = _schema(Prediction)
    schema["properties"]["ref"] = {
        "description": "Null only over HTTP, if the message could not be kept in Kafka.",
        "type": ["string", "null"],
    }
    return schema


if __name__ == "__main__":
    for name, schema in json_schemas().items():
        Path(sys.argv[1], name).write_text(json.dumps(schema, indent=2) + "\n")

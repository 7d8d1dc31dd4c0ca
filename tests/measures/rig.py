"""What the tests of measures share: rows through a real aggregate, with no file or broker."""

import json

from faust_sketch import Aggregate
from faust_sketch.operators.aggregate import AggregateOperator
from faust_sketch.operators.base import Effects
from faust_sketch.schemas.batch import FileBatch

DAY = 1_767_225_600  # 2026-01-01


def aggregate(rows, measures, **settings):
    """Give the encoded results, and the reasons of rejected rows."""
    table = {"topic": "in", "output": "out", "time": "t", "window": "1h", "measures": measures}
    run = AggregateOperator("p", "op", Aggregate.load(table | settings, "op")).replay(False)
    effects = Effects()
    values = [json.dumps({"t": DAY} | row).encode() for row in rows]
    run.feed("in", FileBatch(values, 0, 0, []), effects)
    run.finish(effects)
    return [record for lot in effects.all_results() for record in lot], effects.rejected


def results_of(rows, measures, **settings):
    records, rejected = aggregate(rows, measures, **settings)
    assert not rejected
    return [json.loads(value) for _, value in records]


def measured(rows, measure):
    """Give the one result's report, and the reasons of rejected rows."""
    ((_, value),), rejected = aggregate(rows, {"m": measure})
    return json.loads(value)["measures"]["m"], rejected

"""A stored offset means nothing in another topic."""

from asyncio import run

import pytest

from faust_sketch import Aggregate, Classifier, Count, Dedupe, NearDuplicates
from faust_sketch.errors import StateError
from faust_sketch.operators.build import build_operator
from faust_sketch.runtime.source_task import SourceTask
from faust_sketch.schemas.pipeline import check_pipeline
from tests.memory_broker import MemoryBroker

MAIL = {"labels": "labels", "text": ["text"], "bits": 12}


@pytest.mark.parametrize(
    ("kind", "settings", "key"),
    [
        (Aggregate, {"window": "1m", "measures": {"n": Count()}}, "topic"),
        (Classifier, MAIL, "topic"),
        (Classifier, MAIL, "labels"),
        (Dedupe, {"key": ["id"], "within": "1h"}, "topic"),
        (NearDuplicates, {"id": "id", "text": ["text"], "within": "1h"}, "topic"),
    ],
)
def test_pointing_an_operator_at_another_topic_is_refused(kind, settings, key):
    broker = MemoryBroker()

    def start(topic):
        given = kind(**{"topic": "in", "output": "out"} | settings | {key: topic})
        operator = build_operator(check_pipeline("test", {"op": given}), "op")
        (stage,) = (each for each in operator.sources if each.topic == topic)
        run(SourceTask(broker.context(operator), stage, 0).open())

    start("old")
    start("old")
    with pytest.raises(StateError, match=f'{key} = "old", which is now "new"'):
        start("new")

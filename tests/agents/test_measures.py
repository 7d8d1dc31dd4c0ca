"""Frequencies, low rank, a user's own measure and carried sketches, through a crash."""

import random
from collections import Counter

import numpy as np
import pytest

from examples.correlation import Correlation
from faust_sketch import merge, sketch_of
from tests.agents.job import MINUTE, PAST

MEASURES = {
    "n": {"op": "count"},
    "sent": {"op": "frequency", "field": "page", "weight": "x", "watch": [3]},
    "top": {"op": "top_k", "field": "page", "weight": "x", "k": 1},
    "svd": {"op": "low_rank", "fields": ["x", "y"], "rank": 1},
    "cur": {"op": "low_rank", "fields": ["x", "y"], "rank": 1, "method": "cur", "id": "id"},
    "own": {"op": "examples.correlation:Correlation", "fields": ["x", "y"]},
}


def test_the_measures_cover_every_record_once_after_a_crash(job):
    chance = random.Random(0)
    rows = [
        {"id": n, "t": PAST + n // 100, "g": n % 2, "page": chance.randrange(40), "x": n % 91}
        | {"y": chance.randrange(n % 91 + 1)}
        for n in range(4000)
    ]
    stats = job.aggregate("stats", 3, measures=MEASURES, group_by=["g"], sketches=True)
    stats.send([*rows[:2000], rows[0] | {"x": -1}])
    job.start()
    stats.expect_counts({PAST: 2000})
    job.worker.kill()
    stats.send(rows[2000:])
    job.start()
    stats.expect_counts({PAST: 4000})

    (total,) = merge(stats.output.rows(), window=f"{MINUTE}s", group_by=[], custom=[Correlation])
    measures, matrix = total["measures"], np.array([(row["x"], row["y"]) for row in rows])
    sent = Counter()
    for row in rows:
        sent[row["page"]] += row["x"]
    assert measures["sent"]["items"][0]["value"] == sent[3]
    assert {page: sketch_of(total, "sent").estimate(page).value for page in sent} == sent
    assert measures["top"]["items"][0]["value"] == max(sent.values())
    assert measures["svd"]["components"][0]["value"] == pytest.approx(np.linalg.norm(matrix, 2))
    assert measures["cur"]["energy"] == np.square(matrix).sum()
    assert all(e["vector"] == matrix[int(e["id"])].tolist() for e in measures["cur"]["events"])
    assert measures["own"]["value"] == pytest.approx(np.corrcoef(matrix.T)[0, 1])

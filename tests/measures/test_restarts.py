import numpy as np

from faust_sketch import Frequency, LowRank
from tests.operators.test_aggregate import OLD, Rig

VECTOR = {"field": "v", "dimensions": 40, "rank": 2, "size": 4}
MEASURES = {
    "svd": LowRank(**VECTOR),
    "cur": LowRank(**VECTOR, method="cur", id="id"),
    "ids": Frequency(field="id", error=0.1, watch=[7]),
}


def final_results(restarts, early):
    rig = Rig(2, step="20s", measures=MEASURES, sketches=True, early=early)
    random = np.random.default_rng(0)
    for second in range(0, 180, 15):
        for partition in range(2):
            vectors = random.normal(size=(150, 40)).tolist()
            rows = [{"t": OLD + 1000 * second, "id": n, "v": v} for n, v in enumerate(vectors)]
            rig.feed(rows, partition)
        rig.tick(1)
        if restarts:
            rig.restart()
    rig.settle()
    return [result for result in rig.results if result["final"]]


def test_restarts_and_early_results_change_no_bit_of_a_final_result():
    calm = final_results(restarts=False, early=None)
    assert max(result["measures"]["cur"]["count"] for result in calm) == 1200
    assert final_results(restarts=True, early="1s") == calm

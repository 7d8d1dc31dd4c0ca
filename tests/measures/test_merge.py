import base64
import json
import random
from collections import Counter
from pathlib import Path

import datasketches
import pytest
from click.testing import CliRunner

from examples.correlation import Correlation
from faust_sketch import Custom, merge, sketch_of
from faust_sketch.cli import main
from faust_sketch.errors import InputError, SettingsError, StateError
from tests.measures.rig import DAY, results_of

FIXTURES = Path(__file__).parents[1] / "fixtures"
COUNT = {"n": {"op": "count"}}
MEASURES = COUNT | {
    "sum": {"op": "sum", "field": "size"},
    "least": {"op": "min", "field": "size"},
    "users": {"op": "distinct", "field": "user", "export": "datasketches"},
    "top": {"op": "top_k", "field": "page", "weight": "size", "k": 3},
    "pages": {"op": "frequency", "field": "page", "watch": [1]},
    "sizes": {"op": "quantiles", "field": "size"},
}
_chance = random.Random(0)
ROWS = [
    {
        "t": DAY + 60 * minute,
        "site": _chance.choice(["a/b", "c", None]),
        "zone": _chance.choice("xy"),
        "user": f"u{_chance.randrange(2000)}",
        "page": _chance.randrange(50),
        "size": _chance.randrange(1000),
    }
    for minute in range(48 * 60)
]


def run(measures=COUNT, rows=ROWS, **settings):
    usual = {"window": "6h", "group_by": ["site", "zone"], "sketches": True}
    return results_of(rows, measures, **usual | settings)


def answers(results):
    return {r["id"]: (r["group"], r["start"], r["end"], r["measures"]) for r in results}


@pytest.mark.parametrize(
    "target",
    [{"window": "1d"}, {"group_by": []}, {"group_by": ["site"], "window": "12h"}, {}],
    ids=str,
)
def test_a_roll_up_equals_aggregating_that_way_from_the_start(target):
    assert answers(merge(run(MEASURES), **target)) == answers(run(MEASURES, **target))


def test_merged_results_merge_again_and_the_order_of_input_does_not_matter():
    parts = run(MEASURES | {"drivers": {"op": "low_rank", "fields": ["size", "page"]}})
    (total,) = merge(parts, window="all", group_by=[])
    assert merge(parts[::-1], window="all", group_by=[]) == [total]
    (again,) = merge(merge(parts, window="1d"), window="all", group_by=[])
    assert again["measures"].pop("drivers")["count"] == total["measures"].pop("drivers")["count"]
    assert answers([again]) == answers([total])
    assert (total["start"], total["end"]) == ("2026-01-01T00:00:00Z", "2026-01-03T00:00:00Z")


def test_only_the_highest_revision_counts_and_an_open_part_keeps_the_total_open():
    old, new = run(rows=ROWS[:100]), [r | {"revision": 2} for r in run(rows=ROWS[:200])]
    (total,) = merge(old + new + old + new, window="all", group_by=[])
    assert (total["measures"]["n"], total["final"]) == ({"value": 200}, True)
    new[0]["final"] = False
    assert not merge(new, window="all", group_by=[])[0]["final"]


def test_hopping_windows_merge_across_groups_but_not_across_time():
    hopping = run(step="3h")
    assert answers(merge(hopping, group_by=[])) == answers(run(step="3h", group_by=[]))
    with pytest.raises(InputError, match="overlap, so records would count twice"):
        merge(hopping, window="all")
    with pytest.raises(InputError, match="lies across two"):
        merge(hopping, window="1d")


@pytest.mark.parametrize(
    ("other", "problem"),
    [
        ({"window": "1d"}, "overlap"),
        ({"group_by": []}, "grouped by different fields"),
        ({"rows": ROWS[:9]}, "two different results"),
        ({"rows": [{"t": 0}], "sketches": False}, "set sketches = true"),
        ({"rows": [{"t": 0}], "measures": {"n": {"op": "count", "field": "a"}}}, "equal settings"),
    ],
)
def test_what_would_give_a_wrong_total_is_refused(other, problem):
    with pytest.raises(InputError, match=problem):
        merge(run() + run(**other), window="all", group_by=[])


@pytest.mark.parametrize(
    "wrong",
    [{"window": "soon"}, {"window": "0s"}, {"group_by": ["cite"]}, {"measures": ["m"]}],
    ids=str,
)
def test_a_bad_argument_is_named(wrong):
    with pytest.raises(SettingsError, match=f"^{next(iter(wrong))}: "):
        merge(run(), **wrong)


def test_operators_stay_apart_and_a_measure_that_some_results_lack_is_partial():
    first, second = run(rows=ROWS[:1440]), run(MEASURES, ROWS[1440:])
    others = [result | {"id": f"other-{result['id']}"} for result in first]
    other, total = merge(first + second + others, window="all", group_by=[])
    assert (other["measures"]["n"], total["measures"]["n"]) == ({"value": 1440}, {"value": 2880})
    assert total["measures"]["sum"]["partial"]
    assert merge([total])[0]["measures"]["sum"]["partial"]


def test_any_item_can_be_asked_of_a_result_and_its_export_opens():
    (total,) = merge(run(MEASURES), window="all", group_by=[])
    exact = Counter(row["page"] for row in ROWS)
    assert {page: sketch_of(total, "pages").estimate(page).value for page in exact} == exact
    assert sketch_of(total, "sizes").count == len(ROWS)
    hll = datasketches.hll_sketch.deserialize(
        base64.b64decode(total["measures"]["users"]["sketch"])
    )
    assert hll.get_lower_bound(3) < len({row["user"] for row in ROWS}) < hll.get_upper_bound(3)
    with pytest.raises(InputError, match="did you mean 'pages'"):
        sketch_of(total, "page")
    total["sketches"]["pages"] = total["sketches"]["pages"][:-8]
    with pytest.raises(StateError, match="damaged"):
        sketch_of(total, "pages")


def test_a_class_that_a_result_names_is_used_only_if_it_is_passed():
    measures = {"r": Custom(accumulator=Correlation, fields=["size", "page"])}
    with pytest.raises(SettingsError, match="pass that class"):
        merge(run(measures))
    assert answers(merge(run(measures), window="1d", custom=[Correlation])) == answers(
        run(measures, window="1d")
    )


def test_the_command_merges_version_1_results_and_names_a_bad_line(tmp_path):
    stored = FIXTURES / "results-v1.jsonl"
    done = CliRunner().invoke(main, ["merge", str(stored), "--window", "1d", "--total"])
    expected = run(MEASURES, ROWS[:8], window="1d", group_by=[])
    assert answers([json.loads(done.stdout)]) == answers(expected)
    (tmp_path / "mixed.jsonl").write_text(stored.read_text() + '{"id": "m-1"}\n')
    done = CliRunner().invoke(main, ["merge", str(tmp_path / "mixed.jsonl")])
    assert (done.exit_code, done.stdout) == (1, "")
    assert "mixed.jsonl, line 3: not a result of an aggregate" in done.stderr

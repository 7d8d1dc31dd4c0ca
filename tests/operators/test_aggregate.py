import json
import random
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faust_sketch import Aggregate, Count, Distinct, Max, Mean, Min, Quantiles, Sum, TopK
from faust_sketch.operators.aggregate import AggregateOperator
from faust_sketch.operators.base import LARGEST_OUTPUT, Effects, Moment
from faust_sketch.schemas.batch import FileBatch
from faust_sketch.schemas.times import NEVER, to_iso
from tests.clients import latest_finals

NOW = 1_800_000_000_000
OLD = 1_500_001_200_000  # on the hour
MINUTE, HOUR = 60_000, 3_600_000


class Rig:
    """Source partitions wired straight to merge partitions, on a clock that the test moves."""

    def __init__(self, partitions=1, targets=1, **options):
        self.options = {"window": "1m", "early": None, "measures": {"n": Count()}} | options
        operator = self._operator()
        self.sources = [operator.sources[0].processor() for _ in range(partitions)]
        self.mergers = [operator.gather.processor() for _ in range(targets)]
        self.stored = defaultdict(dict)
        self.now = NOW
        self.results = []

    def _operator(self):
        return AggregateOperator(
            "p", "op", Aggregate(topic="in", output="out", time="t", **self.options)
        )

    def feed(self, rows, partition=0):
        values = [json.dumps({"t": row} if isinstance(row, int) else row).encode() for row in rows]
        effects = Effects()
        self.sources[partition].process(FileBatch(values, 0, self.now, []), effects)
        return effects

    def tick(self, seconds=0, lagging=()):
        self.now += seconds * 1000
        leading = max(source.watermark for source in self.sources)
        for sender, source in enumerate(self.sources):
            effects = Effects()
            shape = len(self.sources), len(self.mergers), leading
            source.tick(Moment(self.now, sender not in lagging, *shape), effects)
            for target, payload in effects.forwards:
                self._collect(self.mergers[target].receive, sender, payload)
        for merger in self.mergers:
            self._collect(merger.tick, Moment(self.now, True, len(self.mergers)))

    def settle(self):
        self.tick()
        self.tick(31)

    def restart(self, **changes):
        self.options |= changes
        operator = self._operator()
        for stage, processors in zip(operator.stages, (self.sources, self.mergers), strict=True):
            for index, old in enumerate(processors):
                key = stage.name, index
                parts = {n: part or self.stored[key][n] for n, part in old.snapshot().items()}
                self.stored[key], processors[index] = parts, stage.processor()
                processors[index].restore(parts)
                processors[index].watermark = old.watermark

    def counts(self):
        return {r["start"]: r["measures"]["n"]["value"] for r in latest_finals(self.results)}

    def _collect(self, method, *arguments):
        effects = Effects()
        method(*arguments, effects)
        self.results += [json.loads(value) for lot in effects.all_results() for _, value in lot]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 2**32), st.integers(1, 3), st.integers(1, 3), st.sampled_from([1, 2, 6]))
def test_the_last_revision_covers_exactly_the_counted_records(seed, partitions, targets, steps):
    chance, step = random.Random(seed), MINUTE // steps
    kinds = {"sum": Sum, "min": Min, "max": Max, "mean": Mean, "distinct": Distinct}
    measures = {"n": Count(), **{name: kind(field="v") for name, kind in kinds.items()}}
    rig = Rig(
        partitions, targets, step=f"{step}ms", group_by=["a", "b"], measures=measures, early="1s"
    )
    exact, clocks = defaultdict(list), [OLD] * partitions
    for _ in range(25):
        partition, rows = chance.randrange(partitions), []
        for _ in range(chance.randrange(1, 60)):
            clocks[partition] += chance.randrange(1500)
            time = clocks[partition] - chance.choice([0, 0, 0, 20_000, 200_000])
            group = {"a": chance.choice(["x", "x/", None]), "b": chance.choice(["/y", "y"])}
            rows.append({"t": time, "v": chance.randrange(-50, 50), **group})
        late = rig.feed(rows, partition).late
        for row in (row for index, row in enumerate(rows) if index not in late):
            for back in range(steps):
                start = to_iso((row["t"] // step - back) * step)
                exact[row["a"], row["b"], start].append(row["v"])
        rig.tick(chance.choice([1, 1, 40]), lagging=chance.sample(range(3), 1))
        if chance.random() < 0.2:
            rig.restart()
    rig.settle()

    finals = latest_finals(rig.results)
    assert len(finals) == len(exact)
    for result in finals:
        values = exact[*result["group"].values(), result["start"]]
        assert {name: measure["value"] for name, measure in result["measures"].items()} == {
            "n": len(values),
            "sum": sum(values),
            "min": min(values),
            "max": max(values),
            "mean": pytest.approx(np.mean(values)),
            "distinct": len(set(values)),
        }
    history = defaultdict(list)
    for result in rig.results:
        history[result["id"]].append((result["revision"], result["final"]))
    for versions in history.values():
        assert versions == sorted(versions)
        assert [final for _, final in versions] == sorted(final for _, final in versions)


def test_lateness_does_not_depend_on_batching():
    chance = random.Random(3)
    times = [OLD + 500 * n - chance.choice([0, 0, 70_000]) for n in range(2000)]

    def late_rows(size):
        rig = Rig()
        starts = range(0, len(times), size)
        return [start + row for start in starts for row in rig.feed(times[start:][:size]).late]

    assert late_rows(2000)
    assert late_rows(1) == late_rows(7) == late_rows(2000)


@pytest.mark.parametrize("start", [OLD, NOW - 1000])
@pytest.mark.parametrize("strays", [1, 15])
def test_stray_clocks_make_nothing_late(start, strays):
    rig = Rig()
    rig.feed([start] * 100 + [start + 2 * HOUR] * strays)
    rig.tick(1)
    rig.restart()
    assert not rig.feed([start] * 10).late
    rig.settle()
    assert rig.counts()[to_iso(start // MINUTE * MINUTE)] == 110


def test_no_number_of_records_moves_the_watermark_past_the_clock():
    rig = Rig()
    rig.feed([NOW + 2 * HOUR] * 1000)
    assert not rig.feed([NOW]).late
    assert "30 days ahead" in rig.feed([NOW + 10_000 * HOUR]).rejected[0]


def test_a_window_waits_for_a_lagging_partition_but_not_for_an_idle_one():
    rig = Rig(partitions=2)
    rig.feed(range(OLD, OLD + 5 * MINUTE, 1000))
    rig.tick(lagging=[1])
    rig.tick(3600, lagging=[1])
    assert rig.counts() == {}
    rig.tick(1)
    assert list(rig.counts().values()) == [60] * 5


def test_a_partition_that_wakes_revises_the_result():
    rig = Rig(partitions=2)
    rig.feed(range(OLD, OLD + 5 * MINUTE, 1000))
    rig.settle()
    assert not rig.feed([OLD], partition=1).late
    rig.settle()
    assert [r["measures"]["n"]["value"] for r in rig.results] == [60] * 5 + [61]


def test_after_retain_an_idle_partition_lets_windows_go_and_calls_their_records_late():
    rig = Rig(partitions=2)
    rig.feed(range(OLD, OLD + 5 * HOUR, 1000))
    rig.settle()
    held = rig.mergers[0].nbytes
    rig.tick(3600)
    assert rig.mergers[0].nbytes < held / 2
    assert list(rig.feed([OLD, OLD + 5 * HOUR - 30 * MINUTE], partition=1).late) == [0]


def test_an_empty_topic_accepts_a_backfill_however_long_it_waited():
    rig = Rig(partitions=2)
    rig.tick()
    rig.tick(10 * 86_400)
    assert [source.watermark for source in rig.sources] == [NEVER, NEVER]


def test_a_trickle_closes_windows_without_going_idle():
    rig = Rig(grace="0s")
    for _ in range(7):
        rig.feed([rig.now])
        rig.tick(20)
    assert rig.counts() == {to_iso(NOW): 3}


def test_early_results_come_at_the_interval_and_only_when_changed():
    rig = Rig(window="1h", early="10s", idle="1h")
    for seconds, rows in [(1, 1), (1, 1), (10, 0), (10, 0)]:
        rig.feed([NOW] * rows)
        rig.tick(seconds)
    assert [(r["final"], r["measures"]["n"]["value"]) for r in rig.results] == [
        (False, 1),
        (False, 2),
    ]


def test_a_measure_added_mid_window_is_partial_there_and_whole_afterwards():
    rig = Rig()
    rig.feed([{"t": OLD, "v": 1}])
    rig.tick()
    rig.restart(measures={"n": Count(), "sum": Sum(field="v")})
    rig.feed([{"t": OLD, "v": 2}, {"t": OLD + MINUTE, "v": 4}])
    rig.tick()
    rig.restart()
    rig.settle()
    assert [result["measures"] for result in rig.results] == [
        {"n": {"value": 2}, "sum": {"value": 2, "partial": True}},
        {"n": {"value": 1}, "sum": {"value": 4}},
    ]


def test_a_checkpoint_rewrites_only_the_pages_that_changed():
    rig = Rig(group_by=["g"])
    rig.feed([{"t": OLD, "g": group} for group in range(20_000)])
    rig.tick()
    rig.mergers[0].snapshot()
    rig.feed([{"t": OLD, "g": 7}])
    rig.tick()
    parts = rig.mergers[0].snapshot()
    assert len(parts) > 4
    assert [name for name, part in parts.items() if part] == ["ledger", "page-0"]


def test_values_are_grouped_as_text_and_no_value_is_the_null_group():
    rig = Rig(group_by=["g"], measures={"n": Count(), "none": Distinct(field="absent")})
    rig.feed([{"t": OLD, "g": g} for g in (1, 1.0, "1", True, "true", None, "")] + [OLD])
    rig.settle()
    assert {r["group"]["g"]: r["measures"]["n"]["value"] for r in rig.results} == {
        "1": 3,
        "true": 2,
        None: 3,
    }
    assert rig.results[0]["measures"]["none"] == {"value": 0, "lower": 0, "upper": 0}


def test_a_record_with_one_bad_field_is_in_no_measure():
    rig = Rig(measures={"n": Count(), "q": Quantiles(field="v"), "top": TopK(field="w")})
    bad = [{"v": "many"}, {"v": 1e300}, {"w": ["a"]}, {"w": "x" * 20_000}, {"t": "soon"}]
    effects = rig.feed([{"t": OLD, "v": "5"}, *({"t": OLD} | row for row in bad)])
    rig.settle()
    assert sorted(effects.rejected) == [1, 2, 3, 4, 5]
    assert effects.rejected[1] == "field 'v' is not a number: 'many'"
    assert rig.counts() == {to_iso(OLD): 1}


def test_a_result_too_large_to_send_loses_items_and_says_so():
    rig = Rig(measures={"top": TopK(field="w", k=200)})
    rig.feed([{"t": OLD, "w": f"{n}" + "x" * 10_000} for n in range(200)])
    rig.settle()
    (result,) = rig.results
    assert result["measures"]["top"]["truncated"]
    assert LARGEST_OUTPUT / 4 < len(json.dumps(result)) < LARGEST_OUTPUT


def test_gauges_stay_under_the_cap_and_show_it():
    rig = Rig(targets=4, group_by=["g"], max_series=100)
    rig.tick()
    rig.feed([{"t": OLD, "g": group} for group in range(100_000)])
    rig.settle()
    gauges = [gauge for merger in rig.mergers for gauge in merger.gauges()]
    assert len(rig.results) == 100_000
    assert sum(gauge.name == "result" for gauge in gauges) == 100
    assert all(gauge.value for gauge in gauges if gauge.name == "series_capped")

import json
import random
from collections import Counter

import pytest

from faust_sketch.errors import InputError
from faust_sketch.runtime.replay import FileRun, replay
from faust_sketch.schemas.pipeline import read_pipeline

HITS = """
[aggregate.hits]
topic = "requests"
output = "stats"
time = "time"
group_by = ["site"]
window = "1m"
measures = { n = { op = "count" }, bytes = { op = "sum", field = "meta.bytes" } }
"""
SPAM = """
[classifier.spam]
topic = "mail"
labels = "labels"
output = "scored"
id = "id"
text = ["text"]
bits = 12
"""


@pytest.fixture
def write(tmp_path):
    def write(content, name="rows.jsonl"):
        if isinstance(content, str):
            name, content = "pipeline.toml", f'name = "test"\n{content}'
        else:
            content = "".join(json.dumps(row) + "\n" for row in content)
        (tmp_path / name).write_text(content)
        return tmp_path / name

    return write


def request(time, site="a"):
    return {"time": time, "site": site, "meta": {"bytes": 2}}


def mail(count, labelled=True):
    kinds = [("win a cash prize", 1), ("notes for the meeting", 0)] * count
    return [
        {"id": n, "text": text} | ({"label": label} if labelled else {})
        for n, (text, label) in enumerate(kinds)
    ]


def test_every_row_counts_whatever_the_order(write):
    draw = random.Random(1).randrange
    rows = [request(draw(600), f"s{draw(3)}") for _ in range(50_000)]  # several batches
    results = list(replay(write(HITS), write(rows)))
    truth = Counter((row["site"], f"00:0{row['time'] // 60}") for row in rows)
    found = {(r["group"]["site"], r["start"][11:16]): r["measures"]["n"]["value"] for r in results}
    assert found == truth
    assert len(results) == len(truth)
    assert all(result["final"] for result in results)


def test_as_a_stream_a_row_can_be_late(write):
    path = write([*map(request, range(1000)), request(5)])
    run = FileRun(read_pipeline(write(HITS)), [(None, path)], as_stream=True)
    counts = [json.loads(result)["measures"]["n"]["value"] for lot in run for result in lot]
    assert (sum(counts), run.tallies["hits"].late, run.problems()) == (1000, 1, [])


def test_a_rejected_row_raises_after_the_results_unless_allowed(write):
    pipeline, path = write(HITS), write([request(1), request("soon"), request(2)])
    results = replay(pipeline, path)
    assert next(results)["measures"]["bytes"]["value"] == 4
    with pytest.raises(InputError, match=r"rows\.jsonl: line 2: field 'time'.*'soon'"):
        next(results)
    assert len(list(replay(pipeline, path, strict=False))) == 1


@pytest.mark.parametrize(
    ("right", "wrong"), [("meta.bytes", "meta.byts"), ("site", "SITE"), ("site", "sight")]
)
def test_a_field_that_no_row_has_is_called_out(write, right, wrong):
    pipeline = write(HITS.replace(f'"{right}"', f'"{wrong}"'))
    with pytest.raises(InputError, match=f"no row has the field '{wrong}'; .*{right}"):
        list(replay(pipeline, write([request(1)])))


def test_a_rare_or_null_field_is_not_called_out(write):
    rows = [{"time": 1, "site": None}] * 60_000 + [{"time": 1, "meta": {"bytes": 3}}]
    (result,) = replay(write(HITS), write(rows))
    assert result["measures"]["bytes"]["value"] == 3


def test_a_classifier_scores_each_row_before_it_learns_from_it(write):
    first, *_, spam, ham = replay(write(SPAM), write(mail(100)))
    assert first["score"] == 0.5
    assert spam["score"] > 0.8 > 0.2 > ham["score"]


def test_labels_can_come_in_a_file_of_their_own(write):
    files = {"labels": write(mail(100), "labels.jsonl"), "mail": write(mail(1, labelled=False))}
    spam, ham = replay(write(SPAM), files)
    assert spam["score"] > 0.8 > 0.2 > ham["score"]


def test_several_topics_need_their_files_named(write):
    pipeline, path = write(HITS + SPAM), write([request(1)])
    with pytest.raises(InputError, match="reads mail, requests; give each file as TOPIC=FILE"):
        list(replay(pipeline, path))
    with pytest.raises(InputError, match="did you mean 'requests'"):
        list(replay(pipeline, {"request": path}))
    results = replay(pipeline, {"requests": path, "mail": write(mail(1), "mail.jsonl")})
    assert Counter(result["operator"] for result in results) == {"hits": 1, "spam": 2}


def test_notes_name_what_could_surprise(write):
    pipeline = read_pipeline(write(HITS.replace('time = "time"', "") + SPAM))
    unlabelled = write(mail(1, labelled=False), "mail.jsonl")
    run = FileRun(pipeline, [("requests", write([request(1)])), ("mail", unlabelled)])
    list(run)
    stamped, unlearnt = run.notes()
    assert "current time" in stamped
    assert "no row has the field 'label'" in unlearnt
    assert run.problems() == []

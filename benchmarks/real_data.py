"""Public data through Kafka, checked against exact answers and against `replay`.

Usage: python -m benchmarks.real_data DATA_FOLDER
"""

import gzip
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import orjson

import faust_sketch
from benchmarks import job
from tests.clients import Client
from tests.cluster import Worker, any_broker

EDIT_MEASURES = """
edits = { op = "count" }
editors = { op = "distinct", field = "user" }
pages = { op = "top_k", field = "page", k = 10 }
size = { op = "quantiles", field = "delta", q = [0.5, 0.99] }
"""


def wikipedia(client: Client, file: Path) -> None:
    lines = gzip.decompress(file.read_bytes()).splitlines()
    groups = defaultdict(list)
    for edit in map(orjson.loads, lines):
        groups[edit["channel"], f"{edit['time'][:13]}:00:00Z"].append(edit)
    topic, name = job.new_name(), job.new_name()
    job.fill(client, topic, iter(lines))
    path = job.pipeline(name, topic, 'window = "1h"\nidle = "2s"', "channel", EDIT_MEASURES)
    with Worker.run(path, client.broker) as worker:
        tail = client.tail(f"{name}.out")
        worker.wait_for(lambda: len(tail.finals()) == len(groups))
    results = {result["id"]: result for result in tail.finals()}
    _report("Wikipedia edits, worker", list(results.values()), groups)
    replayed = list(faust_sketch.replay(path, file))
    _report("Wikipedia edits, replay", replayed, groups)
    same = sum(result["measures"] == results[result["id"]]["measures"] for result in replayed)
    print(f"  {same} of {len(results)} results are identical in both")


def _report(title: str, results: list[Any], groups: dict[tuple[str, str], list[Any]]) -> None:
    right: Counter[str] = Counter()
    worst = 0.0
    for result in results:
        edits, measures = groups[result["group"]["channel"], result["start"]], result["measures"]
        right["exact counts"] += measures["edits"]["value"] == len(edits)
        editors = len({edit["user"] for edit in edits})
        right["distinct intervals hold"] += _holds(measures["editors"], editors)
        pages = Counter(edit["page"] for edit in edits)
        items = measures["pages"]["items"]
        right["top-k bounds hold"] += all(_holds(item, pages[item["item"]]) for item in items)
        sizes = sorted(edit["delta"] for edit in edits)
        for q, estimate in measures["size"]["quantiles"].items():
            truth = sizes[int(float(q) * (len(sizes) - 1))]
            worst = max(worst, abs(estimate - truth) / max(abs(truth), 1e-300))
    print(f"{title}: of {len(groups)} windows, {dict(right)}; worst quantile error {worst:.4%}")


def _holds(estimate: dict[str, int], truth: int) -> bool:
    return estimate["lower"] <= truth <= estimate["upper"]


def enron(client: Client, file: Path) -> None:
    lines = gzip.decompress(file.read_bytes()).splitlines()
    first, second = lines[: len(lines) // 2], lines[len(lines) // 2 :]
    name = job.new_name()
    path = job.classifier_pipeline(name)
    client.create(f"{name}.mail", job.PARTITIONS)
    client.create(f"{name}.labels", 1)
    with Worker.run(path, client.broker) as one, Worker.run(path, client.broker) as two:
        workers = one.wait_until_ready(), two.wait_until_ready()
        one.wait_for(lambda: all(each.samples("lag_records", stage="score") for each in workers))
        client.send(f"{name}.mail", first)
        tail = client.tail(f"{name}.scored")
        one.wait_for(lambda: len(tail.rows()) >= len(first))
        client.send(f"{name}.labels", first)
        one.wait_for(lambda: all(each.metric("model_version") == len(first) for each in workers))
        client.send(f"{name}.mail", second)
        one.wait_for(lambda: len({row["id"] for row in tail.rows()}) == len(lines))
        shares = [int(each.metric("results_total")) for each in workers]
    scores = {row["id"]: row["score"] for row in tail.rows()}

    files = {
        f"{name}.labels": job.scratch_file("a.jsonl"),
        f"{name}.mail": job.scratch_file("b.jsonl"),
    }
    unlabelled = (orjson.dumps(orjson.loads(line) | {"label": None}) for line in second)
    for target, rows in zip(files.values(), (first, unlabelled), strict=True):
        target.write_bytes(b"\n".join(rows))
    same = sum(row["score"] == scores[row["id"]] for row in faust_sketch.replay(path, files))
    print(f"Enron-Spam: {len(scores)} of {len(lines)} messages scored, by two workers {shares};")
    print(f"  {same} of the second half's {len(second)} scores equal those of replay")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with any_broker() as broker:
        wikipedia(Client(broker), folder / "wikiticker.jsonl.gz")
        enron(Client(broker), folder / "enron_spam.jsonl.gz")

"""What other inputs cost against clean JSON: bad records, Avro, CSV and raw mail."""

import io
from collections.abc import Iterator
from functools import partial
from itertools import chain, cycle, islice
from random import Random

import fastavro
import orjson

from benchmarks import answers, drive, job, spam, windows
from benchmarks.bench import Bench
from benchmarks.growth import USUAL, against_usual, in_worker
from benchmarks.measure import whole_process
from benchmarks.page import Row
from tests.registry import StandIn

TEXTS, RAW_MAILS = 300_000, 10_000  # enough of each to outweigh the start-up
_AVRO_TYPES = {int: "long", float: "double", str: "string"}


def _check(count: int, *sides: answers.Results) -> None:
    for results in sides:
        windows.exact(windows.REQUESTS, job.events, count).check(results)


def bad_records(bench: Bench) -> Iterator[Row]:
    count = bench.size(USUAL)
    _, spoilt = in_worker(bench, _with_bad_records, count)
    cases = {
        "worker, no bad records": in_worker(bench, job.events, count),
        "worker, one bad in a hundred": (count + count // 99, spoilt),
    }
    return against_usual(bench, cases, check=partial(_check, count))


def _with_bad_records(count: int) -> Iterator[bytes]:
    """One event in 99 is followed by a spoilt copy, so the results stay the same."""
    faults = cycle(
        [
            lambda event: event[:70],
            lambda event: orjson.dumps(orjson.loads(event) | {"ms": "slow"}),
            lambda event: event.replace(b'"time"', b'"when"'),
            lambda event: orjson.dumps(orjson.loads(event) | {"user": ["a", "b"]}),
            lambda event: event.replace(b":", b"=", 2),
        ]
    )
    # At random places: sent round-robin, every hundredth would fall in the same partition.
    places = set(Random(0).sample(range(count), count // 99))
    for number, event in enumerate(job.events(count)):
        yield event
        if number in places:
            yield next(faults)(event)


def avro(bench: Bench) -> Iterator[Row]:
    count = bench.size(USUAL)
    sample = orjson.loads(next(job.events(1)))
    fields = [{"name": name, "type": _AVRO_TYPES[type(value)]} for name, value in sample.items()]
    schema = {"type": "record", "name": "Request", "fields": fields}

    def encoded(frame: bytes) -> Iterator[bytes]:
        parsed = fastavro.parse_schema(schema)
        for event in job.events(count):
            fastavro.schemaless_writer(record := io.BytesIO(), parsed, orjson.loads(event))
            yield frame + record.getvalue()

    with StandIn() as registry:
        topic = bench.topic(encoded, registry.add("AVRO", schema))
        settings = f'window = "1m"\nformat = "avro"\nregistry = "{registry.address}"'
        cases = {
            "worker, JSON": in_worker(bench, job.events, count),
            "worker, Avro": (count, partial(drive.aggregate, bench.client, topic, count, settings)),
        }
        yield from against_usual(bench, cases, check=partial(_check, count))


def csv(bench: Bench) -> Iterator[Row]:
    count = bench.size(2 * USUAL)
    header = orjson.loads(next(job.events(1))).keys()
    rows = chain([header], (orjson.loads(event).values() for event in job.events(count)))
    files = {
        "replay, JSON Lines": job.file_of(job.events(count)),
        "replay, CSV": job.file_of((",".join(map(str, row)).encode() for row in rows), "csv"),
    }
    replay = partial(whole_process, *job.COMMAND, "replay", job.pipeline(job.new_name(), "in"))
    replay(job.file_of(job.events(100)))  # fills the cache of kernels
    cases = {work: (count, partial(replay, file)) for work, file in files.items()}
    return against_usual(
        bench, cases, check=lambda *sides: _check(count, *map(answers.ours, sides))
    )


def mail(bench: Bench) -> Iterator[Row]:
    raw = [file.read_bytes().decode("latin-1") for file in sorted(bench.data("eml").glob("*.eml"))]
    plain = [each["text"] for each in spam.read(bench.data(spam.ENRON))]
    cases = {}
    for work, texts, count, inputs in (
        ("replay, scoring Enron-Spam's text", plain, bench.size(TEXTS), 'text = ["text"]'),
        ("replay, scoring raw mail", raw, bench.size(RAW_MAILS), 'email = "text"'),
    ):
        rows = ({"id": n, "user": "ann", "text": text} for n, text in enumerate(cycle(texts)))
        lines = list(map(orjson.dumps, islice(rows, count)))
        pipeline = job.classifier_pipeline(name := job.new_name(), inputs)
        replay = partial(whole_process, *job.COMMAND, "replay", pipeline)
        replay(f"{name}.mail={job.file_of(lines[:100])}")  # fills the cache of kernels
        cases[work] = count, partial(replay, f"{name}.mail={job.file_of(lines)}")

    def check(*sides: list[bytes]) -> None:
        assert list(map(len, sides)) == [count for count, _ in cases.values()], (
            "some were not scored"
        )

    return against_usual(bench, cases, check=check)

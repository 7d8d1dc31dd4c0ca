import json
import tracemalloc

import pytest

from faust_sketch.runtime.files.census import Census
from faust_sketch.schemas.batch import FileBatch


def batch_of(row):
    return FileBatch([json.dumps(row).encode()], 0, 0, [1])


@pytest.mark.parametrize(("length", "depth", "width"), [(50_000, 1, 4000), (200, 7, 40_000)])
def test_one_record_of_many_long_names_takes_little_memory(length, depth, width):
    row = dict.fromkeys(range(width), 1)
    for _ in range(depth):
        row = {"k" * length: row}
    census, batch = Census(["user"]), batch_of(row)
    tracemalloc.start()
    census.look_at(batch)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20_000_000
    assert list(census.absent()) == ["user"]


def test_a_field_beyond_the_names_that_are_kept_is_still_seen():
    census = Census(["user"])
    census.look_at(batch_of(dict.fromkeys(range(5000), 1) | {"user": "ann"}))
    assert not census.absent()


def test_names_from_records_cannot_steer_a_terminal():
    census = Census(["user"])
    census.look_at(batch_of({"time": 1, "\x1b[2J": 1}))
    assert census.absent()["user"].endswith(r"choose from time, '\x1b[2J'")

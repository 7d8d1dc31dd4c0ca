import gzip
import json
import math
import random
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from faust_sketch.errors import InputError
from faust_sketch.runtime.files import RowFile

NANOSECONDS = 1_767_225_600_123_456_789
NESTED = pa.struct({"at": pa.list_(pa.timestamp("ns")), "tags": pa.map_(pa.binary(), pa.float32())})
COLUMNS = {
    "naive": (NANOSECONDS, pa.timestamp("ns"), "2026-01-01T00:00:00.123456"),
    "zoned": (
        datetime(2026, 1, 1, tzinfo=UTC),
        pa.timestamp("ms", "Asia/Tokyo"),
        "2026-01-01T00:00:00Z",
    ),
    "day": (date(2026, 1, 2), pa.date32(), "2026-01-02"),
    "took": (1_500_000_001, pa.duration("ns"), 1.5),
    "price": (Decimal("12.50"), pa.decimal128(9, 2), 12.5),
    "account": (Decimal(10**30 + 1), pa.decimal128(38, 0), 10**30 + 1),
    "nan": (math.nan, pa.float64(), None),
    "infinite": (math.inf, pa.float32(), None),
    "single": (0.1, pa.float32(), 0.1),
    "vector": ([0.1, 2], pa.list_(pa.float32(), 2), [0.1, 2]),
    "text": ("café".encode(), pa.binary(), "café"),
    "bytes": (b"\xff\x00", pa.large_binary(), "\xff\x00"),
    "category": ("shop", pa.dictionary(pa.int32(), pa.string()), "shop"),
    "nested": (
        {"at": [NANOSECONDS], "tags": [(b"a", 0.1)]},
        NESTED,
        {"at": ["2026-01-01T00:00:00.123456"], "tags": {"a": 0.1}},
    ),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "rows"


def read(path, fields=()):
    return [json.loads(value) for rows in RowFile(path, fields=fields) for value in rows.values]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_type_becomes_what_the_operators_read(path, pack):
    table = pa.table({name: pa.array([v, v], kind) for name, (v, kind, _) in COLUMNS.items()})
    pq.write_table(table, path, row_group_size=1)
    path.write_bytes(pack(path.read_bytes()))
    assert read(path) == [{name: expected for name, (*_, expected) in COLUMNS.items()}] * 2


def test_columns_take_the_spelling_of_the_fields(path):
    pq.write_table(pa.table({"SITE": ["shop", None]}), path)
    assert read(path, ["site"]) == [{"site": "shop"}, {"site": None}]


def test_a_bad_value_costs_its_row_alone(path):
    pq.write_table(pa.table({"at": pa.array([0, 1, 2**60, 3, 4], pa.timestamp("ms"))}), path)
    (rows,) = RowFile(path)
    assert (rows.lines, list(map(rows.place, rows.unreadable))) == ([1, 2, 4, 5], ["row 3"])


def test_a_cut_file_and_a_missing_extra_get_one_line(path, monkeypatch):
    pq.write_table(pa.table({"a": [1]}), path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"rows: cannot be read as Parquet .*copy it again$"):
        read(path)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"pip install 'faust-sketch\[parquet\]'"):
        read(path)


def test_one_large_row_group_is_read_a_little_at_a_time(path):
    chance = random.Random(0)
    pq.write_table(pa.table({"a": [chance.randbytes(250).hex() for _ in range(60_000)]}), path)
    file, before = RowFile(path), pa.total_allocated_bytes()
    seen = [(file.position, pa.total_allocated_bytes() - before) for _ in file]
    positions, held = zip(*seen, strict=True)
    assert max(held) < file.size / 3
    assert 0 < positions[0] < file.size / 10 < positions[-1] == file.size

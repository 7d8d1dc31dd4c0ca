"""Fields from keys and headers, and decoding once for several operators."""

from dataclasses import dataclass

from faust_sketch.schemas.batch import FileBatch
from faust_sketch.schemas.columns import Decoder
from faust_sketch.schemas.parcel import Parcel


@dataclass
class Whole(FileBatch):
    keys: list
    headers: list
    unpacked: int = 0

    def whole(self):
        self.unpacked += 1
        return Parcel(self.values, b"", self.keys, self.headers)


def test_keys_and_headers_are_fields_that_cost_nothing_until_read():
    keys = [b'{"a": {"b": 1}}', b"plain", (5).to_bytes(2), None]
    headers = [[("x.y", b"old"), ("x.y", b"new")], [("x.y", None)], [("x.y", b"\xff")], []]
    batch = Whole([b"{}"] * 3 + [b'{"$key": "own"}'], 0, 0, [], keys, headers)
    columns = Decoder(["n", "$key", "$key.a.b", "$headers.x.y"]).read(batch)
    columns.values("n")
    assert not batch.unpacked
    assert columns.values("$key") == ['{"a": {"b": 1}}', "plain", "0x0005", "own"]
    assert columns.values("$headers.x.y") == ["new", None, "0xff", None]
    assert not columns.problems
    assert columns.values("$key.a.b") == [1, None, None, None]
    assert (list(columns.problems), batch.unpacked) == ([1, 2], 1)


def test_a_batch_is_decoded_once_for_all_who_read_its_topic():
    decoders, keys, seen = [Decoder(["a"]), Decoder(["b.c"])], set(), []

    def translate(value):
        seen.append(value)
        return value[5:]

    for _ in range(2):  # the first batch shows who reads what
        seen.clear()
        value = b'\0\0\0\0\1{"a": 1, "b": {"c": 2}}'
        batch = FileBatch([value], 0, 0, [], translate=translate, shared_keys=keys)
        first, second = (decoder.read(batch) for decoder in decoders)
    assert (first.values("a"), second.values("b.c"), len(seen)) == ([1], [2], 1)


def test_one_operators_bad_field_is_not_anothers():
    batch = FileBatch([b'{"a": 1, "b": 1e999}', b'{"a": "x"}'], 0, 0, [], shared_keys={"a", "b"})
    first, second, third = (Decoder([field]).read(batch) for field in "baa")
    assert second.numbers("a")[0] == 1
    assert [list(each.problems) for each in (first, second, third)] == [[0], [1], []]

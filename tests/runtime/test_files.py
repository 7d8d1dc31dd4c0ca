import csv
import gzip
import io
import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faust_sketch import Classifier
from faust_sketch.errors import InputError
from faust_sketch.runtime.files import FileOptions, RowFile
from faust_sketch.runtime.files.json_array import read_json_array
from faust_sketch.runtime.files.lines import read_json_lines
from faust_sketch.runtime.files.rows import LONGEST_ROW

ROWS = [
    {"site": "shop", "note": 'say "hi", then; go', "bytes": "12"},
    {"site": "café", "note": "two\nlines", "bytes": "7.5"},
    {"site": "docs", "note": "", "bytes": "300"},
]
FIELDS = list(ROWS[0])


def table(delimiter=",", **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, FIELDS, delimiter=delimiter, lineterminator="\n", **dialect)
    writer.writeheader()
    writer.writerows(ROWS)
    return text.getvalue()


FORMS = {
    "jsonl": "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS),
    "json": json.dumps(ROWS, indent=2, ensure_ascii=False),
    "csv": table(),
    "tsv": table("\t"),
}
SAVED = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no last newline": lambda text: text.rstrip("\n").encode(),
    "blank lines": lambda text: f"\n \n{text}\n\n".encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def collect(batches):
    """Rows by line, and the reasons for the lines that gave none."""
    rows, unreadable = {}, {}
    for batch in batches:
        rows |= zip(batch.lines, map(json.loads, batch.values), strict=True)
        unreadable |= batch.unreadable
    return rows, unreadable


@pytest.fixture
def read(tmp_path):
    def read(content, name="rows", fields=FIELDS, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return collect(RowFile(path, FileOptions(**options), fields))

    return read


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_rows_however_it_was_saved(read, form, saved, named):
    rows, unreadable = read(SAVED[saved](FORMS[form]), f"rows.{form}" if named else "rows")
    assert (list(rows.values()), unreadable) == (ROWS, {})


@pytest.mark.parametrize("fields", [FIELDS, []])
@pytest.mark.parametrize(
    "text",
    [
        table(";"),
        table("|"),
        table(quoting=csv.QUOTE_ALL),
        "sep=;\n" + table(";"),
        "Traffic, by site\n\n" + table(),
        "Traffic;;\n;;\n" + table(";") + ";;\n",
        table().replace("docs", "site,note,bytes\ndocs"),
    ],
)
def test_tables_as_spreadsheets_save_them(read, text, fields):
    rows, unreadable = read(text, "rows.csv", fields)
    assert (list(rows.values()), unreadable) == (ROWS, {})


def test_columns_take_the_spelling_of_the_fields(read):
    rows, _ = read("SITE , Bytes , Other\nshop , 1 , x\n")
    assert rows == {2: {"site": "shop", "bytes": "1", "Other": "x"}}


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("site;bytes\na;1.250,5\nb;30.000\nc;10.0.0.1", {}, ["1250.5", "30000", "10.0.0.1"]),
        ("site;bytes\na;1,250", {}, ["1,250"]),
        ("site;bytes\na;1,2\nb;1.5\nc;1.250", {}, ["1,2", "1.5", "1.250"]),
        ("site;bytes\na;1,2", {"decimal_comma": False}, ["1,2"]),
        ("site\tbytes\na\t1,250", {"decimal_comma": True}, ["1.250"]),
    ],
)
def test_decimal_commas_are_read_when_certain_or_asked_for(read, text, options, expected):
    assert [row["bytes"] for row in read(text, **options)[0].values()] == expected


def test_a_column_with_the_exact_name_wins(read):
    assert read("Site,site\na,b\n")[0] == {2: {"Site": "a", "site": "b"}}


@pytest.mark.parametrize(
    ("form", "lines"), [("jsonl", [2, 3, 4]), ("json", [3, 8, 13]), ("csv", [3, 4, 6])]
)
def test_rows_know_their_lines(read, form, lines):
    assert list(read("\n" + FORMS[form])[0]) == lines


def test_indented_objects_one_after_another(read):
    rows, _ = read("\n".join(json.dumps(row, indent=1) for row in ROWS))
    assert list(rows.values()) == ROWS


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(["\n", "\r\n"]), st.integers(1, 40))
def test_blocks_may_end_anywhere(ending, size):
    for form, reader in ("jsonl", read_json_lines), ("json", read_json_array):
        data = FORMS[form].replace("\n", ending).encode()
        blocks = [data[start : start + size] for start in range(0, len(data), size)]
        assert collect(reader(blocks)) == collect(reader([FORMS[form].encode()]))


def test_a_short_row_lacks_fields_and_a_bad_one_spares_the_rest(read):
    rows, unreadable = read(b'site,bytes\na\nb,1,2\n"c"d,3\n\xe9,4\ne,5,\nf,6\n"g,7\nh,8\n')
    assert rows == {
        2: {"site": "a"},
        6: {"site": "e", "bytes": "5"},
        7: {"site": "f", "bytes": "6"},
    }
    assert list(unreadable) == [3, 4, 5, 8]
    assert "3 cells" in unreadable[3]
    assert "--encoding" in unreadable[5]
    assert "runs on to line 9" in unreadable[8]


def test_a_table_with_no_header_needs_columns(read):
    text = "shop\t12\ndocs\t7\n"
    with pytest.raises(InputError, match=r"line 1 looks like data.*--columns"):
        read(text)
    assert read(text, columns=["site", "bytes"])[0][1] == {"site": "shop", "bytes": "12"}


def test_labels_and_texts_need_no_header_and_keep_their_quotes(read):
    texts = ['"Hello"', '"Win, text, now', "Text", 'bye"']
    rows, _ = read("".join(f"ham\t{text}\n" for text in texts), "sms.tsv", ["label", "text"])
    assert list(rows.values()) == [{"label": "ham", "text": text} for text in texts]


@pytest.mark.parametrize(
    ("text", "classes", "label"),
    [
        ("Hi,1\nHo,0\n", [], "1"),
        ("Hi,cat\nHo,dog\n", ["cat", "dog"], "cat"),
        ("body,spam\nHi,1\nHo,0\n", [], "1"),
    ],
)
def test_a_classifier_names_the_label_and_the_text(tmp_path, text, classes, label):
    (path := tmp_path / "rows.csv").write_text(text)
    classifier = Classifier(
        topic="a", labels="b", output="c", text=["body"], label="spam", classes=classes
    )
    rows, _ = collect(RowFile(path, None, classifier.fields, classifier))
    assert (len(rows), rows[min(rows)]) == (2, {"body": "Hi", "spam": label})


@pytest.mark.parametrize(
    "text", ['"ham"\t"Say ""hi"""\n', 'ham\tSay "hi"\t\n', 'ham;"Say ""hi"""\r\n']
)
def test_labels_and_texts_as_spreadsheets_save_them(read, text):
    assert read(text) == ({1: {"label": "ham", "text": 'Say "hi"'}}, {})


def test_labels_and_texts_get_an_id_if_one_is_read(read):
    rows, _ = read("ham\ta\nspam\tb\nspam\ta\n", fields=["id", "user", "label", "text"])
    assert rows[1]["id"] == rows[3]["id"] != rows[2]["id"]
    assert rows[1]["user"] is None


def test_stray_quotes_in_a_log_do_not_join_its_rows(read):
    rows, _ = read('site\tnote\na\t"five\nb\tinch"\n')
    assert [row["note"] for row in rows.values()] == ['"five', 'inch"']


def test_options_settle_what_cannot_be_told(read):
    text = 'Report\n0:1\n"a":b\n'
    assert read(text, header=2, delimiter=":", quotes=False)[0] == {3: {"0": '"a"', "1": "b"}}


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_read_when_named(read, encoding):
    assert list(read(table().encode(encoding), encoding=encoding)[0].values()) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table().encode("utf-16"), "not UTF-8 text.*--encoding"),
        (gzip.compress(table().encode())[:-9], "is damaged"),
        ('[{"a": 1},\n{"a": 2}', "never closed"),
        ('[{"a": 1},\n{"a": }]', "line 2: is not valid JSON"),
        ('[{"a":' + "[" * 100_000, "nested too deeply"),
        ("no rows here\n", "looks like data"),
        ("site,bytes,site\n1,2,3\n", "2 columns are named 'site'"),
    ],
    ids=["utf-16", "cut gzip", "cut array", "broken array", "deep", "prose", "same names"],
)
def test_a_file_that_cannot_be_read_gets_one_line(read, content, message):
    with pytest.raises(InputError, match=f"rows: .*{message}"):
        read(content)


@pytest.mark.parametrize("content", ["", "\n\n", "[]"])
def test_an_empty_file_has_no_rows(read, content):
    assert read(content) == ({}, {})


def test_a_line_over_the_limit_is_named(read):
    long = json.dumps({"a": "x" * LONGEST_ROW})
    rows, unreadable = read(f'{{"a": 1}}\n{long}\n{{"a": 3}}\n{long}')
    assert (list(rows), list(unreadable)) == ([1, 3], [2, 4])
    for content in (f"site,note\n{long[1:]}\n", f'[\n{long[:-2]}{"x" * 2_000_000}"}}]'):
        with pytest.raises(InputError, match="line 2: is over 16 MB"):
            read(content)


@pytest.mark.parametrize(
    ("head", "row", "tail"),
    [("", '{"a":"%s"}\n', ""), ("[", '{"a":"%s"},\n', "]"), ("a\n", "%s\n", "")],
)
def test_memory_does_not_grow_with_the_file(tmp_path, head, row, tail):
    path, count = tmp_path / "rows", 30_000
    path.write_text(head + row % ("x" * 1000) * count + tail)
    tracemalloc.start()
    try:
        assert sum(map(len, RowFile(path, fields=["a"]))) == count
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()

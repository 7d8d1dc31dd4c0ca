import gzip
import json
import tracemalloc

import pytest

from faust_sketch import Classifier
from faust_sketch.errors import InputError
from faust_sketch.runtime.files import FileOptions, RowFile
from faust_sketch.schemas.mail import LONGEST_MAIL, read_mail

SEPARATOR = b"From ann@example.org Thu Jan  1 00:00:00 2026\n"
FIRST = b"Subject: caf\xe9\n\nFrom 9:00 we meet\n\nFrom the desk\n"
SECOND = "Subject: naïve\n\nHello\n".encode()
MBOX = SEPARATOR + FIRST.replace(b"From the", b">From the") + b"\n" + SEPARATOR + SECOND + b"\n"


@pytest.fixture
def write(tmp_path):
    def write(files):
        for name, content in files.items():
            (path := tmp_path / "mail" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return tmp_path / "mail"

    return write


def read(path, classifier=None, **options):
    file = RowFile(path, FileOptions(**options), (), classifier)
    rows = [json.loads(value) for batch in file for value in batch.values]
    assert file.position == file.size
    return rows


def owners(rows):
    return {row["id"].partition("#")[0]: (row["user"], row["label"]) for row in rows}


@pytest.mark.parametrize(
    "save", [bytes, gzip.compress, lambda data: b"\xef\xbb\xbf\r\n" + data.replace(b"\n", b"\r\n")]
)
def test_an_mbox_gives_its_messages_byte_for_byte(write, save):
    folder = write({"Junk": save(MBOX)})
    for rows in read(folder / "Junk"), read(folder):
        assert [row["email"].encode("latin-1") for row in rows] == [FIRST, SECOND]
        assert [read_mail(row["email"]).subject for row in rows] == ["café", "naïve"]
        assert [row["label"] for row in rows] == ["spam", "spam"]
        assert rows[0]["id"] != rows[1]["id"]


def test_labels_and_users_come_from_folders(write):
    expected = {
        "ann/spam/2026/1.eml": ("ann", "spam"),
        "ann/ham/spam.eml": ("ann", "ham"),
        "ann/spam filter talk/1.eml": ("ann", None),
        "example.org/bob/Maildir/cur/17:2,S": ("example.org/bob", "ham"),
        "example.org/bob/Maildir/.Junk/new/18": ("example.org/bob", "spam"),
        "example.org/bob/Maildir/.Sent/cur/19": ("example.org/bob", None),
        "trap/cur/20": (None, None),
    }
    others = {"README": b"Note: no mail\n", "trap/tmp/21": SECOND, "ann/ham/._1.eml": b"\0\5"}
    assert owners(read(write(dict.fromkeys(expected, SECOND) | others))) == expected


def test_an_index_outranks_folders_and_options_outrank_both(write):
    index = "\ufeffFile;Label;User\r\nham\\1.eml;1;ann\r\n".encode()
    folder = write({"ham/1.eml": FIRST, "ham/2.eml": SECOND, "labels.csv": index})
    assert owners(read(folder)) == {"ham/1.eml": ("ann", "1"), "ham/2.eml": (None, "ham")}
    assert set(owners(read(folder, label="spam", user="bob")).values()) == {("bob", "spam")}


def test_rows_take_the_names_that_the_classifier_reads(write):
    names = {"id": "key", "user": "to", "label": "verdict", "email": "raw"}
    classifier = Classifier(topic="a", labels="b", output="c", **names)
    (row,) = read(write({"1.eml": FIRST}), classifier)
    assert list(row) == list(names.values())
    with pytest.raises(InputError, match=r'is raw mail; .*email = "email"'):
        read(write({}), Classifier(topic="a", labels="b", output="c", text=["text"]))


def test_spam_and_ham_are_mixed_to_the_end_and_keep_their_order(write):
    def mbox(count):
        return b"".join(SEPARATOR + b"Subject: %d\n\n" % number for number in range(count))

    rows = read(folder := write({"ham.mbox": mbox(900), "spam.mbox.gz": gzip.compress(mbox(300))}))
    assert rows == read(folder)
    for start in range(0, 1200, 200):
        assert 25 < sum(row["label"] == "spam" for row in rows[start : start + 200]) < 75
    spam = [row["email"] for row in rows if row["label"] == "spam"]
    assert spam == [f"Subject: {number}\n" for number in range(300)]


def test_a_damaged_file_is_named_and_spares_the_rest(write):
    (rows,) = RowFile(write({"1.eml.gz": gzip.compress(FIRST)[:-9], "2.eml": SECOND}))
    ((line, reason),) = rows.unreadable.items()
    assert (rows.place(line), len(rows)) == ("1.eml.gz", 1)
    assert "is damaged" in reason


@pytest.mark.parametrize(
    ("files", "name", "options", "message"),
    [
        ({"a.csv": b"a,b\n"}, "", {}, "no mail in it"),
        ({"1.eml": FIRST, "index.csv": b"file,label\n2.eml,1\n"}, "", {}, "lists '2.eml'"),
        ({"1.eml": FIRST, "index.csv": b"name,label\n1.eml,1\n"}, "", {}, "columns file and"),
        ({"a.mbox": FIRST}, "a.mbox", {}, "line 1: is not an mbox's"),
        ({"a.csv": b"a,b\n"}, "a.csv", {"label": "spam"}, "is not raw mail"),
    ],
)
def test_what_cannot_be_read_gets_one_line(write, files, name, options, message):
    with pytest.raises(InputError, match=message):
        read(write(files) / name, **options)


def test_memory_grows_with_neither_the_mbox_nor_one_message(write):
    lines = (b"x" * 999 + b"\n") * 50
    path = write({"big": SEPARATOR + lines * 400 + (SEPARATOR + lines) * 400}) / "big"
    tracemalloc.start()
    try:
        sizes = [len(json.loads(value)["email"]) for rows in RowFile(path) for value in rows.values]
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()
    assert sizes == [LONGEST_MAIL] + [len(lines)] * 400

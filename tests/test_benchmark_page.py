"""A benchmark rewrites its own rows of the page, and nothing else."""

import pytest

from benchmarks import page

EMPTY = "Before\n<!-- chart -->\n<!-- /chart -->\n<!-- speed -->\n<!-- /speed -->\nAfter\n"
ORDER = ["first", "second"]


def row(name, ratio):
    return {"name": name, "work": "work", "peer": "", "CPU ratio": ratio, "target": "2"}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "page.md").write_text(EMPTY)
    return tmp_path / "page.md"


def test_only_rows_of_the_same_name_are_replaced(path):
    page.write(path, "speed", [row("second", "1"), row("second", "2")], ORDER)
    page.write(path, "speed", [row("first", "3")], ORDER)
    assert page.read(path, "speed") == [row("first", "3"), row("second", "1"), row("second", "2")]

    page.write(path, "speed", [row("second", "4")], ORDER)
    assert page.read(path, "speed") == [row("first", "3"), row("second", "4")]
    before, after = EMPTY.split("<!-- /speed -->")
    assert path.read_text().startswith(before)
    assert path.read_text().endswith(after)


def test_the_chart_is_drawn_from_the_page_and_linked(path):
    pictures = []
    for ratio in ("0.5", "30"):
        page.write(path, "speed", [row("first", ratio)], ORDER)
        page.draw(path, "speed")
        pictures.append(path.with_suffix(".png").read_bytes())
    assert pictures[0] != pictures[1]
    assert path.read_text().count("(page.png)") == 1


def test_a_page_without_the_markers_is_left_alone(path):
    with pytest.raises(SystemExit, match="<!-- memory -->"):
        page.write(path, "memory", [row("first", "1")], ORDER)
    assert path.read_text() == EMPTY

from click.testing import CliRunner

from faust_sketch.cli import main

PIPELINE = """
name = "shop"
[classifier.spam]
topic = "mail"
labels = "labels"
output = "scored"
text = ["text"]
bits = 10
where = { source = { not = "test" } }
"""


def evaluate(tmp_path, column):
    (tmp_path / "p.toml").write_text(PIPELINE)
    rows = f"text,label,{column}\npills,spam,live\nlunch,ham,live\nprobe,ham,test\n"
    (tmp_path / "mail.csv").write_text(rows)
    paths = [str(tmp_path / name) for name in ("p.toml", "mail.csv")]
    return CliRunner().invoke(main, ["evaluate", *paths])


def test_a_filtered_column_is_matched_in_any_case(tmp_path):
    assert "2 labelled" in evaluate(tmp_path, "Source").stderr


def test_a_filtered_field_that_no_row_has_is_named(tmp_path):
    result = evaluate(tmp_path, "origin")
    assert result.exit_code == 1
    assert "no row has the field 'source'" in result.stderr

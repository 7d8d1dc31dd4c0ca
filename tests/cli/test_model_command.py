import pytest
from click.testing import CliRunner

from faust_sketch import Model
from faust_sketch.cli import main

PIPELINE = """
name = "{name}"
[classifier.spam]
topic = "{name}.mail"
labels = "{name}.labels"
output = "{name}.scored"
text = ["text"]
bits = 10
"""


@pytest.mark.parametrize("has_topics", [False, True])
def test_an_export_with_no_model_fails_and_keeps_the_file(
    broker, unique_name, tmp_path, has_topics
):
    pipeline, file = tmp_path / "p.toml", tmp_path / "spam.model"
    pipeline.write_text(PIPELINE.format(name=unique_name))
    model = Model.untrained(text=["text"], bits=10)
    model.learn({"text": "cheap pills", "label": 1})
    model.save(file)

    def run(verb):
        return CliRunner().invoke(
            main, ["model", verb, str(pipeline), str(file), "--broker", broker]
        )

    if has_topics:
        assert run("import").exit_code == 0
    result = run("export")
    assert result.exit_code == 1
    assert "has no model" in result.stderr
    assert file.read_bytes() == model.to_bytes()

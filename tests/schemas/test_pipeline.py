import pytest

from faust_sketch import Aggregate, Count, TopK, read_pipeline
from faust_sketch.errors import SettingsError
from faust_sketch.runtime.topics import pipeline_topics
from faust_sketch.schemas.pipeline import check_pipeline

GOOD = """
name = "site"
[aggregate.hits]
topic = "in"
output = "out"
window = "1h"
[aggregate.hits.measures]
n = { op = "count" }
top = { op = "top_k", field = "page", k = 3 }
"""


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "p.toml").write_text(text, encoding)
    return read_pipeline(tmp_path / "p.toml")


def test_a_file_builds_the_same_objects_as_python(tmp_path):
    measures = {"n": Count(), "top": TopK(field="page", k=3)}
    settings = Aggregate(topic="in", output="out", window="1h", measures=measures)
    from_python = check_pipeline("site", {"hits": settings})
    assert read(tmp_path, GOOD) == from_python
    assert read(tmp_path, GOOD.replace("\n", "\r\n"), "utf-8-sig") == from_python


@pytest.mark.parametrize(
    ("right", "wrong", "key", "remedy"),
    [
        ("window =", "windw =", "aggregate.hits.windw", "did you mean 'window'?"),
        ('"1h"', "3600", "aggregate.hits.window", 'such as "30s"'),
        ('"1h"', '"1 hour"', "aggregate.hits.window", 'such as "30s"'),
        ('"1h"', '"0s"', "aggregate.hits.window", "cannot be zero"),
        ('"1h"', '"99999w"', "aggregate.hits.window", "at most"),
        ('"1h"', '"1h"\nstep = "25m"', "aggregate.hits.step", "divides the window"),
        ('"1h"', '"1h"\ngroup_by = "a"', "aggregate.hits.group_by", 'such as ["channel"]'),
        ('"1h"', '"1h"\ntime_unit = "sec"', "aggregate.hits.time_unit", '"s" or "ms"'),
        ('"1h"', '"1h"\ntimezone = "Mars"', "aggregate.hits.timezone", "Europe/Paris"),
        ('"1h"', '"1h"\nstart = "now"', "aggregate.hits.start", '"latest"'),
        ('output = "out"', "", "aggregate.hits.output", "missing; write a topic"),
        ('"out"', '"in"', "aggregate.hits.output", "name another topic"),
        ('"top_k"', '"topk"', "aggregate.hits.measures.top.op", "did you mean 'top_k'?"),
        ('field = "page", ', "", "aggregate.hits.measures.top.field", "missing"),
        ("k = 3", "k = 0", "aggregate.hits.measures.top.k", "from 1 to 1000"),
        ('{ op = "count" }', '"count"', "aggregate.hits.measures.n", 'op = "count"'),
        ("[aggregate.hits]", "[agregate.hits]", "agregate", "did you mean 'aggregate'?"),
        ("[aggregate.hits]", "[aggregate]", "aggregate", "[aggregate.some_name]"),
        ('name = "site"', "", "name", "missing"),
        ('"site"', '"my site"', "name", "letters, digits"),
        ('"site"', '"café"', "name", "ASCII letters"),
        ("[aggregate.hits]", '[aggregate."café"]', "aggregate", "ASCII letters"),
    ],
)
def test_a_mistake_gets_one_line_with_key_and_remedy(tmp_path, right, wrong, key, remedy):
    with pytest.raises(SettingsError) as caught:
        read(tmp_path, GOOD.replace(right, wrong))
    assert caught.value.key.endswith(f"p.toml: {key}")
    assert remedy in caught.value.problem
    assert "\n" not in str(caught.value)


def test_bad_toml_names_its_line(tmp_path):
    with pytest.raises(SettingsError, match="line 6"):
        read(tmp_path, GOOD.replace('"1h"', "1h"))


def test_settings_made_in_python_are_checked_too():
    settings = Aggregate(topic="in", output="out", window="1h", measures={"top": TopK(field=3)})
    with pytest.raises(SettingsError, match=r"hits\.measures\.top\.field"):
        check_pipeline("site", {"hits": settings})


def test_a_pipeline_may_not_read_its_own_dead_letters(tmp_path):
    assert pipeline_topics(read(tmp_path, GOOD.replace('"in"', '"other.dead-letters"')))
    with pytest.raises(SettingsError, match=r"hits: reads site\.dead-letters.*another name"):
        pipeline_topics(read(tmp_path, GOOD.replace('"in"', '"site.dead-letters"')))

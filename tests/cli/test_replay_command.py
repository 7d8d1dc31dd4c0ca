import contextlib
import gzip
import json
import os
import pty
import subprocess
import sys

import pytest
from click.testing import CliRunner

from faust_sketch.cli import main

COMMAND = [sys.executable, "-m", "faust_sketch"]
PIPELINE = """
name = "test"
[aggregate.hits]
topic = "requests"
output = "stats"
time = "time"
group_by = ["site"]
window = "1m"
measures = { n = { op = "count" } }
"""


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_pipeline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.toml").write_text(PIPELINE)


def replay(*arguments):
    return CliRunner().invoke(main, ["replay", "p.toml", *arguments], catch_exceptions=False)


def counts(output):
    results = map(json.loads, output.splitlines())
    return {result["group"]["site"]: result["measures"]["n"]["value"] for result in results}


def test_standard_input_gives_results_and_a_tally():
    data = gzip.compress(b"Time;Site\r\n1;a\r\n2;b\r\n3;a\r\n")
    done = subprocess.run([*COMMAND, "replay", "p.toml", "-"], input=data, capture_output=True)
    assert (done.returncode, counts(done.stdout)) == (0, {"a": 2, "b": 1})
    assert done.stderr == b"hits: 3 processed, 0 late, 0 rejected\n"


def test_rejected_rows_fail_the_run_and_the_first_few_are_named(tmp_path):
    good = '{"time": 1, "site": "a"}\n'
    (tmp_path / "rows.jsonl").write_text(good + "\n" + "oops\n" * 20 + good)
    done = replay("rows.jsonl")
    *named, tally = done.stderr.splitlines()
    assert (done.exit_code, counts(done.stdout)) == (1, {"a": 2})
    assert [line.split(": ")[1] for line in named] == [f"line {n}" for n in range(3, 8)]
    assert tally == "hits: 2 processed, 0 late, 20 rejected"


def test_files_by_topic_and_a_name_with_an_equals_sign(tmp_path):
    (tmp_path / "day=1").write_text("1,a\n")
    done = replay("day=1", "requests=day=1", "--columns", "time,site")
    assert (done.exit_code, counts(done.stdout)) == (0, {"a": 2})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing.csv"], "nothing.csv: cannot be read: No such file"),
        (["."], "is a folder with no mail in it"),
        (["p.toml", "--encoding", "rot13"], "write one such as utf-16"),
        (["p.toml", "--delimiter", "::"], "write one character"),
    ],
)
def test_a_mistake_gets_one_line(arguments, message):
    done = replay(*arguments)
    assert done.exit_code != 0
    assert message in done.stderr.splitlines()[-1]


def test_a_closed_pipe_ends_it_quietly(tmp_path):
    (tmp_path / "rows.csv").write_text("time,site\n" + "".join(f"1,s{n}\n" for n in range(20_000)))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "replay", "p.toml", "rows.csv"], **pipes) as process:
        assert process.stdout.readline().startswith(b"{")
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_terminal_gets_progress_and_no_control_characters_from_the_data(tmp_path):
    site = "\x1b]0;title\x07\x9b31m[red]"
    (tmp_path / "\x1b]0;.jsonl").write_text(json.dumps({"time": 1, "site": site}) + "\noops\n")
    screen, terminal = pty.openpty()
    command = [*COMMAND, "replay", "p.toml", "\x1b]0;.jsonl"]
    env, written = os.environ | {"TERM": "xterm"}, b""
    # Read as it comes: a slow run redraws its progress until the terminal's buffer is full.
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=env):
        os.close(terminal)
        with contextlib.suppress(OSError):  # how Linux ends a terminal's output
            while more := os.read(screen, 65_536):
                written += more
    os.close(screen)
    shown = written.decode()
    assert "Reading" in shown
    assert json.dumps(site) in shown
    assert "line 2" in shown
    assert "\x1b]" not in shown
    assert "\x9b" not in shown


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "numba", "faust", "aiokafka", "rich", "confluent_kafka"}

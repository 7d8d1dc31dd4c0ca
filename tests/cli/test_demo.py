import json
import re
import signal
import subprocess
import sys
from random import Random

from faust_sketch.cli.demo import invent
from faust_sketch.cli.demo.board import Board
from faust_sketch.cli.demo.source import PIPELINE, SPAM, TRAFFIC
from faust_sketch.runtime.replay import replay
from tests.cluster import Worker, free_port

DEMO = [sys.executable, "-m", "faust_sketch", "demo"]
NOTICES = (
    r"(Compiling kernels.*\n)?.*keeps nothing on disk\.\n"
    r"Ready.*http://127\.0\.0\.1:\d+/\nSent \d+ requests.*\n"
)


def board_after(topic, rows, tmp_path):
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    board = Board()
    take = board.take_result if topic == TRAFFIC.topic else board.take_prediction
    take(b'{"from": "someone else"}')
    for result in replay(PIPELINE, {topic: tmp_path / "rows.jsonl"}):
        take(json.dumps(result).encode())
    return board


def test_a_timed_run_ends_by_itself():
    done = subprocess.run([*DEMO, "--seconds", "2", "--port", "0"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.fullmatch(NOTICES, done.stderr), done.stderr


def test_it_shows_windows_and_verdicts_serves_metrics_and_stops_cleanly_on_ctrl_c(tmp_path):
    port, shown = free_port(), tmp_path / "stdout"

    def shows(pattern):
        return re.search(pattern, shown.read_text(), re.M)

    with shown.open("w") as out, Worker([*DEMO, "--port", str(port)], port, stdout=out) as demo:
        demo.wait_for(lambda: demo.metric("records_total", outcome="processed"), 240)
        demo.wait_for(lambda: shows(r"^window .*, site shop, requests \d+, visitors \d+"))
        demo.wait_for(lambda: shows(r"^mailbox legal, .* scam \d+%"))
        demo.process.send_signal(signal.SIGINT)
        assert demo.wait_for_exit() == 0
        assert re.fullmatch(NOTICES, demo.log), demo.log
        assert not shows("Traceback|WARNING|ERROR")


def test_mailboxes_get_their_own_verdicts_on_newsletters(tmp_path):
    random = Random(1)
    mail = (invent.mail(random) for _ in range(2000))
    board = board_after(SPAM.topic, [row | {"label": label} for row, label in mail], tmp_path)
    for mailbox, _, *shares in board.mailboxes():
        work, newsletter, scam = (int(share.rstrip("%")) > 50 for share in shares)
        assert (work, newsletter, scam) == (False, invent.DISLIKES_NEWSLETTERS[mailbox], True)


def test_the_board_shows_text_from_the_topic_as_text(tmp_path):
    row = invent.request(Random(1), 1_700_000_000) | {"site": "\x1b[2J"}
    ((_, site, requests, *_),) = board_after(TRAFFIC.topic, [row], tmp_path).windows(final=True)
    assert (site, requests) == (r"\u001b[2J", "1")

"""Enron-Spam from raw text, and from JSON records to JSON predictions, beside Vowpal Wabbit.

The whole corpus is used at any scale, as the accuracy that is checked depends on it.
"""

import gzip
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from benchmarks import job
from benchmarks.bench import Bench
from benchmarks.measure import Reading, isolated, timed
from benchmarks.page import Row
from benchmarks.peers import with_vowpal

ENRON = "enron_spam.jsonl.gz"
PASSES = 4  # over the half that is scored
REACHED = 0.0003  # 1-AUC in test-then-train; speed may not be bought with accuracy
USELESS = 0.05

Mail = dict[str, Any]


def read(file: Path) -> list[Mail]:
    with gzip.open(file) as lines:
        return list(map(orjson.loads, lines))


def halves(mail: list[Mail], passes: int) -> tuple[list[Mail], list[Mail]]:
    """The first half to learn from, and the second to score, so many times over."""
    return mail[: len(mail) // 2], mail[len(mail) // 2 :] * passes


def check(mail: list[Mail], most: float, *scores: Sequence[float]) -> str:
    from sklearn.metrics import roc_auc_score

    own, other = (1 - roc_auc_score([each["label"] for each in mail], side) for side in scores)
    found = f"1-AUC {own:.3%}, peer {other:.3%}"
    assert own <= min(most, other) <= other < USELESS, found
    return found


def from_text(file: Path, passes: int | None) -> Reading:
    """Score the second half so many times, or with None, test-then-train on all of it."""
    from faust_sketch import Model

    new = partial(Model.untrained, id="id", user="user", text=["text"])
    mail, model = read(file), new()
    first, second = halves(mail, passes) if passes else (mail[:1000], mail)
    model.learn(first)
    fresh = Model.from_bytes(new().to_bytes())  # which maps its memory, as the peer's has
    reading = timed(partial(model.score_many if passes else fresh.learn, second))
    return reading._replace(answer=[verdict.score for verdict in reading.answer])


def from_json(file: Path, passes: int | None) -> Reading:
    """The same through the operator, as in a worker or `replay`."""
    from benchmarks.spam_streams import batches, operator, unlabelled
    from faust_sketch.operators.base import Effects

    mail = read(file)
    first, second = halves(mail, passes) if passes else (mail[:1000], mail)
    classifier, effects = operator(user="user"), Effects()
    trained = classifier.replay(as_stream=False)
    for batch in batches(first):
        trained.feed("mail", batch, Effects())
    if passes:
        learner = classifier.gather.processor()
        learner.receive(0, classifier.import_payload(trained.model.to_bytes()), Effects())
        classifier.gather.follower.follow(learner.snapshot())
        feed, second = classifier.sources[0].processor().process, unlabelled(second)
        feed(next(batches(second)), Effects())
    else:
        fresh = classifier.replay(as_stream=False)
        fresh.start_from(fresh.model.to_bytes())
        feed = partial(fresh.feed, "mail")
    waiting = deque(batches(second))
    del mail, first, second, trained

    def work() -> None:
        # A batch keeps what was decoded from it, so each is fed once and dropped, as in a worker.
        while waiting:
            feed(waiting.popleft(), effects)

    reading = timed(work)
    return reading._replace(answer=[orjson.loads(value)["score"] for _, value in effects.results])


SOURCES = {"raw text": from_text, "JSON": from_json}


def tokenised(mail: list[Mail]) -> Path:
    lines = (f"{2 * each['label'] - 1} {with_vowpal.features(each['text'])}" for each in mail)
    return job.file_of((" ".join(line.split()).encode() for line in lines), "vw")


def drive_vowpal(file: Path, *options: str | Path) -> Reading:
    """Run its native parser and driver over a file. Making or loading the model is not timed."""
    import pylibvw

    predictions = file.with_suffix(".predictions")
    arguments = [*with_vowpal.OPTIONS, "--data", file, "--predictions", predictions, *options]
    # vowpalwabbit.Workspace makes just these calls, but the first two at once.
    workspace = pylibvw.vw(list(map(str, arguments)))
    reading = timed(workspace.run_parser)
    workspace.finish()
    return reading._replace(answer=np.loadtxt(predictions))


def their_contest(file: Path, *options: str | Path) -> Reading:
    drive_vowpal(file, *options)
    return drive_vowpal(file, *options)


def vowpal_model(mail: list[Mail]) -> Path:
    model = job.scratch_file(f"{job.new_name()}.model")
    isolated(drive_vowpal, tokenised(mail), "--final_regressor", model)()
    return model


def scoring(bench: Bench) -> Iterator[Row]:
    passes = bench.size(PASSES)
    first, second = halves(read(bench.data(ENRON)), passes)
    options = "--testonly", "--initial_regressor", vowpal_model(first)
    return _compare(bench, "scoring Enron-Spam", 2, second, USELESS, passes, *options)


def training(bench: Bench) -> Iterator[Row]:
    return _compare(bench, "test-then-train", 1.5, read(bench.data(ENRON)), REACHED, None)


def _compare(
    bench: Bench,
    work: str,
    target: float,
    mail: list[Mail],
    most_error: float,
    passes: int | None,
    *options: str | Path,
) -> Iterator[Row]:
    for source, contest in SOURCES.items():
        yield bench.compare(
            f"{work} from {source}",
            "Vowpal Wabbit",
            target=target,
            items=len(mail),
            ours=isolated(contest, bench.data(ENRON), passes),
            theirs=isolated(their_contest, tokenised(mail), *options),
            check=partial(check, mail, most_error),
        )

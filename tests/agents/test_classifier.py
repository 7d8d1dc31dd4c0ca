"""One model, learnt from the labels topic, on every worker."""

import random

import pytest

HALF = 300
WORDS = {
    1: ["cheap", "pills", "winner", "prize", "offer", "click", "free"],
    0: ["agenda", "minutes", "lunch", "report", "draft", "review", "thanks"],
}


def generate_mail():
    rng, neutral = random.Random(2), [f"word{number}" for number in range(200)]
    for number in range(2 * HALF):
        label = rng.randrange(2)
        text = " ".join(rng.choices(WORDS[label], k=3) + rng.choices(neutral, k=12))
        yield {"id": f"m-{number}", "user": f"user-{number % 7}", "text": text, "label": label}


MAIL = list(generate_mail())
LABELS = MAIL[:HALF]
UNLABELLED = [{key: row[key] for key in ("id", "user", "text")} for row in MAIL[HALF:]]


@pytest.fixture(scope="module")
def spam(shared_job):
    job = shared_job
    settings = {"labels": f"{job.name}.labels", "id": "id", "user": "user", "text": ["text"]}
    spam = job.add("classifier", "spam", 4, settings | {"presume_good": False})
    job.client.create(settings["labels"], 1)  # one order, as in a file
    job.client.send(settings["labels"], LABELS)
    spam.workers = [job.launch(), job.launch()]
    job.expect(lambda: versions(spam), [HALF, HALF])
    job.wait_for(
        lambda: all(len(w.samples("lag_records", stage="score")) == 2 for w in spam.workers)
    )
    return spam


def versions(spam):
    return [worker.metric("model_version") for worker in spam.workers]


def predict(spam, rows):
    """Send mail over all partitions, and so to both workers."""
    ids = [row["id"] for row in rows]

    def predictions():
        return {row["id"]: row for row in spam.output.rows()}

    spam.send(rows)
    spam.job.wait_for(lambda: predictions().keys() >= set(ids))
    return list(map(predictions().get, ids))


def test_two_workers_score_exactly_as_replay_does(shared_job, spam):
    def verdicts(predictions):
        return [
            (row["id"], row["score"], row["label"], row["model_version"]) for row in predictions
        ]

    # With their labels, which a worker must not learn from.
    predictions = predict(spam, MAIL[HALF:])

    replayed = shared_job.replay({spam.settings["labels"]: LABELS, spam.topic: UNLABELLED})
    assert verdicts(predictions) == verdicts(replayed)
    right = sum(
        (p["score"] > 0.5) == m["label"] for p, m in zip(predictions, MAIL[HALF:], strict=True)
    )
    assert right > 0.9 * HALF


def test_a_later_label_reaches_both_workers(shared_job, spam):
    message = {"user": "user-1", "text": "an unheard of proposal"}

    def scores(prefix):
        rows = [{"id": f"{prefix}-{partition}", **message} for partition in range(4)]
        return {row["score"] for row in predict(spam, rows)}

    (before,) = scores("before")
    shared_job.client.send(spam.settings["labels"], [{"id": "before-0", "label": 1, **message}])
    shared_job.expect(lambda: versions(spam), [HALF + 1] * 2)

    (after,) = scores("after")
    assert after > before

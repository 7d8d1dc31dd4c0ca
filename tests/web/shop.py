"""A small pipeline with known contents, and a way to ask its workers."""

import json
import urllib.error
import urllib.parse
import urllib.request

from tests.agents.job import MINUTE, PAST

MARKUP = '<img src=x onerror="window.harmed=1">'
HOSTILE = [MARKUP, 'a"} 1\nfaust_sketch_forged{x="\\', "a/b%2F&group=#", "__proto__"]
GROUPS = ["eu", "us", *HOSTILE]
MEASURES = {
    "n": {"op": "count"},
    "users": {"op": "distinct", "field": "user"},
    "pages": {"op": "top_k", "field": "page", "k": 3},
    "size": {"op": "quantiles", "field": "size", "q": [0.5, 0.99]},
    "visits": {"op": "frequency", "field": "page", "watch": ["/0"]},
}
USERS = 600  # more than `distinct` counts exactly


def add_operators(job):
    """Give the aggregate and the classifier. The mail has one partition, so ids keep order."""
    hits = job.aggregate("hits", 4, group_by=["site"], sketches=True, early="1s", measures=MEASURES)
    settings = {"labels": f"{job.name}.labels", "id": "id", "user": "user", "text": ["text"]}
    job.client.create(settings["labels"], 1)
    return hits, job.add("classifier", "spam", 1, settings | {"bits": 16, "presume_good": False})


def visits(minute):
    """Every group's records in one window: each user once, a third of them on each page."""
    pages = ["/0", "/1", MARKUP]
    return [
        {"t": PAST + minute * MINUTE, "site": site, "user": n, "page": pages[n % 3], "size": n}
        for site in GROUPS
        for n in range(USERS)
    ]


def mail(count):
    """Messages with their labels. Every fourth is spam."""
    spam, good = "claim prize <b>x</b>y casino", "meeting agenda for review"
    return [
        {"id": f"m{n}", "user": "ann", "text": good if n % 4 else spam, "label": not n % 4}
        for n in range(count)
    ]


def teach(job, spam, workers, count=200):
    job.client.send(spam.settings["labels"], mail(count), producer=job.producer)
    for worker in workers:
        job.expect(lambda: worker.metric("model_version"), count)  # noqa: B023


def ask(worker, path, body=None, **parameters):
    """Give an answer's status and content. A trailing _ is dropped from a parameter's name."""
    query = urllib.parse.urlencode({key.rstrip("_"): value for key, value in parameters.items()})
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    try:
        url = f"http://127.0.0.1:{worker.port}/api/{path}?{query}"
        with urllib.request.urlopen(url, data, timeout=60) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as refusal:
        return refusal.code, json.load(refusal)


def get(worker, path, body=None, **parameters):
    """Ask until the worker is not busy, and give what it then answers."""

    def settled():
        found = ask(worker, path, body, **parameters)
        return found[0] != 503 and found

    status, content = worker.wait_for(settled)
    assert status == 200, content
    return content


def post_until_kept(worker, operator, message, **parameters):
    """Give a prediction with a ref. One has none if Kafka took over a second to store its mail."""

    def kept():
        prediction = get(worker, f"{operator}/score", message, **parameters)
        return prediction["ref"] and prediction

    return worker.wait_for(kept)


def final_counts(worker):
    results = get(worker, "hits/windows")["results"]
    return [result["measures"]["n"]["value"] for result in results if result["final"]]

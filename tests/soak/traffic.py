"""Seeded events, mail and labels, with the exact answers."""

import json
import random
from collections import Counter, defaultdict

from faust_sketch.schemas.times import to_iso
from tests.clients import produce

PARTITIONS = 8
WINDOW = 60_000
START = 1_600_000_020_000
EVENTS_PER_MAIL = 200
EVENTS_PER_CLICK = 20
MAILS_PER_COPY = 5

PIPELINE = """
name = "{name}"

[aggregate.stats]
topic = "{name}.events"
output = "{name}.stats"
time = "time"
group_by = ["site"]
window = "1m"
grace = "5s"
idle = "2s"

[aggregate.stats.measures]
events = {{ op = "count" }}
bytes = {{ op = "sum", field = "bytes" }}
users = {{ op = "distinct", field = "user" }}
pages = {{ op = "top_k", field = "page", k = 3 }}
size = {{ op = "quantiles", field = "bytes" }}
home = {{ op = "frequency", field = "page", watch = ["/1"] }}
svd = {{ op = "low_rank", fields = ["bytes", "n"], rank = 1 }}
cur = {{ op = "low_rank", fields = ["bytes", "n"], rank = 1, method = "cur", id = "n", size = 4 }}
own = {{ op = "examples.correlation:Correlation", fields = ["bytes", "n"] }}

[classifier.spam]
topic = "{name}.mail"
labels = "{name}.labels"
output = "{name}.scored"
id = "id"
user = "user"
text = ["text"]
label = "label"
bits = 22

[dedupe.once]
topic = "{name}.clicks"
output = "{name}.unique"
key = ["id"]
within = "1d"
expected = 1000
false_positive_rate = 1e-9

[near_duplicates.campaigns]
topic = "{name}.mail"
output = "{name}.similar"
id = "id"
text = ["text"]
within = "1d"
"""


class Traffic:
    def __init__(self, client, name, seed):
        self._name = name
        self._random = random.Random(seed)
        self._producer = client.producer(compression_type="lz4", message_timeout_ms=0, linger_ms=20)
        self.events = self.mails = self.labels = self.clicks = 0
        self.click_ids = set()
        self.twins = set()  # pairs of mails with one text
        self._texts = {}  # of the mails that have no twin yet
        self.totals = defaultdict(Counter)
        self.poison = set()

    def send(self, count):
        for _ in range(count):
            self._send_event()
            if self.events % EVENTS_PER_MAIL == 0:
                self._send_mail()
            if self.events % EVENTS_PER_CLICK == 0:
                self._send_click()
        self._producer.poll(0)

    def flush(self):
        assert self._producer.flush(300) == 0

    def tally(self, event, sign):
        start = to_iso(event["time"] // WINDOW * WINDOW)
        self.totals[event["site"], start].update(
            events=sign,
            bytes=sign * event["bytes"],
            home=sign * (event["page"] == "/1"),
            svd=sign,
            cur=sign,
        )

    def _send_event(self):
        draw = self._random.random
        self.events += 1
        chance = draw()
        if chance < 0.0002:
            value = b'{"broken": %d' % self.events
            self.poison.add(value)
        else:
            # Most are a little out of order; a few are late, and a few are from a clock ahead.
            skew = -600_000 if chance < 0.0004 else 7_200_000 if chance < 0.0005 else -3000 * draw()
            event = {
                "n": self.events,
                "time": START + 2 * self.events + int(skew),
                "site": f"site-{int(20 * draw())}",
                "user": f"user-{int(100_000 * draw())}",
                "page": f"/{int(1 / (draw() + 1e-4))}",
                "bytes": int(5000 * draw()),
            }
            self.tally(event, +1)
            value = json.dumps(event).encode()
        produce(self._producer, f"{self._name}.events", value, partition=int(PARTITIONS * draw()))

    def _send_click(self):
        self.clicks += 1
        click = {"n": self.clicks, "id": self._random.randrange(2 * self.clicks)}
        self.click_ids.add(click["id"])
        produce(self._producer, f"{self._name}.clicks", click, partition=self.clicks % PARTITIONS)

    def _send_mail(self):
        self.mails += 1
        is_spam = self._random.random() < 0.5
        words = (f"w{self._random.randrange(50_000) + 25_000 * is_spam}" for _ in range(100))
        mail = {"id": f"m-{self.mails}", "user": f"u{self.mails % 50}", "text": " ".join(words)}
        if self.mails % MAILS_PER_COPY == 0:
            twin = self._random.choice(list(self._texts))
            mail["text"], is_spam = self._texts.pop(twin)
            self.twins.add(frozenset([twin, mail["id"]]))
        else:
            self._texts[mail["id"]] = mail["text"], is_spam
        partition = self.mails % PARTITIONS
        produce(self._producer, f"{self._name}.mail", mail, partition=partition)
        if self.mails % 3 == 0:
            self.labels += 1
            label = {**mail, "label": is_spam}
            produce(self._producer, f"{self._name}.labels", label, partition=partition)

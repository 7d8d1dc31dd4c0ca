"""Generated mail, and a classifier's stages wired together as the runtime does, without Kafka."""

import json
import math
import random
import string

from faust_sketch.operators.base import Effects, Moment
from faust_sketch.operators.classifier import ClassifierOperator
from faust_sketch.schemas.batch import FileBatch
from faust_sketch.schemas.classifier import Classifier

DAY = 86_400_000
TOPICS = {"topic": "mail", "labels": "labels", "output": "scored"}
DEFAULTS = {"id": "id", "user": "user", "text": ["text"], "bits": 16}
RBF = {"kind": "rbf", "gamma": 1, "components": 256}
RINGS = {"text": [], "vector": "point", "classes": ["inner", "middle", "outer"], "kernel": RBF}


def vocabulary(name, size=150):
    chance = random.Random(name)
    return ["".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(size)]


COMMON = vocabulary("common", 500)
KINDS = {kind: vocabulary(kind) for kind in ("good", "spam", "news")}


def text_of(kind, chance, length=30):
    return " ".join(chance.choice(chance.choice([KINDS[kind], COMMON])) for _ in range(length))


def mail(count, seed=0, kinds=("good", "spam"), users=8, **fields):
    chance = random.Random(seed)
    rows = []
    for number in range(count):
        kind = chance.choice(kinds)
        row = {"id": f"{seed}-{number}", "user": f"user{chance.randrange(users)}"}
        rows.append(row | {"text": text_of(kind, chance), "label": int(kind == "spam")} | fields)
    return rows


def rings(count, seed=0):
    """Give points in three rings around the origin, labelled with their ring."""
    chance = random.Random(seed)
    rows = []
    for number in range(count):
        ring, angle = chance.randrange(3), chance.uniform(0, math.tau)
        radius = ring + chance.uniform(0, 0.5)
        point = [round(radius * part(angle), 2) for part in (math.cos, math.sin)]
        row = {"id": f"{seed}-{number}", "user": f"user{chance.randrange(8)}"}
        rows.append(row | {"point": point, "label": RINGS["classes"][ring]})
    return rows


def settings(**changes):
    return Classifier.load(TOPICS | DEFAULTS | changes, "spam")


def batch_of(rows, now=0, first=0):
    values = [row if isinstance(row, bytes | None) else json.dumps(row).encode() for row in rows]
    return FileBatch(values, 0, now, list(range(first, first + len(rows))))


def predictions(effects):
    return [json.loads(value) for _, value in effects.results]


def scores(predicted):
    return [prediction["score"] for prediction in predicted]


def flagged(predicted):
    return sum(prediction["label"] for prediction in predicted) / len(predicted)


class Mailroom:
    def __init__(self, **changes):
        self.operator = ClassifierOperator("shop", "spam", settings(**changes))
        processors = [stage.processor() for stage in self.operator.sources]
        self.scorer, self.labels, *self.samplers = processors
        self.learner = self.operator.gather.processor()
        self.follower = self.operator.gather.follower
        self.now = 1000 * DAY
        self.kafka = {"mail": [], self.operator.posted_topic: []}
        self.stored = {}
        self.written = 0

    def score(self, rows):
        self.scorer.process(self._produce("mail", rows), effects := Effects())
        self.rejected = effects.rejected
        self.deliver(effects)
        return predictions(effects)

    def post(self, row, explain=False):
        batch = self._produce(self.operator.posted_topic, [row])
        (prediction,) = predictions(self.operator.score(batch, explain))
        for sampler in self.samplers:
            sampler.process(batch, effects := Effects())
            assert not effects.results
            self.deliver(effects)
        return prediction

    def label(self, rows):
        """Give the rows that were rejected, with their reasons."""
        batch = batch_of(rows, self.now)
        for row, (topic, _, offset) in self.labels.lookups(batch).items():
            batch.found[row] = dict(enumerate(self.kafka[topic])).get(offset)
        self.labels.process(batch, effects := Effects())
        self.deliver(effects)
        return effects.rejected

    def wait(self, milliseconds):
        self.now += milliseconds
        for processor in (self.scorer, *self.samplers):
            changed = processor.tick(Moment(self.now, caught_up=True), effects := Effects())
            assert changed == bool(effects.forwards)
            self.deliver(effects)

    def deliver(self, effects):
        for _, payload in effects.forwards:
            self.learner.receive(0, payload, Effects())
        if effects.forwards:
            self.follower.follow(self.checkpoint())

    def checkpoint(self):
        parts = self.learner.snapshot()
        self.written += sum(len(data) for data in parts.values() if data)
        self.stored = {name: data or self.stored[name] for name, data in parts.items()}
        return parts

    def restart(self):
        self.learner = self.operator.gather.processor()
        self.learner.restore(self.stored)

    def gauge(self, name):
        gauges = [*self.learner.gauges(), *self.follower.gauges()]
        return next((gauge.value for gauge in gauges if gauge.name == name), None)

    def _produce(self, topic, rows):
        batch = batch_of(rows, self.now, first=len(self.kafka[topic]))
        self.kafka[topic] += batch.values
        return batch


def trained(**changes):
    room = Mailroom(**changes)
    assert not room.label(mail(600))
    return room

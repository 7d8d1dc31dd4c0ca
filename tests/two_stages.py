"""An operator's source processors joined straight to one gather processor."""

import json
from collections import defaultdict

from faust_sketch.operators.base import Effects, Moment
from faust_sketch.schemas.batch import FileBatch

START = 1_600_000_000_000
HOUR = 3_600_000
NOW = START + 10_000 * HOUR


def batch_of(rows, now=NOW):
    values = [json.dumps(row).encode() if isinstance(row, dict) else row for row in rows]
    return FileBatch(values, 0, now, list(range(len(values))))


class TwoStages:
    def __init__(self, operator, partitions=1):
        self.operator = operator
        self.sources = [operator.sources[0].processor() for _ in range(partitions)]
        self.gather = operator.gather.processor()
        self.stored, self.written, self.rejected, self.payloads = {}, 0, {}, []

    def send(self, rows, partition=0, now=NOW):
        """Give the values that come out, by topic."""
        effects, source = Effects(), self.sources[partition]
        if rows:
            source.process(batch_of(rows, now), effects)
        self.rejected = effects.rejected
        source.tick(Moment(now, True, len(self.sources)), effects)
        self.payloads = [payload for _, payload in effects.forwards]
        return self.receive(partition, self.payloads)

    def receive(self, partition, payloads):
        effects, out = Effects(), defaultdict(list)
        for payload in payloads:
            self.gather.receive(partition, payload, effects)
        for topic, _, records in effects.passed:
            out[topic] += map(json.loads, records.values)
        out[self.operator.settings.output] += [json.loads(value) for _, value in effects.results]
        return out

    def checkpoint(self):
        parts = self.gather.snapshot()
        self.written += sum(map(len, filter(None, parts.values())))
        self.stored = {name: part or self.stored[name] for name, part in parts.items()}

    def restore(self, stored):
        self.stored, self.gather = stored, self.operator.gather.processor()
        self.gather.restore(stored)

    def restart(self):
        self.checkpoint()
        self.restore(self.stored)

    def gauge(self, name):
        return sum(gauge.value for gauge in self.gather.gauges() if gauge.name == name)

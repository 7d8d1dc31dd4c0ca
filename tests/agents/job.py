"""A pipeline file, its topics and its workers, as a user would set them up."""

import contextlib
import json
import subprocess
import sys
import uuid
from datetime import datetime

from tests.clients import Client
from tests.cluster import Worker, wait_for

MINUTE, HOUR, DAY = 60, 3600, 86_400
PAST = 1_577_836_800  # 2020-01-01
NEVER_IDLE = "1d"
COUNT = {"n": {"op": "count"}}


def events(count, time, **fields):
    return [{"t": time, **fields}] * count


def start_of(result):
    return int(datetime.fromisoformat(result["start"]).timestamp())


def error_line(worker):
    """Wait for a worker to give up, and return the one line that says why."""
    assert worker.wait_for_exit() == 1, worker.log
    lines = [line for line in worker.log.splitlines() if " INFO " not in line]
    assert len(lines) == 1, worker.log
    return lines[0]


class Job(contextlib.ExitStack):
    def __init__(self, broker, folder):
        super().__init__()
        self.name = f"t{uuid.uuid4().hex[:10]}"
        self.client = Client(broker)
        self.producer = self.client.producer()  # kept, since a new one takes half a second
        self.folder = folder
        self.operators = {}
        self.worker = None  # the one started last
        self._tails = {}
        self.callback(self._delete_topics)

    def aggregate(self, name, partitions=1, **settings):
        """Count by the minute, unless told otherwise. `None` leaves a setting to its default."""
        usual = {"time": "t", "window": "1m", "idle": "1s", "measures": COUNT}
        return self.add("aggregate", name, partitions, usual | settings)

    def add(self, kind, name, partitions, settings):
        topics = {"topic": f"{self.name}.{name}.in", "output": f"{self.name}.{name}.out"}
        operator = self.operators[name] = Operator(self, kind, name, topics | settings)
        if partitions:
            self.client.create(operator.topic, partitions)
        return operator

    def write(self):
        """Write the settings as they are now to a new file, which no running worker reads."""
        lines = [f'name = "{self.name}"']
        for operator in self.operators.values():
            lines.append(f"[{operator.kind}.{operator.name}]")
            lines += _assignments(operator.settings)
        path = self.folder / f"{uuid.uuid4().hex}.toml"
        path.write_text("\n".join(lines))
        return path

    def launch(self):
        self.worker = self.enter_context(Worker.run(self.write(), self.client.broker))
        return self.worker

    def start(self):
        return self.launch().wait_until_ready()

    def command(self, name, *arguments):
        command = [sys.executable, "-m", "faust_sketch", name, self.write(), *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    def replay(self, rows_by_topic):
        files = []
        for topic, rows in rows_by_topic.items():
            path = self.folder / f"{topic}.jsonl"
            path.write_text("".join(json.dumps(row) + "\n" for row in rows))
            files.append(f"{topic}={path}")
        done = self.command("replay", *files)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def tail(self, topic):
        if topic not in self._tails:
            self._tails[topic] = self.enter_context(contextlib.closing(self.client.tail(topic)))
        return self._tails[topic]

    def wait_for(self, condition):
        return self.worker.wait_for(condition)

    def expect(self, look, expected):
        """Wait until `look` gives what is expected, and show the difference if it never does."""
        with contextlib.suppress(AssertionError):
            self.worker.wait_for(lambda: look() == expected, 90)
            return
        assert look() == expected, f"{look()}\nis not\n{expected}\n{self.worker.log}"

    def _delete_topics(self):
        admin = self.client.admin
        ours = [name for name in admin.list_topics(timeout=30).topics if name.startswith(self.name)]
        deletions = admin.delete_topics(ours).values() if ours else ()
        wait_for(lambda: all(deletion.done() for deletion in deletions))


class Operator:
    def __init__(self, job, kind, name, settings):
        self.job, self.kind, self.name, self.settings = job, kind, name, settings
        self.topic = settings["topic"]

    @property
    def output(self):
        return self.job.tail(self.settings["output"])

    def changelog(self, stage):
        return f"{self.job.name}.{self.name}.{stage}.changelog"

    def send(self, rows, partitions=None, **settings):
        producer = self.job.client.producer(**settings) if settings else self.job.producer
        producer.list_topics(self.topic, timeout=30)  # it may have grown
        self.job.client.send(self.topic, rows, partitions, producer)

    def metric(self, name, **labels):
        return self.job.worker.metric(name, operator=self.name, **labels)

    def samples(self, name, **labels):
        return self.job.worker.samples(name, operator=self.name, **labels)

    def counts(self):
        """Final counts by the start of their window, summed over groups."""
        counts = {}
        for result in self.output.finals():
            start = start_of(result)
            counts[start] = counts.get(start, 0) + result["measures"]["n"]["value"]
        return counts

    def outcomes(self):
        samples = self.samples("records_total")
        return {sample.labels["outcome"]: sample.value for sample in samples if sample.value}

    def expect_counts(self, counts):
        self.job.expect(self.counts, counts)

    def expect_outcomes(self, **outcomes):
        self.job.expect(self.outcomes, outcomes)

    def dead_letters(self, count):
        def ours():
            letters = self.job.tail(f"{self.job.name}.dead-letters").messages()
            return [each for each in letters if headers(each)["operator"] == self.name]

        self.job.expect(lambda: len(ours()), count)
        return ours()


def headers(message):
    return {name: value and value.decode() for name, value in message.headers()}


def _assignments(table):
    return [f"{key} = {_toml(value)}" for key, value in table.items() if value is not None]


def _toml(value):
    return f"{{{', '.join(_assignments(value))}}}" if isinstance(value, dict) else json.dumps(value)

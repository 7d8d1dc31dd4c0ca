"""Real Apache Kafka and real workers, as child processes. Benchmarks use these too."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

import psutil
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient
from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).parents[1]
BROKER_VARIABLE = "FAUST_SKETCH_TEST_BROKER"


def free_port(wanted=0):
    """Leave a port in TIME_WAIT: a server can take it, but for a minute nobody gets it by chance.

    A child needs seconds before it listens, and meanwhile other tests ask for ports too.
    """
    with (
        socket.create_server(("127.0.0.1", wanted)) as server,
        socket.create_connection(server.getsockname()),
    ):
        server.accept()[0].close()  # the side that closes first is the one that waits
        return server.getsockname()[1]


def wait_for(condition, seconds=120, describe=lambda: ""):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up after {seconds} s\n{describe()}"
        time.sleep(0.1)
    return found


def missing_tools():
    return [tool for tool in ("java", "mvn") if not shutil.which(tool)]


class Kafka:
    """A broker from scripts/kafka that can be stopped and started again."""

    def __init__(self, *settings, listeners=()):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "broker.log")
        self.logs = Path(self._folder.name, "logs")
        Path(self._folder.name, "controller-port").write_text(str(free_port()))
        port = free_port()
        self.address = f"127.0.0.1:{port}"
        self._command = [ROOT / "scripts/kafka", "--port", str(port), "--data", self._folder.name]
        self._command += [word for setting in settings for word in ("--set", setting)]
        self._command += [word for each in listeners for word in ("--listener", each)]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._folder.cleanup()

    def start(self):
        with self._log.open("a") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log)
        admin = AdminClient({"bootstrap.servers": self.address, "log_level": 0})

        def is_up():
            assert self._process.poll() is None, self._log.read_text()
            with contextlib.suppress(KafkaException):
                return admin.list_topics(timeout=1).brokers

        wait_for(is_up, 600, self._log.read_text)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def kill(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            for child in psutil.Process(self._process.pid).children(recursive=True):
                child.kill()
        self._process.wait()


@contextlib.contextmanager
def any_broker(*settings):
    """The broker named in the environment, or else a new one."""
    if address := os.environ.get(BROKER_VARIABLE):
        yield address
    else:
        with Kafka(*settings) as kafka:
            yield kafka.address


class Worker:
    """A process that serves a worker's HTTP interface on `port`."""

    def __init__(self, command, port, **options):
        self.port = port
        self.headers = {}
        self._log = tempfile.NamedTemporaryFile("w+")  # noqa: SIM115
        options.setdefault("stdout", self._log)
        self.process = subprocess.Popen(command, stderr=self._log, **options)

    @classmethod
    def run(cls, pipeline, broker, module="faust_sketch", **options):
        port = free_port()
        command = [sys.executable, "-m", module, "run", pipeline, "--broker", broker]
        return cls([*command, "--port", str(port), "--session-timeout", "6"], port, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._log.close()

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def get(self, path, port=None):
        with contextlib.suppress(OSError):
            url = f"http://127.0.0.1:{port or self.port}{path}"
            request = urllib.request.Request(url, headers=self.headers)
            with urllib.request.urlopen(request, timeout=60) as response:
                return response.read().decode()
        return ""

    def samples(self, name, **labels):
        return [
            sample
            for family in text_string_to_metric_families(self.get("/metrics"))
            for sample in family.samples
            if sample.name == f"faust_sketch_{name}" and labels.items() <= sample.labels.items()
        ]

    def metric(self, name, **labels):
        return sum(sample.value for sample in self.samples(name, **labels))

    def wait_for(self, condition, seconds=120):
        """Wait for as long as this worker lives."""

        def check():
            assert self.process.poll() is None, f"exit status {self.process.poll()}\n{self.log}"
            return condition()

        return wait_for(check, seconds, lambda: self.log)

    def wait_until_ready(self):
        self.wait_for(lambda: self.get("/ready"), 240)
        return self

    def wait_for_exit(self):
        wait_for(lambda: self.process.poll() is not None, describe=lambda: self.log)
        return self.process.returncode

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.wait_for_exit() == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()

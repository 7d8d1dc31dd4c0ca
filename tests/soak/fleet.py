"""Workers, and the faults that befall them."""

import os
import signal
import time

import psutil

from tests.cluster import Worker

SIZE = 3
PAST_SESSION_TIMEOUT = 8


class Fleet:
    def __init__(self, kafka, pipeline, random, rig):
        self._kafka, self._pipeline, self._random, self._rig = kafka, pipeline, random, rig
        self.workers = []
        self.logs = []

    def __enter__(self):
        for _ in range(SIZE):
            self._start()
        self.wait_until_ready()
        return self

    def __exit__(self, *_):
        for worker in list(self.workers):
            self._remove(worker)

    def wait_until_ready(self):
        for worker in self.workers:
            worker.wait_until_ready()

    def check_alive(self):
        for worker in self.workers:
            assert worker.process.poll() is None, worker.log

    def sigkill(self):
        self._remove(self._random.choice(self.workers))
        self._start()

    def sigterm(self):
        self._retire_one()
        self._start()

    def join(self):
        self._start().wait_until_ready()
        self._retire_one()

    def pause(self):
        worker = self._random.choice(self.workers)
        worker.process.send_signal(signal.SIGSTOP)
        self._resume_too_late(worker)

    def pause_before_claim(self):
        self._pause_at("freeze-before-claim")

    def pause_after_claim(self):
        self._pause_at("freeze-after-claim")

    def broker_restart(self):
        self._random.choice([self._kafka.stop, self._kafka.kill])()
        self._kafka.start()

    def _pause_at(self, rig):
        self._retire_one()
        worker = self._start(rig)
        worker.wait_for(
            lambda: psutil.Process(worker.process.pid).status() == psutil.STATUS_STOPPED
        )
        self._resume_too_late(worker)

    def _resume_too_late(self, worker):
        time.sleep(PAST_SESSION_TIMEOUT + 2 * self._random.random())
        worker.process.send_signal(signal.SIGCONT)

    def _retire_one(self):
        worker = self._random.choice(self.workers)
        worker.wait_for(lambda: worker.get("/health"))  # until then it has no signal handler
        worker.stop()
        self._remove(worker)

    def _start(self, rig=""):
        address = self._kafka.address
        environment = {**os.environ, "RIG": f"{self._rig} {rig}", "BROKER": address}
        worker = Worker.run(self._pipeline, address, "tests.soak.worker", env=environment)
        self.workers.append(worker)
        return worker

    def _remove(self, worker):
        with worker:
            self.logs.append(worker.log)
            self.workers.remove(worker)


FAULTS = [
    Fleet.sigkill,
    Fleet.sigterm,
    Fleet.join,
    Fleet.pause,
    Fleet.pause_before_claim,
    Fleet.pause_after_claim,
    Fleet.broker_restart,
]

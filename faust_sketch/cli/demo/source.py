"""Keep the demo's topics supplied."""

import asyncio
import time
from collections import Counter
from pathlib import Path
from random import Random
from typing import Any, cast

import msgspec

from faust_sketch.agents.kafka import Kafka
from faust_sketch.agents.sender import Sender
from faust_sketch.cli.demo import invent
from faust_sketch.schemas.aggregate import Aggregate
from faust_sketch.schemas.classifier import Classifier
from faust_sketch.schemas.pipeline import read_pipeline

PIPELINE = read_pipeline(Path(__file__).with_name("pipeline.toml"))
TRAFFIC = cast(Aggregate, PIPELINE.operators["traffic"])
SPAM = cast(Classifier, PIPELINE.operators["spam"])

_PARTITIONS = 4
_BEAT_SECONDS = 0.25
_REQUESTS_A_BEAT = 250
_MAIL_A_BEAT = 15
_LABELLED_SHARE = 0.6
_FAULTY_BEATS = 0.05  # the share that have one request for the dead letters


class Traffic:
    """About 1,000 requests and 60 messages a second, and labels for some of the messages."""

    topics = TRAFFIC.topic, SPAM.topic, SPAM.labels

    def __init__(self, kafka: Kafka) -> None:
        self._kafka = kafka
        self._senders: dict[str, Sender] = {}
        self._random = Random()
        self.sent: Counter[str] = Counter()

    async def open(self) -> None:
        """Make the topics."""
        for topic in self.topics:
            self._senders[topic] = await Sender.open(self._kafka, topic, _PARTITIONS)

    async def flow(self, seconds: float | None) -> None:
        """Send for so long, or for ever."""
        random, started = self._random, time.monotonic()
        labels: list[dict[str, Any]] = []
        while seconds is None or time.monotonic() - started < seconds:
            now = time.time()
            requests = [invent.request(random, now) for _ in range(_REQUESTS_A_BEAT)]
            if random.random() < _FAULTY_BEATS:
                requests[0] |= random.choice([{"latency_ms": "timeout"}, {"time": "yesterday"}])
            mail = [invent.mail(random) for _ in range(_MAIL_A_BEAT)]
            await asyncio.gather(
                self._send(TRAFFIC.topic, requests),
                self._send(SPAM.topic, [message for message, _ in mail]),
                self._send(SPAM.labels, labels),
            )
            # A beat later, so that as a rule a message is scored before its label is known.
            labels = [
                message | {"label": label}
                for message, label in mail
                if random.random() < _LABELLED_SHARE
            ]
            await asyncio.sleep(_BEAT_SECONDS - time.time() % _BEAT_SECONDS)

    def summary(self) -> str:
        """Say how much has been sent."""
        sent = self.sent
        return (
            f"Sent {sent[TRAFFIC.topic]} requests, {sent[SPAM.topic]} messages "
            f"and {sent[SPAM.labels]} labels."
        )

    async def _send(self, topic: str, rows: list[dict[str, Any]]) -> None:
        await self._senders[topic].send(list(map(msgspec.json.encode, rows)))
        self.sent[topic] += len(rows)

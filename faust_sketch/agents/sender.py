"""Write plain records to a topic."""

import asyncio
from collections.abc import Sequence
from typing import Self

from faust_sketch.agents.admin import Admin
from faust_sketch.agents.kafka import Kafka
from faust_sketch.runtime.broker import Record


class Sender:
    """Deals values to a topic's partitions in turn, keeping their order within each."""

    def __init__(self, kafka: Kafka, topic: str, partitions: int) -> None:
        self._kafka = kafka
        self._topic = topic
        self.partitions = partitions
        self._dealt = 0

    @classmethod
    async def open(cls, kafka: Kafka, topic: str, partitions: int | None = None) -> Self:
        """Create the topic if it is missing, by default as wide as the broker likes."""
        admin = Admin(kafka)
        width = await admin.ensure(topic, partitions)
        return cls(kafka, topic, width)

    async def send(self, values: Sequence[bytes | None]) -> None:
        """Return once Kafka has them all."""
        first, step = self._dealt, self.partitions
        self._dealt += len(values)
        await asyncio.gather(
            *(
                self._kafka.append(
                    self._topic,
                    (first + turn) % step,
                    [Record(None, value) for value in values[turn::step]],
                )
                for turn in range(min(step, len(values)))
            )
        )

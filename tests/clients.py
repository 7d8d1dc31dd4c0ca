"""Produce and consume as users do, with a client that shares no code with the worker's."""

import contextlib
import json

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic, OffsetSpec

from tests.cluster import wait_for


class Client:
    def __init__(self, broker):
        self.broker = broker
        self.config = {"bootstrap.servers": broker, "log_level": 0}
        self.admin = AdminClient(self.config)

    def create(self, topic, partitions, **config):
        settings = {key.replace("_", "."): str(value) for key, value in config.items()}
        self.admin.create_topics([NewTopic(topic, partitions, config=settings)])[topic].result()
        self._wait_until_served(topic, partitions)

    def grow(self, topic, partitions):
        self.admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()
        self._wait_until_served(topic, partitions)

    def _wait_until_served(self, topic, partitions):
        """A broker lists a partition before it leads it, and a refused batch can be overtaken."""

        def is_served():
            with contextlib.suppress(KafkaException):
                return self.partitions(topic) == partitions and self.ends(topic)

        wait_for(is_served)

    def delete(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        wait_for(lambda: not self.partitions(topic))

    def delete_before(self, topic, partition, offset):
        for deletion in self.admin.delete_records(
            [TopicPartition(topic, partition, offset)]
        ).values():
            deletion.result()

    def partitions(self, topic):
        found = self.admin.list_topics(timeout=30).topics.get(topic)
        return len(found.partitions) if found else 0

    def ends(self, topic):
        """The next offset of each partition."""
        latest = OffsetSpec.latest()
        places = {TopicPartition(topic, number): latest for number in range(self.partitions(topic))}
        found = self.admin.list_offsets(places, request_timeout=30)
        return {place.partition: end.result().offset for place, end in found.items()}

    def committed(self, group, topic):
        """A group's offsets by partition, as a lag monitor reads them."""
        request = ConsumerGroupTopicPartitions(group)
        found = self.admin.list_consumer_group_offsets([request])[group].result().topic_partitions
        return {place.partition: place.offset for place in found if place.topic == topic}

    def commit(self, group, topic, offsets):
        places = [TopicPartition(topic, *entry) for entry in offsets.items()]
        request = ConsumerGroupTopicPartitions(group, places)
        self.admin.alter_consumer_group_offsets([request])[group].result()

    def producer(self, **settings):
        """Idempotent, so that what a test sent is exactly what is in the topic."""
        named = {key.replace("_", "."): value for key, value in settings.items()}
        return Producer({**self.config, "enable.idempotence": True, **named})

    def send(self, topic, rows, partitions=None, producer=None, **settings):
        """Send rows round-robin over the given partitions, or over all."""
        partitions = partitions or range(self.partitions(topic))
        producer = producer or self.producer(**settings)
        for number, row in enumerate(rows):
            produce(producer, topic, row, partition=partitions[number % len(partitions)])
        assert producer.flush(120) == 0

    def tail(self, topic):
        return Tail(self, topic)


def produce(producer, topic, row, **options):
    value = json.dumps(row).encode() if isinstance(row, dict) else row
    while True:
        try:
            return producer.produce(topic, value, **options)
        except BufferError:
            producer.poll(0.05)


class Tail:
    """All of a topic so far."""

    def __init__(self, client, topic):
        partitions = wait_for(lambda: client.partitions(topic))
        config = {"group.id": f"tail-{topic}", "enable.auto.commit": False, "fetch.wait.max.ms": 50}
        self._consumer = Consumer({**client.config, **config})
        self._consumer.assign(
            [TopicPartition(topic, p, OFFSET_BEGINNING) for p in range(partitions)]
        )
        self._messages = []
        self._rows = []

    def take(self, wait=0.1):
        """Give what has arrived since the last call, without keeping it."""
        return [message for message in self._consumer.consume(100_000, wait) if not message.error()]

    def messages(self):
        self._messages += self.take()
        return self._messages

    def rows(self):
        self._rows += [
            json.loads(message.value()) for message in self.messages()[len(self._rows) :]
        ]
        return self._rows

    def finals(self):
        return latest_finals(self.rows())

    def close(self):
        self._consumer.close()


def latest_finals(results):
    """Keep each id's highest revision, as a consumer should, if that one is final."""
    latest = {result["id"]: result for result in sorted(results, key=lambda r: r["revision"])}
    return [result for result in latest.values() if result["final"]]

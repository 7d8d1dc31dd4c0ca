"""Copy a classifier's model out of a pipeline, or into one. Workers may be running or not."""

import secrets

from faust_sketch.agents.admin import Admin
from faust_sketch.agents.kafka import Kafka
from faust_sketch.errors import StateError
from faust_sketch.operators.classifier import ClassifierOperator
from faust_sketch.runtime.following import Following
from faust_sketch.runtime.relay import fragments
from faust_sketch.runtime.topics import TopicNames


async def export_model(kafka: Kafka, pipeline: str, operator: ClassifierOperator) -> bytes:
    """Read the model in the learner's newest checkpoint."""
    changelog = TopicNames(pipeline, operator).changelog(operator.gather)
    if not await Admin(kafka).exists(changelog):
        raise StateError(f"{operator.name} has no model: there is no topic {changelog}")
    following = Following(operator.gather, kafka, changelog)
    while not following.is_up_to_date:
        await following.read_on()
    if not following.has_state:
        raise StateError(f"{operator.name} has no model yet; run a worker first")
    return operator.export_model()


async def import_model(
    kafka: Kafka, pipeline: str, operator: ClassifierOperator, model: bytes
) -> None:
    """Put a model in the learner's ordered log, where it replaces all that was learnt before it."""
    payload = operator.import_payload(model)
    topics = TopicNames(pipeline, operator)
    await Admin(kafka).declare(topics)
    sender = -1 - secrets.randbits(62)  # negative, unlike any partition's
    await kafka.append(topics.relay, 0, list(fragments(sender, 0, 0, payload)))

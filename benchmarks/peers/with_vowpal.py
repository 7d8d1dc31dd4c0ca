"""A confluent-kafka loop that scores mail with a Vowpal Wabbit model."""

import signal

import orjson

from benchmarks.peers.common import Task

OPTIONS = ["--quiet", "--loss_function", "logistic", "--link", "logistic", "--bit_precision", "22"]

# A table is many times quicker than a regular expression, and spares it the punctuation.
_WORDS_ONLY = bytes(
    byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256)
).lower()


def features(text: str) -> str:
    """A bag of words, in Vowpal Wabbit's format."""
    return "| " + text.encode().translate(_WORDS_ONLY).decode()


def main(task: Task) -> None:
    from vowpalwabbit import Workspace

    model = Workspace(arg_list=[*OPTIONS, "--testonly", "--initial_regressor", task.path])
    producer = task.producer()
    for messages in task.batches(task.topic):
        for message in messages:
            mail = orjson.loads(message.value())
            score = model.predict(features(mail["text"]))
            prediction = {"id": mail["id"], "user": mail["user"], "score": score}
            producer.produce(task.output, orjson.dumps(prediction), mail["id"])
        producer.poll(0)
    producer.flush()
    signal.pause()


if __name__ == "__main__":
    main(Task.given())

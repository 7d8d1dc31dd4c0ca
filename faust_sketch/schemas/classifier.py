"""A classifier's settings, and the prediction that it publishes."""

from typing import Annotated

import msgspec
from msgspec import Meta

from faust_sketch.errors import SettingsError
from faust_sketch.schemas.settings import Field, Fields, OperatorSettings, Topic

Bits = Annotated[
    int, Meta(ge=10, le=26, description="a whole number from 10 to 26: there are 2^bits weights")
]


class Classifier(OperatorSettings, frozen=True, kw_only=True):
    """Scores the messages in `topic`, and learns from those in `labels`."""

    labels: Topic
    id: Field | None = None
    user: Field | None = None
    label: Field = "label"
    text: Fields = []  # noqa: RUF012 (msgspec copies it)
    bits: Bits = 22

    def check(self) -> None:
        super().check()
        if self.labels in (self.topic, self.output):
            raise SettingsError("labels", "is also the topic or the output; name another topic")
        if not self.text:
            raise SettingsError("text", 'missing; name what to read, such as text = ["body"]')
        if self.label in self.text:
            raise SettingsError("label", "is also an input, which gives it away; name another")


class Prediction(msgspec.Struct, gc=False):
    """The verdict on one message."""

    id: str
    operator: str
    user: str | None
    score: float
    label: bool
    model_version: int
    ref: str

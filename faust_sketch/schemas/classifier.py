"""A classifier's settings, and the prediction that it publishes."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from faust_sketch.errors import SettingsError
from faust_sketch.schemas.settings import Duration, Field, Fields, OperatorSettings, Topic
from faust_sketch.schemas.times import parse_duration

Bits = Annotated[
    int, Meta(ge=10, le=26, description="a whole number from 10 to 26: there are 2^bits weights")
]
Threshold = Annotated[float, Meta(gt=0, lt=1, description="a score between 0 and 1, such as 0.9")]
Rate = Annotated[float, Meta(gt=0, le=0.5, description="a share of up to 0.5, such as 0.01")]
Count = Annotated[int, Meta(ge=1, le=10**9, description="a whole number from 1, such as 50")]

MOST_INPUTS = 256


class Classifier(OperatorSettings, frozen=True, kw_only=True):
    """Scores the messages in `topic`, and learns from those in `labels`."""

    labels: Topic
    id: Field | None = None
    user: Field | None = None
    label: Field = "label"
    text: Fields = msgspec.field(default_factory=list)
    numbers: Fields = msgspec.field(default_factory=list)
    categories: Fields = msgspec.field(default_factory=list)
    email: Field | None = None
    bits: Bits = 22
    personalise: Literal["features", "bias"] = "features"
    threshold: Threshold = 0.85
    false_positive_rate: Rate | None = None
    ready_after: Count = 5
    label_horizon: Duration = "7d"
    presume_good: bool = True
    presume_good_after: Duration = "10m"
    explain: bool = False

    @property
    def inputs(self) -> list[str]:
        """The fields that a score depends on."""
        return [*self.text, *self.numbers, *self.categories, *filter(None, [self.email])]

    @property
    def fields(self) -> list[str]:
        """Every field of a labelled message."""
        return [*filter(None, [self.id, self.user]), self.label, *self.inputs]

    @property
    def fingerprint(self) -> dict[str, object]:
        """The settings that give a model's weights their meaning."""
        names = "text", "numbers", "categories", "email", "bits", "personalise"
        return {name: getattr(self, name) for name in names} | {"user": self.user is not None}

    def check(self) -> None:
        super().check()
        if self.labels in (self.topic, self.output):
            raise SettingsError("labels", "is also the topic or the output; name another topic")
        if not self.inputs:
            raise SettingsError(
                "text", 'missing; write text = ["body"], or give email, numbers or categories'
            )
        if len(self.inputs) > MOST_INPUTS:
            raise SettingsError("text", f"too many inputs; name at most {MOST_INPUTS} in all")
        if self.label in (*self.inputs, self.id, self.user):
            raise SettingsError("label", "is also read as part of the message; name another field")
        if self.personalise == "bias" and self.user is None:
            raise SettingsError("personalise", 'needs users; write user = "user" or leave it out')
        if not parse_duration(self.label_horizon):
            raise SettingsError("label_horizon", 'cannot be zero; write a duration, such as "7d"')


class Reason(msgspec.Struct, gc=False):
    """Words, or another field's value, and the log odds that they add. Spam is positive."""

    field: str
    text: str
    weight: float


class Explanation(msgspec.Struct):
    """What weighed most, for everyone and for this user."""

    global_: list[Reason] = msgspec.field(name="global")
    personal: list[Reason]


class Prediction(msgspec.Struct, gc=False, omit_defaults=True):
    """The verdict on one message."""

    id: str
    operator: str
    user: str | None
    score: float
    label: bool
    ready: bool
    model_version: int
    ref: str
    explanation: Explanation | None = None

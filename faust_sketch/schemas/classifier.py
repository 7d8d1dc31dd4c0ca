"""A classifier's settings, and the prediction that it publishes."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from faust_sketch.algorithms.learning.learner_state import MOST_CLASSES
from faust_sketch.algorithms.texts import as_text
from faust_sketch.errors import SettingsError
from faust_sketch.schemas.settings import Duration, Field, Fields, OperatorSettings, Settings, Topic
from faust_sketch.schemas.times import parse_duration

Bits = Annotated[
    int, Meta(ge=10, le=26, description="a whole number from 10 to 26: there are 2^bits weights")
]
Threshold = Annotated[float, Meta(gt=0, lt=1, description="a score between 0 and 1, such as 0.9")]
Rate = Annotated[float, Meta(gt=0, le=0.5, description="a share of up to 0.5, such as 0.01")]
Count = Annotated[int, Meta(ge=1, le=10**9, description="a whole number from 1, such as 50")]
Penalty = Annotated[float, Meta(ge=0, le=1, description="a number from 0 to 1, such as 1e-6")]
Gamma = Annotated[float, Meta(ge=1e-30, le=1e12, description="a number above 0, such as 0.05")]
Constant = Annotated[float, Meta(ge=0, le=1e12, description="a number from 0, such as 1")]
Degree = Annotated[int, Meta(ge=1, le=8, description="a whole number from 1 to 8")]
Seed = Annotated[int, Meta(ge=0, lt=2**32, description="a whole number from 0, below 2^32")]
Components = Annotated[
    int, Meta(ge=2, le=16_384, multiple_of=2, description="an even number from 2 to 16384")
]
Classes = Annotated[
    list[str | int],
    Meta(max_length=MOST_CLASSES, description=f'up to {MOST_CLASSES} names, such as ["a", "b"]'),
]

MOST_INPUTS = 256
MOST_DIMENSIONS = 4096

Dimensions = Annotated[
    int, Meta(ge=1, le=MOST_DIMENSIONS, description=f"a whole number from 1 to {MOST_DIMENSIONS}")
]


class Kernel(Settings, frozen=True, kw_only=True):
    """Random features for exp(-gamma |x - y|²), or for (gamma x·y + coef0)^degree."""

    kind: Literal["rbf", "polynomial"]
    components: Components = 4096
    gamma: Gamma | None = None  # 1 for a polynomial
    degree: Degree = 2
    coef0: Constant = 1.0
    seed: Seed = 0

    def check(self) -> None:
        if self.kind == "rbf" and self.gamma is None:
            raise SettingsError(
                "gamma", "missing; write about 1 / the squared distance between typical inputs"
            )
        if self.kind == "rbf" and (self.degree, self.coef0) != (2, 1):
            raise SettingsError("kind", 'has no degree or coef0; drop them, or write "polynomial"')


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
    vector: Field | None = None
    dimensions: Dimensions | None = None
    kernel: Kernel | None = None
    classes: Classes = msgspec.field(default_factory=list)
    loss: Literal["logistic", "hinge", "squared"] | None = None
    l2: Penalty = 0.0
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
        single = filter(None, [self.email, self.vector])
        return [*self.text, *self.numbers, *self.categories, *single]

    @property
    def class_names(self) -> list[str]:
        """The classes as the text by which labels are compared."""
        return list(map(as_text, self.classes))

    @property
    def chosen_loss(self) -> str:
        """The loss that is descended. In one pass, random features do best with squared loss."""
        return self.loss or ("squared" if self.kernel else "logistic")

    @property
    def fields(self) -> list[str]:
        """Every field of a labelled message."""
        return [*filter(None, [self.id, self.user]), self.label, *self.inputs]

    @property
    def fingerprint(self) -> dict[str, object]:
        """The settings that give a model's weights their meaning."""
        names = "text", "numbers", "categories", "email", "vector", "bits", "personalise"
        return {name: getattr(self, name) for name in names} | {
            "user": self.user is not None,
            "classes": self.class_names,
            "kernel": msgspec.to_builtins(self.kernel),
            "loss": self.chosen_loss,
        }

    @classmethod
    def _read(cls, key: str, value: object, hint: Any) -> Any:
        if key == "kernel" and value is not None:
            if not isinstance(value, Mapping | Kernel):
                raise SettingsError(key, 'is not a table; write { kind = "rbf", gamma = 0.05 }')
            return Kernel.load(value, key)
        return super()._read(key, value, hint)

    def check(self) -> None:
        super().check()
        if self.labels in (self.topic, self.output):
            raise SettingsError("labels", "is also the topic or the output; name another topic")
        if not self.inputs:
            raise SettingsError(
                "text",
                'missing; write text = ["body"], or give email, vector, numbers or categories',
            )
        if len(self.inputs) > MOST_INPUTS:
            raise SettingsError("text", f"too many inputs; name at most {MOST_INPUTS} in all")
        if self.label in (*self.inputs, self.id, self.user):
            raise SettingsError("label", "is also read as part of the message; name another field")
        if self.personalise == "bias" and self.user is None:
            raise SettingsError("personalise", 'needs users; write user = "user" or leave it out')
        if self.kernel and not (self.vector or self.numbers):
            raise SettingsError("kernel", 'has no input; write vector = "pixels", or give numbers')
        if self.dimensions and not self.vector:
            raise SettingsError("dimensions", "is the length of `vector`; name that field too")
        if self.classes and len(set(self.class_names) - {""}) != max(len(self.classes), 2):
            raise SettingsError("classes", "needs two or more names, none empty or repeated")
        if self.classes and self.false_positive_rate:
            raise SettingsError("false_positive_rate", "has no meaning with classes; leave it out")
        if not parse_duration(self.label_horizon):
            raise SettingsError("label_horizon", 'cannot be zero; write a duration, such as "7d"')


class Reason(msgspec.Struct, gc=False):
    """Words, or another field's value, and the log odds that they add to spam, or the class."""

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
    label: bool | str
    ready: bool
    model_version: int
    ref: str
    explanation: Explanation | None = None

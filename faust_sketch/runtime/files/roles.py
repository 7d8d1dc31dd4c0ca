"""Name the parts of a message in a file that does not: raw mail, or a table with no header."""

import hashlib
from collections.abc import Collection
from typing import NamedTuple

from faust_sketch.schemas.classifier import Classifier
from faust_sketch.schemas.messages import LABELS


class Roles(NamedTuple):
    """The field for each part, and the values that a label can have, in lower case."""

    id: str = "id"
    user: str = "user"
    label: str = "label"
    email: str = "email"
    text: str = "text"
    labels: Collection[str] = ("spam", "ham")


def digest(message: bytes) -> str:
    """Name a message by its content, so that only the same one is a repeat."""
    return hashlib.sha256(message).hexdigest()[:16]


def roles_for(classifier: Classifier | None) -> Roles:
    """Take the names that a classifier reads, and the usual ones for the rest."""
    usual = Roles()
    if classifier is None:
        return usual
    only, *others = classifier.inputs
    return Roles(
        classifier.id or usual.id,
        classifier.user or usual.user,
        classifier.label,
        classifier.email or usual.email,
        usual.text if others else only,
        {name.lower() for name in classifier.class_names or LABELS if name},
    )

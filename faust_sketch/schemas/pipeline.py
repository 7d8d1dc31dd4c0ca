"""A pipeline: a name and its operators' settings, from a TOML file or from Python."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from faust_sketch.errors import SettingsError
from faust_sketch.schemas.aggregate import Aggregate
from faust_sketch.schemas.classifier import Classifier
from faust_sketch.schemas.remembering import Dedupe, NearDuplicates
from faust_sketch.schemas.settings import OperatorSettings, convert, suggest
from faust_sketch.schemas.verify_product import VerifyProduct

# It becomes part of the names of topics.
_Name = Annotated[
    str,
    Meta(
        pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}\Z",
        description="up to 64 ASCII letters, digits, . _ or -",
    ),
]

_KINDS: dict[str, type[OperatorSettings]] = {
    "aggregate": Aggregate,
    "classifier": Classifier,
    "dedupe": Dedupe,
    "near_duplicates": NearDuplicates,
    "verify_product": VerifyProduct,
}


@dataclass(frozen=True)
class Pipeline:
    """Checked settings."""

    name: str
    operators: Mapping[str, OperatorSettings]

    def classifier(
        self, name: str | None = None, topic: str | None = None
    ) -> tuple[str, Classifier]:
        """Pick the named classifier, or the only one. With `topic`, among those that read it."""
        found = {key: each for key, each in self.operators.items() if isinstance(each, Classifier)}
        if not found:
            raise SettingsError(self.name, "has no classifier; add [classifier.some_name]")
        if topic is not None:
            read = {each for one in found.values() for each in (one.topic, one.labels)}
            if topic not in read:
                raise SettingsError(
                    topic, f"no classifier reads it; {suggest(topic, sorted(read))}"
                )
            found = {key: one for key, one in found.items() if topic in (one.topic, one.labels)}
        if name is None and len(found) == 1:
            (name,) = found
        if name not in found:
            raise SettingsError("--operator", f"must name a classifier; {suggest(name, found)}")
        return name, found[name]


def check_pipeline(name: str, operators: Mapping[str, OperatorSettings]) -> Pipeline:
    """Check settings that were made in Python, as if they came from a file."""
    document: dict[str, Any] = {"name": name}
    for operator, settings in operators.items():
        kind = next((kind for kind, cls in _KINDS.items() if isinstance(settings, cls)), None)
        if kind is None:
            classes = " or ".join(cls.__name__ for cls in _KINDS.values())
            raise SettingsError(operator, f"is a {type(settings).__name__}; pass an {classes}")
        document.setdefault(kind, {})[operator] = settings
    return _load(document)


def read_pipeline(path: Path | str) -> Pipeline:
    """Read and check a pipeline file."""
    try:
        return _load(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
    except SettingsError as error:
        raise SettingsError(f"{path}: {error.key}", error.problem) from None
    except OSError as error:
        raise SettingsError(str(path), f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(str(path), "is not UTF-8; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(str(path), f"is not valid TOML: {error}") from None


def _load(document: Mapping[str, Any]) -> Pipeline:
    operators: dict[str, OperatorSettings] = {}
    for kind, tables in document.items():
        if kind == "name":
            continue
        if kind not in _KINDS:
            raise SettingsError(kind, f"unknown section; {suggest(kind, ['name', *_KINDS])}")
        if not isinstance(tables, Mapping) or isinstance(tables.get("topic"), str):
            raise SettingsError(kind, f"the operator has no name; write [{kind}.some_name]")
        for name, table in tables.items():
            if convert(kind, name, _Name) in operators:
                raise SettingsError(f"{kind}.{name}", "another operator has this name; rename one")
            operators[name] = _KINDS[kind].load(table, f"{kind}.{name}")
    if "name" not in document:
        raise SettingsError("name", 'missing; write name = "my-pipeline" on the first line')
    if not operators:
        raise SettingsError("name", "the pipeline has no operator; add [aggregate.some_name]")
    return Pipeline(convert("name", document["name"], _Name), operators)

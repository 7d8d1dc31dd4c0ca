"""What all settings share: value types, and checking with errors that name key and remedy."""

import difflib
import re
import typing
from collections.abc import Iterable, Mapping
from datetime import UTC, date
from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec import Meta

from faust_sketch.errors import SettingsError
from faust_sketch.schemas.times import NEVER, from_iso, parse_duration
from faust_sketch.schemas.where import Field as Field
from faust_sketch.schemas.where import Filter, Where
from faust_sketch.schemas.wire import Format

# A description completes the sentence "write ...".
Name = Annotated[
    str,
    Meta(pattern=r"^[A-Za-z0-9][\w.-]{0,63}\Z", description="up to 64 letters, digits, . _ or -"),
]
Topic = Annotated[
    str,
    Meta(pattern=r"^[A-Za-z0-9._-]{1,249}\Z", description="a topic: letters, digits, . _ or -"),
]
Fields = Annotated[list[Field], Meta(description='a list of field names, such as ["channel"]')]
Duration = Annotated[str, Meta(description='a duration, such as "30s", "15m", "1h" or "7d"')]
Start = Annotated[
    str, Meta(description='"earliest", "latest" or a time, such as "2027-01-31T00:00:00Z"')
]
Address = Annotated[str, Meta(description='an address, such as "https://registry:8081"')]

_LONGEST_DURATION = "3650d"
_ADDRESS = r"https?://[\w.:\[\]-]+(?:/[\w.~%/-]*)?"


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """A table of a pipeline file, or the same as keyword arguments."""

    @classmethod
    def load(cls, table: object, path: str) -> Self:
        """Build checked settings from a table found at `path`, or check ones made in Python."""
        if isinstance(table, cls):
            table = msgspec.structs.asdict(table)
        if not isinstance(table, Mapping):
            raise SettingsError(path, f"expected a table of settings; write [{path}] above them")
        fields = {field.name: field for field in msgspec.structs.fields(cls)}
        try:
            for key in table:
                if key not in fields:
                    raise SettingsError(key, f"unknown setting; {suggest(key, fields)}")
            for key, field in fields.items():
                if field.required and key not in table:
                    raise SettingsError(key, f"missing; write {_expected(field.type)}")
            settings = cls(**{key: cls._read(key, table[key], fields[key].type) for key in table})
            Filter(getattr(settings, "where", None))
            settings.check()
        except SettingsError as error:
            raise SettingsError(f"{path}.{error.key}", error.problem) from None
        return settings

    @classmethod
    def _read(cls, key: str, value: object, hint: Any) -> Any:
        return convert(key, value, hint)

    def check(self) -> None:
        """Raise `SettingsError` for what the types alone allow but makes no sense."""


class OperatorSettings(Settings, frozen=True, kw_only=True):
    """What every operator has."""

    topic: Topic
    output: Topic
    start: Start = "earliest"
    format: Format = "json"
    registry: Address | None = None
    where: Where | None = None

    @property
    def fields(self) -> list[str]:
        """Every field that is read, apart from those of `where`."""
        raise NotImplementedError

    @property
    def filter(self) -> Filter:
        """Picks the records of `topic` that the operator is for."""
        return Filter(self.where)

    def check(self) -> None:
        if self.registry is not None:
            check_registry("registry", self.registry)
            if self.format == "json":
                raise SettingsError("format", 'missing; write "avro", "protobuf" or "json_schema"')
        if self.output == self.topic:
            raise SettingsError("output", "is the topic that it reads; name another topic")
        if self.start not in ("earliest", "latest") and from_iso(self.start, UTC) == NEVER:
            raise SettingsError("start", f"cannot be {self.start!r}; write {_expected(Start)}")


def check_registry(key: str, address: str) -> None:
    """Refuse what is not one address or several, without repeating it: it may hold a password."""
    if not re.fullmatch(f"{_ADDRESS}(?:, ?{_ADDRESS})*", address, re.ASCII):
        raise SettingsError(
            key,
            f"write {_expected(Address)}, and put credentials in "
            "FAUST_SKETCH_REGISTRY_USERNAME and FAUST_SKETCH_REGISTRY_PASSWORD",
        )


def convert(key: str, value: object, hint: Any) -> Any:
    """Check one value against its type."""
    if isinstance(value, date):  # TOML reads an unquoted time by itself
        value = value.isoformat()
    try:
        converted = msgspec.convert(value, hint)
        is_duration = converted is not None and Duration in (hint, *typing.get_args(hint))
        too_long = is_duration and parse_duration(converted) > parse_duration(_LONGEST_DURATION)
    except (msgspec.ValidationError, ValueError):
        raise SettingsError(key, f"cannot be {value!r}; write {_expected(hint)}") from None
    if too_long:
        raise SettingsError(key, f'is too long; write at most "{_LONGEST_DURATION}"')
    return converted


def suggest(wrong: object, known: Iterable[str]) -> str:
    """Offer the nearest known name, or all of them."""
    names = list(known)
    nearest = difflib.get_close_matches(str(wrong).lower(), names, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"


def _expected(hint: Any) -> str:
    if typing.get_origin(hint) is Annotated:
        return str(hint.__metadata__[-1].description)
    if typing.get_origin(hint) is Literal:
        return " or ".join(f'"{choice}"' for choice in typing.get_args(hint))
    if hint is bool:
        return "true or false"
    return _expected(typing.get_args(hint)[0])  # X | None

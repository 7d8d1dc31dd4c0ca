"""Where the schema registry is, and how to be let in. Secrets come from the environment."""

import os
from typing import Any

from faust_sketch.environment import read_secret
from faust_sketch.errors import SettingsError
from faust_sketch.schemas.settings import OperatorSettings, check_registry

_PREFIX = "FAUST_SKETCH_REGISTRY"
_TIMEOUT_SECONDS = 10


def registry_address(settings: OperatorSettings) -> str:
    """Take the operator's own address, or else the environment's."""
    if not (address := settings.registry or os.environ.get(_PREFIX)):
        raise SettingsError(
            "registry",
            f'missing for format = "{settings.format}"; '
            f'write registry = "https://host:8081", or set {_PREFIX}',
        )
    check_registry(_PREFIX, address)
    return address


def open_client(address: str) -> Any:
    """Make a client that does not retry, or raise `ImportError`."""
    from confluent_kafka.schema_registry import AsyncSchemaRegistryClient

    options = {
        "url": address,
        "timeout": _TIMEOUT_SECONDS,
        "max.retries": 0,
        "ssl.ca.location": os.environ.get(f"{_PREFIX}_CA") or None,
        "ssl.certificate.location": os.environ.get(f"{_PREFIX}_CERT") or None,
        "ssl.key.location": os.environ.get(f"{_PREFIX}_KEY") or None,
    }
    if token := read_secret(f"{_PREFIX}_TOKEN"):
        if not (token.isascii() and token.isprintable()) or " " in token:
            raise SettingsError(f"{_PREFIX}_TOKEN", "has spaces or odd characters; copy it again")
        options["bearer.auth.credentials.source"] = "STATIC_TOKEN"
        options["bearer.auth.token"] = token
        options["bearer.auth.logical.cluster"] = os.environ.get(f"{_PREFIX}_CLUSTER", "")
    elif user := os.environ.get(f"{_PREFIX}_USERNAME"):
        options["basic.auth.user.info"] = f"{user}:{read_secret(f'{_PREFIX}_PASSWORD') or ''}"
    try:
        return AsyncSchemaRegistryClient(options)
    except (OSError, ValueError) as error:
        raise SettingsError(
            f"{_PREFIX}_CA, _CERT or _KEY", f"cannot be used ({error}); name files in PEM form"
        ) from None

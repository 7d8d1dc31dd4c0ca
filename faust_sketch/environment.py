"""Secrets, which come from the environment and are never repeated in an error."""

import os
from pathlib import Path

from faust_sketch.errors import SettingsError


def read_secret(variable: str) -> str | None:
    """Take a variable's value, or the line in the file that `<variable>_FILE` names."""
    file_variable = f"{variable}_FILE"
    secret, path = os.environ.get(variable), os.environ.get(file_variable)
    if not path:
        return secret
    if secret:
        raise SettingsError(file_variable, f"is set, and so is {variable}; unset one")
    try:
        secret = Path(path).read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        # Not the path: it may be the secret itself, put in the wrong variable.
        cause = getattr(error, "strerror", "not UTF-8")
        raise SettingsError(file_variable, f"cannot read the file that it names: {cause}") from None
    if len(secret.splitlines()) != 1:
        raise SettingsError(file_variable, f"write a secret in {path}, on one line")
    return secret

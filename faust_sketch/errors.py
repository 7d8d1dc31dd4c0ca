"""Errors that a user can act on. Each message is one line: the cause, then the remedy."""

_LONGEST_DESCRIPTION = 200


class SketchError(Exception):
    """Base of every error that is reported without a traceback."""


class SettingsError(SketchError, ValueError):
    """A setting is wrong."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")
        self.key = key
        self.problem = problem


class InputError(SketchError, ValueError):
    """A file or a value cannot be read."""


class StateError(SketchError, ValueError):
    """Stored bytes are damaged, of an unknown version, or made with other settings."""


class LimitError(SketchError):
    """A stated limit was reached."""


class BrokerError(SketchError):
    """Kafka cannot be reached, or refuses something that will not succeed on a retry."""


class RegistryError(SketchError):
    """The schema registry refuses something that will not succeed on a retry."""


def describe(error: Exception) -> str:
    """Put someone else's exception in one short line of valid Unicode."""
    line = " ".join(f"{type(error).__name__}: {error}".split())[:_LONGEST_DESCRIPTION]
    return line.encode(errors="replace").decode()

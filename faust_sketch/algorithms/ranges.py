"""Refuse a setting that is out of range."""

from numbers import Integral, Real

from faust_sketch.errors import SettingsError


def checked_whole(key: str, value: object, least: int, most: int) -> int:
    """Give a setting that must be a whole number in this range."""
    if not isinstance(value, bool) and isinstance(value, Integral) and least <= int(value) <= most:
        return int(value)
    raise SettingsError(key, f"use a whole number from {least:,} to {most:,}, not {value!r}")


def checked_number(key: str, value: object, least: float, most: float) -> float:
    """Give a setting that must be a number in this range."""
    if isinstance(value, Real) and least <= float(value) <= most:
        return float(value)
    raise SettingsError(key, f"use a number from {least:g} to {most:g}, not {value!r}")

"""Write to a terminal without letting the data steer it."""

import json

import click


def printable(text: str) -> str:
    r"""Escape control characters as JSON does, so that JSON stays valid.

    >>> print(printable("é\x1b[2J"))
    é\u001b[2J
    """
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in text)


def say(*lines: str) -> None:
    """Write lines to standard error."""
    for line in lines:
        click.echo(printable(line), err=True)

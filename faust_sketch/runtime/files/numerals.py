"""Numbers as spreadsheets write them where the decimal mark is a comma."""

import re
from collections.abc import Iterable

# With no comma, only one point can be told from an address such as 192.168.100.200.
_COMMA_STYLE = re.compile(
    r"[-+]?(?:\d+,\d+(?:E[-+]\d+)?|[1-9]\d{0,2}(?:(?:[.\s]\d{3})+,\d+|\.\d{3}|(?:\s\d{3})+))"
)
_SURELY_COMMA = re.compile(r"[-+]?(?:\d+,(?:\d{1,2}|\d{4,})|\d{1,3}(?:[.\s]\d{3})+,\d+|0,\d+)")
_SURELY_POINT = re.compile(r"[-+]?\d+\.(?:\d{1,2}|\d{4,})")
_GROUPING = re.compile(r"[.\s]")


def has_decimal_commas(cells: Iterable[str]) -> bool:
    """Whether some numbers can only have a decimal comma, and none only a decimal point."""
    texts = list(cells)
    return any(map(_SURELY_COMMA.fullmatch, texts)) and not any(map(_SURELY_POINT.fullmatch, texts))


def with_decimal_point(cell: str) -> str:
    """Rewrite a cell if it is a number.

    >>> [with_decimal_point(cell) for cell in ("1.250,5", "30.000", "a,b")]
    ['1250.5', '30000', 'a,b']
    """
    return _GROUPING.sub("", cell).replace(",", ".") if _COMMA_STYLE.fullmatch(cell) else cell

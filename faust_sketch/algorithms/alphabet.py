"""Fold characters that read alike into one, and say what part each plays in a word.

Case, accents, full-width and mathematical letters, Greek or Cyrillic look-alikes and digits that
pass for letters all fold to plain lower case. The result is a symbol of 16 bits, or 0 for an
invisible character. A letter's code lies above two flags. That of a space, or of a mark such as
punctuation, an emoji or an ideograph, lies above one clear bit.
"""

import functools
import unicodedata
from itertools import chain

import numpy as np

from faust_sketch.algorithms.arrays import Uint16s, Uint32s
from faust_sketch.algorithms.jit import kernel

LETTER = 1  # part of a word
DIGIT = 2  # only beside LETTER
SPACE = ord(" ") << 1

# These have a code each. Others take turns with the codes left, so neighbours still differ.
_COMMON_LETTERS = (range(0x1100), range(0x1E00, 0x1F00), range(0xAC00, 0xD7A4))
_COMMON_MARKS = (
    range(0x1400),
    range(0x1780, 0x1800),
    range(0x2000, 0x2800),
    range(0x3000, 0x3200),
    range(0x4E00, 0xA000),
    range(0x1F300, 0x1FB00),
)

_ALPHABETS = (
    range(0x3400),
    range(0xA000, 0xAC00),
    range(0xFB00, 0x10000),
    range(0x1D400, 0x1D800),
    range(0x1F100, 0x1F190),
)
_HANGUL = slice(0xAC00, 0xD7A4)
# Thai and Lao, Tibetan and Burmese, Khmer, and kana put no spaces between words.
_UNSPACED = (range(0x0E00, 0x10A0), range(0x1780, 0x1800), range(0x3040, 0x3200))
_ACCENTS = (range(0x0300, 0x0370), range(0x1AB0, 0x1B00), range(0x1DC0, 0x1E00))
_INVISIBLE = (*_ACCENTS, range(0x20D0, 0x2100), range(0xFE00, 0xFE10))
_TAGS = slice(0xE0000, 0xE01F0)
_LOOK_ALIKES = dict(
    zip(
        "авекмнорстухіјѕԁԛԝαβεικνορτυχıɡøłđl013457",  # noqa: RUF001
        "abekmhopctyxijsdqwabeikvoptuxigoidioieast",
        strict=True,
    )
)


@functools.cache
def letters() -> Uint16s:
    """Give the symbol of every code point as part of a word."""
    return _codes(_COMMON_LETTERS, 14) << np.uint16(2) | np.uint16(LETTER)


@functools.cache
def marks() -> Uint16s:
    """Give the symbol of every code point as a token by itself."""
    return _codes(_COMMON_MARKS, 15) << np.uint16(1)


def _codes(common: tuple[range, ...], bits: int) -> Uint16s:
    points = np.concatenate([np.arange(block.start, block.stop) for block in common])
    codes = np.resize(np.arange(len(points), 1 << bits, dtype=np.uint16), 0x110000)
    codes[points] = np.arange(len(points))
    return codes


@functools.cache
def folding_table() -> Uint16s:
    """Give the symbol of every code point."""
    table = marks().copy()
    table[_HANGUL] = letters()[_HANGUL]
    points = list(chain(*_ALPHABETS))
    table[points] = [_symbol(chr(point)) for point in points]
    unspaced = list(chain(*_UNSPACED))
    table[unspaced] = marks()[unspaced]
    table[list(chain(*_INVISIBLE))] = 0
    table[_TAGS] = 0
    return table


def without_blanks(text: str) -> str:
    r"""Drop invisible characters, and all but two of each run of blanks. Neither is ever read.

    >>> without_blanks("a\u200b \n\t \u200b b")
    'a \nb'
    """
    points = np.frombuffer(bytearray(text, "utf-32-le"), np.uint32)
    return str(points[: _drop_blanks(points, folding_table())].data, "utf-32-le")


@kernel
def _drop_blanks(points: Uint32s, table: Uint16s) -> int:
    kept = blanks = np.uint64(0)
    for point in points:
        if table[point]:
            blanks = (blanks + np.uint64(1)) * np.uint64(table[point] == SPACE)
            points[kept] = point
            kept += np.uint64(blanks <= 2)
    return int(np.int64(kept))


def _symbol(character: str) -> int:
    category = unicodedata.category(character)
    if category == "Cf":
        return 0
    if category[0] == "Z" or category == "Cc":
        return SPACE
    base = unicodedata.normalize("NFKD", character).lstrip("( ")[:1] or character
    folded = base.casefold()[0]
    point = ord(_LOOK_ALIKES.get(folded, folded))
    if unicodedata.category(folded)[0] in "LMN":
        return int(letters()[point]) | DIGIT * folded.isdigit()
    return int(marks()[point])

"""Fold characters that read alike into one, and say what part each plays in a word.

Case, accents, full-width and mathematical letters, Greek or Cyrillic look-alikes and digits that
pass for letters all fold to plain lower case. The result is a symbol: the folded code point above
three flags, or 0 for an invisible character.
"""

import functools
import unicodedata
from itertools import chain

import numpy as np

from faust_sketch.algorithms.arrays import Uint32s
from faust_sketch.algorithms.jit import kernel

LETTER = 1  # part of a word
MARK = 2  # a token by itself: punctuation, an emoji, an ideograph
DIGIT = 4  # set beside LETTER
FLAG_BITS = 3
SPACE = ord(" ") << FLAG_BITS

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
def folding_table() -> Uint32s:
    """Give the symbol of every code point."""
    table = np.arange(MARK, 0x110000 << FLAG_BITS, 1 << FLAG_BITS, dtype=np.uint32)
    table[_HANGUL] ^= MARK | LETTER
    points = list(chain(*_ALPHABETS))
    table[points] = [_symbol(chr(point)) for point in points]
    unspaced = np.array(list(chain(*_UNSPACED)))
    table[unspaced] = unspaced << FLAG_BITS | MARK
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
def _drop_blanks(points: Uint32s, table: Uint32s) -> int:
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
    flags = LETTER if unicodedata.category(folded)[0] in "LMN" else MARK
    return ord(_LOOK_ALIKES.get(folded, folded)) << FLAG_BITS | flags | DIGIT * folded.isdigit()

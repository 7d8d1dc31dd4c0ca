"""Fold characters that read alike into one, and say what part each plays in a word.

Case, accents, full-width and mathematical letters, and Greek or Cyrillic look-alikes all fold to
plain lower case. A table entry is `folded code point << 2 | kind`, or 0 for an invisible character.
"""

import functools
import unicodedata
from itertools import chain

import numpy as np

from faust_sketch.algorithms.arrays import Uint32s

SPACE, LETTER, MARK = 1, 2, 3  # a mark is a token by itself: punctuation, an emoji, an ideograph
KIND_BITS = 2
KIND_MASK = 3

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
        "авекмнорстухіјѕԁԛԝαβεικνορτυχıɡøłđ",
        "abekmhopctyxijsdqwabeikvoptuxigold",
        strict=True,
    )
)


@functools.cache
def folding_table() -> Uint32s:
    """Give the entry of every code point."""
    table = np.arange(MARK, 0x110000 << KIND_BITS, 1 << KIND_BITS, dtype=np.uint32)
    table[_HANGUL] -= MARK - LETTER
    points = list(chain(*_ALPHABETS))
    table[points] = [_entry(chr(point)) for point in points]
    for block in _UNSPACED:
        table[block] = np.array(block) << KIND_BITS | MARK
    table[list(chain(*_INVISIBLE))] = 0
    table[_TAGS] = 0
    return table


def _entry(character: str) -> int:
    category = unicodedata.category(character)
    if category == "Cf":
        return 0
    if category[0] == "Z" or category == "Cc":
        return ord(" ") << KIND_BITS | SPACE
    base = unicodedata.normalize("NFKD", character).lstrip("( ")[:1] or character
    folded = base.casefold()[0]
    folded = _LOOK_ALIKES.get(folded, folded)
    is_letter = unicodedata.category(folded)[0] in "LMN"
    return ord(folded) << KIND_BITS | (LETTER if is_letter else MARK)

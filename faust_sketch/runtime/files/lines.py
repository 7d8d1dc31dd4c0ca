"""Cut blocks of bytes into lines, and read JSON Lines."""

from collections.abc import Iterable, Iterator
from itertools import compress

from faust_sketch.runtime.files.rows import LONGEST_ROW, TOO_LONG, Rows


def split_lines(blocks: Iterable[bytes]) -> Iterator[list[bytes] | None]:
    r"""Give each block's lines without their endings, and `None` for a line that is too long.

    >>> list(split_lines([b"a\r", b"\nb\nc", b"d"]))
    [[b'a'], [b'b'], [b'cd']]
    """
    unfinished, after_return = b"", False
    for block in filter(None, blocks):
        if after_return:
            block = block.removeprefix(b"\n")
        after_return = block.endswith(b"\r")
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        lines = block.split(b"\n")
        lines[0] = unfinished if len(unfinished) > LONGEST_ROW else unfinished + lines[0]
        unfinished = lines.pop()
        if lines and len(lines[0]) > LONGEST_ROW:
            del lines[0]
            yield None
        if lines:
            yield lines
    if unfinished:
        yield None if len(unfinished) > LONGEST_ROW else [unfinished]


def read_json_lines(blocks: Iterable[bytes]) -> Iterator[Rows]:
    """Pass lines on as they are, without the blank ones. Operators judge whether they are JSON."""
    first = 1
    for lines in split_lines(blocks):
        rows = Rows.empty()
        if lines is None:
            rows.unreadable[first] = TOO_LONG
            first += 1
        else:
            filled = list(map(bytes.strip, lines))
            rows.values.extend(filter(None, filled))
            rows.lines.extend(compress(range(first, first + len(lines)), filled))
            first += len(lines)
        yield rows

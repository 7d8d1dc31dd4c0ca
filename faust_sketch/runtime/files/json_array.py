"""Read JSON whose rows are not one to a line: an array, or indented objects one after another."""

import codecs
import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from faust_sketch.errors import InputError
from faust_sketch.runtime.files.rows import LONGEST_ROW, TOO_LONG, Rows

_GAP = re.compile(r"[ \t\r\n,]*")
# Only the end of a row is wanted here, and the decoder refuses to convert very long integers.
_find_end = json.JSONDecoder(parse_int=len, strict=False).raw_decode
_KEEP_BYTES = "surrogateescape"  # so that what is not UTF-8 spoils its own row alone


def read_json_array(blocks: Iterable[bytes]) -> Iterator[Rows]:
    """Give each element's own text, with the line where it begins."""
    text, line, in_array = "", 1, False
    unify_newlines = io.IncrementalNewlineDecoder(None, translate=True).decode
    texts = map(unify_newlines, codecs.iterdecode(blocks, "utf-8", _KEEP_BYTES))
    for more in chain(filter(None, texts), [""]):
        text += more
        rows, done = Rows.empty(), 0
        while (start := _skip_gap(text, done)) < len(text):
            line += text.count("\n", done, start)
            done = start
            if text[start] == ("]" if in_array else "["):
                in_array, done = not in_array, start + 1
                continue
            try:
                _, end = _find_end(text, start)
            except (json.JSONDecodeError, RecursionError) as error:
                if more and len(text) - start <= LONGEST_ROW:
                    break  # the rest of it may be in the next block
                raise InputError(_explain(error, text, start, line)) from None
            if more and end == len(text):
                break  # a number may go on
            rows.add(line, text[start:end].encode(errors=_KEEP_BYTES))
            line += text.count("\n", start, end)
            done = end
        else:
            line += text.count("\n", done)
            done = len(text)
        text = text[done:]
        yield rows
    if in_array:
        raise InputError(f"line {line}: the array is never closed; is the file complete?")


def _skip_gap(text: str, start: int) -> int:
    gap = _GAP.match(text, start)
    return gap.end() if gap else start


def _explain(error: Exception, text: str, start: int, line: int) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return f"line {line}: is nested too deeply; remove this row"
    at_end = error.msg.startswith("Unterminated") or error.pos > start + LONGEST_ROW
    if at_end and len(text) - start > LONGEST_ROW:
        return f"line {line}: {TOO_LONG}; write an array of rows, or one row on each line"
    line += text.count("\n", start, error.pos)
    return f"line {line}: is not valid JSON ({error.msg}); mend it, or write one row on each line"

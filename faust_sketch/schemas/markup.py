"""Reduce HTML to the text that a reader sees, in time linear in its length."""

import html
import re

# Newsletters hide a line for the inbox's preview. And a style can be overruled by another, so
# text that only seems hidden must not vanish altogether.
_HIDDEN_KEPT = 200  # characters

_NO_TEXT = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1|\Z)>?", re.I | re.S)
_BLOCK_TAG = re.compile(r"</?(?:br|p|div|t[dhr]|li|h[1-6r]|title|option)\b[^<>]*>", re.I)
_TAG = re.compile(r"<[/!?a-zA-Z][^<>]*>")
_TAG_NAME = re.compile(r"<([a-zA-Z]{1,12})")
_CONTAINER = re.compile(r"<(/?)(div|span|p|font|a|table|tr|td|center|section)\b([^<>]*)>", re.I)
_HIDING = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|opacity\s*:\s*0(?![.\d])|\shidden(?![^\s=])", re.I
)
# Layouts give blocks a font size of 0 too, but then set another for the text inside.
_SHRINKING = re.compile(r"font-size\s*:\s*(?:0(?![.\d])|1p[xt])", re.I)


def tag_names(markup: str) -> list[str]:
    """Name the elements, in order."""
    return _TAG_NAME.findall(markup)


def visible_text(markup: str) -> str:
    """Give the text, with only the beginning of whatever inline styles hide.

    >>> visible_text("ch<!-- x -->e<b>a</b>p&amp;<script>run()</script>good")
    'cheap&good'
    """
    markup = _NO_TEXT.sub("", markup)
    shown, hidden, position = [], [], 0
    for start, end in _hidden_spans(markup):
        shown.append(markup[position:start])
        hidden.append(markup[start:end])
        position = end
    text = _text_of("".join(shown) + markup[position:])
    preview = " ".join(_text_of(" ".join(hidden)).split())[:_HIDDEN_KEPT]
    return f"{text} {preview}" if preview else text


def _hidden_spans(markup: str) -> list[tuple[int, int]]:
    """Find the outermost hidden elements. One that is never closed hides nothing."""
    spans, hider, start, depth = [], "", 0, 0
    for tag in _CONTAINER.finditer(markup):
        closes, name, attributes = tag[1], tag[2].lower(), tag[3]
        if depth and name == hider:
            depth += -1 if closes else 1
            if not depth:
                spans.append((start, tag.end()))
        elif not depth and not closes and _hides(name, attributes):
            hider, start, depth = name, tag.start(), 1
    return spans


def _hides(name: str, attributes: str) -> bool:
    is_inline = name in ("span", "font")
    return bool(_HIDING.search(attributes) or (is_inline and _SHRINKING.search(attributes)))


def _text_of(markup: str) -> str:
    return html.unescape(_TAG.sub("", _BLOCK_TAG.sub(" ", markup)))

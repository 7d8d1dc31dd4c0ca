"""Reduce a raw RFC 822 message to the texts that a classifier reads."""

import re
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32
from encodings import normalize_encoding
from encodings.aliases import aliases
from typing import NamedTuple

from faust_sketch.schemas.markup import tag_names, visible_text

LONGEST_MAIL = 1_000_000  # characters; of a longer one, half of this is read at either end
# Past any of these three, the body is read as flat text.
MOST_PARTS = 100
_MOST_BOUNDARIES = 2000
_MOST_PARTS_TIMES_LINES = 500_000  # the parser tries each line against every open boundary
_MOST_HEADERS = 100
_LONGEST_HEADER = _LONGEST_LINE = 1000

# Verdicts of filters, which a mail gains between being scored and being labelled.
_VERDICT_HEADERS = ("x-spam", "x-rspamd", "x-bogosity", "x-dspam")
_CHARSETS = {*aliases.values(), "koi8_u", "cp874"}
_PARAMETER_CHARSET = re.compile(r"(\*\s*=\s*\"?)[^=';]*'")
_LINK_HOST = re.compile(r"://(?:[^\s/@<>\"]{0,100}@)?([\w.%-]{1,253})")


class Mail(NamedTuple):
    """What is read of a message."""

    subject: str
    headers: str
    body: str
    structure: str  # the types of its parts, names of attachments, hosts of links, HTML tags


class _Policy(Compat32):
    """Cuts headers short, since parsing their parameters is quadratic.

    It also hides the charsets of parameters: Python never forgets a codec name that it looked up.
    """

    def header_fetch_parse(self, name: str, value: str) -> str:
        value = value[:_LONGEST_HEADER]
        return _PARAMETER_CHARSET.sub(r"\1utf-8'", value) if "*" in value else value


_parser = BytesParser(policy=_Policy())


def read_mail(raw: str) -> Mail:
    r"""Read a message whose bytes were put into JSON as Latin-1 or as UTF-8. This never fails.

    >>> mail = read_mail("Subject: =?utf-8?q?caf=C3=A9?=\nContent-Type: text/html\n\n"
    ...                  "<a href='http://pills.example/x'>ch<b>ea</b>p</a>")
    >>> mail.subject, mail.body, mail.structure
    ('café', 'cheap', 'text/html a b pills.example')
    """
    raw = _ends_of(raw) if len(raw) > LONGEST_MAIL else raw
    try:
        data = raw.encode("latin-1")
    except UnicodeEncodeError:
        data = raw.encode(errors="replace")
    lines = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").lower()
    parts = lines.count(b"\ncontent-type")
    flat = (
        parts > MOST_PARTS
        or lines.count(b"\n--") > _MOST_BOUNDARIES
        or parts * lines.count(b"\n") > _MOST_PARTS_TIMES_LINES
    )
    try:
        return _summarise(_parser.parsebytes(data, headersonly=flat))
    except (RecursionError, ValueError, TypeError, LookupError):  # broken MIME is still mail
        return Mail("", "", _decode(data, None), "unreadable")


def _ends_of(raw: str) -> str:
    """Cut out the middle between two lines if it can, which leaves base64 readable."""
    head, tail = raw[: LONGEST_MAIL // 2], raw[-LONGEST_MAIL // 2 :]
    head_end = head.rfind("\n", -_LONGEST_LINE) + 1 or len(head)
    return head[:head_end] + tail[tail.find("\n", 0, _LONGEST_LINE) + 1 :]


def _summarise(message: Message) -> Mail:
    headers = [
        f"{name}: {_header(value)}"
        for name, value in message.items()[:_MOST_HEADERS]
        if not name.lower().startswith((*_VERDICT_HEADERS, "subject"))
    ]
    bodies, structure = [], []
    for part in message.walk():
        structure += [_header(part.get_content_type()), _header(part.get_filename(""))]
        if part.get_content_maintype() not in ("text", "multipart") or part.is_multipart():
            continue
        payload = part.get_payload(decode=True)
        text = _decode(payload if isinstance(payload, bytes) else b"", _charset(part))
        hosts = _LINK_HOST.findall(text)
        if part.get_content_subtype() == "html":
            structure += tag_names(text)
            text = visible_text(text)
        structure += hosts
        bodies.append(text)
    return Mail(
        _header(message.get("subject", "")),
        "\n".join(headers),
        "\n".join(bodies),
        " ".join(dict.fromkeys(filter(None, structure))),
    )


def _charset(part: Message) -> str | None:
    charset = part.get_param("charset")
    return charset[2] if isinstance(charset, tuple) else charset


def _header(value: str) -> str:
    text = value if value.isascii() else _decode(value.encode(errors="surrogateescape"), None)
    if "=?" not in text:
        return text
    try:
        words = decode_header(text)
    except HeaderParseError:
        return text
    return "".join(word if isinstance(word, str) else _decode(word, name) for word, name in words)


def _decode(data: bytes, charset: str | None) -> str:
    """Senders mislabel their text, but bytes that are valid UTF-8 are hardly ever anything else."""
    name = normalize_encoding((charset or "").lower())
    name = aliases.get(name, name)
    if not data.isascii():
        try:
            return data.decode()
        except UnicodeDecodeError:
            pass
    if name not in _CHARSETS or name in ("ascii", "utf_8", "rot_13") or name.endswith("_codec"):
        name = "cp1252"
    return data.decode(name, "replace").encode(errors="replace").decode()

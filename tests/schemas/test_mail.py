import base64
import random
import time
from email.message import EmailMessage

import pytest

from faust_sketch.schemas.mail import read_mail


def multipart():
    message = EmailMessage()
    message["From"], message["Subject"] = "Zoë <zoe@example.org>", "Скидка today"
    message["X-Spam-Status"] = "Yes"
    message.set_content("Ваш подарок", charset="koi8-r", cte="quoted-printable")
    page = (
        "<style>p {color: red}</style><p>fr<!-- x -->ee&nbsp;g<b>if</b>t</p>now"
        '<a href="https://bank.example@steal.example/login">!</a>'
    )
    message.add_alternative(page, subtype="html", cte="base64")
    message.add_attachment(b"secret bytes", "application", "zip", filename="für dich.zip")
    return message.as_bytes()


def test_parts_are_decoded_and_html_becomes_text():
    mail = read_mail(multipart().decode("latin-1"))
    assert mail.subject == "Скидка today"
    assert "Zoë" in mail.headers
    assert mail.body.split() == ["Ваш", "подарок", "free", "gift", "now!"]
    assert {"steal.example", "application/zip", "für", "text/html"} <= set(mail.structure.split())


def test_another_filters_verdict_is_not_read():
    assert "Spam" not in read_mail(multipart().decode("latin-1")).headers


@pytest.mark.parametrize(
    ("declared", "actual", "text"),
    [
        ("gb2312", "gb2312", "免费"),
        ("iso-2022-jp", "iso-2022-jp", "無料"),
        ("us-ascii", "utf-8", "café"),
        ("utf-8", "cp1252", "café"),
        ("no-such-charset", "cp1252", "café"),
        ("zlib", "cp1252", "café"),
    ],
)
def test_charsets_whether_or_not_they_are_declared_rightly(declared, actual, text):
    header = f"Content-Type: text/plain; charset={declared}\n"
    encoded = base64.b64encode(text.encode(actual)).decode()
    assert read_mail(f"{header}\n{text.encode(actual).decode('latin-1')}").body == text
    assert read_mail(f"{header}Content-Transfer-Encoding: base64\n\n{encoded}").body == text


def test_mail_that_was_already_decoded():
    assert read_mail("Subject: 免费\nContent-Type: text/plain; charset=big5\n\n大奖")[::2] == (
        "免费",
        "大奖",
    )


NESTED = "Content-Type: multipart/mixed; boundary=b{0}\n\n--b{0}\n"
HTML = "Content-Type: text/html\n\nprize "


@pytest.mark.parametrize(
    "raw",
    [
        "".join(map(NESTED.format, range(5000))) + "\nprize",
        "".join(map(NESTED.format, range(90))) + "\nprize" + "\n" * 900_000,
        NESTED.format(0) + "\nprize\n" + "--b0\n\n" * 100_000,
        'Content-Type: text/plain; a="' + ";" * 500_000 + "\n\nprize",
        "Subject: " + "=?utf-8?q?" * 50_000 + "\n\nprize",
        HTML + "<" * 900_000,
        HTML + "<p " * 300_000,
        HTML + "<!--<style" * 90_000,
        HTML + "&#" + "1" * 900_000,
        HTML + "<p hidden>" * 90_000,
        HTML + "<span display" + " " * 900_000 + ">",
    ],
    ids=range(11),
)
def test_mail_built_to_be_slow_is_still_read_quickly(raw):
    start = time.process_time()
    assert "prize" in read_mail(raw).body
    assert time.process_time() - start < 3


def test_damaged_mail_always_gives_valid_text():
    chance, original = random.Random(0), multipart()
    for _ in range(500):
        damaged = bytearray(original)
        for _ in range(20):
            damaged[chance.randrange(len(damaged))] = chance.choice(b"\n\r=?;'\"*:-\xff\x00a")
        assert "".join(read_mail(damaged.decode("latin-1"))).encode()


PADDING = "minutes of the meeting " * 500


@pytest.mark.parametrize(
    "element",
    [
        '<DIV style="color:red; DISPLAY : none"><div>{0}</div>{0}</div>',
        "<p hidden>{0}</p><td style='visibility:hidden'>{0}</td>",
        '<span style="font-size:0px">{0}</span><a style="opacity:0">{0}</a>',
    ],
)
def test_only_the_beginning_of_hidden_text_is_read(element):
    hidden = element.format(PADDING)
    body = read_mail(f"{HTML}{hidden}ca{hidden}sh {hidden}").body
    assert body.split() == ["prize", "cash", *PADDING[:200].split()]


@pytest.mark.parametrize(
    "element",
    [
        '<img style="display:none"><div>{}</div>',
        '<div style="display:none">{}',
        '<td style="font-size:0"><div style="font-size:13px">{}</div></td>',
        '<span class="hidden-xs" style="opacity:0.9;overflow: hidden;font-size:0.9em">{}</span>',
    ],
)
def test_text_that_may_be_visible_is_all_read(element):
    assert PADDING in read_mail(HTML + element.format(PADDING)).body


@pytest.mark.parametrize("kind", ["plain", "attached"])
def test_the_end_of_a_huge_mail_is_read(kind):
    message = EmailMessage()
    if kind == "plain":
        message.set_content("filler " * 300_000 + "prize", cte="base64")
    else:
        message.add_attachment(bytes(2_000_000), "image", "png")
        message.add_attachment("prize")
    assert read_mail(message.as_string()).body.split()[-1:] == ["prize"]

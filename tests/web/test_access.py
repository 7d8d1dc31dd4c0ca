import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from faust_sketch.errors import SettingsError
from faust_sketch.web.access import TOKEN_VARIABLE, guard, read_token

TOKEN_FILE_VARIABLE = "FAUST_SKETCH_TOKEN_FILE"


def status(host, token, path, **headers):
    """Ask a server on loopback that is guarded as if it listened on `host`."""

    async def answer(_):
        return web.Response()

    async def ask():
        app = web.Application(middlewares=[guard(host, token)])
        app.router.add_get(path, answer)
        async with TestClient(TestServer(app, host="127.0.0.1")) as client:
            return (await client.get(path, headers=headers)).status

    return asyncio.run(ask())


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "worker"])
@pytest.mark.parametrize("token", [None, ""])
def test_any_address_but_loopback_needs_a_token(host, token):
    with pytest.raises(SettingsError, match=TOKEN_VARIABLE):
        guard(host, token)


@pytest.mark.parametrize(
    ("given", "expected"),
    [("Bearer secret", 200), ("Bearer secre", 401), ("secret", 401), ("Bearer é", 401), ("", 401)],
)
def test_only_the_token_opens_the_metrics(given, expected):
    assert status("0.0.0.0", "secret", "/metrics", Authorization=given) == expected


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({}, 200),
        ({"Authorization": "Basic c2VjcmV0Og=="}, 401),  # as the user's name
        ({"Authorization": "Basic é"}, 401),
        ({"Host": "sketch.test", "Origin": "https://sketch.test"}, 200),
        ({"Host": "sketch.test", "Origin": "http://sketch.test:81"}, 403),
    ],
)
def test_a_browser_gives_the_token_as_a_password_but_not_for_another_site(headers, expected):
    headers = {"Authorization": "Basic YW5uOnNlY3JldA=="} | headers  # ann:secret
    assert status("0.0.0.0", "secret", "/metrics", **headers) == expected


@pytest.mark.parametrize("path", ["/health", "/ready"])
def test_health_checks_need_no_token(path):
    assert status("0.0.0.0", "secret", path) == 200


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({}, 200),
        ({"Host": "localhost:6066", "Origin": "http://localhost:6066"}, 200),
        ({"Origin": "https://example.com"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "example.com"}, 403),
        ({"Host": "example.com", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
    ],
)
def test_on_loopback_pages_of_other_sites_are_refused(headers, expected):
    assert status("127.0.0.1", None, "/metrics", **headers) == expected


@pytest.fixture
def token_file(tmp_path, monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    monkeypatch.setenv(TOKEN_FILE_VARIABLE, str(tmp_path / "token"))
    return tmp_path / "token"


def test_a_token_file_is_read_without_its_line_ending(token_file):
    token_file.write_bytes(b"secret\r\n")
    assert read_token() == "secret"


@pytest.mark.parametrize("content", [None, b"", b" \n", b"a\nb\n", b"\xff"])
def test_a_bad_token_file_never_means_no_token(token_file, content):
    if content is not None:
        token_file.write_bytes(content)
    with pytest.raises(SettingsError, match=TOKEN_FILE_VARIABLE):
        read_token()


def test_two_tokens_are_refused(token_file, monkeypatch):
    token_file.write_text("one")
    monkeypatch.setenv(TOKEN_VARIABLE, "other")
    with pytest.raises(SettingsError, match="unset one"):
        read_token()

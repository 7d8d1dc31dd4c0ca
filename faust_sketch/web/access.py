"""Who may ask: anyone on this machine if we listen on loopback, else whoever has the token."""

import base64
import contextlib
import hmac
import ipaddress

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from faust_sketch.environment import read_secret
from faust_sketch.errors import SettingsError

TOKEN_VARIABLE = "FAUST_SKETCH_TOKEN"

_OPEN_PATHS = ("/health", "/ready")
_ASK_FOR_TOKEN = "send Authorization: Bearer <token>, or in a browser give it as the password\n"
_CHALLENGES = [
    ("WWW-Authenticate", "Bearer"),
    ("WWW-Authenticate", 'Basic realm="faust-sketch", charset="UTF-8"'),
]


def read_token() -> str | None:
    """Take the token from the environment, or from the file that it names."""
    return read_secret(TOKEN_VARIABLE)


def guard(host: str, token: str | None) -> Middleware:
    """Make the check that every request passes."""
    if not token and not _is_loopback(host):
        raise SettingsError(
            "host", f"{host} can be reached from other machines; set {TOKEN_VARIABLE} to a secret"
        )

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path in _OPEN_PATHS:
            return await handler(request)
        # With a token too, since a browser sends the password that it was given along by itself.
        if _is_from_another_site(request):
            raise web.HTTPForbidden(text="not for pages on other sites\n")
        if token:
            if not hmac.compare_digest(_given_token(request), token.encode()):
                raise web.HTTPUnauthorized(text=_ASK_FOR_TOKEN, headers=_CHALLENGES)
        # A site can point its own name at loopback, and is then no other site to a browser.
        elif not _is_loopback(request.url.host or ""):
            raise web.HTTPForbidden(text="only for pages and programs on this machine\n")
        return await handler(request)

    return check


def _given_token(request: web.Request) -> bytes:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with contextlib.suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.encode(errors="replace") if scheme.lower() == "bearer" else b""


def _is_from_another_site(request: web.Request) -> bool:
    headers = request.headers
    if site := headers.get("Sec-Fetch-Site"):
        is_link = request.method == "GET" and headers.get("Sec-Fetch-Dest") == "document"
        return site not in ("same-origin", "none") and not (is_link and request.path == "/")
    # Browsers send only this over plain HTTP to another machine. A proxy may have added TLS.
    return "Origin" in headers and headers["Origin"].partition("://")[2] != request.host


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

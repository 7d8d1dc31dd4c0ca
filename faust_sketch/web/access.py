"""Who may ask: anyone on this machine if we listen on loopback, else whoever has the token."""

import hmac
import ipaddress
import os
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from faust_sketch.errors import SettingsError

TOKEN_VARIABLE = "FAUST_SKETCH_TOKEN"
TOKEN_FILE_VARIABLE = "FAUST_SKETCH_TOKEN_FILE"

_OPEN_PATHS = ("/health", "/ready")


def read_token() -> str | None:
    """Take the token from the environment, or from the file that it names."""
    token, path = os.environ.get(TOKEN_VARIABLE), os.environ.get(TOKEN_FILE_VARIABLE)
    if not path:
        return token
    if token:
        raise SettingsError(TOKEN_FILE_VARIABLE, f"is set, and so is {TOKEN_VARIABLE}; unset one")
    try:
        token = Path(path).read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", "not UTF-8")
        raise SettingsError(TOKEN_FILE_VARIABLE, f"cannot read {path}: {cause}") from None
    if len(token.splitlines()) != 1:
        raise SettingsError(TOKEN_FILE_VARIABLE, f"write a secret in {path}, on one line")
    return token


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
        if token:
            given = request.headers.get("Authorization", "").encode(errors="replace")
            if not hmac.compare_digest(given, f"Bearer {token}".encode()):
                raise web.HTTPUnauthorized(
                    text="send Authorization: Bearer <token>\n",
                    headers={"WWW-Authenticate": "Bearer"},
                )
        # A page on another site can make a browser call loopback, even under the site's own name.
        elif not _is_loopback(request.url.host or "") or _is_cross_site(request):
            raise web.HTTPForbidden(text="only for pages and programs on this machine\n")
        return await handler(request)

    return check


def _is_cross_site(request: web.Request) -> bool:
    return request.headers.get("Origin", f"http://{request.host}") != f"http://{request.host}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

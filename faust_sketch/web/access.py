"""Who may ask: anyone on this machine if we listen on loopback, else whoever has the token."""

import hmac
import ipaddress

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from faust_sketch.errors import SettingsError

TOKEN_VARIABLE = "FAUST_SKETCH_TOKEN"

_OPEN_PATHS = ("/health", "/ready")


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

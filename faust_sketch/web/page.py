"""The live page's files, and the headers that keep every answer from other sites."""

from pathlib import Path

from aiohttp import web

_FOLDER = Path(__file__).with_name("static")
# Not left to the system, whose table on Windows can call a module plain text.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def page_routes() -> list[web.RouteDef]:
    """Give each file a route of its own, so that no request names a path on disk."""
    return [
        _route("/" if file.name == "index.html" else f"/static/{file.name}", file)
        for file in _FOLDER.iterdir()
        if file.suffix in _TYPES
    ]


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    """Harden an answer, whichever route or refusal it comes from."""
    response.headers.update(_HEADERS)


def _route(path: str, file: Path) -> web.RouteDef:
    async def serve(_: web.Request) -> web.Response:
        body = file.read_bytes()
        return web.Response(body=body, content_type=_TYPES[file.suffix], charset="utf-8")

    return web.get(path, serve)

"""What all of `/api` shares: JSON answers, refusals and query parameters."""

from collections.abc import Collection
from datetime import UTC

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from faust_sketch.errors import InputError, SketchError
from faust_sketch.schemas.settings import suggest
from faust_sketch.schemas.times import NEVER, from_iso


class Refusal(SketchError):
    """An error with an HTTP status of its own. Any other `SketchError` is a 400."""

    def __init__(self, status: int, problem: str) -> None:
        super().__init__(problem)
        self.status = status


def answer(content: object, status: int = 200) -> web.Response:
    """Answer in JSON, where NaN is null."""
    body = msgspec.json.encode(content)
    return web.Response(body=body, status=status, content_type="application/json")


@web.middleware
async def explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Turn an error that the asker can act on into `{"error": ...}`."""
    try:
        return await handler(request)
    except web.HTTPNotFound:
        routes = (each for each in request.app.router.routes() if each.method != "HEAD")
        paths = [each.resource.canonical for each in routes if each.resource]
        known = ", ".join(path for path in paths if not path.startswith("/static/"))
        return answer({"error": f"no such path; choose from {known}"}, 404)
    except SketchError as error:
        return answer({"error": str(error)}, error.status if isinstance(error, Refusal) else 400)


class Parameters:
    """A request's query string. A misspelt name is refused, since it would widen the answer."""

    def __init__(self, request: web.Request, known: Collection[str]) -> None:
        self._query = request.query
        for name in self._query:
            if name not in known:
                raise InputError(f"unknown parameter {name[:50]!r}; {suggest(name, known)}")

    def text(self, name: str) -> str | None:
        """Give a parameter as it is."""
        return self._query.get(name)

    def names(self, name: str) -> list[str] | None:
        """Read a list with commas, which may be empty."""
        text = self.text(name)
        return None if text is None else [each for each in text.split(",") if each]

    def count(self, name: str, default: int, most: int) -> int:
        """Read a whole number."""
        text = self._query.get(name, str(default))
        if not (text.isdecimal() and len(text) < 10 and int(text) <= most):
            raise InputError(f"{name}: write a whole number from 0 to {most}")
        return int(text)

    def time(self, name: str, default: int) -> int:
        """Read an instant."""
        if (text := self.text(name)) is None:
            return default
        if (instant := from_iso(text, UTC)) == NEVER:
            raise InputError(f"{name}: write a time such as 2015-09-12T01:00:00Z, with + as %2B")
        return instant

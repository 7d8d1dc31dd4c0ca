"""Serve the live page, metrics and health checks."""

from collections.abc import Callable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from faust_sketch.errors import SettingsError
from faust_sketch.metrics import Metrics
from faust_sketch.web.access import guard, read_token
from faust_sketch.web.answers import explain_errors
from faust_sketch.web.page import add_headers, page_routes

_LARGEST_BODY = 50_000_000  # above what mail servers accept


class WebServer:
    """One worker's routes. More can be added to `routes` until it starts."""

    def __init__(self, metrics: Metrics, is_ready: Callable[[], bool]) -> None:
        self._metrics = metrics
        self._is_ready = is_ready
        self._runner: web.AppRunner | None = None
        self.url = ""
        self.routes = [
            *page_routes(),
            web.get("/metrics", self._scrape),
            web.get("/health", self._health),
            web.get("/ready", self._ready),
        ]

    async def start(self, host: str, port: int) -> None:
        """Listen. Port 0 takes any free one."""
        app = web.Application(
            client_max_size=_LARGEST_BODY, middlewares=[guard(host, read_token()), explain_errors]
        )
        app.on_response_prepare.append(add_headers)
        app.add_routes(self.routes)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, host, port).start()
        except OSError as error:
            problem = f"cannot listen on {host}:{port} ({error.strerror}); choose another port"
            raise SettingsError("port", problem) from None
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._runner.addresses[0][1]}"

    async def stop(self) -> None:
        """Stop listening."""
        if self._runner is not None:
            await self._runner.cleanup()

    async def _scrape(self, _: web.Request) -> web.Response:
        body = generate_latest(self._metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _health(self, _: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def _ready(self, _: web.Request) -> web.Response:
        if self._is_ready():
            return web.Response(text="ready\n")
        return web.Response(status=503, text="starting, rebalancing or restoring\n")

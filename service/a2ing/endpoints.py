"""/metrics, /healthz and /readyz."""

import functools
import threading
from collections.abc import Callable

import bottle
import waitress
from prometheus_client import CollectorRegistry, make_wsgi_app

from a2ing.errors import UserError
from a2ing.settings import Settings


def serve_in_background(
    settings: Settings,
    registry: CollectorRegistry,
    live: Callable[[], bool],
    ready: Callable[[], bool],
) -> None:
    probes = bottle.Bottle()
    probes.get("/healthz", callback=functools.partial(_probe, live, "the service loop is stuck"))
    probes.get("/readyz", callback=functools.partial(_probe, ready, "not serving; see the log"))
    probes.mount("/metrics", make_wsgi_app(registry))
    try:
        server = waitress.create_server(
            probes, host=settings.http_host, port=settings.http_port, threads=2
        )
    except (OSError, ValueError) as error:
        raise UserError(
            f"cannot listen on {settings.http_host}:{settings.http_port}: {error}. "
            "Choose another A2ING_HTTP_PORT or A2ING_HTTP_HOST"
        ) from None
    threading.Thread(target=server.run, daemon=True).start()


def _probe(passes: Callable[[], bool], complaint: str) -> bottle.HTTPResponse:
    text, status = ("ok", 200) if passes() else (complaint, 503)
    return bottle.HTTPResponse(f"{text}\n", status, content_type="text/plain")

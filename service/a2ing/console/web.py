"""The page's files and its JSON interface."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import bottle
import msgspec
from confluent_kafka import KafkaException

from a2ing.console.access import Access, Refused
from a2ing.console.desk import Answers, Look
from a2ing.console.overview import Correction, Rename
from a2ing.console.session import Session, Stopping, Views
from a2ing.errors import UserError

_STATIC = Path(__file__).with_name("static")
# Stated here, because what the system guesses for .js differs between machines.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}

_Body = TypeVar("_Body")


def application(session: Session, access: Access) -> bottle.Bottle:
    app = bottle.Bottle()

    def add_headers() -> None:
        bottle.response.headers.update(access.response_headers)

    def file(name: str = "index.html") -> Any:
        access.check_host(bottle.request.environ)
        return bottle.static_file(name, _STATIC, _MEDIA_TYPES.get(Path(name).suffix, "text/plain"))

    def ready() -> str:
        if session.trouble or not session.views:
            raise Refused(503, "not ready")
        return "ok\n"

    def api(method: str, name: str, handle: Callable[[Views], Any]) -> None:
        def respond() -> Any:
            access.check_host(bottle.request.environ)
            access.check_caller(bottle.request.environ)
            if (views := session.views) is None:
                raise Refused(503, session.trouble or "Reading the topics")
            return _json(handle(views))

        app.route(f"/api/{name}", method, respond)

    def queue(views: Views) -> dict[str, Any]:
        return views.desk.queue(_body(Look)) | {"name": session.name, "trouble": session.trouble}

    app.add_hook("after_request", add_headers)
    app.install(_explain_failures)
    app.get("/", callback=file)
    app.get("/static/<name>", callback=file)
    app.get("/healthz", callback=lambda: "ok\n")
    app.get("/readyz", callback=ready)
    api("POST", "queue", queue)
    api("POST", "answer", lambda views: views.desk.answer(_body(Answers)))
    api("POST", "undo", lambda views: views.desk.undo(_body(Answers)))
    api("GET", "overview", lambda views: views.overview.read())
    api("GET", "graph", lambda views: views.model.picture())
    api("POST", "rename", lambda views: views.overview.rename(_body(Rename)))
    api("POST", "correct", lambda views: views.overview.correct(_body(Correction)))
    return app


def _body(kind: type[_Body]) -> _Body:
    # Another site's form cannot send this type, and its scripts would need our consent to.
    if bottle.request.content_type.partition(";")[0] != "application/json":
        raise Refused(415, "send application/json")
    try:
        return msgspec.json.decode(bottle.request.body.read(), type=kind)
    except (ValueError, RecursionError) as error:
        raise UserError(f"the request is malformed: {error}") from None


def _json(content: Any, status: int = 200) -> bottle.HTTPResponse:
    body = msgspec.json.encode(content)
    return bottle.HTTPResponse(body, status, content_type="application/json")


def _explain_failures(handle: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(handle)
    def explaining(**arguments: Any) -> Any:
        try:
            return handle(**arguments)
        except Refused as refusal:
            return _json({"error": str(refusal)}, refusal.status)
        except UserError as error:
            return _json({"error": str(error)}, 400)
        except KafkaException as failure:
            return _json({"error": f"Kafka failed: {failure.args[0].str()}"}, 503)
        except Stopping:
            return _json({"error": "the console is stopping"}, 503)

    return explaining

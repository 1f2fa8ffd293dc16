"""The page's files and its JSON interface."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bottle
import msgspec
from confluent_kafka import KafkaException

from a2ing.console.access import Access, Refused
from a2ing.console.changes import Span, Submission
from a2ing.console.graph import ChosenNode
from a2ing.console.labels import OneLabel, Search
from a2ing.console.predict import Trial
from a2ing.console.queue import Poll
from a2ing.console.session import Session, Stopping, Views
from a2ing.errors import Unavailable, UserError
from a2ing.learning import JUNK

_STATIC = Path(__file__).with_name("static")
# Stated here, because what the system guesses for .js differs between machines.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_FLAGS = {"": True, "1": True, "true": True, "0": False, "false": False}

# The model's figures are NumPy's numbers.
_ENCODER = msgspec.json.Encoder(enc_hook=lambda number: number.item())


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

    def admit() -> None:
        access.check_host(bottle.request.environ)
        access.check_caller(bottle.request.environ)

    def describe_session() -> Any:
        """Needs no Kafka, so that a token can be checked at any time."""
        admit()
        person = access.person(bottle.request.environ)
        signing = {"person": person, "sign_out_url": access.sign_out_url}
        return _json({"name": session.name, "junk": JUNK, **signing})

    def api(method: str, name: str, handle: Callable[[Views], Any]) -> None:
        def respond() -> Any:
            admit()
            if (views := session.views) is None:
                raise Refused(503, session.trouble or "reading the topics")
            return _json(handle(views))

        app.route(f"/api/{name}", method, respond)

    def poll(views: Views) -> dict[str, Any]:
        trouble = session.trouble or session.service_trouble
        return views.queue.poll(_body(Poll)) | {"trouble": trouble}

    def submit(views: Views) -> dict[str, Any]:
        submission, person = _body(Submission), access.person(bottle.request.environ)
        if session.trouble:
            raise Refused(503, session.trouble)
        return views.changes.submit(submission, person)

    def predict(views: Views) -> Any:
        explain = bottle.request.query.get("explain", "false").lower()
        if explain not in _FLAGS:
            raise UserError("`explain` must be true or false")
        return views.predictor.predict(_raw_body(), _FLAGS[explain])

    app.add_hook("after_request", add_headers)
    app.install(_explain_failures)
    app.get("/", callback=file)
    app.get("/static/<name:path>", callback=file)
    app.get("/healthz", callback=lambda: "ok\n")
    app.get("/readyz", callback=ready)
    app.get("/api/session", callback=describe_session)
    api("POST", "predict", predict)
    api("POST", "poll", poll)
    api("POST", "changes", submit)
    api("POST", "revert-plan", lambda views: views.changes.preview(_body(Span)))
    api("POST", "labels", lambda views: views.labels.search(_body(Search)))
    api("POST", "label", lambda views: views.labels.one(_body(OneLabel)))
    api("GET", "overview", lambda views: views.overview.read())
    api("GET", "graph", lambda views: views.graph.picture())
    api("POST", "region", lambda views: views.graph.region(_body(ChosenNode)))
    api("POST", "try", lambda views: views.predictor.trial(_body(Trial)))
    return app


def _raw_body() -> bytes:
    # Bottle's own reader would put a large body in a temporary file.
    body: bytes = bottle.request.environ["wsgi.input"].read()
    return body


def _body[Body](kind: type[Body]) -> Body:
    # Another site's form cannot send this type, and its scripts would need our consent to.
    if bottle.request.content_type.partition(";")[0] != "application/json":
        raise Refused(415, "send application/json")
    try:
        return msgspec.json.decode(_raw_body(), type=kind)
    except (ValueError, RecursionError) as error:
        raise UserError(f"the request is malformed: {error}") from None


def _json(content: Any, status: int = 200) -> bottle.HTTPResponse:
    body = _ENCODER.encode(content)
    return bottle.HTTPResponse(body, status, content_type="application/json")


def _explain_failures(handle: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(handle)
    def explaining(**arguments: Any) -> Any:
        try:
            return handle(**arguments)
        except Refused as refusal:
            return _json({"error": str(refusal)}, refusal.status)
        except Unavailable as error:
            return _json({"error": str(error)}, 503)
        except UserError as error:
            return _json({"error": str(error)}, 400)
        except KafkaException as failure:
            return _json({"error": f"Kafka failed: {failure.args[0].str()}"}, 503)
        except Stopping:
            return _json({"error": "the console is stopping"}, 503)

    return explaining

"""Running the console: a web server, and a thread that follows the topics."""

import contextlib
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import waitress
from waitress import wasyncore

from a2ing.console.access import Access
from a2ing.console.session import Session
from a2ing.console.web import application
from a2ing.errors import UserError
from a2ing.settings import Settings

MAX_BODY_BYTES = 4 * 2**20
_STOP_SECONDS = 0.25


@dataclass(frozen=True)
class Running:
    url: str
    following: Future[None]  # done only if something went wrong for good


@contextlib.contextmanager
def serving(settings: Settings, access: Access, embedded: bool = False) -> Iterator[Running]:
    """`embedded` is for the demo's broker, which cannot describe its topics or groups."""
    session = Session(settings, access, embedded)
    connections: dict[int, Any] = {}
    server = waitress.create_server(
        application(session, access),
        map=connections,
        sockets=[_listen(access)],
        threads=8,
        max_request_body_size=MAX_BODY_BYTES,
        # Past these, waitress writes temporary files, and a pod's file system may be read-only.
        inbuf_overflow=MAX_BODY_BYTES + 1,
        outbuf_overflow=2**31,
        connection_limit=200,
    )
    stopping = threading.Event()
    host = f"[{access.host}]" if ":" in access.host else access.host
    with ThreadPoolExecutor(2) as threads:
        threads.submit(_serve, connections, stopping)
        try:
            yield Running(f"http://{host}:{server.effective_port}/", threads.submit(session.run))
        finally:
            # Answers that are being written finish first.
            server.task_dispatcher.shutdown()
            stopping.set()
            session.stop()


def _serve(connections: dict[int, Any], stopping: threading.Event) -> None:
    """Waitress's own loop can only be ended by closing its sockets under it."""
    while not stopping.is_set():
        wasyncore.loop(_STOP_SECONDS, use_poll=True, map=connections, count=1)
    wasyncore.close_all(connections)


def _listen(access: Access) -> socket.socket:
    family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
    try:
        return socket.create_server((access.host, access.port), family=family)
    except OSError as error:
        raise UserError(
            f"cannot listen on {access.host}:{access.port}: {error.strerror}. "
            "Choose another --port or --host"
        ) from None

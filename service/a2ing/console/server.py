"""Running the console: a web server, and a thread that follows the topics."""

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import waitress

from a2ing.console.access import Access
from a2ing.console.session import Session
from a2ing.console.web import application
from a2ing.errors import UserError
from a2ing.settings import Settings

_MAX_BODY_BYTES = 256 * 1024


@dataclass(frozen=True)
class Running:
    url: str
    following: Future[None]  # done only if something went wrong for good


@contextlib.contextmanager
def serving(settings: Settings, access: Access) -> Iterator[Running]:
    session = Session(settings, access)
    # One address, where the name would stand for two and give each its own free port.
    host = "127.0.0.1" if access.host == "localhost" else access.host
    try:
        server = waitress.create_server(
            application(session, access),
            host=host,
            port=access.port,
            threads=8,
            max_request_body_size=_MAX_BODY_BYTES,
        )
    except (OSError, ValueError) as error:
        raise UserError(
            f"cannot listen on {host}:{access.port}: {error}. Choose another --port or --host"
        ) from None
    threading.Thread(target=server.run, daemon=True).start()
    url = f"http://{f'[{host}]' if ':' in host else host}:{server.effective_port}/"
    with ThreadPoolExecutor(1) as thread:
        try:
            yield Running(url, thread.submit(session.run))
        finally:
            session.stop()

"""Who may use the console, and what its page may load.

The token travels in a header, never in a cookie, so no other site can borrow it. Without a token
the console listens on loopback and answers only to loopback names, which defeats DNS rebinding.
"""

import hmac
import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import SplitResult

from a2ing.errors import UserError
from a2ing.messages.schemas import MAX_NAME_LENGTH

MIN_TOKEN_LENGTH = 16
_IMAGE_HOST = re.compile(r"(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*(:[0-9]{1,5})?")
_HOST_HEADER = re.compile(r"(?:\[([0-9a-f:]+)\]|([a-z0-9.-]+))(?::[0-9]+)?")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Refused(Exception):
    def __init__(self, status: int, cause: str) -> None:
        super().__init__(cause)
        self.status = status


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    port: int = 8080
    token: str | None = field(default=None, repr=False)
    image_hosts: tuple[str, ...] = ()
    user_header: str | None = None
    sign_out_url: str | None = None

    def __post_init__(self) -> None:
        if self.token is None and not _is_loopback(self.host):
            raise UserError(
                f"listening on {self.host} lets others read your records and label them; "
                "set A2ING_CONSOLE_TOKEN, for example to the output of `openssl rand -hex 16`"
            )
        if self.token is not None and not re.fullmatch(f"[!-~]{{{MIN_TOKEN_LENGTH},}}", self.token):
            raise UserError(
                f"the console's token needs at least {MIN_TOKEN_LENGTH} ASCII characters and no "
                "spaces; `openssl rand -hex 16` makes one"
            )
        for host in self.image_hosts:
            if not _IMAGE_HOST.fullmatch(host):
                raise UserError(
                    f"{host!r} in A2ING_CONSOLE_IMAGE_HOSTS is not a host; write it like "
                    "images.example.com, *.example.com or example.com:8443"
                )
        if self.user_header is not None and not re.fullmatch("[A-Za-z0-9-]+", self.user_header):
            raise UserError(
                f"{self.user_header!r} in A2ING_CONSOLE_USER_HEADER is not a header's name; write "
                "it like X-Forwarded-Email, with no underscores"
            )
        if self.sign_out_url is not None and not re.match("https?://|/", self.sign_out_url):
            raise UserError("A2ING_CONSOLE_SIGN_OUT_URL must start with https://, http:// or /")

    def check_host(self, environ: Mapping[str, str]) -> None:
        named = _HOST_HEADER.fullmatch(environ.get("HTTP_HOST", "").lower())
        if self.token is None and not (named and _is_loopback(named[1] or named[2])):
            raise Refused(403, "without a token the console answers only as localhost")

    def check_caller(self, environ: Mapping[str, str]) -> None:
        if _is_cross_site(environ):
            raise Refused(403, "requests from other sites are refused")
        given = environ.get("HTTP_AUTHORIZATION", "").encode(errors="replace")
        if self.token and not hmac.compare_digest(given, f"Bearer {self.token}".encode()):
            raise Refused(401, "the token is missing or wrong")

    def person(self, environ: Mapping[str, str]) -> str | None:
        """The name that the sign-in proxy gives, or None if people give their own."""
        if self.user_header is None:
            return None
        value = environ.get("HTTP_" + self.user_header.upper().replace("-", "_"), "")
        # WSGI hands a header's bytes over as Latin-1.
        name = value.encode("latin-1").decode(errors="replace").strip()[:MAX_NAME_LENGTH]
        if not name:
            raise Refused(403, f"the sign-in proxy did not send the header {self.user_header}")
        return name

    def allows_image(self, url: SplitResult) -> bool:
        default = _DEFAULT_PORTS[url.scheme]
        for allowed in self.image_hosts:
            name, _, port = allowed.partition(":")
            host = url.hostname or ""
            matches = host.endswith(name[1:]) if name.startswith("*") else host == name
            if matches and int(port or default) == (url.port or default):
                return True
        return False

    @property
    def response_headers(self) -> dict[str, str]:
        images = [f"{scheme}://{host}" for host in self.image_hosts for scheme in _DEFAULT_PORTS]
        policy = [
            "default-src 'none'",
            "script-src 'self'",
            "style-src 'self'",
            "connect-src 'self'",
            " ".join(["img-src data:", *images]),
            "base-uri 'none'",
            "form-action 'none'",
            "frame-ancestors 'none'",
            "require-trusted-types-for 'script'",
        ]
        return {
            "Content-Security-Policy": "; ".join(policy),
            "Cache-Control": "no-store",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }


def _is_cross_site(environ: Mapping[str, str]) -> bool:
    # Browsers send Sec-Fetch-Site to https and loopback. It holds behind a proxy that changes Host.
    if site := environ.get("HTTP_SEC_FETCH_SITE"):
        return site not in ("same-origin", "none")
    origin = environ.get("HTTP_ORIGIN")
    return origin is not None and origin.partition("://")[2] != environ.get("HTTP_HOST")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

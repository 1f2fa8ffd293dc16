"""A record's `meta` as the parts that the page shows: texts, links and images."""

import base64
import itertools
import re
from collections.abc import Iterator
from typing import Any, Literal
from urllib.parse import urlsplit

from msgspec import Struct

from a2ing.console.access import Access
from a2ing.messages.schemas import MAX_META_DEPTH

_MAX_PARTS = 100
_INLINE_IMAGE = re.compile(r"data:image/(png|jpeg|gif|webp|avif|bmp);base64,[A-Za-z0-9+/=\s]+")
_IMAGE_NAME = re.compile(r"image|img|photo|picture|thumb", re.IGNORECASE)
_IMAGE_PATH = re.compile(r"\.(png|jpe?g|gif|webp|avif|bmp|svg)$", re.IGNORECASE)
_SIGNATURES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif"}


class Part(Struct):
    kind: Literal["text", "link", "image", "blocked-image"]
    name: str
    value: str


def parts(meta: Any, access: Access) -> list[Part]:
    leaves = _leaves(meta, ())
    shown = [_part(name, value, access) for name, value in itertools.islice(leaves, _MAX_PARTS)]
    if more := sum(1 for _ in leaves):
        shown.append(Part("text", "", f"and {more} more fields"))
    return shown


def _leaves(value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    if len(path) > MAX_META_DEPTH:
        yield ".".join(path), "…"
    elif isinstance(value, list) and value and all(type(each) in (int, float) for each in value):
        yield ".".join(path), ", ".join(map(str, value))
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _leaves(inner, (*path, str(key)[:80]))
    elif value is not None:
        yield ".".join(path), value


def _part(name: str, value: Any, access: Access) -> Part:
    if isinstance(value, bytes):
        for signature, kind in _SIGNATURES.items():
            if value.startswith(signature):
                encoded = base64.b64encode(value).decode()
                return Part("image", name, f"data:image/{kind};base64,{encoded}")
        return Part("text", name, value.decode(errors="replace"))
    text = str(value)
    if _INLINE_IMAGE.fullmatch(text):
        return Part("image", name, text)
    if re.fullmatch(r"https?://[^\s\\]+", text):
        try:
            url = urlsplit(text)
            if not (_IMAGE_NAME.search(name) or _IMAGE_PATH.search(url.path)):
                return Part("link", name, text)
            return Part("image" if access.allows_image(url) else "blocked-image", name, text)
        except ValueError:
            pass
    return Part("text", name, text)

"""A record and its `meta` as the parts that the page shows: texts, links and images."""

import base64
import re
from collections.abc import Iterator
from typing import Any, Literal
from urllib.parse import urlsplit

from msgspec import Struct

from a2ing.console.access import Access
from a2ing.messages.schemas import MAX_META_DEPTH

_MAX_PARTS = 200
_MAX_LEADING = 3
_BRIEF_LENGTH = 300
_BRIEF_FIELDS = 12
_PROMINENT = ("main", "log", "image")
_MAIN_NAME = re.compile(
    "|text|question|message|msg|body|content|description|title|subject|log|line", re.IGNORECASE
)
_LOG_NAME = re.compile("log|line", re.IGNORECASE)
_LOG_LINE = re.compile(r"\b(TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b|^.{0,40}\d\d:\d\d:\d\d")
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]")
_INLINE_IMAGE = re.compile(r"data:image/(png|jpeg|gif|webp|avif|bmp);base64,[A-Za-z0-9+/=\s]+")
_IMAGE_NAME = re.compile(r"image|img|photo|picture|thumb", re.IGNORECASE)
_IMAGE_PATH = re.compile(r"\.(png|jpe?g|gif|webp|avif|bmp|svg)$", re.IGNORECASE)
_SIGNATURES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif"}


class Part(Struct):
    kind: Literal["main", "log", "text", "link", "image", "blocked-image"]
    name: str
    value: str


def parts(meta: Any, record: Any, access: Access) -> list[Part]:
    """The texts that lead come first. `record` is the text or the fields that were encoded."""
    leaves = list(_leaves(meta, ()))
    if isinstance(record, str):
        if not any(isinstance(value, str) and value.startswith(record) for _, value in leaves):
            leaves.insert(0, ("text", record))
    elif record is not None:
        names = {name for name, _ in leaves}
        leaves += [leaf for leaf in _leaves(record, ()) if leaf[0] not in names]
    everything = [_part(name, value, access) for name, value in leaves]
    for part in _leading(everything, record):
        is_log = _LOG_NAME.fullmatch(_last_name(part)) or _LOG_LINE.search(part.value[:200])
        part.kind = "log" if is_log else "main"
    everything.sort(key=lambda part: part.kind not in _PROMINENT)
    if (more := len(everything) - _MAX_PARTS) > 0:
        everything[_MAX_PARTS:] = [Part("text", "…", f"and {more} more fields")]
    return everything


def in_brief(parts: list[Part]) -> list[Part]:
    """Enough for one line of a list."""
    images = [part for part in parts if part.kind == "image"][:1]
    texts = [part for part in parts if part.kind in ("main", "log")]
    return images + [
        Part(part.kind, part.name, part.value[:_BRIEF_LENGTH])
        for part in texts or ([] if images else parts[:_BRIEF_FIELDS])
    ]


def _leading(everything: list[Part], record: Any) -> list[Part]:
    """The encoded text and those with telling names; failing that, the one most like prose."""
    texts = [part for part in everything if part.kind == "text" and part.value.strip()]
    encoded = [part for part in texts if isinstance(record, str) and part.value.startswith(record)]
    named = [part for part in texts if _MAIN_NAME.fullmatch(_last_name(part))]
    named.sort(key=lambda part: part.name.count("."))
    if encoded or named:
        return (encoded[:1] + named)[:_MAX_LEADING]
    if any(part.kind == "image" for part in everything):
        return []
    wordiest = max(texts, key=_word_count, default=None)
    # Named numbers and categories have no headline.
    return [wordiest] if wordiest and (_word_count(wordiest) >= 3 or len(everything) == 1) else []


def _last_name(part: Part) -> str:
    return part.name.rpartition(".")[2]


def _word_count(part: Part) -> float:
    """Less the tokens that are not words, of which a user agent or a URL is made."""
    tokens = part.value.split()
    words = sum(token.rstrip(".,;:!?").isalpha() for token in tokens)
    if not part.value.isascii():  # some scripts put no spaces between words
        words += len(_UNSPACED.findall(part.value)) // 2
    return words - max(0, len(tokens) - words) / 2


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
    if isinstance(value, float):
        value = round(value, 6) if abs(value) >= 1e-3 else f"{value:.4g}"
    text = str(value).lower() if isinstance(value, bool) else str(value)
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

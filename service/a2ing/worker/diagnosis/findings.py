from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """After a failure the service would not start, or would refuse records."""

    level: Literal["ok", "warning", "FAILED"]
    text: str


def ok(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str) -> Finding:
    return Finding("warning", text)


def failure(text: str) -> Finding:
    return Finding("FAILED", text)

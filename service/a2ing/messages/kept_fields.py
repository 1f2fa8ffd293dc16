"""What is shown, and what is stored, of a record of named fields."""

import contextlib
from typing import Any

import structlog

from a2ing.encoders.base import check_text
from a2ing.encoders.paths import look_up
from a2ing.errors import UserError
from a2ing.messages.formats import JSON, MSGPACK
from a2ing.messages.meta import check_meta

log = structlog.get_logger()

_RECORDS_BEFORE_WARNING = 1000


class KeptFields:
    def __init__(self, paths: list[str], id_field: str) -> None:
        self._paths = self._never_seen = paths
        self._records_seen = 0
        self._left_out = {"id", "meta", id_field} - {path.partition(".")[0] for path in paths}

    def of(self, data: dict[Any, Any]) -> tuple[dict[str, Any], dict[Any, Any]]:
        """The fields that are read, to show; and all of them, so that a rebuild can read more."""
        read = {path: look_up(data, path) for path in self._paths}
        for path, value in read.items():
            if type(value) is str:
                read[path] = check_text(value)
        _check_storable(read)
        if self._never_seen:
            self._note_seen(read)
        record = {name: value for name, value in data.items() if name not in self._left_out}
        with contextlib.suppress(UserError):
            _check_storable(record)
            return read, record
        return read, read

    def _note_seen(self, read: dict[str, Any]) -> None:
        """A misspelt field is missing from every record, which no single record shows."""
        self._never_seen = [path for path in self._never_seen if read[path] is None]
        self._records_seen += 1
        if self._never_seen and self._records_seen == _RECORDS_BEFORE_WARNING:
            log.warning(
                "these fields are missing from every record so far; check A2ING_FIELDS",
                fields=self._never_seen,
                records=self._records_seen,
            )


def _check_storable(fields: dict[Any, Any]) -> None:
    for format in (MSGPACK, JSON):
        check_meta(fields, format, "the record")

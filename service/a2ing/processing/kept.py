"""What is kept of a record that is asked about or labelled."""

from typing import Any

from a2ing.encoders import Encoder, parse_fields
from a2ing.encoders.paths import look_up
from a2ing.settings import Settings
from a2ing.state.examples import pack_content


def kept_content(record: Any, meta: Any, encoder: Encoder, settings: Settings) -> bytes:
    """Without A2ING_KEEP_META, only what the encoder reads."""
    if settings.keep_meta:
        return pack_content(record, meta)
    if isinstance(record, dict) and encoder.fields:
        record = {field.path: look_up(record, field.path) for field in parse_fields(encoder.fields)}
    return pack_content(record, None)

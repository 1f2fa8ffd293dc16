"""Labels are text, and spellings that a person cannot tell apart name one class."""

import unicodedata
from collections.abc import Iterable

import numpy as np

from a2ing.errors import UserError

MAX_LABEL_LENGTH = 256
JUNK = "\0junk"  # the label of a record that belongs to no class

_SPACES = str.maketrans("\u00a0\u2007\u202f", "   ", "\u200b\ufeff")


def normalise_label(value: object) -> str:
    """Return the class name that `value` stands for.

    >>> normalise_label(7), normalise_label(7.0), normalise_label(" 7 ")
    ('7', '7', '7')
    """
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    if isinstance(value, str):
        text = unicodedata.normalize("NFC", str(value).translate(_SPACES)).strip()
    elif isinstance(value, bool | np.bool_):
        text = "true" if value else "false"
    elif isinstance(value, int | np.integer) or whole:
        text = str(int(value))  # type: ignore[call-overload]
    else:
        raise UserError(f"a label must be text, a whole number or a boolean, not {value!r:.40}")
    if not text:
        raise UserError("a label must not be empty")
    if text == JUNK:
        raise UserError(f"the label {JUNK!r} is reserved for junk")
    if len(text) > MAX_LABEL_LENGTH:
        raise UserError(f"a label has {len(text)} characters; the limit is {MAX_LABEL_LENGTH}")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise UserError(f"the label {text!r:.40} is not valid Unicode") from error
    return text


def check_labels(labels: Iterable[object], rows: int) -> list[str]:
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        raise UserError("labels must be a list with one label per row")
    if getattr(labels, "ndim", 1) == 2:  # iterating a DataFrame would give its column names
        labels = np.asarray(labels, object).tolist()
    names = [_name(label) for label in labels]
    if len(names) != rows:
        raise UserError(f"got {len(names)} labels for {rows} rows")
    return names


def _name(label: object) -> str:
    if isinstance(label, list) and len(label) == 1:
        label = label[0]
    return JUNK if isinstance(label, str) and label == JUNK else normalise_label(label)

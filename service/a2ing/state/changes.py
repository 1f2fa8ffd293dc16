"""What a message of the labels topic comes to. The journal and the label store hold these.

Tags and field names are part of the stored format. Times are seconds since 1970 (UTC).
"""

from msgspec import Struct

from a2ing.state.examples import Example


class Answer(Example, tag="answer", kw_only=True):
    """A record's first label."""

    key: int
    label: str
    by: str | None = None
    at: float = 0


class Correction(Struct, tag="correction"):
    """A later label. A revert sets `restores` to the number of the version that it goes back to."""

    key: int
    label: str
    by: str | None = None
    at: float = 0
    restores: int | None = None


class Retraction(Struct, tag="retraction"):
    key: int


class Renamed(Struct, tag="renamed"):
    """A merge, if there is a class `new` already."""

    old: str
    new: str
    by: str | None = None
    at: float = 0
    merged: bool = False


class Skip(Struct, tag="skip"):
    """A person declined to label this record."""

    key: int
    example: Example


class Refusal(Struct, tag="refusal"):
    """The message at this place got a dead letter."""

    partition: int
    offset: int
    error: str


Change = Answer | Correction | Retraction | Renamed | Skip | Refusal

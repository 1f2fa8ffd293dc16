"""Times on the command line."""

from datetime import datetime

import click


def iso_8601(text: str) -> float:
    """Seconds since 1970. A time without a zone is local, as the standard says."""
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError, OverflowError:
        raise click.BadParameter(
            f"{text!r} is not an ISO 8601 time, such as 2027-01-04T14:30Z."
        ) from None

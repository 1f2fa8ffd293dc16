"""Errors whose text is meant for the person running the program."""


class UserError(ValueError):
    """Names the cause and, where there is one, the remedy. Shown without a traceback."""


class UnreadableState(UserError):
    """Stored bytes are damaged, or are not a2ing's."""


class UnknownFormatVersion(UserError):
    """Stored bytes are intact but come from a later release, so falling back would lose data."""


class Unavailable(Exception):
    """A service that records depend on does not answer. Nothing is wrong with them: try again.

    Not a UserError, so that no handler of bad input turns it into a dead letter.
    """

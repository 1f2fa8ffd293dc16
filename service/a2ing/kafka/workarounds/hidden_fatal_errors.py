"""A producer that meets a fatal error goes on to run its delivery callbacks with that error set.

Python then raises a SystemError in its place. Seen with confluent-kafka 2.16. No report was found.
"""

import contextlib
from collections.abc import Iterator

from confluent_kafka import KafkaException


@contextlib.contextmanager
def unwrapped() -> Iterator[None]:
    try:
        yield
    except SystemError as error:
        if isinstance(error.__cause__, KafkaException):
            raise error.__cause__ from None
        raise

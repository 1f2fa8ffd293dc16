"""The admin client keeps a former leader's epoch, or a dead broker, until it fetches metadata.

No report was found. https://github.com/confluentinc/librdkafka/issues/4620 describes the like in
the consumer.
"""

from collections.abc import Callable
from typing import TypeVar

from confluent_kafka import KafkaException

_Answer = TypeVar("_Answer")


def ask_again_after(refresh: Callable[[], object], ask: Callable[[], _Answer]) -> _Answer:
    try:
        return ask()
    except KafkaException:
        refresh()
        return ask()

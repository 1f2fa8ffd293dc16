"""The admin client keeps a former leader's epoch, or a dead broker, until it fetches metadata.

No report was found. https://github.com/confluentinc/librdkafka/issues/4620 describes the like in
the consumer.
"""

from collections.abc import Callable

from confluent_kafka import KafkaException


def ask_again_after[Answer](refresh: Callable[[], object], ask: Callable[[], Answer]) -> Answer:
    try:
        return ask()
    except KafkaException:
        refresh()
        return ask()

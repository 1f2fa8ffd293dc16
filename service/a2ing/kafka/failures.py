"""Which Kafka errors only an operator can mend, and what to tell them."""

import contextlib
from collections.abc import Iterator

from confluent_kafka import KafkaError, KafkaException

from a2ing.errors import UserError

_GRANT = "grant the ACLs listed in docs/deploy.md (`a2ing doctor` names those that are missing)"
_RAISE_LIMIT = "raise max.message.bytes on a2ing's topics to Kafka's default, 1048588"
_REMEDIES = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED: _GRANT,
    KafkaError.GROUP_AUTHORIZATION_FAILED: _GRANT,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED: _GRANT,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED: _GRANT,
    KafkaError.MSG_SIZE_TOO_LARGE: _RAISE_LIMIT,
    KafkaError.RECORD_LIST_TOO_LARGE: _RAISE_LIMIT,
    KafkaError.INVALID_RECORD: "a2ing's output topics need cleanup.policy=delete",
    KafkaError.INVALID_TRANSACTION_TIMEOUT: "lower A2ING_KAFKA_TRANSACTION_TIMEOUT_MS",
    KafkaError.INVALID_SESSION_TIMEOUT: "set A2ING_KAFKA_SESSION_TIMEOUT_MS to what it allows",
}


def raise_if_permanent(error: KafkaError) -> None:
    if remedy := _REMEDIES.get(error.code()):
        raise UserError(f"Kafka refused: {error.str()}; {remedy}") from None


def is_unsupported(error: KafkaError) -> bool:
    """Trust it only at start: the client also says so of a broker that it has just lost."""
    return error.code() in (KafkaError._UNSUPPORTED_FEATURE, KafkaError.UNSUPPORTED_VERSION)


def raise_if_no_transactions(error: KafkaError) -> None:
    if is_unsupported(error):
        raise UserError(
            f"this broker lacks transactions ({error.str()}), and exactly-once processing rests on "
            "them; use a cluster, or a tier of your provider, that has them"
        ) from None


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """For commands that run once, and so do not retry."""
    try:
        yield
    except KafkaException as failure:
        raise_if_permanent(failure.args[0])
        raise UserError(f"Kafka failed: {failure.args[0].str()}; try again") from None

"""Messages carry no column names, so the file commands keep them in a small topic."""

import msgspec
from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.cimpl import NewTopic

from a2ing import storage
from a2ing.errors import UnreadableState, UserError
from a2ing.files.source import Layout
from a2ing.kafka.clients import ADMIN_TIMEOUT_SECONDS, Clients
from a2ing.kafka.reader import Reader
from a2ing.kafka.writer import Writer
from a2ing.processing.records import Outgoing

_KEY = b"layout"


def columns_topic(clients: Clients) -> str:
    return f"{clients.settings.name}.columns"


def load_layout(clients: Clients, dimension: int) -> Layout:
    """What is recorded for vectors of that length, which may be nothing but the length."""
    if (
        columns_topic(clients)
        not in clients.admin.list_topics(timeout=ADMIN_TIMEOUT_SECONDS).topics
    ):
        return Layout(dimension)
    with Reader(clients, columns_topic(clients)) as reader:
        reader.rewind()
        values = [record.value() for record in reader.read_to_end() if record.key() == _KEY]
    if not values:
        return Layout(dimension)
    try:
        layout = msgspec.convert(storage.unpack(values[-1] or b""), Layout)
    except (UnreadableState, msgspec.ValidationError) as error:
        raise UserError(f"cannot read {reader.topic} ({error}); delete that topic") from error
    return layout if layout.dimension == dimension else Layout(dimension)


def store_layout(clients: Clients, layout: Layout) -> None:
    name = columns_topic(clients)
    replicas = min(3, len(clients.admin.list_topics(timeout=ADMIN_TIMEOUT_SECONDS).brokers))
    topic = NewTopic(name, 1, replicas, config={"cleanup.policy": "compact"})
    try:
        clients.admin.create_topics([topic], request_timeout=ADMIN_TIMEOUT_SECONDS)[name].result()
    except KafkaException as failure:
        if failure.args[0] != KafkaError.TOPIC_ALREADY_EXISTS:
            raise
    writer = Writer(clients, {"message.timeout.ms": ADMIN_TIMEOUT_SECONDS * 1000})
    writer.send([Outgoing(name, _KEY, storage.pack(msgspec.to_builtins(layout)))])
    writer.flush()

"""One message at a time through an `InputReader`. Maps are sent as msgpack."""

import msgpack

from a2ing import encoders
from a2ing.messages.inputs import InputReader
from a2ing.settings import Settings


def reader_for(encoder="vector", fields=None, dimension=4, **settings):
    dimension = dimension if encoder == "vector" else None
    return InputReader(Settings(**settings), encoders.load(encoder, fields, dimension))


def as_value(message):
    return msgpack.packb(message) if isinstance(message, dict) else message


def feature(reader, message):
    return reader.features([(as_value(message), None)])[0]


def label(reader, message):
    return reader.labels([(as_value(message), None)])[0]

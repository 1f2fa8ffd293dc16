"""Endless digits for a deployment that runs elsewhere, such as the Compose stack."""

import contextlib
import itertools
import threading

from a2ing.demo.digits import Digits, picture
from a2ing.errors import UserError
from a2ing.kafka.clients import Clients
from a2ing.kafka.reader import Reader
from a2ing.kafka.writer import Writer
from a2ing.messages.formats import MSGPACK, format_for
from a2ing.messages.schemas import Feature, Label, LabelRequest
from a2ing.processing.records import Outgoing, headers_of
from a2ing.worker.replica import Replica

_RECORDS_PER_SECOND = 20
_RECORDS_PER_SECOND_FOR_A_PERSON = 5


def feed(clients: Clients, digits: Digits, oracle: bool, ending: threading.Event) -> None:
    _check_dimension(clients, digits)
    topics, writer = clients.settings.topics, Writer(clients)
    format = format_for(clients.settings)
    rate = _RECORDS_PER_SECOND if oracle else _RECORDS_PER_SECOND_FOR_A_PERSON
    truth = {f"digit-{row}": label for row, label in zip(digits.rows, digits.labels, strict=True)}

    def send(topic: str, message: Feature | Label) -> None:
        writer.send([Outgoing(topic, None, MSGPACK.encode(message), [MSGPACK.header])])

    with Reader(clients, topics.label_requests) as requests:
        requests.rewind()
        for id, vector in itertools.cycle(zip(truth, digits.vectors, strict=True)):
            send(topics.features, Feature(vector.tobytes(), id, {"image": picture(vector)}))
            for record in requests.read(1000, 0) if oracle else ():
                with contextlib.suppress(UserError):
                    request = format.read(record.value(), headers_of(record), LabelRequest)
                    if label := truth.get(str(request.id)):
                        send(topics.labels, Label(label, request.request_id, by="a2ing demo"))
            writer.flush()
            if ending.wait(1 / rate):
                return


def _check_dimension(clients: Clients, digits: Digits) -> None:
    with Replica(clients) as replica:
        state = replica.catch_up()
    if state and state.dimension != (needed := digits.vectors.shape[1]):
        raise UserError(
            f"the deployment {clients.settings.name!r} has dimension {state.dimension}, "
            f"and the digits need {needed}"
        )

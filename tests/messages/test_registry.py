"""Against a real Schema Registry, with values from Confluent's own serializers where it has any."""

import json
import random
import uuid
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pytest
from confluent_kafka.schema_registry import SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from a2ing import encoders
from a2ing.errors import Unavailable, UserError
from a2ing.messages import schemas
from a2ing.messages.formats import format_for
from a2ing.messages.inputs import InputReader
from a2ing.settings import Settings
from tests.support import broker
from tests.support.deployment import float32, wait_for
from tests.support.registry import Proxy, avro_record, avro_writer, register, running_registry

pytestmark = pytest.mark.slow

GOOD = [1.0, 2.5, -3.0, 4.0]
FLOATS = {"type": "array", "items": "float"}


@pytest.fixture(scope="module")
def url(missing):
    if not broker.has_java():
        missing("a Schema Registry needs Java 25 and Maven")
    with running_registry() as address:
        yield address


@pytest.fixture
def subject():
    return uuid.uuid4().hex


def reader_for(url, encoder="vector", fields=None, registry=None, **settings):
    settings = Settings(schema_registry={"url": url, **(registry or {})}, **settings)
    return InputReader(settings, encoders.load(encoder, fields, 4 if encoder == "vector" else None))


def read(reader, value, headers=None):
    [result] = reader.features([(value, headers)])
    return result


def test_avro_from_confluents_serializer_is_read_by_its_paths(url, subject):
    schema = avro_record(
        ticket=avro_record("Ticket", id={"type": "string", "logicalType": "uuid"}, body="string")
    )
    write = AvroSerializer(SchemaRegistryClient({"url": url}), json.dumps(schema))
    id = uuid.UUID(int=7)
    value = write({"ticket": {"id": id, "body": "é?"}}, SerializationContext(subject, "value"))
    reader = reader_for(url, "words", id_field="ticket.id", text_field="ticket.body")

    result = read(reader, value)

    assert (result.id, result.record, result.meta) == (str(id), "é?", {"text": "é?"})
    assert read(reader, value[5:], [("__value_schema_id", value[:5])]) == result


@pytest.mark.parametrize(
    "kind",
    [
        FLOATS,
        ["null", FLOATS],
        {"type": "array", "items": "double"},
        {"type": "array", "items": ["null", "float"]},
    ],
)
def test_an_avro_array_of_any_kind_is_a_vector(url, subject, kind):
    schema = avro_record(inner=avro_record("Inner", v=kind), id="string")
    write = avro_writer(url, subject, schema)
    reader = reader_for(url, vector_field="inner.v")

    def result(vector):
        return read(reader, write({"inner": {"v": vector}, "id": "\0" * 40}))

    assert result(GOOD)[:2] == ("\0" * 40, float32(GOOD))
    for length in (0, 3, 5):
        assert f"length {length}" in str(result([0.0] * length))
    assert "NaN" in str(result([float("nan"), 0.0, 0.0, 0.0]))


def test_an_avro_array_in_several_blocks_is_the_same_vector(url, subject):
    prefix = register(url, subject, json.dumps(avro_record(vector=FLOATS)), "AVRO")
    blocks = b"\x04" + float32(GOOD[:2]) + b"\x04" + float32(GOOD[2:]) + b"\0"
    assert read(reader_for(url), prefix + blocks).vector == float32(GOOD)


def test_avro_logical_types_and_references_become_fields(url, subject):
    money = {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2}
    price = avro_record("shop.Price", amount=money)
    register(url, f"{subject}-price", json.dumps(price), "AVRO")
    at = {"type": "long", "logicalType": "timestamp-millis"}
    reference = SchemaReference("shop.Price", f"{subject}-price", 1)
    text = json.dumps(avro_record(price="shop.Price", at=at))
    prefix = register(url, subject, text, "AVRO", [reference])
    inline = avro_writer(url, f"{subject}-inline", avro_record(price=price, at=at))
    value = inline({"price": {"amount": Decimal("12.50")}, "at": datetime(2020, 1, 1, tzinfo=UTC)})

    result = read(reader_for(url, "fields", "price.amount"), prefix + value[5:])

    expected = encoders.load("fields", "price.amount").encode([{"price.amount": 12.5}])
    assert result.vector == expected.tobytes()


def test_damaged_avro_is_refused_and_never_crashes_or_hangs(url, subject):
    reader = reader_for(url)
    schema = avro_record(id="string", vector=FLOATS, meta={"type": "map", "values": "string"})
    value = avro_writer(url, subject, schema)({"id": "a", "vector": GOOD, "meta": {"k": "v"}})
    for end in range(5, len(value)):
        assert "does not fit schema" in str(read(reader, value[:end]))
    rng = random.Random(0)
    results = [read(reader, value[: rng.randint(5, 30)] + rng.randbytes(12)) for _ in range(500)]
    assert sum(isinstance(each, UserError) for each in results) > 400

    chain = avro_record("Link", next=["null", "Link"])
    prefix = register(url, f"{subject}-chain", json.dumps(chain), "AVRO")
    assert "nested too deeply" in str(read(reader, prefix + b"\x02" * 500_000))
    nulls = avro_record(vector={"type": "array", "items": "null"})
    prefix = register(url, f"{subject}-nulls", json.dumps(nulls), "AVRO")
    assert "always empty" in str(read(reader, prefix + b"\xfe" * 8 + b"\x01"))


def test_protobuf_from_confluents_serializer_needs_no_class(url, subject):
    file = descriptor_pb2.FileDescriptorProto(name="f.proto", package="p", syntax="proto3")
    file.message_type.add(name="Other")
    message = file.message_type.add(name="Outer").nested_type.add(name="Row")
    kinds = descriptor_pb2.FieldDescriptorProto
    message.field.add(name="id", number=1, type=kinds.TYPE_INT64, label=kinds.LABEL_OPTIONAL)
    message.field.add(name="vector", number=2, type=kinds.TYPE_FLOAT, label=kinds.LABEL_REPEATED)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    row = message_factory.GetMessageClass(pool.FindMessageTypeByName("p.Outer.Row"))
    write = ProtobufSerializer(row, SchemaRegistryClient({"url": url}))
    value = write(row(id=2**60, vector=GOOD), SerializationContext(subject, "value"))

    assert read(reader_for(url), value)[:2] == (2**60, float32(GOOD))
    assert "does not fit schema" in str(read(reader_for(url), value[:-3]))


def test_protobuf_registered_as_text_keeps_zeros_enums_and_imports(url, subject):
    register(url, f"{subject}-p", 'syntax = "proto3"; enum P { TCP = 0; UDP = 1; }', "PROTOBUF")
    text = """syntax = "proto3";
    import "p.proto";
    import "google/protobuf/wrappers.proto";
    message Flow {
      string id = 1; int64 sent_bytes = 2; P protocol = 3; optional float rate = 4;
      google.protobuf.Int32Value port = 5; map<string, int32> counts = 6; bool retried = 7;
    }"""
    prefix = register(
        url, subject, text, "PROTOBUF", [SchemaReference("p.proto", f"{subject}-p", 1)]
    )
    port_and_counts = b"\x2a\x02\x08\x50" + b"\x32\x05\x0a\x01a\x10\x03"

    result = read(reader_for(url, "fields", "sent_bytes"), prefix + b"\0" + port_and_counts)

    assert result.id is None
    assert result.record == {
        "sent_bytes": 0,
        "protocol": "TCP",
        "port": 80,
        "counts": {"a": 3},
        "retried": False,
    }


def test_json_schema_is_read(url, subject):
    schema = '{"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}'
    value = register(url, subject, schema, "JSON") + json.dumps({"vector": GOOD}).encode()
    assert read(reader_for(url), value).vector == float32(GOOD)


def test_one_avro_schema_can_carry_answers_and_renames(url, subject):
    optional = ["null", "string"]
    names = dict.fromkeys(["request_id", "label", "rename", "to", "by"], optional)
    write = avro_writer(url, subject, avro_record(junk=["null", "boolean"], **names))
    sent = [{"request_id": "r", "label": "a"}, {"rename": "a", "to": "b"}]

    answer, rename = reader_for(url).labels((write(each), None) for each in sent)

    assert answer == (schemas.Label("a", "r"), None)
    assert (rename.message.rename, rename.message.to) == ("a", "b")


@pytest.mark.parametrize("prefix", [b"\0\0\1\0\0", b"\0\xff\xff\xff\xff", b"\1" + bytes(16)])
def test_an_unknown_schema_is_the_records_fault_and_is_not_asked_for_each_time(url, prefix):
    with Proxy(url) as proxy:
        results = reader_for(proxy.url).features([(prefix + b"x", None)] * 50)
    assert all("has no schema" in str(each) for each in results)
    assert proxy.requests <= 2


@pytest.mark.parametrize("failure", ["hang up", 401, 403, 404, 429, 500, 503])
def test_a_registry_that_fails_is_never_the_records_fault(url, subject, failure):
    value = avro_writer(url, subject, avro_record(vector=FLOATS))({"vector": GOOD})
    with Proxy(url) as proxy:
        reader = reader_for(proxy.url)
        proxy.failure = failure
        for each in (value, b"\1" + bytes(17)):
            with pytest.raises(Unavailable, match="Schema Registry"):
                read(reader, each)
        proxy.failure = None
        assert read(reader, value).vector == float32(GOOD)


def test_credentials_are_sent_and_never_shown(url, subject):
    value = avro_writer(url, subject, avro_record(vector=FLOATS))({"vector": GOOD})
    with Proxy(url, b"me:secret") as proxy:
        right = {"basic.auth.user.info": "me:secret", "timeout": "9.5"}
        assert read(reader_for(proxy.url, registry=right), value).vector == float32(GOOD)
        with pytest.raises(Unavailable, match="401") as refusal:
            read(reader_for(proxy.url.replace("//", "//me:hunter2@")), value)
    with pytest.raises(UserError, match="A2ING_SCHEMA_REGISTRY") as mistake:
        reader_for("me:hunter2@registry")
    assert "hunter2" not in f"{refusal.value} {mistake.value}"


META = {"text": "é", "nested": [1, None]}
OUTPUTS = {
    "predictions": schemas.Prediction(2**62, "a", 0.5, False, 0.25, None, "r", 3, True, False, "x"),
    "label-requests": schemas.LabelRequest(
        "r", "7", "novel", [schemas.Candidate("a", 0.5)], 2, META, GOOD, 1.5, "é", "x"
    ),
    "events": schemas.Event(
        "e", "class_learned", 1.5, "a", None, 3, [schemas.Example(None, "r", META)]
    ),
    "dead-letters": schemas.DeadLetter("bad", schemas.Origin("t", 1, 2), b"\xff", False),
}


@pytest.mark.parametrize("role", OUTPUTS)
def test_avro_outputs_are_registered_and_read_back(url, subject, role):
    format = format_for(Settings(subject, format="avro", schema_registry={"url": url}))
    client, message = SchemaRegistryClient({"url": url}), OUTPUTS[role]

    value = format.encode(message)

    assert format.read(value, None, type(message)) == message
    assert client.get_latest_version(f"{subject}.{role}-value").schema_id.to_bytes(5) == value[:5]
    theirs = AvroDeserializer(client)(value, SerializationContext(f"{subject}.{role}", "value"))
    assert list(theirs) == list(message.__struct_fields__)


@pytest.mark.parametrize("vector", [float32(GOOD), schemas.SparseVector([1], [2.0])])
def test_an_avro_request_keeps_its_vectors_form(url, subject, vector):
    format = format_for(Settings(subject, format="avro", schema_registry={"url": url}))
    request = schemas.LabelRequest("r", 1, "novel", [], None, None, vector, 1.5)
    assert format.read(format.encode(request), None, schemas.LabelRequest) == request


def test_the_service_goes_through_a_schema_change_and_an_outage(url, subject, deploy):
    first = avro_record(id="long", body="string")
    second = avro_record(id="long", channel=["null", "string"], body="string")
    old, new = avro_writer(url, subject, first), avro_writer(url, subject, second)
    answer = avro_writer(url, f"{subject}-a", avro_record("A", request_id="string", label="string"))
    theirs = AvroDeserializer(SchemaRegistryClient({"url": url}))
    texts = np.resize(["my card is lost", "please refund the fee"], 40).tolist()

    with Proxy(url) as proxy:
        deployment = deploy(
            dimension=None,
            encoder="words",
            text_field="body",
            format="avro",
            schema_registry_url=proxy.url,
        )
        deployment.decode = lambda value: theirs(value, SerializationContext("any", "value"))
        worker = deployment.start()
        deployment.send("labels", [{"text": texts[1], "label": "refund"}])
        deployment.send("features", [old({"id": n, "body": texts[n]}) for n in range(20)])
        deployment.read("predictions", 20)
        request = next(
            each
            for each in deployment.read("label-requests", 1)
            if json.loads(each["meta"]) == {"text": texts[0]}
        )
        deployment.send("labels", [answer({"request_id": request["request_id"], "label": "card"})])
        deployment.settle()

        proxy.failure = "hang up"
        deployment.send("features", [new({"id": n, "body": texts[n]}) for n in range(20, 40)])
        wait_for(lambda: worker.get("/readyz")[0] == 503)
        assert len(deployment.read("predictions")) == 20
        proxy.failure = None

        predictions = {each["id"]: each["label"] for each in deployment.read("predictions", 40)}
        worker.wait_ready()
        assert len(deployment.read("predictions")) == 40
        assert [predictions[n] for n in range(20, 40)] == ["card", "refund"] * 10
        assert deployment.read("dead-letters") == []

        damaged = old({"id": 0, "body": "cut short"})[:-3]
        deployment.send("features", [damaged])
        assert [each["value"] for each in deployment.read("dead-letters", 1)] == [damaged]
        learned = [each for each in deployment.read("events") if each["type"] == "class_learned"]
        assert sorted(each["label"] for each in learned) == ["card", "refund"]

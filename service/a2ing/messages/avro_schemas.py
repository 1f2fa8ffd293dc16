"""The Avro schemas of the outputs, derived from their definitions in `schemas`."""

from typing import Any

from msgspec import NODEFAULT, inspect

from a2ing.messages import schemas

NAMESPACE = "a2ing"
OUTPUTS = {
    "predictions": schemas.Prediction,
    "label-requests": schemas.LabelRequest,
    "events": schemas.Event,
    "dead-letters": schemas.DeadLetter,
}
# Avro has no type for "any value", so these hold JSON text.
JSON_FIELDS = ("meta", "record")

_PRIMITIVES = {
    inspect.NoneType: "null",
    inspect.BoolType: "boolean",
    inspect.IntType: "long",
    inspect.FloatType: "double",
    inspect.StrType: "string",
    inspect.LiteralType: "string",  # an enum could gain no symbol without breaking readers
    inspect.BytesType: "bytes",
    inspect.AnyType: ["null", "string"],
}


def avro_schema(message: type) -> dict[str, Any]:
    return {"namespace": NAMESPACE, **_schema(inspect.type_info(message))}


def _schema(kind: inspect.Type) -> Any:
    match kind:
        case inspect.StructType():
            fields = list(map(_field, kind.fields))
            return {"type": "record", "name": kind.cls.__name__, "fields": fields}
        case inspect.ListType():
            return {"type": "array", "items": _schema(kind.item_type)}
        case inspect.UnionType():
            return sorted(map(_schema, kind.types), key=lambda each: each != "null")
    return _PRIMITIVES[type(kind)]


def _field(field: inspect.Field) -> dict[str, Any]:
    described = {"name": field.name, "type": _schema(field.type)}
    if field.name in JSON_FIELDS:
        described["doc"] = "JSON text"
    if field.default is not NODEFAULT:
        described["default"] = field.default
    return described

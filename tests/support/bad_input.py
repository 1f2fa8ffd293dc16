"""Invalid messages for a model of dimension 4, each with words that its dead letter must have."""

import json
import struct

import msgpack

from tests.support.deployment import float32

GOOD = [1.0, 2.0, 3.0, 4.0]


def nested(levels):
    value = []
    for _ in range(levels - 1):
        value = [value]
    return value


def sparse(indices, values):
    return {"indices": indices, "values": values}


BAD_VECTORS = {
    "short": ([1.0, 2.0], "length 2"),
    "long": (GOOD * 2, "length 8"),
    "empty": ([], "length 0"),
    "big-endian": (struct.pack(">4f", *GOOD), "byte order"),
    "odd bytes": (b"\0" * 15, "15 bytes"),
    "nan": ([1.0, float("nan"), 0, 0], "NaN"),
    "nan in bytes": (float32([0, 0, 0, float("nan")]), "NaN"),
    "infinity": ([float("-inf"), 0, 0, 0], "infinity"),
    "huge": ([1e30, 0, 0, 0], "magnitude"),
    "beyond float32": ([1e300, 0, 0, 0], "magnitude"),
    "text": ("1,2,3,4", "$.vector"),
    "text inside": ([1, "2", 3, 4], "$.vector[1]"),
    "null inside": ([1, None, 3, 4], "$.vector[1]"),
    "matrix": ([GOOD], "$.vector[0]"),
    "index too high": (sparse([2**40], [1.0]), "outside 0 to 3"),
    "index negative": (sparse([-1], [1.0]), "outside 0 to 3"),
    "index repeated": (sparse([1, 1], [1.0, 2.0]), "repeated"),
    "index fractional": (sparse([0.5], [1.0]), "indices"),
    "uneven sparse": (sparse([0, 1], [1.0]), "2 indices but 1 values"),
    "sparse nan": (sparse([3], [float("nan")]), "NaN"),
}

_BAD_ANYWHERE = {
    "null value": (None, "null"),
    "no bytes": (b"", "truncated"),
    "truncated": (msgpack.packb({"vector": GOOD, "label": "a"})[:-5], "truncated"),
    "truncated json": (json.dumps({"vector": GOOD, "label": "a"}).encode()[:-1], "valid"),
    "registry prefix": (b"\0\0\0\0\x07\x02a", "A2ING_SCHEMA_REGISTRY_URL"),
    "not a map": (msgpack.packb(GOOD), "Expected `object`"),
    "bottomless": (b"\x81\xa4meta" + b"\x91" * 200_000, "nested too deeply"),
    "boastful length": (b"\x81\xa6vector\xdd\xff\xff\xff\xff", "truncated"),
    "id of a wrong type": ({"id": [1], "vector": GOOD, "label": "a"}, "$.id"),
    "long id": ({"id": "x" * 1025, "vector": GOOD, "label": "a"}, "1024"),
    **{
        f"vector {name}": ({"vector": vector, "label": "a"}, cause)
        for name, (vector, cause) in BAD_VECTORS.items()
    },
}

BAD_FEATURES = _BAD_ANYWHERE | {
    "no vector": ({"id": "a"}, "`vector`"),
    "null vector": ({"vector": None}, "$.vector"),
    "large meta": ({"vector": GOOD, "meta": "x" * 70_000}, "limit is 65536"),
    "meta that fills a message": ({"vector": GOOD, "meta": "x" * 1_040_000}, "limit is 65536"),
    "deep meta": ({"vector": GOOD, "meta": nested(17)}, "16 levels"),
}

BAD_LABELS = _BAD_ANYWHERE | {
    "no label": ({"vector": GOOD}, "no `label`"),
    "no subject": ({"label": "a"}, "neither"),
    "unknown request": ({"request_id": "nope", "label": "a"}, "unknown request_id"),
    "unknown request skipped": ({"request_id": "nope", "label": None}, "unknown request_id"),
    "long label": ({"vector": GOOD, "label": "x" * 257}, "256"),
    "blank label": ({"vector": GOOD, "label": "  "}, "empty"),
    "fractional label": ({"vector": GOOD, "label": 1.5}, "whole number"),
    "list as label": ({"vector": GOOD, "label": ["a"]}, "$.label"),
    "long name": ({"vector": GOOD, "label": "a", "by": "x" * 257}, "$.by"),
    "junk of a wrong type": ({"vector": GOOD, "junk": "yes"}, "$.junk"),
    "key that is no number": ({"key": "abc", "label": "a"}, "$.key"),
    "rename of nothing": ({"rename": "absent", "to": "b"}, "no such class"),
    "rename to nothing": ({"rename": "a"}, "needs a `to`"),
}

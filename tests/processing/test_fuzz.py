"""Whatever bytes arrive, a decoder gives a result or its own error, and the model survives."""

import contextlib
import json
import zlib

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from a2ing import Learner, storage
from a2ing.errors import UnreadableState
from a2ing.messages import vectors
from a2ing.messages.schemas import Label
from a2ing.state import journal
from a2ing.state.changes import Refusal
from a2ing.state.shared import SharedState
from tests.support.bad_input import GOOD, sparse
from tests.support.workbench import FakeRecord, Workbench
from tests.support.workbench import packed as packed_state

scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text()
anything = st.recursive(
    scalars | st.binary(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(scalars, inner, max_size=4),
    max_leaves=8,
)
numbers = st.lists(st.floats() | st.integers(-5, 5), min_size=3, max_size=4)
some_vector = (
    numbers
    | st.binary(min_size=16, max_size=16)
    | st.builds(sparse, st.lists(st.integers(-1, 4), min_size=3, max_size=4, unique=True), numbers)
)
fields = dict.fromkeys(Label.__struct_fields__[4:], anything)
fields |= {"id": anything, "request_id": anything}
messages = st.fixed_dictionaries(
    {"vector": some_vector | anything, "label": scalars}, optional=fields
).map(msgpack.packb)


@st.composite
def mutated(draw, originals):
    data = bytearray(draw(originals))
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(data)))
        data[at : at + draw(st.integers(0, 2))] = draw(st.binary(max_size=2))
    return bytes(data)


EXAMPLE = {"id": "a", "vector": GOOD, "text": "hi", "n": 1, "label": "x", "meta": {"text": "hi"}}
# Valid but for one field, which few of `messages` are.
nearly_valid = st.dictionaries(st.sampled_from([*fields, "text", "n"]), anything, max_size=1).map(
    lambda changed: msgpack.packb(EXAMPLE | changed)
)
huge_number = st.sampled_from(["meta", "n", "label", "id"]).map(
    lambda name: json.dumps(EXAMPLE | {name: 10**30}).encode()
)
as_json = mutated(st.just(json.dumps(EXAMPLE).encode())) | huge_number
records = st.builds(FakeRecord, nearly_valid | messages | mutated(messages) | st.binary() | as_json)
MODELS = {
    "vector": {},
    "words": {"encoder": "words", "dimension": 16},
    "fields": {"encoder": "fields", "fields": "n,text:category"},
}


@pytest.mark.parametrize("encoder", MODELS)
@pytest.mark.parametrize("format", ["msgpack", "json"])
@settings(max_examples=80)
@given(st.lists(records, max_size=6))
def test_each_record_gets_exactly_one_outcome(format, encoder, batch):
    bench = Workbench(MODELS[encoder], format=format, label_budget=1)
    bench.labels(batch)
    refused = len(bench.published("dead_letters", bytes))
    changes = [c for e in bench.entries if isinstance(e, journal.Labelled) for c in e.changes]
    assert refused + sum(not isinstance(each, Refusal) for each in changes) == len(batch)

    predictions = bench.features(batch)

    assert len(predictions) + len(bench.published("dead_letters", bytes)) - refused == len(batch)
    for prediction in map(json.loads if format == "json" else msgpack.unpackb, predictions):
        assert 0 <= prediction["confidence"] <= 1
        assert 0 <= prediction["novelty"] <= 1


@given(
    st.lists(st.lists(st.floats(-1e6, 1e6, width=32), min_size=4, max_size=4), min_size=1),
    st.randoms(),
)
def test_vectors_survive_packing_and_stacking_in_any_mix_of_forms(rows, random):
    forms = [
        vectors.SparseVector([3, 1, 0, 2], [row[i] for i in (3, 1, 0, 2)])
        if random.random() < 0.3
        else row
        for row in rows
    ]
    packed = vectors.unstack(vectors.stack([vectors.pack(form, 4) for form in forms], 4))
    matrix = vectors.stack([vectors.pack(vectors.to_wire(each), 4) for each in packed], 4)
    assert (matrix if isinstance(matrix, np.ndarray) else matrix.toarray()).tolist() == rows


def busy_bench():
    bench, rng = Workbench(), np.random.default_rng(0)
    bench.labels(
        [{"vector": row.tolist(), "label": n % 3} for n, row in enumerate(rng.random((9, 4)))]
    )
    bench.features([{"vector": row.tolist()} for row in 5 * rng.random((30, 4))])
    return bench


BENCH = busy_bench()
[CHECKPOINT] = packed_state(BENCH.state)
ENTRIES = [journal.encode(entry) for entry in BENCH.entries]


def resealed(data):
    """With a checksum that fits, so that the damage reaches the decoder behind it."""
    checksum = zlib.crc32(data[10:], storage.FORMAT_VERSION)
    return CHECKPOINT[:6] + checksum.to_bytes(4, "little") + data[10:]


@given(mutated(st.just(CHECKPOINT)))
def test_a_damaged_checkpoint_is_always_noticed(data):
    if data != CHECKPOINT:
        with pytest.raises(UnreadableState):
            SharedState.load([data], Learner.from_model_state)


@settings(max_examples=400)
@given(mutated(st.just(CHECKPOINT)).map(resealed))
def test_a_malformed_checkpoint_is_refused_or_opens_as_a_model(data):
    with contextlib.suppress(UnreadableState), np.errstate(all="ignore"):
        assert SharedState.load([data], Learner.from_model_state).dimension == 4


@settings(max_examples=400)
@given(mutated(st.sampled_from(ENTRIES)).map(resealed))
def test_a_malformed_journal_entry_is_refused_or_decodes_as_an_entry(data):
    with contextlib.suppress(UnreadableState):
        assert isinstance(journal.decode(data), journal.Entry)

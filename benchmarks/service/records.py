"""Draining a backlog of texts, of named fields and of Avro, each beside its reference."""

import functools
import json
import time

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

from a2ing.encoders import model_files
from benchmarks.service import data
from benchmarks.service.rig import WINDOW_SECONDS, discard, fill
from benchmarks.service.throughput import QUIX
from tests.support.registry import avro_record, avro_writer, running_registry

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def as_text(id, text):
    return {"id": id, "text": text}


def bare_onnx_rate(texts):
    """With no Kafka and no classifier: tokenize, sort 1,000 by length, pad 32, run and pool."""
    files = model_files.find(MINILM)
    editable = Tokenizer.from_file(str(files.tokenizer))
    editable.padding, editable.truncation = None, Truncation(files.max_tokens)
    tokenizer, options = editable.compile(), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(files.graph, options)

    def embed(chunk):
        rows = sorted((tokenizer.encode(text).ids for text in chunk), key=len)
        for start in range(0, len(rows), 32):
            batch = rows[start : start + 32]
            ids = np.array([row + [0] * (len(batch[-1]) - len(row)) for row in batch])
            mask = (ids > 0).astype(np.int64)
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            (session.run(None, inputs)[0] * mask[..., None].astype(np.float32)).sum(axis=1)

    embed(texts[-32:])
    done, start = 0, time.monotonic()
    while done < len(texts) and time.monotonic() - start < WINDOW_SECONDS:
        embed(texts[done : done + 1000])
        done = min(len(texts), done + 1000)
    return done / (time.monotonic() - start)


def sentences(rig):
    taught, labels, texts = data.questions(rig.data, rig.size(10_000))
    model = rig.model(taught[: rig.size(2000)], labels[: rig.size(2000)], encoder=MINILM)
    with rig.deployment() as source:
        fill(source, texts, as_text)
        contenders = {
            "`a2ing serve`": lambda: rig.serve(source, model),
            "A bare ONNX Runtime loop": lambda: bare_onnx_rate(texts),
        }
        rig.compare("MiniLM, one thread", contenders)
        discard(source)


def _against_quix(rig, taught, labels, stream, shape, **settings):
    model, examples = rig.model(taught, labels, **settings), rig.folder / "examples.json"
    examples.write_text(json.dumps([taught, labels]))
    encoder = settings["encoder"]
    with rig.deployment() as source:
        fill(source, stream, shape)
        contenders = {
            "`a2ing serve`": lambda: rig.serve(source, model),
            "Quix Streams with River": lambda: rig.peer(source, QUIX, encoder, examples),
        }
        rig.compare(f"`{encoder}`", contenders)
        discard(source)


def words(rig):
    _against_quix(rig, *data.questions(rig.data, rig.size(100_000)), as_text, encoder="words")


def fields(rig):
    names, *records = data.connections(rig.data, rig.size(80_000))
    _against_quix(rig, *records, lambda id, row: {"id": id, **row}, encoder="fields", fields=names)


def _avro(rig, dimension, records):
    """Avro's usual form, an array of floats, against msgpack's fastest, float32 bytes."""
    taught, stream = data.taught_and_stream(data.real(rig.data, dimension), rig.size(records))
    schema = avro_record(id="long", vector={"type": "array", "items": "float"})
    with running_registry() as url, rig.deployment() as avro, rig.deployment() as msgpack:
        write = avro_writer(url, "features-value", schema)
        fill(avro, stream.X, lambda id, row: write({"id": id, "vector": row.tolist()}))
        fill(msgpack, stream.X)
        serve = functools.partial(rig.serve, model=rig.model(*taught))
        contenders = {
            "Avro": lambda: serve(avro, schema_registry_url=url),
            "msgpack": lambda: serve(msgpack),
        }
        rig.compare(f"Input of {dimension} features", contenders)
        discard(avro)
        discard(msgpack)


def avro(rig):
    _avro(rig, 64, 300_000)


def wide_avro(rig):
    _avro(rig, 384, 120_000)

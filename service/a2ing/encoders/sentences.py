"""Sentence embedding models, on ONNX Runtime."""

import functools
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

from a2ing.encoders import model_files
from a2ing.encoders.base import Floats, TextEncoder
from a2ing.errors import UserError

Tokens = tuple[int, ...]

_CACHED_TEXTS = 10_000
# Small enough that a batch's activations stay in the processor's cache.
_TOKENS_PER_RUN = 1024
# A run costs about as much as this many more tokens, so padding up to it is cheaper than another.
_PADDING_PER_RUN = 24
# A container's CPU limit does not show in the count of cores, so take few of them.
_DEFAULT_THREADS = 4
_POOL: dict[str, Callable[[Floats], Any]] = {
    "mean": lambda tokens: tokens.mean(axis=0),
    "max": lambda tokens: tokens.max(axis=0),
    "cls": lambda tokens: tokens[0],
    "last": lambda tokens: tokens[-1],
}


@functools.cache
def load_model(name: str) -> SentenceEncoder:
    """One copy of a model serves the whole process."""
    return SentenceEncoder(name, model_files.find(name))


class SentenceEncoder(TextEncoder):
    dimension: int

    def __init__(self, name: str, files: model_files.ModelFiles) -> None:
        self.name = name
        self.digest = files.digest()
        self._pool = _POOL[files.pooling]
        self._recent: OrderedDict[Tokens, bytes] = OrderedDict()
        self._lock = threading.Lock()
        try:
            tokenizer = Tokenizer.from_file(str(files.tokenizer))
            tokenizer.padding = None
            tokenizer.truncation = Truncation(files.max_tokens)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(
                files.graph, _session_options(), providers=["CPUExecutionProvider"]
            )
            self._inputs = [each.name for each in self._session.get_inputs()]
            outputs = [each.name for each in self._session.get_outputs()]
            self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
            self.dimension = self._run([self._tokens("a")]).shape[1]
        except Exception as error:  # neither library's errors have a narrower base
            raise UserError(f"cannot run the model {name}: {error}") from error

    def encode_parsed(self, parsed: Sequence[str]) -> Floats:
        texts = [self._tokens(text) for text in parsed]
        with self._lock:
            known = {text: self._recent.pop(text) for text in set(texts) if text in self._recent}
        new = [text for text in dict.fromkeys(texts) if text not in known]
        for batch in _batches(new, _PADDING_PER_RUN if "attention_mask" in self._inputs else 0):
            known.update(zip(batch, map(np.ndarray.tobytes, self._run(batch)), strict=True))
        with self._lock:
            self._recent.update(known)
            while len(self._recent) > _CACHED_TEXTS:
                self._recent.popitem(last=False)
        rows = bytearray().join(known[text] for text in texts)
        return np.frombuffer(rows, np.float32).reshape(len(texts), self.dimension)

    def _tokens(self, text: str) -> Tokens:
        # Some tokenizers give a blank text no token at all, which no model can pool.
        return tuple(self._tokenizer.encode(text).ids or self._tokenizer.encode(".").ids)

    def _run(self, texts: list[Tokens]) -> Floats:
        lengths = np.array(list(map(len, texts)))
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(texts)
        inputs = {
            "input_ids": ids,
            "attention_mask": mask.astype(np.int64),
            "token_type_ids": np.zeros_like(ids),
        }
        (output,) = self._session.run([self._output], {name: inputs[name] for name in self._inputs})
        if output.ndim == 3:
            output = [self._pool(row[:length]) for row, length in zip(output, lengths, strict=True)]
        vectors = np.asarray(output, np.float32)
        unit: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return unit


def _batches(texts: list[Tokens], most_padding: int) -> Iterator[list[Tokens]]:
    """Texts of nearly one length, shortest first."""
    batch: list[Tokens] = []
    tokens = 0
    for text in sorted(texts, key=len):
        padded = len(text) * len(batch)
        if padded - tokens > most_padding or padded >= _TOKENS_PER_RUN:
            yield batch
            batch, tokens = [], 0
        batch.append(text)
        tokens += len(text)
    if batch:
        yield batch


def _session_options() -> Any:
    options = onnxruntime.SessionOptions()
    threads = os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = (
        int(threads) if threads.isdecimal() else min(_DEFAULT_THREADS, os.cpu_count() or 1)
    )
    # Threads that spin between runs would take the CPU from the rest of the worker.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options

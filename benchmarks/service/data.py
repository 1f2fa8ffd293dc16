"""What the benchmarks send: real rows made into long streams that never repeat, and blobs."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from a2ing import encoders
from benchmarks import public_data

LABELS = 2000
NEIGHBOURS = 10


class Rows(NamedTuple):
    X: np.ndarray
    y: np.ndarray

    def take(self, rows):
        return Rows(self.X[rows], self.y[rows])


def blobs(rows, dimension, classes=10, seed=0):
    """Overlapping Gaussian classes. Every seed draws from the same ones."""
    centres = np.random.default_rng(dimension).normal(size=(classes, dimension)).astype(np.float32)
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=rows)
    X = rng.standard_normal((rows, dimension), np.float32) * np.float32(dimension**0.5 / 5)
    X += centres[y]
    return Rows(X, y)


def real(folder, dimension):
    """64 features are optdigits, and 384 are banking77's MiniLM embeddings.

    1,536 are those embeddings beside 1,152 hashed words of the same questions, so that the rows
    are of full rank, as a wide model's are.
    """
    X, y = public_data.load(folder, "optdigits" if dimension == 64 else "banking77")
    if dimension > X.shape[1]:
        table = pd.read_csv(folder / "banking77.csv.gz")
        assert (table["label"] == y).all()
        words = encoders.load("words", dimension=dimension - X.shape[1]).encode(table["text"])
        X = np.hstack([X, words]) / np.float32(2**0.5)
    return Rows(X, y)


def varied(rows, count, seed=0):
    """`count` distinct rows: each a real one, moved up to halfway to a neighbour in its class."""
    X, y = rows
    neighbours = np.empty((len(y), NEIGHBOURS), int)
    for label in np.unique(y):
        members = np.flatnonzero(y == label)
        nearest = NearestNeighbors(n_neighbors=NEIGHBOURS).fit(X[members])
        neighbours[members] = members[nearest.kneighbors(return_distance=False)]
    rng = np.random.default_rng(seed)
    first = rng.integers(len(y), size=count)
    second = neighbours[first, rng.integers(NEIGHBOURS, size=count)]
    result = X[first]
    for part in np.array_split(np.arange(count), 1 + count // 2000):
        result[part] += (
            rng.random((len(part), 1), np.float32) / 2 * (X[second[part]] - result[part])
        )
    return Rows(result, y[first])


def taught_and_stream(rows, count, unknown_share=0):
    """2,000 real rows to teach, and a stream made from the others.

    `unknown_share` of the classes are not taught, and make up about that share of the stream.
    """
    rng = np.random.default_rng(0)
    classes = rng.permutation(np.unique(rows.y))
    unknown = classes[: round(unknown_share * len(classes))]
    known = rng.permutation(np.flatnonzero(~np.isin(rows.y, unknown)))
    others = np.flatnonzero(np.isin(rows.y, unknown))
    taught, rest = np.split(known, [LABELS])
    others = rng.permutation(others)[: round(len(rest) * unknown_share / (1 - unknown_share))]
    return rows.take(taught), varied(rows.take(np.r_[rest, others]), count)


def questions(folder, count):
    """2,000 of banking77's questions with their labels, and `count` distinct texts.

    Past the real ones, a text is the start of one question and the end of another of its class.
    """
    table = pd.read_csv(folder / "banking77.csv.gz").drop_duplicates("text")
    table = table.sample(frac=1, random_state=0)
    taught, rest = table[:LABELS], table[LABELS:]
    texts, rng = dict.fromkeys(rest["text"]), np.random.default_rng(0)
    classes = [[text.split() for text in group] for _, group in rest.groupby("label")["text"]]
    while len(texts) < count:
        group = classes[rng.integers(len(classes))]
        start, end = (group[row] for row in rng.integers(len(group), size=2))
        texts[" ".join(start[: len(start) // 2] + end[len(end) // 2 :])] = None
    return taught["text"].tolist(), taught["label"].tolist(), list(texts)[:count]


def connections(folder, count):
    """NSL-KDD's list of fields, 2,000 records with their labels, and `count` others.

    Each of those is a real one with up to 1% added to its counts of bytes, so that none repeats.
    """
    table = pd.read_csv(folder / "nsl-kdd.csv.gz").sample(frac=1, random_state=0)
    labels = table.pop("label")[:LABELS].tolist()
    stream = table[LABELS:].sample(count, replace=True, random_state=0)
    for name in ("src_bytes", "dst_bytes"):
        stream[name] = (stream[name] + 1) * np.random.default_rng(0).uniform(1, 1.01, count)
    return fields_of(table), table[:LABELS].to_dict("records"), labels, stream.to_dict("records")


def fields_of(table):
    return encoders.format_fields(
        encoders.Field(name, "number" if table[name].dtype.kind in "biuf" else "category")
        for name in table
    )

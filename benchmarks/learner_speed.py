"""Time the Learner beside bare NumPy and River, on one thread.

python -m benchmarks.learner_speed [observe] [methods] [teach] [memory] [growth]
"""

import itertools
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from a2ing import Learner
from a2ing.evaluation import markdown_table
from a2ing.learning import METHODS
from a2ing.storage import pack, unpack
from benchmarks.bare import scorer

WIDTHS = (16, 64, 384)
BUFFER = 200
NODES = 1000
CAP = 2000


def blobs(rows, width, classes=10, seed=0):
    """Classes that overlap enough for the whole label budget to be spent."""
    centres = np.random.default_rng(0).standard_normal((classes, width)) * 3 / np.sqrt(width)
    rng = np.random.default_rng(seed + 1)
    y = rng.integers(classes, size=rows)
    return centres.astype(np.float32)[y] + rng.standard_normal((rows, width), np.float32), y


def taught(width, nodes=NODES, classes=10, **settings):
    learner = Learner(**settings)
    learner.teach(*blobs(nodes, width, classes))
    return learner


def rates(*contenders, rounds=7, seconds=0.08):
    """Each contender is (function, batches). They take turns; returns their median rows/s."""
    measured = [[] for _ in contenders]
    feeds = [itertools.cycle(batches) for _, batches in contenders]
    for _ in range(rounds):
        for (function, _), feed, record in zip(contenders, feeds, measured, strict=True):
            rows, started = 0, time.process_time()
            while (spent := time.process_time() - started) < seconds:
                function(batch := next(feed))
                rows += batch.shape[0]
            record.append(rows / spent)
    return np.median(measured, axis=1)


def stream(width, size, classes=10, count=100):
    return np.split(blobs(size * count, width, classes, seed=1)[0], count)


def river_knn(width):
    from river import neighbors  # here, to keep it out of the memory figure

    model = neighbors.KNNClassifier(5, neighbors.LazySearch(window_size=NODES))
    for row, label in zip(*blobs(NODES, width), strict=True):
        model.learn_one(dict(enumerate(row.tolist())), int(label))
    return lambda batch: model.predict_one(dict(enumerate(batch[0].tolist())))


def observe():
    """`observe` against 1,000 nodes, in rows/s. Requests are made and never answered."""
    yield "features", "200 a call", "bare", "x bare", "River", "x River", "1 a call", "x River"
    for width in WIDTHS:
        buffers, singles = stream(width, BUFFER), stream(width, 1, count=5000)
        ours, bare, river, single = rates(
            (taught(width).observe, buffers),
            (scorer(*blobs(NODES, width)), buffers),
            (river_knn(width), singles),
            (taught(width).observe, singles),
        )
        against_bare = f"{ours:,.0f}", f"{bare:,.0f}", f"{ours / bare:.2f}"
        against_river = f"{river:,.0f}", f"{ours / river:,.0f}"
        yield str(width), *against_bare, *against_river, f"{single:,.0f}", f"{single / river:.1f}"


def teach_at_cap(learner, width, labels, classes=10, batch=100):
    """Return labels/s and the longest call in ms. A prediction follows each, to finish any work."""
    X, y = blobs(labels, width, classes, seed=2)
    pauses = []
    for start in range(0, labels, batch):
        started = time.process_time()
        learner.teach(X[start : start + batch], y[start : start + batch])
        learner.predict(X[:1])
        pauses.append(time.process_time() - started)
    return labels / sum(pauses), 1000 * max(pauses)


def milliseconds(function, *arguments):
    started = time.process_time()
    result = function(*arguments)
    return f"{1000 * (time.process_time() - started):,.0f}", result


def methods():
    """Every method, taught 1,000 labels of 64 features."""
    yield "method", "nodes", "rows/s", "x bare", "1 a call", "labels/s at cap", "longest ms"
    buffers, singles = stream(64, BUFFER), stream(64, 1, count=5000)
    for method in METHODS:
        learner = taught(64, method=method)
        nodes = learner.node_count
        ours, bare, single = rates(
            (learner.observe, buffers),
            (scorer(*blobs(NODES, 64)), buffers),
            (taught(64, method=method).observe, singles),
            rounds=3,
        )
        speed, pause = teach_at_cap(taught(64, CAP, method=method), 64, 2000)
        figures = f"{single:,.0f}", f"{speed:,.0f}", f"{pause:,.0f}"
        yield method, f"{nodes:,}", f"{ours:,.0f}", f"{ours / bare:.2f}", *figures


def teach():
    """The default method at its cap of 2,000 nodes, taught 100 labels a call."""
    yield "features", "labels/s", "longest ms", "retract ms", "state MB", "store ms", "restore ms"
    for width in WIDTHS:
        learner = taught(width, CAP)
        speed, pause = teach_at_cap(learner, width, 4000)
        store, data = milliseconds(lambda model: pack(model.model_state()), learner)
        restore, _ = milliseconds(Learner.from_model_state, unpack(data))
        retract, _ = milliseconds(learner.retract, learner.examples()[0][:100])
        size = f"{len(data) / 1e6:.1f}"
        yield str(width), f"{speed:,.0f}", f"{pause:,.0f}", retract, size, store, restore


def word_counts(rows, columns, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(10, size=rows)
    words = (
        rng.zipf(1.2, (rows, 60)) * (1 + rng.integers(2, size=(rows, 60)) * y[:, None])
    ).ravel()
    places = (np.repeat(np.arange(rows), 60), words % columns)
    return sparse.csr_array((np.ones(len(words), np.float32), places), (rows, columns)), y


def peak_memory(width):
    learner, peaks = Learner(), []
    with threadpool_limits(1):
        for step in range(30):
            X, y = word_counts(400, width, step) if width > 4096 else blobs(400, width, seed=step)
            learner.observe(X[:200])
            learner.teach(X[200:], y[200:])
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    return peaks[len(peaks) // 2], peaks[-1]


def memory():
    """The peak size of a process that observes and is taught, in MB."""
    yield "features", "after 3,000 labels", "after 6,000"
    for name, width in (("384", 384), ("20,000, sparse", 20_000)):
        # A fork server starts small, where a fork or a spawn would inherit this process's peak.
        with ProcessPoolExecutor(1, get_context("forkserver")) as fresh:
            yield name, *(f"{peak:.0f}" for peak in fresh.submit(peak_memory, width).result())


def growth():
    """Ten times the nodes, the features and the classes."""
    yield "nodes", "features", "classes", "rows/s", "x bare", "labels/s at cap", "longest ms"
    for shape in ((1000, 64, 10), (10_000, 64, 10), (1000, 640, 10), (1000, 64, 100)):
        nodes, width, classes = shape
        learner, buffers = (
            taught(width, nodes, classes, max_nodes=nodes),
            stream(width, BUFFER, classes),
        )
        bare = scorer(*blobs(learner.node_count, width, classes))
        ours, reference = rates((learner.observe, buffers), (bare, buffers), rounds=3)
        speed, pause = teach_at_cap(learner, width, max(2000, nodes // 2), classes)
        figures = f"{ours:,.0f}", f"{ours / reference:.2f}", f"{speed:,.0f}", f"{pause:,.0f}"
        yield *(f"{size:,}" for size in shape), *figures


def main():
    tables = {table.__name__: table for table in (observe, methods, teach, memory, growth)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or tables:
            header, *rows = tables[name]()
            print(f"{tables[name].__doc__}\n\n{markdown_table(header, rows)}\n", flush=True)


if __name__ == "__main__":
    main()

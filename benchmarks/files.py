"""Time `a2ing run` and `a2ing send` against the least that a script could do for the same file.

The bare script loads the whole file with one library call and checks nothing. Then it calls
`observe` and prints nothing, or produces `{vector}` messages. Both are whole processes.

    python -m benchmarks.files [--rows 50000] [--no-send]

KAFKA_TEST_BROKER names a broker to use in place of a new one.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from sklearn.datasets import dump_svmlight_file, load_digits

from a2ing import Learner
from a2ing.evaluation import markdown_table
from tests.support.broker import running_kafka

SMALL_ROWS = 1000
A2ING = [sys.executable, "-c", "from a2ing.cli import main; main()"]
SETTINGS = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "A2ING_DIMENSION": "64"}
NAME = f"benchmark-{uuid.uuid4().hex[:8]}"

BARE_READS = {
    "csv": "import pyarrow.csv as c; X = np.column_stack(c.read_csv(path).columns)",
    "jsonl": "import pyarrow.json as j; v = j.read_json(path)['vector'].combine_chunks(); "
    "X = v.flatten().to_numpy().reshape(len(v), -1)",
    "parquet": "import pyarrow.parquet as p; X = np.column_stack(p.read_table(path).columns)",
    "npy": "X = np.load(path)",
    "npz": "X = np.load(path)['X']",
    "svmlight": "from sklearn.datasets import load_svmlight_file as load; X = load(path)[0]",
}
BARE_RUN = "from a2ing import Learner; Learner.load(target).observe(X)"
BARE_SEND = """
import os, msgpack, confluent_kafka
topic = os.environ["A2ING_NAME"] + ".features"
producer = confluent_kafka.Producer(
    {"bootstrap.servers": target, "enable.idempotence": True, "queue.buffering.max.messages": 0}
)
for row in (X if isinstance(X, np.ndarray) else X.toarray()).astype("<f4"):
    producer.produce(topic, msgpack.packb({"vector": row.tobytes()}))
assert producer.flush(60) == 0
"""


def noisy_digits(rows, seed):
    X, y = load_digits(return_X_y=True)
    rng = np.random.default_rng(seed)
    picks = rng.integers(len(X), size=rows)
    return (X[picks] + rng.normal(size=(rows, X.shape[1]))).round(3), y[picks]


def write_files(folder, X):
    paths = {kind: folder / f"{len(X)}.{kind}" for kind in BARE_READS}
    table = pa.table({f"f{n}": column for n, column in enumerate(X.T.astype(np.float32))})
    pyarrow.csv.write_csv(table, paths["csv"])
    pyarrow.parquet.write_table(table, paths["parquet"])
    paths["jsonl"].write_text("".join(json.dumps({"vector": row}) + "\n" for row in X.tolist()))
    np.save(paths["npy"], X.astype(np.float32))
    np.savez(paths["npz"], X=X.astype(np.float32))
    dump_svmlight_file(X, np.zeros(len(X)), str(paths["svmlight"]))
    return paths


def measure(command):
    """Seconds on the clock and on the CPU."""

    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started, used = time.perf_counter(), cpu()
    environment = os.environ | SETTINGS | {"A2ING_NAME": NAME}
    done = subprocess.run(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    if done.returncode:
        sys.exit(done.stderr.decode())
    return time.perf_counter() - started, cpu() - used


def compare(name, files, bare_work, option, target):
    rows = []
    for count, paths in files.items():
        for kind, path in paths.items():
            start = "import sys, numpy as np; path, target = sys.argv[1:]"
            script = "\n".join([start, BARE_READS[kind], bare_work])
            ours = measure([*A2ING, name, path, option, target])
            bare = measure([sys.executable, "-c", script, path, target])
            figures = (ours[0], bare[0], ours[0] / bare[0], ours[1] / bare[1])
            rows.append([kind, f"{count:,}", *(f"{figure:.2f}" for figure in figures)])
    header = ["Format", "Rows", f"`a2ing {name}`, s", "Bare, s", "Ratio", "CPU ratio"]
    print(markdown_table(header, rows), end="\n\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000, help="rows in the large files")
    parser.add_argument("--no-send", action="store_true", help="start no Kafka broker")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = {
            rows: write_files(folder, noisy_digits(rows, seed=1)[0])
            for rows in (SMALL_ROWS, arguments.rows)
        }
        learner = Learner()
        learner.teach(*noisy_digits(1000, seed=0))
        learner.save(folder / "model")
        compare("run", files, BARE_RUN, "--model", folder / "model")
        if not arguments.no_send:
            running = os.environ.get("KAFKA_TEST_BROKER")
            with nullcontext(running) if running else running_kafka() as address:
                # Creates the topics, and warms the broker.
                measure(
                    [*A2ING, "send", files[arguments.rows]["npy"], "--bootstrap-servers", address]
                )
                compare("send", files, BARE_SEND, "--bootstrap-servers", address)


if __name__ == "__main__":
    main()

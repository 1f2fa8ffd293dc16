"""Measures `a2ing serve` on real Kafka: python -m benchmarks.service --data FOLDER [PART ...]

KAFKA_TEST_BROKER names a broker that is running already; otherwise one is started.
"""

import argparse
import contextlib
import os
import tempfile
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.service import learning, operations, records, throughput
from benchmarks.service.rig import Rig
from tests.support.broker import running_kafka

PARTS = {
    name: getattr(module, name)
    for module, names in {
        throughput: "quiet alarm wide wide_alarm widest peers shapes methods sizes",
        records: "sentences words fields avro wide_avro",
        operations: "latency many_labels idle memory recovery journal",
        learning: "learning logs scarce small_class",
    }.items()
    for name in names.split()
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
parser.add_argument("--rounds", type=int, default=3, help="runs of each side of a comparison")
parser.add_argument("--scale", type=float, default=1, help="multiplies the length of each stream")
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"unknown part {unknown.pop()}")
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
threadpool_limits(1)
given = os.environ.get("KAFKA_TEST_BROKER")
broker = contextlib.nullcontext(given) if given else running_kafka()
with broker as address, tempfile.TemporaryDirectory() as folder:
    for name in options.parts or PARTS:
        PARTS[name](Rig(address, Path(folder), options.data, options.rounds, options.scale))

"""Times `a2ing serve` on real Kafka: python -m benchmarks.service [PART ...]"""

import argparse
import os
import tempfile
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.service import learning, operations, throughput
from benchmarks.service.rig import Rig
from tests.support.broker import running_kafka

PARTS = {
    part.__name__: part
    for part in (
        throughput.peers,
        throughput.shapes,
        throughput.sizes,
        operations.latency,
        operations.idle,
        operations.memory,
        operations.recovery,
        operations.journal,
        learning.learning,
    )
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
parser.add_argument("--data", type=Path, help="the folder with optdigits.npz, for `learning`")
options = parser.parse_args()
chosen = [PARTS[name] for name in options.parts or PARTS if name != "learning" or options.data]
os.environ["OPENBLAS_NUM_THREADS"] = "1"
threadpool_limits(1)
with running_kafka() as address, tempfile.TemporaryDirectory() as folder:
    for part in chosen:
        part(Rig(address, folder, options.data))

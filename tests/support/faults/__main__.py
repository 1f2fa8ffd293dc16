"""The long fault run: python -m tests.support.faults --faults 500"""

import argparse
import json
import sys
import tempfile

import numpy as np

from tests.support.broker import LocalKafka
from tests.support.faults import run
from tests.support.faults.storm import SHARES

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--faults", type=int, default=500)
parser.add_argument("--records", type=int, default=0, help="go on until so many are sent")
parser.add_argument("--rate", type=int, default=400, help="records a second")
parser.add_argument("--budget", type=float, default=0.02, help="the label budget")
parser.add_argument("--burst", type=int, default=3, help="faults between two full recoveries")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--brokers", type=int, default=3)
parser.add_argument("--only", choices=SHARES, nargs="+", help="these kinds of fault, in turn")
options = parser.parse_args()

rng = np.random.default_rng(options.seed)
schedule = rng.choice(list(SHARES), options.faults, p=list(SHARES.values())).tolist()
if options.only:
    schedule = (options.only * options.faults)[: options.faults]
folder = tempfile.mkdtemp(prefix="a2ing-faults-")
print(f"logs are kept in {folder}", file=sys.stderr)
with LocalKafka(folder, brokers=options.brokers) as broker:
    report = run(
        broker,
        folder,
        schedule,
        options.records,
        options.seed,
        options.rate,
        burst=options.burst,
        label_budget=options.budget,
    )
print(json.dumps(report, indent=2))
raise SystemExit(bool(report["violations"]))

"""The long simulation: python -m tests.simulation --schedules 10000"""

import argparse
import os
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.simulation.seeds import run_seeds

CHUNK = 50


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--schedules", type=int, default=10_000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.schedules)
    started, faults, failures = time.monotonic(), Counter(), 0
    with ProcessPoolExecutor(options.processes) as pool:
        chunks = [seeds[start : start + CHUNK] for start in range(0, len(seeds), CHUNK)]
        for drawn, failed in pool.map(run_seeds, chunks):
            faults, failures = faults + drawn, failures + len(failed)
            for seed, found in failed.items():
                print(f"seed {seed}: {'; '.join(found)}", flush=True)
    seconds = time.monotonic() - started
    print(f"{failures} of {len(seeds)} schedules broke a guarantee, in {seconds:.0f} s")
    print(f"faults: {dict(faults)}")
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    main()

"""Run every method on every data set, a process per core."""

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits


def run_grid(measure, methods, names, seeds, jobs):
    """Return {(method, name): the mean over the seeds of `measure(method, name, seed)`}."""
    cells = list(product(methods, names))
    console = Console(file=sys.stderr)
    with ProcessPoolExecutor(jobs, initializer=threadpool_limits, initargs=(1,)) as pool:
        running = {cell: [pool.submit(measure, *cell, seed) for seed in seeds] for cell in cells}
        return {
            cell: np.mean([future.result() for future in running[cell]], axis=0)
            for cell in track(cells, console=console, disable=not console.is_terminal)
        }

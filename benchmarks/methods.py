"""Compare the five methods: error, labels, speed and memory, with their ranks.

python -m benchmarks.methods --data FOLDER --part stream|rounds|taught|cost [--seeds 3]
"""

import argparse
import time
import tracemalloc
from functools import partial

import numpy as np

from a2ing import Learner
from a2ing.evaluation import layouts, make_model, markdown_table, run_stream
from a2ing.evaluation.ranking import rank_methods
from a2ing.learning import METHODS
from a2ing.storage import pack, unpack
from benchmarks.grid import run_grid
from benchmarks.public_data import DRIFTING, STATIONARY, load

ALL_SETS = STATIONARY + DRIFTING
ROUNDS_ROWS = 1500
COST_SETS = ("pendigits", "banking77", "reuters")
COST_LABELS = 2500  # enough to fill a model, and to make it thin its rows
TAUGHT_METHODS = ("fcm", "kernel-fcm", "rotation-forest", "rotation-forest:members=1")
TAUGHT_VARIANTS = (
    "fcm:max_nodes=20000",
    "fcm:fuzzifier=2",
    "fcm:distance=manhattan",
    "fcm:training_set=replace-oldest",
    "fcm:training_set=replace-nearest",
)


def budgeted_stream(folder, method, name, seed):
    X, y = load(folder, name)
    layout = layouts.ordered(y) if name in DRIFTING else layouts.evolving(y, seed)
    # Outdoor shows each object for ten records in a row, so any batch would hide every answer.
    batch_size = 1 if name == "outdoor" else 20
    scores = run_stream(make_model(method, seed=seed), X, y, layout, batch_size=batch_size).scores
    return scores["stream_error"], scores["label_share"]


def rounds(folder, method, name, seed):
    X, y = load(folder, name)
    rows = (
        np.arange(len(y)) if name in DRIFTING else np.random.default_rng(seed).permutation(len(y))
    )
    X, y = X[rows[:ROUNDS_ROWS]], y[rows[:ROUNDS_ROWS]]
    layout = layouts.rounds(y, seed, shuffle=False)
    scores = run_stream(make_model(method, seed=seed), X, y, layout, reveal_all=True).scores
    return scores["stream_error"], scores["label_share"]


def taught(folder, method, name, seed):
    X, y = load(folder, name)
    rest, lesson = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 5])
    learner = make_model(method, seed=seed)
    learner.teach(X[lesson], y[lesson])
    return 100 * np.mean(learner.predict(X[rest]) != y[rest])


def cost(folder, method, name, seed):
    """Rows judged per ms, ms to teach 1 row and (at worst) 100, and MB held and saved."""
    X, y = load(folder, name)
    rows = np.random.default_rng(seed).permutation(len(y))
    X, y, learner = X[rows], y[rows], Learner(method, seed=seed)

    def teach(start, count):
        return _seconds(learner.teach, X[start : start + count], y[start : start + count])

    longest = max(teach(start, 100) for start in range(0, COST_LABELS - 100, 100))
    single = np.mean([teach(start, 1) for start in range(COST_LABELS - 100, COST_LABELS)])
    unseen = X[COST_LABELS : COST_LABELS + 4000]
    judging = min(_seconds(learner.judge, unseen) for _ in range(3))

    saved = pack(learner.model_state())
    tracemalloc.start()
    restored = Learner.from_model_state(unpack(saved))
    restored.judge(unseen[:200])
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return len(unseen) / judging / 1e3, single * 1e3, longest * 1e3, held / 1e6, len(saved) / 1e6


def _seconds(call, *arguments):
    started = time.process_time()
    call(*arguments)
    return time.process_time() - started


def print_ranked(title, means):
    cells = np.array([[means[method, name] for method in METHODS] for name in ALL_SETS])
    errors, labels = cells[..., 0], cells[..., 1].mean(axis=0)
    ranking = rank_methods(errors)
    rows = [
        [method, *(f"{value:.1f}" for value in (*errors[:, column], labels[column])), f"{rank:.2f}"]
        for column, (method, rank) in enumerate(zip(METHODS, ranking.mean_ranks, strict=True))
    ]
    apart = np.abs(ranking.mean_ranks - ranking.mean_ranks[0]) >= ranking.critical_difference
    print(f"{title}\n\n{markdown_table(['Method', *ALL_SETS, 'Labels %', 'Mean rank'], rows)}\n")
    print(
        f"Friedman: chi-squared {ranking.statistic:.1f}, p = {ranking.p_value:.2g}. "
        f"Bonferroni-Dunn at 5% (critical difference {ranking.critical_difference:.2f}) tells "
        f"`{METHODS[0]}` from: {', '.join(f'`{m}`' for m in np.array(METHODS)[apart]) or 'none'}.\n"
    )


def print_taught(title, means):
    methods = TAUGHT_METHODS + TAUGHT_VARIANTS
    rows = [[method, *(f"{means[method, name]:.1f}" for name in STATIONARY)] for method in methods]
    print(f"{title}\n\n{markdown_table(['Method', *STATIONARY], rows)}\n")


def print_cost(title, means):
    def row(method):
        columns = np.transpose([means[method, name] for name in COST_SETS])
        cells = (" / ".join(f"{v:.{0 if v >= 10 else 1}f}" for v in each) for each in columns)
        return [method, *cells]

    header = ["Method", "Judge, k rows/s", "Teach 1, ms", "Teach 100, ms", "Memory, MB", "File, MB"]
    print(f"{title}\n\n{markdown_table(header, map(row, METHODS))}\n")


PARTS = {
    "stream": ("Budgeted stream: error %", budgeted_stream, METHODS, ALL_SETS, print_ranked),
    "rounds": ("Predict, then reveal: error %", rounds, METHODS, ALL_SETS, print_ranked),
    "taught": (
        "Taught 80% of the rows: error % on the rest",
        taught,
        TAUGHT_METHODS + TAUGHT_VARIANTS,
        STATIONARY,
        print_taught,
    ),
    "cost": (f"Cost on {' / '.join(COST_SETS)}", cost, METHODS, COST_SETS, print_cost),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="folder of .npz files")
    parser.add_argument("--part", action="append", choices=PARTS, required=True)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--jobs", type=int, help="processes (default: one per core)")
    arguments = parser.parse_args()
    for part in arguments.part:
        title, measure, methods, names, show = PARTS[part]
        jobs = 1 if part == "cost" else arguments.jobs
        cell = partial(measure, arguments.data)
        show(title, run_grid(cell, methods, names, range(arguments.seeds), jobs))


if __name__ == "__main__":
    main()

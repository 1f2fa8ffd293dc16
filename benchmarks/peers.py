"""a2ing with labels for 1% of the records, beside scikit-activeml, label spreading and Drain3.

    python -m benchmarks.peers --data FOLDER [--cache FILE] [--seeds 3] [--set NAME]

All see the same rows, 100 at a time (10 for logs), with the same ceiling on labels. a2ing runs on
its defaults. Each peer is tuned for each data set, on the very holdout that scores seed 0.
The peers' results are kept in the cache, so a second run measures a2ing alone; delete it after
changing the data or the peers.
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from a2ing import encoders
from a2ing.evaluation import layouts, make_model, markdown_table, run_stream
from benchmarks import peer_models as peers
from benchmarks.public_data import STATIONARY, load

BUDGET = 0.01
BATCH_SIZE = 100
LOGS = ("logs-hdfs", "logs-linux", "logs-spark", "logs-thunderbird")
LOG_BATCH_SIZE = 10
WARM_UP_LINES = 200


def a2ing_error(X, y, seed):
    model, layout = make_model("a2ing", BUDGET, seed), layouts.evolving(y, seed)
    scores = run_stream(model, X, y, layout, batch_size=BATCH_SIZE).scores
    return scores["holdout_error"], scores["labels"]


def chosen_rows(X, y, seed, strategy):
    layout = layouts.evolving(y, seed)
    model = peers.ActiveLearner(*strategy, BUDGET, seed)
    return layout, run_stream(model, X, y, layout, batch_size=BATCH_SIZE).asked


def final_errors(X, y, layout, asked, classifiers):
    """The holdout error of each classifier, given the stream and the labels that were asked for."""
    stream, held = layout.stream, layout.holdout
    return {
        name: 100 * np.mean(classify(X[stream], asked, y[stream[asked]], X[held]) != y[held])
        for name, classify in classifiers.items()
    }


def peer_errors(X, y, seeds):
    """For each peer: the mean error, the mean number of labels, and the settings that won."""
    runs = {strategy: chosen_rows(X, y, 0, strategy) for strategy in peers.strategies(len({*y}))}
    results = {}
    for peer, classifiers in (("activeml", peers.SUPERVISED), ("spreading", peers.spreaders())):
        trials = {
            (strategy, name): error
            for strategy, run in runs.items()
            for name, error in final_errors(X, y, *run, classifiers).items()
        }
        strategy, name = min(trials, key=trials.get)
        scores = []
        for seed in range(seeds):
            layout, asked = chosen_rows(X, y, seed, strategy) if seed else runs[strategy]
            error = final_errors(X, y, layout, asked, {name: classifiers[name]})[name]
            scores.append((error, asked.sum()))
        results[peer] = [*np.mean(scores, axis=0), f"{' with '.join(strategy)}, then {name}"]
        # Spreading takes seconds, so it is tried only on the labels of the three best strategies.
        ranked = dict.fromkeys(strategy for strategy, _ in sorted(trials, key=trials.get))
        runs = {strategy: runs[strategy] for strategy in list(ranked)[:3]}
    return results


def log_scores(model, X, y):
    """Error, first lines of late kinds that are flagged, lines of taught kinds flagged, labels."""
    run = run_stream(model, X, y, layouts.ordered(y), batch_size=LOG_BATCH_SIZE)
    first = np.unique(y, return_index=True)[1]
    caught = 100 * run.novel[first[first >= WARM_UP_LINES]].mean()
    return [run.scores["stream_error"], caught, run.scores["false_alarms"], run.scores["labels"]]


def drain_scores(texts, y):
    trials = [log_scores(peers.Drain(*each, BUDGET), texts, y) for each in peers.DRAIN_SETTINGS]
    return min(trials, key=lambda each: each[0] + (100 - each[1]) + each[2])


def cached(path, key, measure):
    known = json.loads(path.read_text()) if path.exists() else {}
    if key not in known:
        known[key] = measure()
        path.write_text(json.dumps(known, indent=1))
    return known[key]


def evolving_row(arguments, name):
    X, y = load(arguments.data, name)
    key = f"{name}, {arguments.seeds} seeds"
    theirs = cached(arguments.cache, key, lambda: peer_errors(X, y, arguments.seeds))
    ours = np.mean([a2ing_error(X, y, seed) for seed in range(arguments.seeds)], axis=0)
    cells = [f"{each[0]:.1f} ({each[1]:.0f})" for each in (ours, *theirs.values())]
    return [name, *cells, *(each[2] for each in theirs.values())]


def log_row(arguments, name):
    with np.load(Path(arguments.data, f"{name}.npz")) as arrays:
        texts, y = arrays["texts"], arrays["y"]
    theirs = cached(arguments.cache, name, lambda: drain_scores(texts, y))
    ours = log_scores(make_model("a2ing", BUDGET), encoders.load("words").encode(texts.tolist()), y)
    return [name, *("{:.1f} / {:.0f} / {:.1f} ({})".format(*each) for each in (ours, theirs))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="folder of .npz files")
    parser.add_argument("--cache", type=Path, default=Path("peers-cache.json"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--set", action="append", help="only this data set; may be repeated")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # the peers warn of each class that has one label
    threadpool_limits(1)
    chosen = arguments.set or (*STATIONARY, *LOGS)
    if rows := [evolving_row(arguments, name) for name in chosen if name not in LOGS]:
        header = ["Set", "a2ing", "scikit-activeml", "Label spreading"]
        header += ["Best of scikit-activeml", "Best of label spreading"]
        print(f"Holdout error % (labels)\n\n{markdown_table(header, rows)}\n")
    if rows := [log_row(arguments, name) for name in chosen if name in LOGS]:
        print("Logs: error % / new kinds flagged % / known lines flagged % (labels)\n")
        print(markdown_table(["Set", "a2ing", "Drain3"], rows))


if __name__ == "__main__":
    main()

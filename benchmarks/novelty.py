"""Measure how the default method tells novel from known, and how it discovers classes."""

import argparse
import copy
import itertools
from collections import Counter

import numpy as np
from threadpoolctl import threadpool_limits

from a2ing import Learner
from a2ing.evaluation import layouts, markdown_table
from a2ing.evaluation.scores import records_before_first_ask
from benchmarks.public_data import STATIONARY, load

BATCH = 50
YOUNG = 200  # records after a class's first label, in which flagging it is neither right nor wrong


def flags(learner, X, batch):
    learner = copy.deepcopy(learner)
    parts = [learner.observe(X[start : start + batch]) for start in range(0, len(X), batch)]
    return np.concatenate([part.novel for part in parts])


def taught(X, y, rows, seed):
    learner = Learner(seed=seed)
    learner.teach(X[rows], y[rows])
    return learner


def detection(X, y, seed):
    """Half of the probe is novel."""
    layout = layouts.detection(y, seed)
    learner, probe, truth = taught(X, y, layout.train, seed), X[layout.probe], layout.is_novel
    batched = flags(learner, probe, 200)
    return {
        "Acc1, buffers of 200": 100 * np.mean(batched == truth),
        "Acc1, one row at a time": 100 * np.mean(flags(learner, probe, 1) == truth),
        "Known rows flagged, %": 100 * batched[~truth].mean(),
        "Novel rows flagged, %": 100 * batched[truth].mean(),
    }


def onset(X, y, seed):
    """The same probe, but in a stream that has run for 1,000 known rows."""
    layout = layouts.detection(y, seed)
    learner, probe = taught(X, y, layout.train[1000:], seed), X[layout.probe]
    learner.observe(X[layout.train[:1000]])
    return {
        f"Acc1 after 1,000 known rows, {name}": 100 * np.mean(flagged == layout.is_novel)
        for name, flagged in (
            ("buffers of 200", flags(learner, probe, 200)),
            ("one row at a time", flags(learner, probe, 1)),
        )
    }


def quiet(X, y, seed):
    """Nothing in the probe is novel."""
    layout = layouts.detection(y, seed, novel_share=0)
    learner, probe = taught(X, y, layout.train, seed), X[layout.probe]
    return {
        "False alarms, buffers of 200": 100 * flags(learner, probe, 200).mean(),
        "False alarms, one row at a time": 100 * flags(learner, probe, 1).mean(),
    }


def replay(learner, X, y, delay):
    """Answer requests `delay` batches late. Return the flags, the requests and the events."""
    novel, asked, events = np.zeros(len(y), bool), np.zeros(len(y), bool), []
    for start in range(0, len(y), BATCH):
        rows = slice(start, start + BATCH)
        result = learner.observe(X[rows])
        novel[rows], asked[rows] = result.novel, result.ask
        events += [y[rows][each.rows[0]] not in learner.classes for each in result.sightings]
        due = start - delay * BATCH
        if due >= 0 and len(answers := due + np.flatnonzero(asked[due : due + BATCH])):
            learner.teach(X[answers], y[answers])
    return novel, asked, events


def evolving(X, y, seed):
    """A cold start, classes that enter one by one, and answers 200 records late."""
    rows, delay = layouts.evolving(y, seed).stream[:8000], 200 // BATCH
    X, y, time = X[rows], y[rows], np.arange(len(rows))
    novel, asked, events = replay(Learner(seed=seed), X, y, delay)
    named = {label: np.flatnonzero(asked & (y == label)).min(initial=len(y)) for label in set(y)}
    since = time - np.array([(named[label] // BATCH + delay + 1) * BATCH for label in y])
    warm, waits = time >= (delay + 1) * BATCH, records_before_first_ask(y, asked)
    latecomers = [wait for label, wait in waits.items() if label not in y[:BATCH]]
    return {
        "Rows of unnamed classes flagged, %": 100 * novel[warm & (since < 0)].mean(),
        "Rows of known classes flagged, %": 100 * novel[since >= YOUNG].mean(),
        "Rows of a new class before its first request": np.mean(latecomers),
        "Events about an unnamed class": sum(events),
        "Events about a known class": len(events) - sum(events),
    }


def stationary(X, y, seed):
    """A cold start with every class there, and answers 200 records late."""
    rows = np.random.default_rng(seed).permutation(len(y))[:8000]
    novel, _, events = replay(Learner(seed=seed), X[rows], y[rows], 200 // BATCH)
    return {
        "Rows flagged after the first 1,000, %": 100 * novel[1000:].mean(),
        "Events": len(events),
    }


def scarce(X, y, seed):
    """Labels come from requests alone. Then a tenth of the classes joins, with no more answers."""
    rng = np.random.default_rng(seed)
    names = rng.permutation(np.unique(y))
    new, rows = np.isin(y, names[: round(len(names) / 10)]), rng.permutation(len(y))
    later, earlier = np.split(rows, [min(4000, len(y) // 2)])
    earlier, learner = earlier[~new[earlier]][:7000], Learner(seed=seed)
    replay(learner, X[earlier], y[earlier], 0)
    novel, truth = flags(learner, X[later], 200), new[later]
    return {
        "Novel rows flagged, %": 100 * novel[truth].mean(),
        "The same after the first 1,000 rows": 100 * novel[1000:][truth[1000:]].mean(),
        "Known rows flagged, %": 100 * novel[~truth].mean(),
    }


def discovery(X, y, seed):
    """Two classes arrive at once, as two fifths of 1,000 records. No request is answered."""
    rng, runs = np.random.default_rng(seed), []
    names = rng.permutation(np.unique(y))
    for pair in itertools.islice(zip(names[::2], names[1::2], strict=False), 3):
        new = np.isin(y, pair)
        known = rng.permutation(np.flatnonzero(~new))
        novel = rng.permutation(np.flatnonzero(new))[:400]
        rows = rng.permutation(np.r_[known[: len(novel) * 3 // 2], novel])
        learner, cluster, events = taught(X, y, known[600:2100], seed), [], 0
        for part in np.split(rows, range(BATCH, len(rows), BATCH)):
            result = learner.observe(X[part])
            cluster += result.cluster.tolist()
            events += len(result.sightings)
        cluster = np.array(cluster)
        members = [Counter(y[rows[cluster == c]]) for c in set(cluster) - {0}]
        pure = sum(max(counts.values()) for counts in members)
        runs.append(
            {
                "Purity, %": 100 * pure / max(np.count_nonzero(cluster), 1),
                "New rows with a cluster, %": 100 * np.mean(cluster[new[rows]] > 0),
                "Clusters a class": len(members) / 2,
                "Events a class": events / 2,
            }
        )
    return means(runs)


def means(runs):
    return {measure: np.mean([run[measure] for run in runs]) for measure in runs[0]}


TABLES = {
    table.__name__: table
    for table in (detection, onset, quiet, scarce, evolving, stationary, discovery)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=TABLES, nargs="?", default="detection")
    parser.add_argument("--data", required=True, help="a folder of .npz files")
    parser.add_argument("--sets", nargs="+", default=STATIONARY)
    parser.add_argument("--seeds", nargs="+", type=int, default=(0, 1, 2))
    arguments = parser.parse_args()
    table, columns = TABLES[arguments.table], []
    for name in arguments.sets:
        X, y = load(arguments.data, name)
        columns.append(means([table(X, y, seed) for seed in arguments.seeds]))
    rows = [[measure, *(f"{column[measure]:.1f}" for column in columns)] for measure in columns[0]]
    print(markdown_table(["", *arguments.sets], rows))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

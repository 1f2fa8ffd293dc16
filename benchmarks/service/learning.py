"""Learning through real Kafka, with an oracle on the labels topic."""

import time

import numpy as np

from a2ing import Learner
from a2ing.evaluation import layouts
from benchmarks import public_data
from benchmarks.service.rig import PARTITIONS, as_bytes, table
from tests.support.deployment import wait_for

WORKERS = 3


def _error(labels, truth):
    return np.mean(np.array(labels, object) != truth.astype(object))


def learning(rig):
    """optdigits in the evolving layout, on one worker that does not wait for the answers."""
    X, y = public_data.load(rig.data, "optdigits")
    layout = layouts.evolving(y, 0)
    stream, holdout = layout.stream[: rig.size(len(layout.stream))], layout.holdout

    def measure(pace, rate):
        with rig.deployment(dimension=64) as deployment:
            worker = deployment.start()
            oracle = deployment.oracle(lambda request: str(y[request["id"]]))
            records = [as_bytes(int(row), X[row]) for row in stream]
            step = 10 if rate else len(records)
            for start in range(0, len(records), step):
                deployment.send("features", records[start : start + step])
                time.sleep(step / rate if rate else 0)
            predictions = deployment.read("predictions", len(stream))
            asked = sum(each["request_id"] is not None for each in predictions)
            wait_for(lambda: len(oracle.answers) == asked)
            oracle.stop()
            deployment.settle()
            ids = [each["id"] for each in predictions]
            assert sorted(ids) == sorted(stream.tolist()), "a prediction was lost or repeated"
            held = deployment.classify(X[holdout])
            return (
                pace,
                f"{worker.metric('a2ing_classes'):.0f}",
                f"{asked / len(stream):.1%}",
                f"{_error([each['label'] for each in predictions], y[ids]):.1%}",
                f"{_error([each['label'] for each in held], y[holdout]):.1%}",
            )

    header = ["Pace", "Classes", "Asked", "Stream error", "Holdout error"]
    table(header, (measure(*each) for each in [("About 300 records/s", 300), ("All at once", 0)]))


def _in_library(learner, X, y, batch):
    """Each record's label, and whether it was flagged and asked about."""
    seen = []
    for start in range(0, len(y), batch):
        rows = np.arange(start, min(start + batch, len(y)))
        result = learner.observe(X[rows])
        seen += zip(result.label, result.novel, result.ask, strict=True)
        if len(asked := rows[result.ask]):
            learner.teach(X[asked], y[asked].tolist(), keys=asked.tolist())
    return seen


def _in_service(deployment, messages, y, batch, kill_at=0.5):
    """The same on three workers, one of which is killed just after a batch was sent.

    As in the library, a batch's answers are learned before the next is sent. `y` None gives none.
    """
    workers = [deployment.spawn() for _ in range(WORKERS)]
    share = [PARTITIONS // WORKERS] * WORKERS
    wait_for(lambda: [each.metric("a2ing_assigned_partitions") for each in workers] == share)
    tail, predictions, killed = deployment.tail("predictions"), [], False
    for start in range(0, len(messages), batch):
        end = min(start + batch, len(messages))
        for id in range(start, end):
            value = deployment.encode(messages[id])
            deployment.producer.produce(
                deployment.topic("features"), value, partition=id % PARTITIONS
            )
        deployment.producer.flush()
        if not killed and end > kill_at * len(messages):
            time.sleep(0.03)  # so that its transaction is open
            workers[0].kill()
            killed = True
        deadline = time.monotonic() + 120
        while len(predictions) < end:
            assert time.monotonic() < deadline, "predictions stopped"
            predictions += [deployment.decode(record.value()) for record in tail.poll(0.005)]
        asked = [each for each in predictions[start:] if each["request_id"]]
        if asked and y is not None:
            answers = (
                {"request_id": one["request_id"], "label": str(y[one["id"]])} for one in asked
            )
            deployment.send("labels", answers)
            deployment.settle()
    deployment.settle()
    predictions = sorted(deployment.read("predictions"), key=lambda each: each["id"])
    assert [each["id"] for each in predictions] == list(range(len(messages))), "not exactly once"
    return [(each["label"], each["novel"], bool(each["request_id"])) for each in predictions]


def _beside(title, library, service):
    rows = (
        (
            name,
            f"{ours:.1%}",
            f"{service[name]:.1%}",
            f"{service[name] / ours:.2f}x" if ours else "",
        )
        for name, ours in library.items()
    )
    table([title, "Library", "Three workers, one killed", "Ratio"], rows)


def logs(rig):
    """Thunderbird's raw lines in their own order, with `words` and the default budget."""
    with np.load(rig.data / "logs-thunderbird.npz") as arrays:
        texts, y = (arrays[name][: rig.size(2000)] for name in ("texts", "y"))
    first = np.unique(y, return_index=True)[1]

    def scores(seen):
        labels, novel, asked = map(np.array, zip(*seen, strict=True))
        right = labels == y
        return {
            "Error": 1 - right.mean(),
            "New kinds flagged": novel[first[first >= 200]].mean(),
            "Rightly classified lines flagged": novel[right].mean(),
            "Asked": asked.mean(),
        }

    library = _in_library(Learner(encoder="words"), texts, y, 20)
    with rig.deployment(encoder="words") as deployment:
        messages = [{"id": id, "text": text} for id, text in enumerate(texts.tolist())]
        service = _in_service(deployment, messages, y, 20)
    _beside("Thunderbird", scores(library), scores(service))


def scarce(rig):
    """banking77 in the evolving layout, with labels for 1% of the records."""
    rows, labels = public_data.load(rig.data, "banking77")
    layout = layouts.evolving(labels, 0)
    stream = layout.stream[: rig.size(len(layout.stream))]
    X, y = rows[stream], labels[stream]

    def scores(seen, held):
        predicted, _, asked = zip(*seen, strict=True)
        return {
            "Holdout error": _error(held, labels[layout.holdout]),
            "Stream error": _error(predicted, y),
            "Asked": np.mean(asked),
        }

    learner = Learner(label_budget=0.01)
    library = scores(_in_library(learner, X, y, 100), learner.predict(rows[layout.holdout]))
    with rig.deployment(dimension=384, label_budget=0.01) as deployment:
        seen = _in_service(deployment, [as_bytes(*each) for each in enumerate(X)], y, 100)
        held = [each["label"] for each in deployment.classify(rows[layout.holdout])]
    _beside("banking77 at 1% labels", library, scores(seen, held))


def small_class(rig):
    """A class joins as 2% of the traffic and gets no answer; a worker dies while it arrives."""

    def measure(name):
        X, y = public_data.load(rig.data, name)
        layout = layouts.small_class(y, 0)
        is_new = ~np.isin(y[layout.stream], y[layout.initial])
        model = rig.model(X[layout.initial], y[layout.initial])
        with rig.deployment(model, label_budget=0) as deployment:
            messages = [as_bytes(*each) for each in enumerate(X[layout.stream])]
            seen = _in_service(deployment, messages, None, 100, kill_at=0.75)
            time.sleep(3)  # an event follows the samples that show its class
            events = [
                each for each in deployment.read("events") if each["type"] == "class_suspected"
            ]
            predictions = deployment.read("predictions")
        about_it = sum(
            is_new[[one["id"] for one in each["examples"]]].mean() > 0.5 for each in events
        )
        clusters = {each["cluster"] for each in predictions if is_new[each["id"]]} - {None}
        flagged = np.array([novel for _, novel, _ in seen])
        shares = (f"{flagged[rows].mean():.1%}" for rows in (is_new, ~is_new))
        learner = Learner(label_budget=0)
        learner.teach(X[layout.initial], y[layout.initial].tolist())
        in_library = sum(
            is_new[start + np.asarray(each.rows)].mean() > 0.5
            for start in range(0, len(is_new), 100)
            for each in learner.observe(X[layout.stream[start : start + 100]]).sightings
        )
        return name, in_library, about_it, len(events) - about_it, len(clusters), *shares

    header = [
        "Set",
        "Announced in the library",
        "In the service",
        "Others",
        "Its cluster ids",
        "Flagged",
        "Known flagged",
    ]
    table(header, map(measure, ("optdigits", "banking77")))

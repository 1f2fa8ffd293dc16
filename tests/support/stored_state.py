"""Writes a fixture of the current stored format: python -m tests.support.stored_state

Run it again whenever the format changes before its release. Once a version is released, its
fixture is never rewritten: a change then needs a new version and a migration.
"""

from pathlib import Path

import msgpack
import numpy as np

from a2ing import Learner, storage
from a2ing.learning import METHODS
from a2ing.state import journal
from a2ing.worker.checkpoints import Checkpoint
from tests.support.workbench import Workbench, packed

FIXTURES = Path(__file__).parents[1] / "fixtures"
CENTRES = {"east": [9, 0, 0, 0], "north": [0, 9, 0, 0], "up": [0, 0, 9, 0]}
UNSEEN = [0, 0, 0, 30]


def around(centre, count, rng):
    return (centre + rng.normal(size=(count, 4))).round(3).tolist()


def saved_model(method, rng):
    learner = Learner(method)
    for label, centre in CENTRES.items():
        learner.teach(around(centre, 15, rng), [label] * 15)
    learner.observe(around(UNSEEN, 30, rng))
    return learner


def deployment_records(rng):
    """The records of each topic, with a checkpoint in the middle of the journal."""
    bench = Workbench(name="stored", request_ttl_seconds=10**10)

    def append(entry):
        bench.entries.append(entry)
        bench.state.apply(entry, bench.state.ledger.position)

    def teach(label, centre):
        rows = around(centre, 25, rng)
        bench.labels([{"vector": row, "label": label, "by": "seed", "meta": "m"} for row in rows])
        return rows

    append(journal.Founded({"dimension": 4}))
    teach("east", CENTRES["east"])
    teach("nroth", CENTRES["north"])
    bench.features([{"vector": row, "meta": "odd"} for row in around(UNSEEN, 200, rng)])
    append(journal.Snapshot())
    bench.state.ledger.inputs.clear()
    checkpoint = Checkpoint.of(0, bench.state.ledger.position, packed(bench.state))
    saved = checkpoint.manifest
    append(journal.Checkpointed(0, saved.position, saved.digest, saved.size, bench.now, 0))
    corrected = {"vector": teach("up", CENTRES["up"])[0]}
    bench.labels([corrected | {"label": "east"}, corrected | {"label": "up"}, {"label": "refused"}])
    bench.labels([{"vector": [-9, -9, -9, 0], "junk": True}])
    bench.labels([{"rename": "nroth", "to": "north"}, {"vector": [5, 5, 5, 5], "label": "gone"}])
    bench.labels([{"vector": [5, 5, 5, 5], "label": None}])
    bench.features([{"vector": row} for row in around(-np.array(UNSEEN), 200, rng)])
    append(journal.SelfTaught(["east"], [np.float32(CENTRES["east"]).tobytes()]))
    append(journal.Sampled([np.float32(CENTRES["up"]).tobytes()]))
    released, skipped, *_ = bench.state.ledger.requests.open
    append(journal.Released([released]))
    bench.labels([{"request_id": skipped, "label": None}])
    append(journal.Replaced(0))
    bench.labels()

    def sent(topic):
        return [(each.key, each.value) for each in bench.sent if each.topic == topic]

    # The labels topic is not part of the fixture, so neither is the position on it.
    no_change = journal.Released([])
    entries = [no_change if type(each) is journal.Consumed else each for each in bench.entries]
    return {
        "pending": list(bench.state.ledger.requests.open),
        "topics": {
            "journal": [(None, journal.encode(entry)) for entry in entries],
            "checkpoints": [(each.key, each.value) for each in checkpoint.records("")],
            "answers": sent(bench.settings.topics.answers),
        },
    }


if __name__ == "__main__":
    folder = FIXTURES / f"format-{storage.FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    generator = np.random.default_rng(0)
    for name in METHODS:
        saved_model(name, generator).save(folder / f"{name}.model")
    (folder / "deployment.msgpack").write_bytes(msgpack.packb(deployment_records(generator)))

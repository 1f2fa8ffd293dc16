"""The model learns beside the loop, which goes on with the last snapshot."""

import threading

import numpy as np
import pytest

from a2ing.state import journal
from a2ing.state.shared import UnlearnableEntry
from tests.support.bad_input import GOOD
from tests.support.deployment import float32, wait_for
from tests.support.workbench import Workbench, packed


@pytest.fixture
def bench():
    bench = Workbench(label_budget=0)
    bench.labels([{"vector": [0, 0, 0, 0], "label": "old"}])
    bench.state.train_in_background()
    yield bench
    bench.state.trainer.close()


def test_while_the_trainer_is_busy_the_last_snapshot_predicts_under_its_own_version(bench):
    release, version = threading.Event(), bench.state.model.version
    bench.state.trainer.submit(release.wait)
    bench.labels([{"vector": GOOD, "label": "new"}])

    [during] = bench.predictions([{"vector": GOOD}])
    release.set()
    wait_for(lambda: bench.state.trainer.finished)
    [after] = bench.predictions([{"vector": GOOD}])

    assert (during["label"], during["model_version"]) == ("old", version)
    assert after["label"] == "new"
    assert after["model_version"] > version


def test_an_event_is_not_repeated_while_the_trainer_is_behind(bench):
    release = threading.Event()
    bench.state.trainer.submit(release.wait)
    for _ in range(3):
        bench.labels()
    release.set()
    wait_for(lambda: bench.state.trainer.finished)
    bench.labels()
    assert [event["label"] for event in bench.published("events")] == ["old"]


def test_a_checkpoint_is_the_same_however_far_the_trainer_was_behind():
    inline, threaded, rng = Workbench(label_budget=0.3), Workbench(), np.random.default_rng(0)
    for centre in range(5):
        inline.features({"vector": float32(row)} for row in rng.normal(5 * centre, 1, (100, 4)))
        asked = list(inline.state.ledger.requests.open)[::2]
        inline.labels({"request_id": id, "label": centre} for id in asked)
    threaded.state.train_in_background()
    parts = []

    for offset, entry in enumerate(inline.entries):
        threaded.state.apply(entry, offset)
    threaded.state.save(lambda views: parts.extend(map(bytes, views)))
    threaded.labels([{"vector": GOOD, "label": "later"}])

    wait_for(lambda: threaded.state.trainer.finished)
    threaded.state.trainer.close()
    assert parts == packed(inline.state)


def test_an_entry_that_the_learner_refuses_fails_the_loop(bench):
    bench.state.apply(journal.Sampled([float32([np.nan] * 4)]), 41)

    with pytest.raises(UnlearnableEntry) as failure:
        wait_for(bench.state.trainer.check)

    assert failure.value.offset == 41


@pytest.mark.parametrize(
    ("ending", "zeros"),
    [("the last batch", 10), ("a checkpoint", 10), ("a correction", 20), ("a rename", 20)],
)
def test_a_backlog_of_labels_is_learned_in_few_steps_and_whole(ending, zeros):
    bench, learned = Workbench(label_budget=0), []
    for batch in range(7):
        examples = [{"vector": [batch, n, 0, 0], "label": batch} for n in range(10)]
        bench.labels(examples, more=True)
        learned.append(bench.state.model.labels)
    assert learned == [10, 20, 20, 40, 40, 40, 40]
    version = bench.state.model.version

    if ending == "the last batch":
        bench.labels([b"bad"])
    elif ending == "a checkpoint":
        bench.state.apply(journal.Snapshot(), bench.state.ledger.position)
    elif ending == "a correction":
        bench.labels([each | {"label": 0} for each in examples], more=True)
    else:
        bench.labels([{"rename": 6, "to": 0}], more=True)

    model = bench.state.model
    assert (model.labels, model.classes["0"]) == (70, zeros)
    assert model.version > version

import numpy as np
import pytest

from a2ing.evaluation import layouts, run_detection, run_stream
from a2ing.evaluation.baselines.sampling import Verdict

Y = np.array(list("abcdefghij") * 100)
X = np.arange(len(Y))[:, None]


class Spy:
    """Asks about every tenth row, knows only rows it was taught, and notes when it was taught."""

    def __init__(self):
        self.seen, self.known, self.taught_at = [], {}, {}

    def observe(self, X):
        self.seen.extend(X[:, 0])
        return Verdict(self.predict(X), np.ones(len(X)), X[:, 0] % 2 == 0, X[:, 0] % 10 == 0)

    def teach(self, X, labels):
        self.known.update(zip(X[:, 0], labels, strict=True))
        self.taught_at.update(dict.fromkeys(X[:, 0], len(self.seen)))

    def predict(self, X):
        return np.array([self.known.get(row) for row in X[:, 0]], dtype=object)


@pytest.mark.parametrize("batch_size", [1, 7, 5000])
def test_a_model_is_taught_what_it_asked_for_and_nothing_else(batch_size):
    spy, layout = Spy(), layouts.evolving(Y, 0)
    run = run_stream(spy, X, Y, layout, batch_size=batch_size)
    assert spy.known == {row: Y[row] for row in layout.stream if row % 10 == 0}
    assert run.scores["labels"] == len(spy.known)
    assert run.scores["stream_error"] == run.scores["holdout_error"] == 100


@pytest.mark.parametrize("delay", [0, 200])
def test_an_answer_comes_after_the_delay_or_when_the_stream_ends(delay):
    spy = Spy()
    run_stream(spy, X, Y, layouts.ordered(Y), delay=delay)
    assert spy.taught_at == {row: min(row + 1 + delay, 1000) for row in range(0, 1000, 10)}


def test_rounds_reveal_every_label_but_only_after_its_prediction():
    spy = Spy()
    run = run_stream(spy, X, Y, layouts.rounds(Y, 0), reveal_all=True)
    assert spy.known == dict(enumerate(Y))
    assert (run.scores["stream_error"], run.scores["labels"]) == (100, 1000)


def test_noise_changes_its_share_of_the_answers_but_not_the_truth():
    spy = Spy()
    run = run_stream(spy, X, Y, layouts.ordered(Y), reveal_all=True, noise=0.3)
    assert np.mean([label != Y[row] for row, label in spy.known.items()]) == pytest.approx(
        0.3 * 0.9, abs=0.04
    )
    assert np.array_equal(run.truth, Y)


def test_the_probe_gets_no_answer_until_it_ends_and_acc2_skips_the_answered_rows():
    spy, layout = Spy(), layouts.detection(Y, 0)
    run = run_detection(spy, X, Y, layout, batch_size=20)
    answered = set(spy.known) & set(layout.probe)
    assert answered == {row for row in layout.probe if row % 10 == 0} != set()
    assert {spy.taught_at[row] for row in answered} == {len(layout.probe)}
    assert run.scores["acc2"] == 0
    expected = np.mean((layout.probe % 2 == 0) == layout.is_novel)
    assert run.scores["acc1"] == pytest.approx(100 * expected)


def test_flags_are_scored_by_whether_the_class_had_been_taught_by_then():
    y = np.array(["old"] * 5 + ["new"] * 15)
    scores = run_stream(Spy(), X[:20], y, layouts.ordered(y)).scores
    # Rows 0 and 10 are asked about, so 0 and 5 to 10 come unknown. Even rows are flagged.
    assert scores["new_flagged"] == pytest.approx(100 * 4 / 7)
    assert scores["false_alarms"] == pytest.approx(100 * 6 / 13)
    assert scores["announced"] == 0


def test_a_request_about_a_vector_that_is_known_counts_as_asked_again():
    layout = layouts.StreamLayout(np.array([10]), np.array([0, 10, 0, 1, 20]), np.arange(0))
    assert run_stream(Spy(), X, Y, layout).scores["repeated_asks"] == 50

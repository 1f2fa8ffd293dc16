import numpy as np
import pytest
from sklearn.metrics import f1_score

from a2ing.evaluation import scores
from a2ing.evaluation.ranking import rank_methods


def test_novelty_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    novel = rng.random(500) < 0.3
    flagged = novel ^ (rng.random(500) < 0.2)
    measured = scores.novelty_scores(flagged, novel)
    assert measured["f_novel"] == pytest.approx(100 * f1_score(novel, flagged))
    assert measured["f_existing"] == pytest.approx(100 * f1_score(~novel, ~flagged))


def test_with_no_novel_row_only_false_alarms_and_accuracy_are_defined():
    measured = scores.novelty_scores(np.array([True, False, False, False]), np.zeros(4, bool))
    assert (measured["f_novel"], measured["false_alarms"], measured["acc1"]) == (None, 25, 75)


def test_calibration_gaps_in_different_bins_do_not_cancel():
    confidence = np.array([1.0, 1.0, 0.5, 0.5])
    correct = np.array([True, False, True, True])
    assert scores.calibration_error(confidence, correct) == pytest.approx(0.5)
    assert scores.calibration_error(confidence, correct[::-1]) == 0


def test_a_class_never_asked_about_counts_all_its_records():
    truth = np.array(list("babbacc"))
    asked = np.array([0, 1, 0, 1, 0, 0, 0], dtype=bool)
    assert scores.records_before_first_ask(truth, asked) == {"b": 2, "a": 0, "c": 2}
    assert scores.class_arrivals(truth) == {"b": 0, "a": 1, "c": 5}


def test_the_error_curve_follows_recent_records():
    positions, errors = scores.error_curve(np.arange(1000) < 500)
    curve = dict(zip(positions, errors, strict=True))
    assert (curve[500], curve[525], curve[1000]) == (100, 50, 0)


def test_a_method_that_always_wins_is_ranked_first_and_significantly():
    ranking = rank_methods(np.tile([1.0, 2.0, 3.0, 4.0, 5.0], (10, 1)))
    assert list(ranking.mean_ranks) == [1, 2, 3, 4, 5]
    assert ranking.statistic == pytest.approx(40)
    assert ranking.p_value < 1e-6
    # The tabulated two-sided Bonferroni-Dunn value for five methods is 2.498.
    assert ranking.critical_difference == pytest.approx(2.498 * np.sqrt(0.5), abs=1e-3)


def test_automation_takes_the_most_trusted_first_and_never_parts_equals():
    trust, correct = np.array([0.5, 0.9, 0.5, 0.1]), np.array([True, True, False, False])
    shares, accuracies = scores.automation_curve(trust, correct)
    assert shares.tolist() == [25, 75, 100]
    assert accuracies == pytest.approx([100, 200 / 3, 50])

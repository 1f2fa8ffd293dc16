import numpy as np
import pytest
from sklearn.datasets import load_digits

from a2ing import Learner
from a2ing.errors import UserError
from a2ing.evaluation import Conditions, evaluate, mean_scores
from a2ing.learning.arrays import closeness
from a2ing.learning.methods.paper.buffer import distinguish_existing_novel, get_unlabelled_graph
from a2ing.storage import pack, unpack
from tests.support.blobs import WIDTH, blobs, taught

PAPER = "a2ing-paper"


def line(*places):
    return np.array(places, np.float32)[:, None]


def test_the_three_cases_add_link_and_move():
    learner = Learner(PAPER, initial_radius=2, radius_rate=0)
    learner.teach(line(0, 10, 2, 0.5), ["a"] * 4)
    points, _, edges = learner.graph()
    assert points[:, 0] == pytest.approx([0.25, 10, 2 - 1.5 / 200])
    assert edges.tolist() == [[0, 2]]


def test_a_point_of_another_class_pushes_the_winner_away():
    learner = Learner(PAPER, initial_radius=2, radius_rate=0)
    learner.teach(line(0, 2, 50, 0.5), ["a", "a", "b", "b"])
    assert learner.graph()[0][0, 0] == pytest.approx(-0.25)


def test_the_radius_grows_for_a_false_outsider_and_shrinks_for_a_false_insider():
    learner = Learner(PAPER, radius_rate=0.5)
    learner.teach(line(0, 100, 8), ["a", "b", "a"])
    assert learner.radius == pytest.approx(4)
    learner.teach(line(10), ["b"])
    assert learner.radius == pytest.approx(3)


def test_the_radius_ends_about_the_same_from_any_start():
    X, y = load_digits(return_X_y=True)
    rows, radii = np.random.default_rng(0).permutation(len(y)), []
    for start in (0, 15, 30, 45):
        learner = Learner(PAPER, initial_radius=start)
        learner.teach(X[rows], y[rows])
        radii.append(learner.radius)
    assert max(radii) < 1.2 * min(radii)


def test_algorithm_1_starts_with_two_nodes_and_absorbs_covered_points():
    topology = get_unlabelled_graph(line(0, 1, 0.25, 9, 10), radius=2)
    assert topology.points[:, 0] == pytest.approx([0.125, 1 - 0.75 / 200, 9, 10])
    assert topology.graph.edges().tolist() == [[0, 1], [2, 3]]


def test_algorithm_2_moves_false_insiders_and_false_outsiders():
    nodes, points = line(0, 0.5), line(-2.2, 0.2, 2.4, 2.8, 3, 3.2)
    before, after = (
        distinguish_existing_novel(points, closeness(points, nodes), 2, 2, iterations) > 0.5
        for iterations in (0, 10)
    )
    assert before.tolist() == [True, False, False, True, True, True]
    assert after.tolist() == [False, False, True, True, True, True]


def test_the_buffer_beats_the_radius_alone_on_digits():
    X, y = load_digits(return_X_y=True)
    alone, buffered = (
        mean_scores(runs)["acc1"]
        for runs in evaluate(
            X, y, [f"{PAPER}:iterations=0", PAPER], Conditions("detection")
        ).values()
    )
    assert buffered > max(alone + 1, 92)


def test_the_novel_rows_of_lowest_q_are_asked_about():
    result = taught(method=PAPER, novel_queries=5).observe(blobs([0, 1, 2, 3], 200)[0])
    asked = [request.row for request in result.requests if request.reason == "novel"]
    assert sorted(result.novelty[asked]) == sorted(result.novelty[result.novel])[:5]


def test_it_learns_from_its_predictions_but_not_from_novel_or_asked_rows():
    learner, X = taught(method=PAPER), blobs([0, 1, 2, 3], 200)[0]
    before = learner.graph()[0]
    result = learner.observe(X)
    assert len(result.self_labelled) > 100
    assert not (result.novel | result.ask)[result.self_labelled].any()
    assert not np.array_equal(learner.graph()[0], before)


def test_a_pending_request_stops_self_labelling_around_it():
    learner = taught(method=PAPER)
    row = learner.graph()[0][:1]
    assert len(learner.judge(row).self_labelled) == 1
    learner.note_asks(row, ["uncertain"], ["0"])
    assert len(learner.judge(row).self_labelled) == 0


def test_a_new_class_in_covered_space_gets_a_node():
    learner = taught(method=PAPER)
    learner.teach(8 * np.eye(WIDTH)[:1], ["rare"])
    assert "rare" in learner.graph()[1]


def test_at_the_cap_every_class_stays_and_every_copied_vector_can_be_retracted():
    learner = Learner(PAPER, max_nodes=30, radius_rate=0)
    learner.teach(*blobs([5], 1))
    learner.teach(*blobs([0, 1, 2], 1000))
    nodes, labels, _ = learner.graph()
    assert len(nodes) <= 30
    assert set(labels) == {"0", "1", "2", "5"}
    assert {row.tobytes() for row in nodes} <= {row.tobytes() for row in learner.examples()[1]}


@pytest.mark.parametrize("place", [0, 1, 150])
def test_a_stray_huge_row_does_not_wreck_the_radius(place):
    (X, y), (probe, truth), learner = blobs([0, 1, 2], 900), blobs([0, 1, 3], 200), Learner(PAPER)
    X[place] = 1e15
    for rows in np.split(np.arange(900), [1, 2, 5, 10, 20, 50]):
        learner.teach(X[rows], y[rows])
    assert np.mean(learner.judge(probe).novel == (truth == 3)) > 0.9


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "shared-neighbours"])
def test_a_loaded_model_learns_on_exactly_like_the_saved_one(metric):
    learner, (X, y) = taught(method=PAPER, metric=metric), blobs([0, 1, 2], 300)
    learner.observe(X[:100])
    loaded = Learner.from_state(unpack(pack(learner.state())))
    for each in (learner, loaded):
        assert np.mean(each.observe(X[100:200]).label == y[100:200].astype(str)) > 0.95
        each.teach(X[200:], y[200:])
    assert pack(loaded.state()) == pack(learner.state())


@pytest.mark.parametrize(
    "option", [{"voters": 0}, {"radius_rate": 2}, {"initial_radius": "9"}, {"iterations": 1.5}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(UserError, match=next(iter(option))):
        Learner(PAPER, **option)

import msgspec
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from a2ing import JUNK
from a2ing.state.revert import plan_revert
from tests.support.workbench import Workbench


def give(bench, by, **labels):
    """Each keyword is a record's id, and its value the label."""
    bench.now += 10
    bench.labels(
        {"id": id, "vector": [ord(id), 0, 0, 0], "by": by}
        | ({"junk": True} if label == JUNK else {"label": label})
        for id, label in labels.items()
    )
    return bench.now


def rename(bench, by, old, new):
    bench.now += 10
    bench.labels([{"rename": old, "to": new, "by": by}])
    return bench.now


def revert(bench, since, until=None, by=None):
    plan = plan_revert(bench.store, since, until, by)
    bench.now += 10
    bench.labels(map(msgspec.msgpack.encode, plan.messages(None)))
    assert bench.store.in_force() == bench.state.learner.labels()
    return plan


def in_force(bench):
    return {each.id: each.label for each in bench.store.labels.values()}


def test_one_persons_answers_and_corrections_are_undone_and_later_work_stands():
    bench = Workbench()
    given_at = give(bench, "ana", a="card", b=JUNK, c="fee")
    since = give(bench, "bo", a="oops", b="oops", c="oops", d="oops", e="oops")
    give(bench, "cy", c="refund", e="fee", f="card")

    revert(bench, since, by="bo")

    assert in_force(bench) == {"a": "card", "b": JUNK, "c": "refund", "e": "fee", "f": "card"}
    first = next(iter(bench.store.labels.values()))
    assert (first.by, first.at, first.replaced) == ("ana", given_at, None)
    assert revert(bench, since, by="bo").steps == []


def test_a_merge_is_taken_apart_and_later_labels_stay_where_they_were_put():
    bench = Workbench()
    give(bench, "ana", a="card", b="fee")
    since = rename(bench, "bo", "card", "fee")
    until = give(bench, "ana", c="fee")

    plan = revert(bench, since, until)

    assert in_force(bench) == {"a": "card", "b": "fee", "c": "fee"}
    assert [(each.old, each.new, each.merged) for each in plan.renames] == [("card", "fee", True)]


def test_a_renamed_class_takes_its_later_labels_back_with_it_and_only_once():
    bench = Workbench()
    give(bench, "ana", a="card", b="fee")
    since = rename(bench, "bo", "card", "tmp")
    rename(bench, "bo", "fee", "card")
    rename(bench, "bo", "tmp", "fee")
    give(bench, "ana", c="fee")

    revert(bench, since, by="bo")

    assert in_force(bench) == {"a": "card", "b": "fee", "c": "card"}
    give(bench, "ana", d="fee")
    assert revert(bench, since, by="bo").steps == []


def test_a_restored_label_follows_the_renames_that_stand():
    bench = Workbench()
    give(bench, "ana", a="crad", b="crad")
    since = give(bench, "bo", a="oops")
    rename(bench, "ana", "crad", "card")
    revert(bench, since, by="bo")
    assert in_force(bench) == {"a": "card", "b": "card"}


def test_a_label_that_changed_since_the_plan_is_left_alone():
    bench = Workbench()
    plan = plan_revert(bench.store, give(bench, "bo", a="oops", b="oops"))
    give(bench, "ana", a="card")
    bench.labels(map(msgspec.msgpack.encode, plan.messages(None)))
    assert in_force(bench) == {"a": "card"}


def test_live_accuracy_follows_a_revert():
    bench, rng = Workbench(label_budget=1), np.random.default_rng(0)

    def rows(count):
        sides = rng.integers(2, size=count)
        return zip(sides.tolist(), rng.normal(size=(count, 4)) + 9 * sides[:, None], strict=True)

    bench.labels({"vector": row.tolist(), "label": side} for side, row in rows(100))
    audits = []
    while len(audits) < 40:
        bench.features({"id": side, "vector": row.tolist()} for side, row in rows(200))
        audits = [each for each in bench.published("label_requests") if each["reason"] == "random"]
        bench.now += 10**5
        bench.labels()
    bench.labels({"request_id": each["request_id"], "label": each["id"]} for each in audits)
    bench.now += 10
    bench.labels({"request_id": each["request_id"], "label": 1 - each["id"]} for each in audits)
    assert bench.state.learner.live_accuracy < 0.1

    revert(bench, bench.now)

    assert bench.state.learner.live_accuracy > 0.9


names = st.sampled_from("wxyz")
actions = st.lists(st.tuples(st.sampled_from("abcde"), names) | st.tuples(names, names), max_size=8)


@settings(max_examples=40)
@given(actions, actions)
def test_reverting_everything_since_a_moment_restores_that_moment(earlier, later):
    def act(steps):
        for subject, label in steps:
            if subject in "abcde":
                give(bench, "ana", **{subject: label})
            else:
                rename(bench, "ana", subject, label)

    bench = Workbench()
    act(earlier)
    before, since = in_force(bench), bench.now + 1
    act(later)

    revert(bench, since)

    assert in_force(bench) == before
    assert plan_revert(bench.store, since).steps == []

import numpy as np
import pytest

from a2ing.errors import UserError
from a2ing.evaluation import layouts

Y = np.repeat(list("abcdefghij"), 500)


@pytest.mark.parametrize("seed", range(3))
def test_evolving_uses_every_row_once_and_holds_out_a_fifth(seed):
    layout = layouts.evolving(Y, seed)
    assert len(layout.holdout) == 1000
    assert sorted([*layout.stream, *layout.holdout]) == list(range(len(Y)))


def test_evolving_opens_with_three_of_ten_classes_and_spaces_the_others():
    stream = Y[layouts.evolving(Y, 0).stream]
    first = np.sort(np.unique(stream, return_index=True)[1])
    assert first[2] < 30
    assert np.diff(first[2:]).min() > 50
    assert first[-1] < 0.6 * len(stream)


def test_a_seed_repeats_and_another_differs():
    assert np.array_equal(layouts.evolving(Y, 1).stream, layouts.evolving(Y, 1).stream)
    assert not np.array_equal(layouts.evolving(Y, 1).stream, layouts.evolving(Y, 2).stream)


def test_evolving_accepts_a_single_class():
    assert len(layouts.evolving(np.array(["a"] * 10), 0).stream) == 8


@pytest.mark.parametrize("share", [0, 0.2, 0.5, 1])
def test_detection_never_teaches_a_probed_row_or_a_withheld_class(share):
    layout = layouts.detection(Y, 0, novel_share=share)
    assert len(set(Y[layout.train])) == 7
    assert not set(layout.train) & set(layout.probe)
    assert np.array_equal(layout.is_novel, ~np.isin(Y[layout.probe], Y[layout.train]))
    assert layout.is_novel.sum() == 1000 * share


def test_rounds_teach_a_tenth_first_and_can_keep_the_order():
    layout = layouts.rounds(Y, 0, shuffle=False)
    assert list(layout.initial) == list(range(500))
    assert list(layout.stream) == list(range(500, 5000))
    assert len(set(Y[layouts.rounds(Y, 0).initial])) == 10


def test_too_little_data_is_refused_with_the_reason():
    with pytest.raises(UserError, match="at least 5"):
        layouts.evolving(Y[:4], 0)
    with pytest.raises(UserError, match="two or more classes"):
        layouts.detection(Y[:500], 0)


def test_repeats_replay_what_was_taught_and_then_favour_a_few_rows():
    layout = layouts.repeats(np.arange(2000) % 10, 0)
    replay, drawn = np.split(layout.stream, [400])
    assert replay.tolist() == layout.initial.tolist()
    assert not set(drawn) & set(replay)
    assert np.sort(np.bincount(drawn))[-10:].sum() > 0.4 * len(drawn)


def test_a_small_class_is_two_percent_of_the_second_half_and_is_never_taught():
    y = np.arange(10_000) % 10
    layout = layouts.small_class(y, 0)
    [new] = set(y) - set(y[layout.initial])
    joined = np.flatnonzero(y[layout.stream] == new)
    assert (len(joined), len(layout.stream)) == (60, 2940 + 3000)
    assert joined.min() >= 2940
    assert len({*layout.initial, *layout.stream}) == layout.row_count

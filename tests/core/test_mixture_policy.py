import json

import numpy as np
import pytest

from equiprobe.core.errors import InputError
from equiprobe.core.mixture_policy import MixturePolicy
from equiprobe.core.results.policies import kind_of

ACTIONS = [["a", "b"], ["x", "y", "z"]]
POLICY = MixturePolicy([0.25, 0.75], [[[1, 0], [0.2, 0.8]], [[0.5, 0, 0.5], [0, 0, 1]]], ACTIONS)
TABLE = np.array([[0.125, 0, 0.275], [0, 0, 0.6]])


def test_the_table_and_the_marginals_match_a_sum_by_hand():
    assert POLICY.to_array() == pytest.approx(TABLE)
    assert POLICY.marginals()[1] == pytest.approx(TABLE.sum(axis=0))
    assert POLICY.component(1).marginals()[0] == pytest.approx([0.2, 0.8])


def test_samples_follow_the_table():
    profiles, counts = np.unique(POLICY.sample(40_000, 0), axis=0, return_counts=True)
    assert profiles.tolist() == [["a", "x"], ["a", "z"], ["b", "z"]]
    assert counts / 40_000 == pytest.approx([0.125, 0.275, 0.6], abs=0.01)


def test_saving_changes_nothing_and_leaves_out_unplayed_actions():
    record = json.loads(json.dumps(kind_of(POLICY).write(POLICY)))
    assert record["supports"] == [[0, 1], [0, 2]]
    assert np.array_equal(
        kind_of(POLICY).read(record, POLICY.actions).to_array(), POLICY.to_array()
    )


@pytest.mark.parametrize(
    "damage",
    [
        {"supports": [[0, 1], [0, 3]]},
        {"supports": [[0, 0], [0, 2]]},
        {"weights": [1]},
        {"mixtures": [1, None]},
    ],
)
def test_a_damaged_record_is_refused(damage):
    with pytest.raises(InputError):
        kind_of(POLICY).read(kind_of(POLICY).write(POLICY) | damage, POLICY.actions)


@pytest.mark.parametrize(
    ("rows", "message"),
    [([[1, 0]], "one row for each"), ([[1, 0], [0.5, 0.6]], r"sum to 1 in row \[1\]")],
)
def test_bad_mixtures_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        MixturePolicy([0.5, 0.5], [rows])


@pytest.mark.parametrize(("players", "count"), [(50, 5), (7000, 5), (70, 1)])
def test_a_table_that_cannot_be_made_says_what_to_call(players, count):
    policy = MixturePolicy([1], [np.full((1, count), 1 / count)] * players)
    with pytest.raises(InputError, match=r"call marginals\(\) or sample\(\)"):
        policy.to_array()
    assert policy.sample(3, 0).shape == (3, players)

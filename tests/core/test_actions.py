import numpy as np
import pytest

from equiprobe import InputError
from equiprobe.core.actions import ActionSets


def test_cells_run_with_the_first_player_slowest():
    actions = ActionSets([["a", "b"], 3])
    assert (actions.shape, actions.cell_count) == ((2, 3), 6)
    assert actions.profile(4) == ("b", 1)
    assert actions.locate(("b", 1)) == (1, 1)


@pytest.mark.parametrize(
    ("sets", "last"),
    [
        ([2, 3], [1, 2]),
        ([[0.5, 1.5], [7, 8, 9]], [1.5, 9]),
        ([["a", "b"], 3], ["b", 2]),
        ([[(1, 0), (0, 1)], ["x", "y", "z"]], [(0, 1), "z"]),
    ],
)
def test_a_batch_keeps_each_actions_kind(sets, last):
    assert ActionSets(sets).batch(np.array([[0, 0], [1, 2]]))[1].tolist() == last


def test_equality_is_by_actions():
    assert ActionSets([2]) == ActionSets([[0, 1]]) != ActionSets([[1, 0]])
    assert ActionSets([np.eye(2)]) == ActionSets([np.eye(2)]) != ActionSets([2 * np.eye(2)])


@pytest.mark.parametrize(
    ("sets", "message"),
    [
        (3, "one entry per player"),
        ([], "at least one player"),
        ([2, 0], "player 1 has no action"),
        ([[], 2], "player 0 has no action"),
        (["low", "high"], "player 0's actions must be a list or a count"),
        ([{1, 2}], "must be a list or a count"),
        ([2.5], "whole number"),
        ([-1], "whole number"),
    ],
)
def test_bad_actions_name_the_cause(sets, message):
    with pytest.raises(InputError, match=message):
        ActionSets(sets)

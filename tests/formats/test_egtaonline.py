import json

import numpy as np
import pytest

import equiprobe as ep
from equiprobe.formats.egtaonline import read_egtaonline


def hawks():
    return {
        "players": {"bird": 2},
        "strategies": {"bird": ["hawk", "dove"]},
        "profiles": [
            {"bird": [["dove", 1, [0, 0]], ["hawk", 1, [1, 3]]]},
            {"bird": [["hawk", 2, -1], ["dove", 0, []]]},
            {"bird": [["dove", 2, [1]]]},
        ],
    }


def read(record, tmp_path):
    (tmp_path / "game.json").write_text(json.dumps(record))
    return read_egtaonline(tmp_path / "game.json")


def test_samples_are_averaged_and_order_does_not_matter(tmp_path):
    game = read(hawks(), tmp_path)
    assert game.profiles.tolist() == [[0, 2], [1, 1], [2, 0]]
    np.testing.assert_array_equal(game.payoffs, [[np.nan, 1], [2, 0], [-1, np.nan]])
    assert ep.solve(game).policy.mixtures["bird"] == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (None, r"no payoffs for 1 of the 3 profiles, such as \(2 x dove\)"),
        ({"bird": [["hawk", 2, 0]]}, "profile 3: it repeats"),
        ({"bird": [["dove", 3, 0]]}, "add up to 3"),
        ({"bird": [["dove", 1, 0], ["dove", 1, 0]]}, "twice"),
        ({"bird": [["crow", 2, 0]]}, "'crow' is not among"),
        ({"bird": [["dove", 2, []]]}, "no payoff"),
        ({"bird": [["dove", 2, None]]}, "finite number"),
        ({"bird": [["dove", 2]]}, "strategy, count, payoffs"),
        ({"fish": []}, "'fish' is not one of the roles"),
    ],
)
def test_a_faulty_profile_is_named(tmp_path, last, message):
    record = hawks()
    record["profiles"][2:] = [] if last is None else [last]
    with pytest.raises(ep.InputError, match=message):
        read(record, tmp_path)


@pytest.mark.parametrize(("name", "profiles"), [("hard_nash", 49), ("data_game", 1225)])
def test_public_games_are_solved(public_data, name, profiles):
    game = read_egtaonline(public_data / "egtaonline" / f"{name}.json")
    assert len(game.profiles) == profiles
    solution = ep.solve(game)
    # The same game with a payoff for every player, so that other code checks the answer.
    roles = game.roles
    chosen = np.indices(game.actions.shape).reshape(len(game.players), -1).T
    chosen += roles.starts[roles.role_of_player]
    counts = np.eye(len(roles.owner), dtype=int)[chosen].sum(axis=1)
    _, rows = np.unique(counts, axis=0, return_inverse=True)
    table = game.payoffs[rows[:, None], chosen].T.reshape(-1, *game.actions.shape)
    assert ep.gap(ep.NormalFormGame(table), solution.policy) < 1e-7 * np.ptp(table)

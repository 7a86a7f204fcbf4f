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


def download(keys):
    """The same game as the site gives it, at one of its three levels of detail."""
    profiles = []
    for profile in hawks()["profiles"]:
        groups = [
            {
                "id": 7 + number,
                "role": "bird",
                "strategy": name,
                "count": count,
                "payoff": np.mean(pay),
            }
            for number, (name, count, pay) in enumerate(profile["bird"])
            if count
        ]
        profiles.append({"symmetry_groups": groups})
        if keys:
            rows, group, payoff = keys
            means = {each["id"]: each.pop("payoff") for each in groups}
            profiles[-1]["observations"] = [
                {rows: [{group: key, payoff: mean + luck} for key, mean in means.items()]}
                for luck in (-1, 1)
            ]
    roles = [{"name": "bird", "count": 2, "strategies": ["hawk", "dove"]}]
    return {"roles": roles, "profiles": profiles}


@pytest.mark.parametrize(
    "keys", [None, ("symmetry_groups", "id", "payoff"), ("players", "sid", "p")]
)
def test_a_download_gives_the_same_game(tmp_path, keys):
    expected = read(hawks(), tmp_path).payoffs
    np.testing.assert_array_equal(read(download(keys), tmp_path).payoffs, expected)


@pytest.mark.parametrize(
    ("observations", "message"),
    [
        ([], "profile 1: bird: 'dove' has no payoff"),
        ([{"players": [{"sid": 3, "p": 0}]}], "group 3"),
    ],
)
def test_faulty_observations_are_named(tmp_path, observations, message):
    record = download(None)
    record["profiles"][0]["observations"] = observations
    with pytest.raises(ep.InputError, match=message):
        read(record, tmp_path)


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
        ({"bird": [["dove", 2]]}, "bird.*length 3"),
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


def test_a_saved_solution_is_not_taken_for_a_game(tmp_path):
    ep.solve(ep.NormalFormGame([[[1.0]], [[1.0]]])).save(tmp_path / "saved.json")
    with pytest.raises(ep.InputError, match="holds an equiprobe solution"):
        ep.read_game(tmp_path / "saved.json")

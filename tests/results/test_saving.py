import json
from pathlib import Path

import numpy as np
import pytest

import equiprobe as ep
from tests.results.samples import sample_result

VERSION_1 = Path(__file__).parent / "version_1"
CHICKEN = ep.NormalFormGame(
    [[[6, 2], [7, 0]], [[6, 7], [2, 0]]], [["swerve", "dare"]] * 2, players=["Zoë", "Bo"]
)


@pytest.mark.parametrize("concept", ["nash", "ce"])
def test_a_solution_and_its_policy_load_back(concept, tmp_path):
    solution = ep.solve(CHICKEN, concept, objective="welfare")
    solution.save(tmp_path / "solution.json")
    ep.save(solution.policy, tmp_path / "policy.json")
    again = ep.load(tmp_path / "solution.json")
    assert (again.concept, again.gap, again.players) == (concept, solution.gap, ("Zoë", "Bo"))
    assert np.array_equal(again.values, solution.values)
    assert np.array_equal(again.player_gaps, solution.player_gaps)
    for policy in (again.policy, ep.load(tmp_path / "policy.json")):
        assert type(policy) is type(solution.policy)
        assert policy.support() == solution.policy.support()


def test_save_takes_a_result_and_no_game(tmp_path):
    ep.save(sample_result(), tmp_path / "result.json")
    assert ep.load(tmp_path / "result.json").calls == 12_345
    with pytest.raises(ep.InputError, match="call write_game"):
        ep.save(CHICKEN, tmp_path / "game.json")


def test_files_of_version_1_open():
    solution = ep.load(VERSION_1 / "solution.json")
    assert solution.values.tolist() == [5.25, 5.25]
    assert ep.gap(CHICKEN, solution.policy, "ce") == 0
    assert ep.load(VERSION_1 / "policy.json").support() == [(("swerve", "dare"), 1)]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("solution", {"values": [1]}, "values: expected a list of 2"),
        ("solution", {"gap": "small"}, "gap: expected `float`, got `str`"),
        ("solution", {"format_version": 99}, "upgrade equiprobe"),
        ("policy", {"policy": 3}, "policy: expected `object`"),
        ("policy", {"format": []}, "not a saved result"),
    ],
)
def test_a_fault_is_named(name, change, message, tmp_path):
    record = json.loads((VERSION_1 / f"{name}.json").read_text()) | change
    (tmp_path / "bad.json").write_text(json.dumps(record))
    with pytest.raises(ep.InputError, match=message):
        ep.load(tmp_path / "bad.json")

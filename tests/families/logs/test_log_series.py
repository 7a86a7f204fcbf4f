import numpy as np
import pytest

import equiprobe as ep


def read(groups, seats=lambda game: ("A", "B"), **options):
    """Each group is a list of its winners."""
    rows = [(*seats(n), winner, k) for k, own in enumerate(groups) for n, winner in enumerate(own)]
    table = dict(zip("lrwg", map(list, zip(*rows, strict=True)), strict=True))
    return ep.read_log(table, "l,r", winner="w", **{"group": "g", "symmetric": True} | options)


def series(wins, count=400, draws=0.0):
    rng, played = np.random.default_rng(0), [[] for _ in range(count)]
    for games in played:
        while max(map(games.count, "AB")) < wins:
            games.append("tie" if rng.random() < draws else "AB"[rng.random() < 0.3])
    return played


@pytest.mark.parametrize(
    ("wins", "draws", "options"),
    [
        (2, 0, {}),
        (2, 0, {"symmetric": False}),
        (3, 0.3, {}),
        (4, 0, {"seats": lambda game: ("BA", "AB")[game % 2]}),
    ],
)
def test_series_are_refused_as_groups_and_read_without(wins, draws, options):
    played = series(wins, draws=draws)
    with pytest.raises(ep.InputError, match=f"'g' are series that end when a side has {wins} wins"):
        read(played, **options)
    assert read(played, **options, group=None).counts.sum() == sum(map(len, played))


def test_more_judges_for_prompts_known_to_be_close_are_no_series():
    rng = np.random.default_rng(0)
    close = rng.choice(["A", "B"], (3000, 3)).tolist()
    assert read([["A", "A"]] * 3000 + close).counts.sum() == 6000


def test_judges_who_always_split_are_no_series():
    assert read([["A", "A", "B"]] * 500 + [["A", "A"], ["A", "B"]] * 50).counts.sum() == 600


def test_many_pairings_that_repeat_two_prompts_are_no_series():
    prompts = [(0, "l"), (0, "l"), (1, "l"), (1, "r"), (1, "l")]
    rows = [(f"a{n}", "b", winner, prompt) for n in range(200) for prompt, winner in prompts]
    table = dict(zip("lrwg", map(list, zip(*rows, strict=True)), strict=True))
    assert ep.read_log(table, "l,r", winner="w", group="g").counts.sum() == 400


def test_a_pairing_that_plays_only_the_easy_prompts_is_refused():
    easy = np.arange(100) % 2

    def certify(plays):
        table = {
            "agent": ["old"] * 100 + ["new"] * len(plays),
            "prompt": np.r_[np.arange(100), plays],
            "x": np.r_[0.7 + 0.1 * easy, easy[plays]],
        }
        return ep.certify(table, actions="agent", rewards="x", reward_range=(0, 1), group="prompt")

    assert certify(np.arange(50)).calls == 150
    with pytest.raises(ep.AssumptionError, match="differ with the other pairings"):
        certify(np.flatnonzero(easy))


def test_a_winner_who_goes_on_with_the_same_prompt_is_refused():
    winners = np.random.default_rng(0).choice(["A", "B"], 200).tolist()
    table = {"l": ["A"] * 200 + winners, "r": ["B"] * 200 + ["C"] * 200, "g": [*range(200)] * 2}
    with pytest.raises(ep.AssumptionError, match="differ with the other pairings"):
        ep.read_log(table | {"w": winners + ["C"] * 200}, "l,r", winner="w", group="g")


def test_the_result_states_what_must_not_depend_on_the_results():
    said = " ".join(ep.certify(read([["A", "B"]] * 5)).assumptions)
    assert "which pairings play it depends only on groups finished earlier" in said
    assert "number of each player's actions did not depend" in said

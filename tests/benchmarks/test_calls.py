import numpy as np
import pytest

from benchmarks.calls import TABLES, print_table, true_gap
from benchmarks.lottery import Lottery
from benchmarks.uniform import sample_then_solve, uniform_calls
from benchmarks.wider_games import WIDER_NAMES, draw_case


@pytest.mark.parametrize("name", [name for name in WIDER_NAMES if name != "axelrod"])
def test_a_wider_game_has_its_lotterys_means_and_keeps_its_range(name):
    game, lottery, *_ = draw_case(name)
    rewards = game.play(game.actions.indices(np.full(20_000, 7)), np.random.default_rng(0))
    means = lottery.means.reshape(len(game.actions), -1)[:, 7]
    assert (abs(rewards.mean(axis=0) - means) < 4 * rewards.std(axis=0) / 20_000**0.5).all()
    assert game.limits.min() <= lottery.rewards.min() <= lottery.rewards.max() <= game.limits.max()
    assert draw_case(name, declare=False).game.constant_sum is None


def test_the_uniform_baseline_samples_every_profile_alike(monkeypatch):
    counts, play = np.zeros((10, 10)), Lottery.play

    def counting(lottery, profiles, rng):
        np.add.at(counts, tuple(profiles.T), 1)
        return play(lottery, profiles, rng)

    monkeypatch.setattr(Lottery, "play", counting)
    assert uniform_calls(draw_case("coarse-no-pure"), 0.05, seed=0) == counts.sum()
    assert counts.std() < 1.3 * np.sqrt(counts.mean())


def test_sampling_then_solving_closes_in_on_an_equilibrium():
    case = draw_case("no-pure-5x5")
    assert true_gap(case, sample_then_solve(case, 10**8, seed=0)) < 1e-3


def printed_line(capsys, table, name):
    print_table(TABLES[table], [name], [0], declare=True)
    titles, _, line, *_ = (row[2:-2].split(" | ") for row in capsys.readouterr().out.splitlines())
    return dict(zip(titles, line, strict=True))


def test_the_table_of_calls_compares_learn_with_both_baselines(capsys):
    line = printed_line(capsys, "calls", "coarse-zero-sum")
    assert line["Certified and true"] == "1 of 1"
    assert float(line["Baseline ÷"]) > 10
    assert float(line["Uniform ÷"]) > 1


def test_the_table_of_gaps_gives_both_methods_one_budget(capsys):
    line = printed_line(capsys, "budget", "no-pure-5x5")
    assert line["Budget"] == "1,250"
    assert float(line["Gap of `learn`"]) < float(line["Its bound"]) < 0.5

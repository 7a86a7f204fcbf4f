from pathlib import Path

import numpy as np
import polars as pl
import pytest

import equiprobe as ep
from benchmarks.log_coverage import coins, contest, round_robin
from equiprobe.core.results import to_json

COLUMNS = {"actions": "a0,a1", "rewards": "r0,r1", "reward_range": (0, 1)}
CONTEST = COLUMNS | {"constant_sum": 1, "symmetric": True}
# Three agents in a circle, and a fourth that loses to them all.
ODDS = np.array([[5, 8, 3, 9], [2, 5, 7, 9], [7, 3, 5, 9], [1, 1, 1, 5]]) / 10
CHICKEN = np.array([[[6, 2], [7, 0]], [[6, 7], [2, 0]]]) / 8


def matches(profiles, odds=ODDS, seed=0):
    return contest(odds, np.asarray(profiles), np.random.default_rng(seed)).table


def test_a_contest_is_certified_and_ranked(tmp_path):
    result = ep.certify(matches(round_robin((4, 4), 4000)), **CONTEST)
    assert result.certified
    assert (result.calls, result.log, result.next_matches) == (64_000, (64_000, 6, 0), ())
    assert result.policy.marginals()[0] == pytest.approx([2 / 7, 2 / 7, 3 / 7, 0], abs=0.03)
    agent, score, lower, upper = result.ranking[-1]
    assert (agent, score) == ("3", pytest.approx(0.1, abs=0.01))
    assert 0.08 < lower < 0.1 < upper < 0.12
    result.save(tmp_path / "result.json")
    assert to_json(ep.load(tmp_path / "result.json")) == to_json(result)


def test_sorting_changes_nothing():
    table = matches(round_robin((4, 4), 50))
    results = (ep.certify(own, **CONTEST) for own in (table, table.sort("r0", "a1").reverse()))
    assert len(set(map(to_json, results))) == 1


def test_the_matches_asked_for_come_near_a_certificate():
    table = matches(round_robin((4, 4), 300))
    first = ep.certify(table, **CONTEST)
    assert first.status == "budget"
    pairs, _, more = zip(*first.next_matches, strict=True)
    assert sum(more) == first.calls_left
    assert all("3" not in pair for pair in pairs[:6])
    extra = matches(np.repeat(np.array(pairs, int), more, axis=0), seed=1)
    assert 0.035 < ep.certify(pl.concat([table, extra]), **CONTEST).gap_bound < 0.06


def test_a_pair_that_never_met_widens_the_bound_and_is_asked_for():
    profiles = round_robin((4, 4), 4000)
    result = ep.certify(matches(profiles[profiles.sum(axis=1) != 1]), **CONTEST)
    assert result.log.unmet == 1
    assert set(result.next_matches[0].actions) == {"0", "1"}
    for extreme in 0, 1:
        odds = ODDS.copy()
        odds[0, 1], odds[1, 0] = extreme, 1 - extreme
        assert ep.gap(ep.NormalFormGame([odds, odds.T]), result.policy) <= result.gap_bound


def test_an_almost_empty_log_gives_its_best_guess_and_no_hedge():
    table = {"a": ["p", "q"] * 2, "b": ["q", "p"] * 2, "w": ["p", "tie"] * 2}
    result = ep.certify(table, actions="a,b", winner="w", symmetric=True)
    assert result.policy.support() == [(("p", "p"), 1.0)]


@pytest.mark.parametrize(
    "concept", ["nash", "pure-nash", "ce", "cce", ep.Concept([[{0: 1}], [{1: 0}]])]
)
@pytest.mark.parametrize("symmetric", [False, True])
def test_each_concept_is_certified(concept, symmetric):
    table = coins(CHICKEN, round_robin((2, 2), 3000), np.random.default_rng(0))
    result = ep.certify(table, concept, **COLUMNS, symmetric=symmetric)
    assert ep.gap(ep.NormalFormGame(CHICKEN), result.policy, concept) <= result.gap_bound <= 0.05


@pytest.mark.parametrize("concept", ["ce", "cce"])
def test_both_bounds_of_a_given_policy_close_in_on_its_gap(concept):
    rng = np.random.default_rng(0)
    payoffs, policy = rng.uniform(10, 30, (3, 2, 3, 2)), rng.dirichlet([1] * 12).reshape(2, 3, 2)
    game = ep.NormalFormGame(payoffs)
    counts, limits = np.full(policy.shape, 10**6), np.array([[10.0, 30], [0, 30], [-50, 50]])
    log = ep.MatchLog(game.actions, game.players, counts, payoffs, 0 * payoffs, 1, limits)
    result, gap = (
        ep.certify(log, concept, policy=policy, epsilon=0.1),
        ep.gap(game, policy, concept),
    )
    assert result.status == "refuted"
    assert gap - 0.02 < result.gap_lower_bound <= gap <= result.gap_bound < gap + 0.02


def test_a_policy_is_matched_to_the_log_by_name():
    log = ep.read_log(matches(round_robin((4, 4), 4000)), **CONTEST)
    shuffled = ep.ProductPolicy([[3 / 7, 2 / 7, 2 / 7]] * 2, [[2, 0, 1]] * 2)
    assert ep.certify(log, policy=shuffled).certified
    newcomer = ep.certify(log, policy=ep.ProductPolicy([[0.5, 0.5]] * 2, [[9, 0]] * 2))
    assert newcomer.log.unmet == 4
    with pytest.raises(ep.InputError, match="share no action"):
        ep.certify(log, policy=ep.ProductPolicy([[1.0]] * 2, [["x"]] * 2))


def test_misplaced_options_are_refused():
    table = matches([[0, 1]])
    with pytest.raises(ep.InputError, match="takes no budget"):
        ep.certify(table, **COLUMNS, budget=5)
    with pytest.raises(ep.InputError, match="takes no symmetric"):
        ep.certify(ep.read_log(table, **COLUMNS), symmetric=True)
    with pytest.raises(ep.InputError, match="name the columns"):
        ep.certify(table)


def test_a_saved_result_of_a_log_opens():
    result = ep.load(Path(__file__).parents[2] / "results" / "version_1" / "log.json")
    assert result.log == (4, 1, 0)
    assert [rank.agent for rank in result.ranking] == ["p", "q"]
    assert result.next_matches[0].more > 0


@pytest.mark.parametrize(("name", "group"), [("gpt4-crowd", None), ("crowd", "id")])
def test_llmfao(public_data, name, group):
    path = public_data / "llmfao" / f"{name}-comparisons.csv"
    result = ep.certify(path, actions="left,right", winner="winner", symmetric=True, group=group)
    assert (result.calls, len(result.ranking), result.log.unmet) == (2139, 59, 784)
    assert not result.certified
    assert result.calls_left > result.calls


def test_what_no_matches_could_certify_gets_no_forecast():
    table = matches(round_robin((4, 4), 500))
    pure = ep.certify(table, "pure-nash", **CONTEST)
    assert "no such equilibrium" in pure.reason
    assert pure.calls_left is None
    thin = ep.certify(table, policy=[[0.3, 0.3, 0.4, 0]] * 2, **CONTEST)
    assert (thin.status, thin.calls_left > 0) == ("undecided", True)

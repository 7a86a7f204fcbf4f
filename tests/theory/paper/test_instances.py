import itertools
import math

import numpy as np
import pytest
from scipy.stats import multinomial

import equiprobe as ep

paper = ep.paper


def test_the_needle_game_has_the_bandits_dec_and_can_be_learnt():
    bandit, game = paper.needle_bandit(3, 3), paper.needle_game(3, 3, truth=1)
    decs = [ep.dec.constrained(each, 0.15, np.full(6, 1 / 6)).upper for each in (bandit, game)]
    assert decs[0] == pytest.approx(decs[1])
    assert decs[0] > 0
    assert ep.learn(game, seed=0).policy.to_array().argmax() == 1


def test_moss_keeps_its_published_bound_and_favours_no_arm():
    shares = paper.moss(np.tile([0.5, 0.5, 0.7], (200, 1)), 2_000, 0).mean(axis=0)
    assert shares.sum() == pytest.approx(1)
    assert 0.2 * (1 - shares[2]) <= math.sqrt(3 / 2_000)
    assert shares[0] == pytest.approx(shares[1], abs=0.01)
    assert paper.moss([0, 1], 2).tolist() == [0.5, 0.5]


def test_opting_out_is_an_equilibrium_of_every_game():
    games = paper.opt_out_games(3, 2, margin=0.4)
    assert ep.dec.offset(games, 5.0, regret=True).upper == pytest.approx(0, abs=1e-9)
    signs = [[{"+": 1, "-": -1}.get(name[k], 0) for name in games.outcomes] for k in range(3)]
    assert np.einsum("mabco,ko->mkabc", games.observations, signs) == pytest.approx(games.payoffs)


def test_the_first_hint_has_its_exact_risk():
    hints, rng = paper.Hints(4, 0.05, 0.02), np.random.default_rng(0)
    misses = [hints.first_hint(hints.draw(2, 6, rng), rng) == 2 for _ in range(4_000)]
    assert np.mean(misses) == pytest.approx(hints.first_hint_risk(6), abs=0.02)
    frequencies = np.bincount(hints.draw(2, 10**6, rng)) / 10**6
    assert frequencies == pytest.approx(hints.to_class().observations[2, 0, :4], abs=1e-3)


@pytest.mark.parametrize("bad", [0, 0.1])
def test_the_least_loss_averages_to_the_bayes_risk(bad):
    hints, averaged, bayes = paper.Hints(3, 0.2, bad), 0, 0
    for named in itertools.product(range(5), repeat=3):
        if sum(named) <= 4:
            chances = multinomial.pmf([*named, 4 - sum(named)], 4, hints.laws())
            bayes += chances.min() / 3
            if chances[0]:
                averaged += chances[0] * hints.least_loss(np.repeat(range(3), named))
    assert averaged == pytest.approx(bayes)
    assert bad or hints.first_hint_risk(4) == pytest.approx(bayes)


@pytest.mark.parametrize("scale", [1, 3])
def test_the_layers_meet_proposition_3_3(scale):
    large = paper.LayeredHints(12, scale)
    for radius in np.geomspace(math.sqrt(2) / (scale * 2**12), math.sqrt(2) / scale, 40):
        lower, upper = large.dec_bounds(radius)
        assert scale * radius / (math.sqrt(8) * 12) <= lower * (1 + 1e-9)
        assert lower <= upper <= 2 * scale * radius
    for samples in 2 ** np.arange(1, 13):
        assert large.first_hint_risk(samples) <= 8 * scale**2 * math.log(samples) / samples


def test_the_product_form_agrees_with_the_tables():
    layered = paper.LayeredHints(3)
    models = layered.to_class()
    for radius in (0.1, 0.18, 0.36, 0.5, 0.8):
        lower, upper = layered.dec_bounds(radius)
        assert lower <= ep.dec.constrained(models, radius, np.eye(64)[0]).upper + 1e-9
        assert ep.dec.constrained(models, radius, np.full(64, 1 / 64)).lower <= upper + 1e-9
    decision = layered.first_hint(layered.draw((1, 2, 3), 2_000, 0))
    assert models.values[models.names.index("(1, 2, 3)"), models.decisions.index(decision)] == 1
    assert paper.LayeredHints(2).to_games().game(0, 1_600).payoffs.shape == (2, 8, 1_601)


def test_the_first_hint_is_carried_to_the_games_of_proposition_3_5():
    layered = paper.LayeredHints(2)
    embedding = layered.to_games()
    carried = embedding.for_games(layered.learner(2, rng=0))
    game, observe = embedding.game(6, 1_600), embedding.simulator(6, 1_600)
    gaps = [ep.gap(game, carried(observe), "nash") for _ in range(400)]
    assert np.mean(gaps) == pytest.approx(layered.first_hint_risk(2), abs=0.04)


def test_the_first_hint_is_carried_to_the_twin_games():
    twins = paper.twins(400)
    easy, _ = twins.to_games(secrets=3)
    carried = easy.for_games(twins.easy.learner(400, rng=0))
    for model in range(twins.easy.decisions):
        assert ep.gap(easy.game(model, 2), carried(easy.simulator(model, 2)), "nash") == 0


def test_definition_3_1_for_the_usual_divergences():
    assert paper.divergence_bound("hellinger", 0) == pytest.approx(2)
    assert paper.divergence_bound("chi-squared", 1) == pytest.approx(1)
    assert paper.divergence_bound(lambda x: (x - 1) ** 2, 1) == pytest.approx(1)
    assert paper.divergence_bound("kl", 0) == paper.divergence_bound("chi-squared", 0.9) == math.inf
    assert 0 < paper.divergence_bound("kl", 0.1) <= 1 / (0.1 * math.e)


def test_definition_3_1_for_functions_that_overflow():
    assert paper.divergence_bound(lambda x: (x - 1) ** 4, 3) == pytest.approx(1)
    assert paper.divergence_bound(lambda x: (x - 1) ** 4, 2.9) == math.inf
    assert paper.divergence_bound(lambda x: np.exp(x - 1) - x, 100) == math.inf
    assert paper.divergence_bound(lambda x: np.where(x < 5, abs(x - 1), np.inf), 9) == math.inf


@pytest.mark.parametrize(
    "kind", ["hellinger", "kl", "chi-squared", "total-variation", lambda x: abs(x - 1) ** 1.5]
)
def test_twins_have_equal_divergences(kind):
    twins = paper.twins(400, kind)
    easy, hard = (each.laws() for each in (twins.easy, twins.hard))
    assert not np.allclose(easy, hard)
    expected = ep.dec.divergence(easy[:, None], easy, kind)
    assert ep.dec.divergence(hard[:, None], hard, kind) == pytest.approx(expected, rel=1e-12, abs=0)
    assert twins.easy.first_hint_risk(400) <= twins.easy_bound


@pytest.mark.parametrize("kind", ["hellinger", lambda x: (np.sqrt(x) - 1) ** 2])
def test_hellinger_twins_differ_by_a_known_factor(kind):
    twins = paper.twins(10**6, kind)
    assert twins.hard.good / twins.easy.good == pytest.approx(6 + 4 * math.sqrt(2))
    assert (twins.easy.decisions, twins.easy.bad) == (1_000, 0)


def test_a_two_action_game_is_the_same_sampled_or_known():
    game, profile = paper.TwoActionGame(4, seed=3), (1, 0, 0, 1)
    rewards = game.sampled().play(np.tile(profile, (20_000, 1)), np.random.default_rng(0))
    assert rewards.mean(axis=0) == pytest.approx(game.known().payoffs[:, *profile], abs=0.015)
    assert len(np.unique(game.known().payoffs)) == 4 * 16
    assert paper.TwoActionGame(500).means(np.ones(500)).shape == (500,)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: paper.needle_game(1), "between 2 and 200"),
        (lambda: paper.moss([0.5, 1.5], 10), "between 0 and 1"),
        (lambda: paper.moss([0.5] * 4, 3), "between 4 and 2e"),
        (lambda: paper.moss([0.5] * 4, 10**12), "between 4 and 2e"),
        (lambda: paper.moss([0.5], 3, rng=-1), "a seed must be"),
        (lambda: paper.Hints(5, 0.1).first_hint([[1], [1, 2]]), "between 0 and 4"),
        (lambda: paper.opt_out_games(1), "between 2 and 8"),
        (lambda: paper.opt_out_games(8, 200), "over the limit"),
        (lambda: paper.opt_out_games(margin=2), "between 0 and 1"),
        (lambda: paper.Hints(5, 0.3), "between 0 and 0.25"),
        (lambda: paper.Hints(5, 0.1, 0.2), "between 0 and 0.1"),
        (lambda: paper.Hints(5, 0.1).draw(0, 10**12), "samples must be between"),
        (lambda: paper.Hints(5, 0.1).first_hint([5]), "between 0 and 4"),
        (lambda: paper.Hints(1_000, 1e-4).to_class(), "over the limit"),
        (lambda: paper.Hints(5, 0.1).learner(9)(paper.needle_bandit(5)), "only in the class"),
        (lambda: paper.LayeredHints(3, 0.5), "scale must be between 1"),
        (lambda: paper.LayeredHints(4).to_class(), "between 1 and 3"),
        (lambda: paper.LayeredHints(4).draw([0], 5), "each of the 4 levels"),
        (lambda: paper.twins(20), r"samples / ln\(samples\) must be at least"),
        (lambda: paper.twins(400, "kl", alpha=0), "alpha must be larger"),
        (lambda: paper.twins(400, slack=1), "above 0 and below 1"),
        (lambda: paper.twins(400, scale=400), "between 1 and 399"),
        (lambda: paper.twins(400, lambda x: 0 * x), "must be positive"),
        (lambda: paper.TwoActionGame(30).known(), "between 2 and 18"),
        (lambda: paper.TwoActionGame(3).means([0, 1, 2]), "each 0 or 1"),
    ],
)
def test_parameters_out_of_range_are_refused(call, message):
    with pytest.raises(ep.InputError, match=message):
        call()

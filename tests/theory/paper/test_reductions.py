import numpy as np
import pytest

import equiprobe as ep
from equiprobe.core.policies import product_table

paper = ep.paper


def random_games(seed, shape=(2, 3), count=4):
    payoffs = np.random.default_rng(seed).uniform(0.1, 0.9, (count, len(shape), *shape))
    return ep.GameClass.bernoulli(payoffs)


@pytest.fixture
def coins():
    return ep.ModelClass.bernoulli([[0.8, 0.2, 0.5], [0.2, 0.8, 0.5]], ["left", "right", "stay"])


@pytest.mark.parametrize("concept", ["nash", "ce", "cce"])
def test_hidden_rewards_keep_the_dec(concept):
    games, reference = random_games(0), np.full(4, 0.25)
    found = ep.dec.constrained(games, 0.6, reference, concept)
    equilibria = [ep.solve(ep.NormalFormGame(each), concept).policy for each in games.payoffs]
    hidden = paper.hidden_rewards(games, concept, equilibria + [each for _, each in found.lottery])
    assert hidden.values.max(axis=1) == pytest.approx(2)
    again = ep.dec.constrained(hidden, 0.6, reference)
    assert 0 < found.lower - 1e-7 <= again.upper <= found.upper + 1e-7


def test_a_mixed_decision_is_as_far_as_its_profiles_on_average():
    games, mixtures = random_games(1), [[0.3, 0.7], [0.2, 0.3, 0.5]]
    hidden = paper.hidden_rewards(games, "nash", [mixtures])
    cells = ep.dec.divergence(games.observations[0], games.observations[1])
    mixed = ep.dec.divergence(hidden.observations[0, -1], hidden.observations[1, -1])
    assert mixed == pytest.approx((cells * np.outer(*mixtures)).sum())


def test_the_embedding_has_the_gaps_of_lemma_c1(coins):
    embedding, rng = paper.ZeroSumEmbedding(coins, 5), np.random.default_rng(0)
    assert len(embedding.games) == 10
    assert np.array_equal(embedding.games.payoffs[7], embedding.game(1, 3).payoffs)
    for _ in range(20):
        first, second = rng.dirichlet(np.ones(3)), rng.dirichlet(np.ones(6))
        loss = first @ [0.6, 0, 0.3]
        assert ep.gap(embedding.game(1, 3), [first, np.eye(6)[0]], "nash") == pytest.approx(loss)
        least = (1 - second[3]) * loss + 1 - second[3] - second[0]
        assert ep.gap(embedding.game(1, 3), [first, second], "nash") >= least - 1e-12


def test_the_embeddings_outcomes_show_its_rewards(coins):
    games = paper.ZeroSumEmbedding(coins, 3).games
    rewards = [0, 0, -1, 0, 0.3, 0.6]
    assert games.observations @ rewards == pytest.approx(games.payoffs[:, 1])
    assert np.array_equal(games.observations[4, :, 0, :2], coins.observations[1])


def test_a_simulator_on_demand_follows_the_tables(coins):
    embedding, rng = paper.ZeroSumEmbedding(coins, 3), np.random.default_rng(0)
    observe, laws = embedding.simulator(1, 2), embedding.games.observations[4]
    for decision, guess in np.ndindex(laws.shape[:2]):
        seen = [observe((coins.decisions[decision], guess), rng) for _ in range(400)]
        assert np.bincount(seen, minlength=6) / 400 == pytest.approx(
            laws[decision, guess], abs=0.08
        )


def test_a_learner_is_carried_to_the_games_and_back(coins):
    def learner(sampled):
        return ep.learn(sampled, seed=0)

    embedding = paper.ZeroSumEmbedding(coins, 6)
    for_games = embedding.for_games(learner)
    policy = for_games(paper.following(embedding.games, 8))
    assert ep.gap(embedding.game(1, 3), policy, "nash") <= 0.03
    back = embedding.for_hidden_rewards(for_games)(paper.following(coins, 1))
    assert np.array_equal(back.to_array(), learner(paper.following(coins, 1)).policy.to_array())


def test_a_learner_of_games_is_carried_until_it_has_tried_every_secret(coins):
    def guessing(sampled):
        rng = np.random.default_rng(0)
        assert sampled.models.outcomes[sampled.observe(("left", 2), rng)] == "wrong guess"
        wins = np.mean([sampled.observe(("left", 0), rng) for _ in range(50)])
        return {("left" if wins > 0.5 else "right", 0): 1}

    embedding, truth = paper.ZeroSumEmbedding(coins, 3), paper.following(coins, 1)
    assert embedding.for_hidden_rewards(guessing)(truth).to_array().tolist() == [0, 1, 0]
    thorough = embedding.for_hidden_rewards(lambda s: ep.learn(s, "cce", method="uniform", seed=0))
    with pytest.raises(ep.InputError, match="more secrets than calls"):
        thorough(truth)


def test_an_induced_model_is_the_game_against_the_others_policy():
    games, mixtures = random_games(2, (2, 3, 2)), [[0.4, 0.6], [1, 0, 0], [0.1, 0.9]]
    own_reward = [("mine", outcome[1]) for outcome in games.outcomes]
    induced = paper.induced_class(games, 1, [mixtures], sees=own_reward)
    values = np.einsum("mabc,a,c->mb", games.payoffs[:, 1], mixtures[0], mixtures[2])
    assert induced.values == pytest.approx(values)
    laws = induced.observations.reshape(4, 3, 4, 2)
    assert laws[..., 1].sum(axis=2) == pytest.approx(values)
    assert laws[0, 0].sum(axis=1) == pytest.approx([0.04, 0.36, 0.06, 0.54])
    assert paper.induced_class(games, 1).values[5] == pytest.approx(games.payoffs[1, 1, 0, :, 1])


@pytest.mark.parametrize(("shape", "gamma"), [((2, 3), 1.0), ((2, 2, 2), 6.0)])
def test_the_fixed_point_proves_theorem_4_1(shape, gamma):
    games = random_games(3, shape)
    point = paper.fixed_point(games, gamma, np.full(4, 0.25))
    assert point.residual < 1e-6
    multi = ep.dec.offset(games, gamma, np.full(4, 0.25), regret=True, concept="ce")
    assert multi.lower - 1e-9 <= point.value <= point.single_agent.sum() + point.residual + 1e-9
    own = point.policy.marginals()
    moves = [
        product_table(
            (1 - share) * mix + share * np.eye(len(mix))[action]
            for mix, action in zip(own, profile, strict=True)
        )
        for share in (0, 1 / 256, 1 / 64, 1 / 16, 1 / 4, 1)
        for profile in np.ndindex(shape)
    ]
    for player, value in enumerate(point.single_agent):
        induced = paper.induced_class(games, player, moves)
        reference = np.kron(np.full(4, 0.25), np.eye(len(moves))[0])
        alone = ep.dec.offset(induced, gamma / len(shape), reference, regret=True)
        assert alone.upper == pytest.approx(value, abs=1e-6)


def test_with_one_game_and_no_price_the_fixed_point_guards_against_every_move():
    pennies = np.array([[0.9, 0.1], [0.1, 0.9]])
    point = paper.fixed_point(ep.GameClass.bernoulli([[pennies, 1 - pennies]]), 1e-9, [1])
    assert point.policy.to_array() == pytest.approx(np.full((2, 2), 0.25))
    assert point.single_agent == pytest.approx([0.4, 0.4])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: paper.hidden_rewards(c), "expected a GameClass"),
        (lambda c: paper.hidden_rewards(random_games(0), "nash", [np.eye(2, 3) / 2]), "correlated"),
        (lambda c: paper.ZeroSumEmbedding(random_games(0), 2), "expected a ModelClass"),
        (lambda c: paper.hidden_rewards(random_games(0), "nash", None), "must be a list"),
        (lambda c: paper.ZeroSumEmbedding(c, 10**20), "between 1 and 1e"),
        (lambda c: paper.ZeroSumEmbedding(c, 0), "at least 1"),
        (lambda c: paper.ZeroSumEmbedding(c, 10**6).games, "over the limit"),
        (lambda c: paper.ZeroSumEmbedding(c, 2).game(0, 3), "between 1 and 2"),
        (
            lambda c: paper.ZeroSumEmbedding(ep.ModelClass(c.observations, 2 * c.values), 2),
            "between 0 and 1",
        ),
        (lambda c: paper.ZeroSumEmbedding(c, 2).simulator(2, 1), "between 0 and 1"),
        (lambda c: paper.ZeroSumEmbedding(c, 2).for_games(print)(c), "with a simulator"),
        (lambda c: paper.induced_class(random_games(0), 2), "between 0 and 1"),
        (lambda c: paper.induced_class(random_games(0), 0, sees=[0]), "4 labels"),
        (lambda c: paper.fixed_point(random_games(0), 0, np.full(4, 0.25)), "positive"),
    ],
)
def test_bad_input_is_refused(coins, call, message):
    with pytest.raises(ep.InputError, match=message):
        call(coins)

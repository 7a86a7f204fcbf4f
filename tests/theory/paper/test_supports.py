import itertools

import numpy as np
import pytest

import equiprobe as ep
from equiprobe.catalog.instances.reed_solomon import encode, next_prime

paper = ep.paper


@pytest.fixture(scope="module")
def games():
    return paper.SupportGames(6, 0.95)


def test_the_code_is_a_polynomial_with_the_full_distance():
    prime, message = 2**31 - 1, [2**31 - 2, 5, 2**30, 7, 11]
    expected = [sum(c * x**i for i, c in enumerate(message)) % prime for x in (0, 3, prime - 1)]
    assert encode(np.array(message), np.array([0, 3, prime - 1]), prime).tolist() == expected
    messages = np.array(list(itertools.product(range(5), repeat=3)))
    words = np.array([encode(each, np.arange(5), 5) for each in messages])
    distances = (words[:, None] != words).sum(axis=2)
    assert distances[~np.eye(125, dtype=bool)].min() == 5 - 3 + 1
    assert [next_prime(n) for n in (1, 13, 24, 49)] == [2, 13, 29, 53]


def test_the_extractor_hides_a_mark_from_a_few_symbols():
    games, rng = paper.SupportGames(30, 0.99), np.random.default_rng(0)
    supports = ([0, 1, 2, *3 + rng.choice(27, 7, replace=False)] for _ in range(2_000))
    marks = [games.game(support).marks([4])[0] for support in supports]
    assert np.bincount(marks).max() / len(marks) <= 2 / games.field


def test_a_game_depends_only_on_its_set_and_the_seed(games):
    rows = np.arange(games.field)
    marks = games.game([1, 4]).marks(rows).tolist()
    assert games.game([4, 1]).marks(rows).tolist() == marks
    assert paper.SupportGames(6, 0.95, seed=1).game([1, 4]).marks(rows).tolist() != marks


def test_gaps_on_demand_are_those_of_the_table(games):
    tables = games.to_class()
    for support in [(1, 4), (0, 2, 3, 5)]:
        game, first = games.game(support), tables.payoffs[tables.names.index(str(support)), 0]
        assert (first < 0).sum() == games.field
        gaps = first.max(axis=0) - first.min(axis=1, keepdims=True)
        assert [game.gap(each) for each in np.ndindex(first.shape)] == pytest.approx(gaps.ravel())
        assert all(gaps[row, 0] == 0 for row in games.safe_rows(game.chances()))


def test_the_dec_is_small_at_a_model(games):
    tables = games.to_class()
    found = ep.dec.offset(tables, 225, np.eye(30)[3], regret=True, concept="pure-nash")
    assert found.upper <= 1e-9


def test_learn_finds_an_equilibrium_from_the_rewards_alone(games):
    for game in map(games.game, [(1, 4), (0, 2, 3, 5)]):
        result = ep.learn(game.sampled(), "pure-nash", epsilon=games.prize / 2, seed=0)
        assert result.certified
        assert game.gap([own.argmax() for own in result.policy.marginals()]) == 0


def test_both_learners_succeed_with_enough_samples():
    games, rng = paper.SupportGames(300), np.random.default_rng(0)
    for game in (games.draw(rng) for _ in range(10)):
        assert game.gap(games.count_repeats(game.play, 300, rng)) == 0
        assert game.gap(games.scan_columns(game.play, games.field, rng)) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: paper.SupportGames(9).count_repeats(None, 5), "play must be a function"),
        (lambda: paper.SupportGames(9).scan_columns(None, 5), "play must be a function"),
        (lambda: paper.SupportGames(10), "multiple of 3"),
        (lambda: paper.SupportGames(12, 0.05), "above 0.0833333 and below 1"),
        (lambda: paper.SupportGames(9).to_class(), "between 3 and 6"),
        (lambda: paper.SupportGames(9).game([1, 1, 2]), "3 or 6 different"),
        (lambda: paper.SupportGames(9).game([[0, 1], [2]]), "3 or 6 different"),
        (lambda: paper.SupportGames(9).safe_rows([np.nan] * 9), "must be probabilities"),
        (lambda: paper.SupportGames(9).draw(0).marks([74]), "between 0 and 73"),
        (lambda: paper.SupportGames(9).draw(0).gap((0, 75)), "between 0 and 74"),
    ],
)
def test_parameters_out_of_range_are_refused(call, message):
    with pytest.raises(ep.InputError, match=message):
        call()

from dataclasses import replace

import numpy as np
import pytest

import equiprobe as ep
from equiprobe.families.structured.certificate.arm_ledger import ArmAccount, ArmBet
from equiprobe.families.structured.certificate.arms import Slot

OPTIONS = np.array([[2.0, -1.0, -1.0], [-1.0, 3.0, -2.0]])
ARMS, CHANCES = np.array([0, 1, 2, 2]), np.array([1, 1, 0.3, 0.7])
SLOT = Slot(0, np.zeros((4, 1)), ARMS, CHANCES, OPTIONS, np.array([0.1, 0]), 2, np.eye(3)[2], str)
MEANS, GUESS = np.array([0.9, 0.3, 0.1, 0.5]), np.array([0.6, 0.5, 0.2, 0.5])


def audited(game, draw, weight, size, rng):
    bet = ArmBet(game, [SLOT], [GUESS], [np.array([4.0, 2, 1, 1])], weight, size, rng)
    rewards = draw(MEANS[bet.positions])
    return bet, rewards, ArmAccount.open(game, [SLOT], [GUESS], 0.2).settled(bet, rewards[:, None])


def test_scores_are_at_least_the_logarithms_of_the_proof_even_for_a_reckless_weight():
    rng, game = np.random.default_rng(0), ep.SampledGame(None, [1], (0, 1))
    for _ in range(50):
        bet, rewards, account = audited(
            game, lambda means: rng.beta(means, 1 - means), 1e3, 30, rng
        )
        at = bet.positions
        charged = OPTIONS[:, ARMS[at]] * bet.scales[at] * (rewards - GUESS[at])
        exact = bet.weight * SLOT.gains(GUESS) - np.log1p(-charged).sum(axis=1)
        assert (account.totals[0].scores >= exact - 1e-12).all()


def test_a_reversed_slot_is_its_lift_less_the_gain():
    slot = replace(SLOT, options=np.array([[1.0, 0, -1]]), slack=np.zeros(1), exact=1)
    reversed_slot = slot.reversed(0, 2.0)
    assert len(reversed_slot.profiles) == 3
    assert reversed_slot.gains(MEANS[[0, 2, 3]]) == pytest.approx(2 - slot.gains(MEANS))


@pytest.mark.parametrize("bounded", [True, False])
def test_the_wealth_against_the_truth_has_mean_at_most_one_and_nearly_that(bounded):
    rng = np.random.default_rng(1)
    game = ep.SampledGame(None, [1], (0, 1), noise_scale=None if bounded else 0.5)

    def draw(means):
        return 1.0 * (rng.random(len(means)) < means) if bounded else rng.normal(means, 0.5)

    accounts = [audited(game, draw, 1.0, 20, rng)[2] for _ in range(1500)]
    wealth = np.exp([own.weight * SLOT.gains(MEANS) - own.totals[0].scores for own in accounts])
    error = 3 * wealth.std(axis=0) / np.sqrt(len(wealth))
    assert (wealth.mean(axis=0) <= 1 + error).all()
    assert (wealth.mean(axis=0) >= 0.8).all()

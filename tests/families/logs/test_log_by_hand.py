"""Bounds for an agent that won all its n matches, from the formulas of docs/proofs/logs.md alone.

Each win multiplies a bet's wealth by 1 - u + u/m, so the least mean solves one equation.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

import equiprobe as ep

WINS, DELTA = 40, 0.01
LOG_ODDS = np.linspace(-10, 3, 22)


def least_mean(idle, staked, blocks):
    def wealth(mean):
        return idle + staked @ (1 - expit(LOG_ODDS) + expit(LOG_ODDS) / mean) ** WINS

    return brentq(lambda mean: wealth(mean) - blocks / DELTA, 0.1, 1)


def lower_bound(**options):
    table = {"agent": ["p"] * WINS, "x": [1] * WINS, "g": range(WINS)}
    log = ep.read_log(table, "agent", rewards="x", reward_range=(0, 1), **options)
    return ep.certify(log, delta=DELTA).value_intervals[0, 0]


def test_the_bound_of_a_row():
    means = []
    for centre in np.linspace(-6.5, 1, 6):
        bump = np.exp(-((LOG_ODDS - centre) ** 2) / 1.28)
        for active in 0.9, 2**-0.35, 0.75:
            staked = active * (0.9 * bump / bump.sum() + 0.1 / 22)
            means.append(least_mean(1 - active, staked, blocks=2 * 18))
    # Tangents give away a little of the exact root.
    assert max(means) - 0.003 < lower_bound() <= max(means)


def test_the_bound_of_a_source_in_groups():
    mean = least_mean(0.001, np.full(22, 0.999 / 22), blocks=2)
    assert mean - 0.003 < lower_bound(group="g") <= mean


def test_seats_that_may_follow_the_result_cost_the_whole_pooled_bound():
    table = {"a": ["p"] * 75 + ["q"] * 25, "b": ["q"] * 75 + ["p"] * 25, "x": [1] * 100}
    options = {"rewards": "x", "reward_range": (0, 1), "constant_sum": 1, "symmetric": True}
    undeclared, pooled = (
        ep.certify(table, actions="a,b", policy=[[0, 1]] * 2, delta=DELTA, **options, **seats)
        for seats in ({}, {"seats": "by-result"})
    )
    assert undeclared.gap_bound >= pooled.gap_bound - 1e-9 >= 0.5

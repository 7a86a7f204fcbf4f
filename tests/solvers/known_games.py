"""Small games whose equilibria are known, and a gap computed straight from its definition."""

import itertools

import numpy as np


def zero_sum(matrix):
    return np.array([matrix, np.negative(matrix)], dtype=float)


CHICKEN = np.array([[[6, 2], [7, 0]], [[6, 7], [2, 0]]], dtype=float)
BATTLE = np.array([[[3, 0], [0, 2]], [[2, 0], [0, 3]]], dtype=float)
PENNIES = zero_sum([[1, -1], [-1, 1]])
ROCK_PAPER_SCISSORS = zero_sum([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])

# Well-known solvers have returned nothing, or a non-equilibrium, on each of these.
AWKWARD = [
    np.array(payoffs, dtype=float)
    for payoffs in [
        [[[-3, 3], [-3, 5]], [[2, 7], [4, 2]]],
        [[[-1, -1, -1], [0, 0, 0], [-1, -1, -10000]]] * 2,
        zero_sum([[0, 1, 0, -1], [-1, 0, 1, 1], [0, -1, 0, 1], [1, -1, -1, 0]]),
        zero_sum([[0, -1, 1, 1], [1, 0, -1, -1], [-1, 1, 0, -1], [-1, 1, 1, 0]]),
        [[[3, 3], [2, 5], [0, 6]], [[3, 2], [2, 6], [3, 1]]],
        [
            [
                [52.46337363, 69.47195938, 0, 54.14372075],
                [77, 88, 84.85714286, 92.4],
                [77.78571429, 87.35294118, 93.5, 91.38461538],
                [66.37100751, 43.4530444, 0, 60.36191831],
            ],
            [
                [23.52690518, 17.35459006, 88.209, 20.8021711],
                [16.17165, 0, 14.00142857, 6.46866],
                [0, 5.76529412, 0, 0],
                [15.68327304, 40.68156322, 84.00857143, 11.06596804],
            ],
        ],
        [
            [[0, 0, -6, 0, 0], [0, 0, -3, -2, -1], [-4, -3, 0, 0, -1]],
            [[-3, 0, -2, -1, 0], [0, -2, 0, 0, -4], [-4, 0, -2, -4, -4]],
        ],
        [[[1, 1], [2.1, 0], [0, 2]], np.zeros((3, 2))],
        [[[0, 0, 0], [0, 1, 1], [1, 1, 0]], [[1, 1, 0], [0, 1, 0], [1, 0, 2]]],
    ]
]


def rewrite_gains(payoffs, player, concept):
    """One table for each way to rewrite the player's action: what it gains at each profile."""
    count = payoffs.shape[player + 1]
    if concept == "ce":
        rewrites = itertools.product(range(count), repeat=count)
    else:
        rewrites = ([action] * count for action in range(count))
    return [payoffs[player].take(rewrite, axis=player) - payoffs[player] for rewrite in rewrites]


def defined_gaps(payoffs, joint, concept="nash"):
    """Each player's gap, by trying every deviation."""
    return np.array(
        [
            max(0, *(np.vdot(gain, joint) for gain in rewrite_gains(payoffs, player, concept)))
            for player in range(len(payoffs))
        ]
    )


def same_rows(found, expected, tolerance=1e-8):
    """Whether two lists of vectors hold the same ones, in any order."""
    close = np.abs(np.array(found)[:, None] - np.array(expected)).max(axis=-1) < tolerance
    return bool((close.sum(axis=0) == 1).all() and (close.sum(axis=1) == 1).all())

"""An equilibrium of a model of a concave game: one profile if possible, or else a lottery."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import root

from equiprobe.core.arrays import Floats
from equiprobe.families.concave.game import SampledConcaveGame
from equiprobe.families.concave.model import ConcaveModel
from equiprobe.families.concave.spaces import Space
from equiprobe.families.structured.coarse import least_tempting
from equiprobe.families.structured.game import Rows
from equiprobe.families.structured.lottery import Lottery

# What a player earns at each of some points, against fixed opponents.
Earnings = Callable[[Floats], Floats]

# Each step halves the reach, which ends below a hundredth of the set's width.
CLIMBING_STEPS = 8
# A coarse equilibrium gets at most this many profiles, since each one is dear to audit.
MAX_COLUMNS = 30
# Slopes are measured over this share of a width, which is well above the model's rounding.
DIFFERENCE = 1e-3


def best_response(space: Space, earnings: Earnings, start: Floats) -> tuple[Floats, float]:
    """The best point and its reward, by looking around the best so far at ever finer scales."""
    size = len(start)
    offsets = np.random.default_rng(0).uniform(-1, 1, (CLIMBING_STEPS, 6 * size, size))
    best = start
    for step, own in enumerate(offsets):
        around = space.project(best + np.vstack([own, -own]) * space.widths * 0.5**step)
        points = np.vstack([best, around])
        rewards = earnings(points)
        best = points[rewards.argmax()]
    return best, float(rewards.max())


class Search:
    """Looks for a policy whose gap in the model is within a tolerance."""

    def __init__(self, game: SampledConcaveGame, model: ConcaveModel, tolerance: float) -> None:
        self._game, self._model, self._tolerance = game, model, tolerance
        self._columns = [game.own_columns(player) for player in range(len(game.spaces))]

    def equilibrium(self, start: Lottery, may_correlate: bool) -> Lottery:
        """The first policy that will do, or else the best that was met."""
        nearby = self._stationary(start.chances @ start.rows)
        gaps, policies = [self._responses(nearby)[0]], [nearby]
        if gaps[0] <= self._tolerance:
            return nearby
        coarse = self._coarse(nearby)
        # In a zero-sum socially concave game this average is an equilibrium (Proposition A.8).
        average = self._game.project((coarse.chances @ coarse.rows)[None])[0]
        for policy in [self._stationary(average), Lottery.pure(average), *[coarse] * may_correlate]:
            gaps.append(self._responses(policy)[0])
            policies.append(policy)
            if gaps[-1] <= self._tolerance:
                break
        return policies[int(np.argmin(gaps))]

    def _responses(self, policy: Lottery) -> tuple[float, list[Floats]]:
        """The policy's gap, and each player's best point."""
        values, mean = policy.chances @ self._model.means(policy.rows), policy.chances @ policy.rows
        gap, points = 0.0, []
        for player, (space, own) in enumerate(zip(self._game.spaces, self._columns, strict=True)):
            earnings = partial(self._model.against, player, policy.others(own))
            point, reward = best_response(space, earnings, mean[own])
            gap += max(reward - values[player], 0.0)
            points.append(point)
        return gap, points

    def _stationary(self, start: Rows) -> Lottery:
        """A profile near `start` that a step up everyone's own slope leaves where it is."""
        spaces, widths = self._game.spaces, self._game.widths
        owners = np.repeat(np.arange(len(spaces)), [len(space.widths) for space in spaces])
        nudges, coordinates = DIFFERENCE * np.diag(widths), np.arange(len(widths))
        strides = widths / self._game.lipschitz[owners]

        def movement(unit: Floats) -> Floats:
            # Outside the sets, `row` stands for its projection and a slope that points there.
            row = (unit - 1) * widths + start
            inside = self._game.project(row[None])[0]
            means = self._model.means(np.vstack([inside + nudges, inside - nudges]))
            up, down = means.reshape(2, len(widths), -1)[:, coordinates, owners]
            slopes = (up - down) / (2 * DIFFERENCE * widths)
            moved: Floats = (inside + strides * slopes - row) / widths
            return moved

        options: Any = {"xtol": 1e-5, "eps": 1e-8, "maxfev": 20 * (len(start) + 2), "factor": 0.3}
        found = root(movement, np.ones(len(start)), method="hybr", options=options).x
        return Lottery.pure(self._game.project(((found - 1) * widths + start)[None])[0])

    def _coarse(self, start: Lottery) -> Lottery:
        """A coarse correlated equilibrium, by adding profiles and deviations to a small program.

        By concavity, no mixture of deviations gains against the profile of its own mean points.
        So that profile is always worth adding.
        """
        policy, rows = start, start.rows
        deviations = [rows[:, own] for own in self._columns]
        best, least_gap = start, np.inf
        for _ in range(MAX_COLUMNS):
            gap, points = self._responses(policy)
            if gap < least_gap:
                best, least_gap = policy, gap
            if gap <= self._tolerance:
                break
            deviations = [np.vstack(pair) for pair in zip(deviations, points, strict=True)]
            chances, prices = least_tempting(self._gains(rows, deviations))
            policy = Lottery.of(rows, chances)
            rows = np.vstack([rows, np.concatenate(list(map(np.matmul, prices, deviations)))])
        return best

    def _gains(self, rows: Rows, deviations: list[Floats]) -> list[Floats]:
        """Per player, (deviations, profiles)."""
        values, profiles = self._model.means(rows), Lottery(rows, np.ones(len(rows)))
        return [
            self._model.means(profiles.against(own, points))[:, player].reshape(len(points), -1)
            - values[:, player]
            for player, (own, points) in enumerate(zip(self._columns, deviations, strict=True))
        ]

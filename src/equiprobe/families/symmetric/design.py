"""Where to sample and how hard to bet, so that an audit ends soonest. No bound rests on it."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.families.symmetric.certificate.claims import RoleClaim
from equiprobe.families.symmetric.certificate.forms import Form, Pool, quantities
from equiprobe.families.symmetric.certificate.ledger import RoleStanding, Wager, largest_weight
from equiprobe.families.symmetric.model import Model
from equiprobe.families.table.certificate.stakes import LARGEST_LOSS

# Any design gives a true bound, so it need only be roughly the best.
BALANCING_STEPS = 8
BISECTIONS = 7
# Gains are taken to be this many standard errors worse than they look.
PESSIMISM = 0.5
# This share of the calls is spread evenly over the pool.
EVEN_SHARE = 0.03
# The pool has this many draws for each call, so that its own randomness costs little.
DRAWS_PER_CALL = 12
# Steps that would need a pool of more than this many times that, plus this many draws, are cut.
MOST_DRAWS_FACTOR, SPARE_DRAWS = 20, 30_000
# The intervals are bet on at most this many times as hard as the choices.
INTERVAL_STEP = 1.5
# Calls that a move adds to its round also serve the audit, so only this share is lost.
WASTED_SHARE = 0.7
# A choice that is done keeps this share of the largest need, in case its luck turns.
LEAST_NEED = 0.02
# Keeps divisors above 0.
TINY = 1e-12


class Design(NamedTuple):
    """The rest of an audit.

    Attributes:
        calls: How many it should take.
        steps: The weight that it adds to each choice.
        prices: What a unit of each choice's variance is worth in calls.
        rates: The calls to make, if every draw were like this one of the pilot.
    """

    calls: float
    steps: Floats
    prices: Floats
    rates: Floats


class Planner:
    """Designs the rest of an audit if its policy were `point` from now on.

    Args:
        pilot: A small pool that stands for the one which the bet will draw.
        noise: (S,), the variance of each gain per unit of its squared weights.

    Attributes:
        gap: The claim, in the model.
        doubt: About the standard error of that.
    """

    def __init__(
        self,
        model: Model,
        noise: Floats,
        claim: RoleClaim,
        standing: RoleStanding,
        point: Floats,
        pilot: Pool,
    ) -> None:
        self.point, self.claim, self.standing = point, claim, standing
        self._model, roles = model, model.roles
        picks = claim.picks[:, claim.choices]
        halves = picks.reshape(2, -1, picks.shape[1])
        squared_picks = halves.sum(axis=0)[: len(point)] ** 2
        self._noise = noise[:, None] * squared_picks
        self._centres = model.payoffs(point)
        self.gains = quantities(roles, point, self._centres) @ picks
        self.doubts = np.sqrt(model.doubts(point) ** 2 @ squared_picks)
        self.gap = float(claim.maxima(self.gains).sum())
        self.doubt = float(claim.maxima(self.gains + self.doubts).sum()) - self.gap
        form, baseline = pilot.form(point), np.clip(model.predict(pilot.counts), 0, 1)
        self._variances = form.gain_squares() @ self._noise
        self._all_reach = form.reach(baseline) @ claim.picks / LARGEST_LOSS
        self._reach = np.ascontiguousarray(self._all_reach[:, claim.choices])
        self._weights, self._totals = (
            standing.weights[claim.choices],
            standing.totals[claim.choices],
        )
        # To deviate to what is played anyway gains exactly 0, which takes no bet.
        self._real = (1 - point) @ squared_picks > 0
        self._move: tuple[Floats, Floats] | None = None
        if self._weights.any() and not np.array_equal(point, standing.point):
            before = quantities(roles, standing.point, model.payoffs(standing.point)) @ picks
            self._totals = self._totals + self._weights * (self.gains - before)
            change = form.minus(pilot.form(standing.point))
            self._move = (
                change.gain_squares() @ self._noise * self._weights**2,
                change.reach(baseline) @ picks * self._weights / LARGEST_LOSS,
            )

    def reach(self, target: float, round_calls: float = 0.0) -> Design | None:
        """The design that brings the claim to a target, if it seems able to get there.

        A move of the point is paid for in the next round, which has `round_calls`.
        """
        if target <= self.gap:
            return None
        targets = self._targets(self.gains, target - self.gap)
        margins = targets - self.gains
        margins = np.maximum(margins - PESSIMISM * self.doubts, margins / 2)
        needs = self._totals - self._weights * targets
        design = self._balance(needs, margins)
        if self._move is None:
            return design
        variances, reach = self._move
        share = round_calls / design.rates.mean()
        rates = np.maximum(
            share * design.rates, (share * design.steps * self._reach + reach).max(1)
        )
        design = self._balance(needs + (1 / rates) @ variances / (2 * len(rates)), margins)
        return design._replace(
            calls=design.calls + max(rates.mean() - round_calls, 0) * WASTED_SHARE
        )

    def spend(self, calls: float) -> Design:
        """The design that brings the claim as low as about this many calls can."""
        gains = self.gains + PESSIMISM * self.doubts
        low, high = math.log(0.3 / calls), math.log(2 + 30 * len(self.point) / calls)
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            targets = self._targets(gains, math.exp(middle))
            design = self._balance(self._totals - self._weights * targets, targets - gains)
            low, high = (middle, high) if design.calls > calls else (low, middle)
        return design

    def wager(self, design: Design, calls: float) -> Wager:
        """The part of a design that takes about this many calls."""
        share = calls / design.rates.mean()
        room = (design.rates[:, None] / np.maximum(self._all_reach, TINY)).min(axis=0)
        steps = np.minimum(room, INTERVAL_STEP * design.steps.max())
        steps[self.claim.choices] = design.steps
        wanted = partial(_wanted, self._noise @ design.prices * share**2, EVEN_SHARE * calls)
        draws = math.ceil(DRAWS_PER_CALL * calls)
        most = largest_weight(self.claim, MOST_DRAWS_FACTOR * draws + SPARE_DRAWS)
        steps = np.minimum(share * steps, most)
        return Wager(self.point, steps, self._centres, self._model.predict, wanted, draws)

    def _targets(self, gains: Floats, room: float) -> Floats:
        """For each choice, its block's largest gain and its block's share of the room above."""
        by_block: Floats = self.claim.maxima(gains) + room * self.claim.block_shares
        return by_block[self.claim.block]

    def _balance(self, needs: Floats, margins: Floats) -> Design:
        """Few calls for which each choice has a step with step margin - step² variance / 2 = need.

        Calls must also keep every step within its reach.
        """
        needs = np.maximum(needs, LEAST_NEED * max(needs.max(), 1.0))
        count, allowed = len(self._variances), margins**2 / (2 * needs)
        prices = self._variances.mean(axis=0) / allowed**2 / len(needs) + TINY
        steps = 1.5 * needs / margins * self._real
        for _ in range(BALANCING_STEPS):
            rates = np.maximum(np.sqrt(self._variances @ prices), (steps * self._reach).max(axis=1))
            rates = np.maximum(rates, EVEN_SHARE * rates.mean() + TINY)
            strain = (1 / rates) @ self._variances / (count * allowed)
            balanced = prices
            prices = prices * np.clip(strain, 0.1, 10) ** 2
            best = 2 * needs / margins / (1 + np.sqrt(1 - np.minimum(strain, 1)))
            steps = np.sqrt(steps * best)
        return Design(float(rates.mean() * max(strain.max(), 1)), steps, balanced, rates)


def _wanted(prices: Floats, even: float, form: Form) -> Floats:
    return np.maximum(np.sqrt(np.maximum(form.gain_squares() @ prices, 0)), even)

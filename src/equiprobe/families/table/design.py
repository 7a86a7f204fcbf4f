"""How to spread calls over cells, and how hard to bet, to reach a bound in the fewest calls.

Adding weight V to an audit, with n_c calls in cell c, is expected to raise an option's entry by
V * gain + V^2 / 2 * sum_c variance_c / n_c. The planner picks V, the *room* that each option has
for the second part, and the counts that fit those rooms. A poor plan costs calls, never validity.
"""

import copy
import math
from typing import NamedTuple, Self

import numpy as np

from equiprobe.core.arrays import Floats, best_in_groups, sum_by
from equiprobe.families.table.certificate.ledger import Standing
from equiprobe.families.table.certificate.stakes import Stakes
from equiprobe.families.table.model import Model

WEIGHT_GRID = np.linspace(0, 1, 24)
FITTING_STEPS = 10
# An option that only looks poor is not starved: it is taken to gain this many standard errors
# more, up to the best of its slot.
CAUTION = 0.25
# An option plans on this share of the room that it has beyond the tightest of its slot, spread
# over no less than this share of the weight so far.
USABLE_ROOM = 0.45
SHORTEST_HORIZON = 0.1
# It keeps this many standard errors spare for each e-fold of rivals in its slot.
LUCK = 0.25
TINY = 1e-150


class Design(NamedTuple):
    """The calls per cell that are forecast to reach `target`, and the weight that they carry."""

    target: float
    calls: Floats
    weight: float

    @property
    def total(self) -> float:
        """The forecast number of calls."""
        return float(self.calls.sum())


class Planner:
    """Plans the rest of an audit, as if the model were right and the stakes stayed as they are.

    Args:
        pessimism: Every option is taken to gain this many standard errors more than estimated.

    Attributes:
        gains: Each option's estimated gain, times the claim's factor.
        doubts: The standard errors of those.
        gap: The claim's estimated value.
        gap_doubt: How far that may be off, mostly upward: the best options' errors added up.
    """

    def __init__(
        self, stakes: Stakes, model: Model, standing: Standing, pessimism: float = 0.0
    ) -> None:
        self.stakes = stakes
        self.model = model
        self._forms = forms = stakes.forms
        self._claim = claim = forms.claim
        # Without a common part an option pays only for its differences; with one, for everything.
        sizes = np.abs(stakes.coefficients if stakes.common.any() else stakes.differences)
        self._variances = _term_variances(stakes, sizes, forms.at_cells(model.spreads))
        self._costs = self._per_option(np.sqrt(self._variances)) ** 2
        self.doubts = np.sqrt(
            self._per_option(forms.weigh(sizes, forms.at_cells(model.doubts)) ** 2)
        )
        self.gains = stakes.predicted[: len(claim.options)]
        self.gap = float(claim.slot_maxima(self.gains).sum())
        best_doubts = self.doubts[best_in_groups(self.gains, claim.slot, claim.start)]
        self.gap_doubt = float(best_doubts.sum())
        self._scale = max(np.ptp(self.gains), np.sqrt(self._costs.max()), TINY)
        self._start_from(standing, pessimism)

    def at(self, standing: Standing, pessimism: float = 0.0) -> Self:
        """A planner for the same stakes in another audit."""
        planner = copy.copy(self)
        planner._start_from(standing, pessimism)
        return planner

    def _start_from(self, standing: Standing, pessimism: float) -> None:
        claim = self._claim
        self._standing = standing
        self._stays = ~(standing.moving | self._forms.moving)
        feared = self.gains + pessimism * self.doubts
        best = claim.slot_maxima(feared)
        self._rates = np.minimum(feared + CAUTION * self.doubts, best[claim.slot])
        self._feared_gap = float(best.sum())

    def reach(self, target: float) -> Design | None:
        """The cheapest design that brings the bound to the target; None if none is in sight."""
        weight, rooms, feasible = self._choose_weight(target)
        return self._design(target, weight, rooms) if feasible else None

    def spend(self, calls: float, least_target: float) -> Design:
        """A design of about this many calls, or of fewer if those reach `least_target`."""
        least = max(least_target - self._feared_gap, 1e-8 * self._scale)
        excess = max(least, 4 * math.sqrt(self._costs.sum() / calls))
        for _ in range(8):
            weight, rooms, _ = self._choose_weight(self._feared_gap + excess)
            design = self._design(self._feared_gap + excess, weight, rooms)
            ratio = design.total / calls
            if 0.8 < ratio < 1.25 or (ratio < 1 and excess == least):
                break
            excess = max(least, excess * ratio**0.65)
        return design

    def _per_option(self, per_term: Floats) -> Floats:
        return np.maximum(self._forms.collect(per_term)[: len(self._claim.options)], 0.0)

    def _choose_weight(self, target: float) -> tuple[float, Floats, bool]:
        """Try many weights at once. Returns the cheapest, its rooms, and whether it will do."""
        claim, standing = self._claim, self._standing
        deficit = claim.largest_sum(standing.options, ~self._stays) + standing.constant
        deficit -= target * standing.weight
        # A nearly finished audit is planned as if a little remained, which keeps its bets steady.
        constant = standing.constant + max(0.0, 1 - deficit)
        drift = target - self._feared_gap
        drift = drift if drift > 0 else max(abs(target) / 10, 1e-8 * self._scale)
        least = 0.25 / (self._scale + abs(target))
        most = max(4 * (max(deficit, 0) + np.ptp(standing.options) + 1) / drift, least)
        weights = (least * (most / least) ** WEIGHT_GRID)[:, None]
        entries = standing.options + weights * self._rates
        allowed = target * (standing.weight + weights) - constant
        rooms = self._ceilings(entries, allowed)[:, claim.slot] - entries
        feasible = ((rooms > 0) | self._stays).all(axis=1)
        rooms = self._allowing_for_luck(np.maximum(rooms, 1e-9), weights)
        calls = self._rough_calls(weights, rooms)
        best = int(np.argmin(np.where(feasible, calls, np.inf))) if feasible.any() else -1
        return float(weights[best, 0]), rooms[best], bool(feasible.any())

    def _rough_calls(self, weights: Floats, rooms: Floats) -> Floats:
        """The calls for each weight, if no call served two options."""
        sizes = np.sqrt(self._costs)
        floors = sizes * (self.stakes.least_calls.sum() / max(sizes.sum(), TINY))
        calls = np.maximum(weights**2 * self._costs / (2 * rooms), weights * floors)
        totals: Floats = calls.sum(axis=1)
        return totals

    def _ceilings(self, entries: Floats, allowed: Floats) -> Floats:
        """Per weight and slot, how high the entries may go, given the most that they may sum to."""
        claim = self._claim
        resting = claim.slot_maxima(np.where(self._stays, entries, -np.inf))
        highest = claim.slot_maxima(np.where(self._stays, -np.inf, entries))
        highest = np.where(np.isinf(highest), resting, highest)
        spare = allowed - np.maximum(highest, resting).sum(axis=1, keepdims=True)
        # Options far below the highest need few calls wherever the ceiling is.
        typical = np.maximum(spare, 1e-9) / len(claim.slots) + np.maximum(resting - highest, 0)
        below = np.maximum(highest[:, claim.slot] - entries, 0) / typical[:, claim.slot]
        needs = np.sqrt(claim.slot_sums(self._costs / self._scale**2 / (1 + below) ** 2)) + 1e-12
        # Water-filling, by Newton's method from above.
        level = (allowed - highest.sum(axis=1, keepdims=True)) / needs.sum(axis=1, keepdims=True)
        for _ in range(4):
            raised = highest + level * needs
            overflow = np.maximum(raised, resting).sum(axis=1, keepdims=True) - allowed
            slope = (needs * (raised > resting)).sum(axis=1, keepdims=True)
            level -= np.divide(overflow, slope, out=np.zeros_like(slope), where=slope > 1e-9)
        ceilings: Floats = np.maximum(highest + level * needs, resting)
        # If even staying everywhere is too high, each slot must make up the difference alone.
        shortfall = allowed - resting.sum(axis=1, keepdims=True)
        np.copyto(ceilings, resting + np.minimum(shortfall, 0), where=shortfall < 0)
        return ceilings

    def _allowing_for_luck(self, rooms: Floats, weights: Floats) -> Floats:
        """The part of each room to plan on.

        Entries wander, and the highest decides. If every option were sampled just enough to reach
        the ceiling on average, some option would always be above it and the audit would not end.
        """
        claim = self._claim
        tightest = -claim.slot_maxima(np.where(self._stays, -1e100, -rooms))[:, claim.slot]
        usable = USABLE_ROOM * weights / (weights + SHORTEST_HORIZON * self._standing.weight)
        rooms = np.where(self._stays, 1.0, tightest + (rooms - tightest) * usable)
        needs = self._costs / self._scale**2 / rooms + TINY
        rivals = claim.slot_sums(needs) ** 2 / claim.slot_sums(needs**2)
        # A charge c wanders by about sqrt(2 c), so solve c + errors * sqrt(2 c) = room.
        errors = LUCK * np.log(rivals)[:, claim.slot]
        planned: Floats = 2 * (rooms / (np.sqrt(errors**2 + 2 * rooms) + errors)) ** 2
        return planned

    def _design(self, target: float, weight: float, rooms: Floats) -> Design:
        """The fewest calls per cell that keep every option within its room, by dual ascent."""
        forms, claim = self._forms, self._claim
        variances = forms.beyond_lead(self._variances) * (weight**2 / 2)
        # Without a range, a bet gives every cell a call in any case.
        least = 1e-12 if self.stakes.game.noise_scale is None else 1.0
        floors = np.maximum(weight * self.stakes.least_calls, least)
        prices = self._costs * weight**2 / 2 / rooms**2
        for _ in range(FITTING_STEPS):
            by_owner = np.concatenate([prices, sum_by(claim.slot, prices, forms.slot_count)])
            demand = sum_by(forms.position, by_owner[forms.owner] * variances, len(floors))
            calls: Floats = np.maximum(np.sqrt(np.maximum(demand, 0)), floors)
            used = forms.total(forms.owner, variances / calls[forms.position])[: len(rooms)] / rooms
            prices *= used.clip(0.1, 10) ** 1.6
        return Design(target, calls * self.stakes.needed, weight)


def _term_variances(stakes: Stakes, sizes: Floats, spreads: Floats) -> Floats:
    """About what each term is charged per unit of squared weight, times 2."""
    forms, game = stakes.forms, stakes.game
    variances = forms.weigh(sizes, spreads) ** 2
    if stakes.paired or (game.opposed and len(forms.claim.slots) <= 2):
        return variances  # the slots' errors cancel, or the model's spreads will be widened
    if game.noise_scale is not None and not stakes.differences.any():
        # One option per slot: the ledger charges as if all the slots' noises moved together.
        common = (np.abs(stakes.common) * spreads).sum(axis=1)
        correlated: Floats = forms.weigh(sizes, spreads) * common[forms.position]
        return correlated
    differences = forms.weigh(np.abs(stakes.differences), spreads)
    largest = np.maximum.reduceat(differences, forms.lead)
    together = sum_by(forms.position[forms.lead], largest, len(forms.cells))
    crowding = (together[forms.position[forms.lead]] - largest) / np.maximum(largest, TINY)
    # Slots crowd each other when their residuals agree in sign: about half of the time.
    agreement = 0.5 if game.noise_scale is None else 1.0
    crowded: Floats = variances + agreement * differences**2 * crowding[forms.group]
    return crowded

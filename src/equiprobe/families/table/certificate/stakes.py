"""What rides on each sample in one round of an audit, and what each option is charged for it."""

import copy
from typing import NamedTuple, Self

import numpy as np

from equiprobe.core.arrays import Floats, Ints, expand_ranges, sum_by
from equiprobe.core.sampled import SampledGame
from equiprobe.families.table.certificate.crowding import pair_charges, slot_shares, worth_pairing
from equiprobe.families.table.certificate.forms import Forms

# No sample may cost more than this fraction of the wealth that is bet on it.
LARGEST_LOSS = 0.8
# Nor may one term of it move by more than this, up or down, or its intervals would be too wide.
LARGEST_MOVE = 4.0


class Charges(NamedTuple):
    """What some samples add to a ledger.

    Attributes:
        options: For each option, its part of an upper estimate of the weighted residuals.
        common: The part that every choice of options pays.
        sums: For each form, the plain sum of the weighted residuals.
        squares: For each form, the sum of their squares, or of their noise's squared scales.
        pairs: What options of different slots owe together, if that is not part of `options`.
    """

    options: Floats
    common: float
    sums: Floats
    squares: Floats
    pairs: Floats | None


class Stakes:
    """Forms made ready to bet on, per unit of weight.

    The bet is on one option per slot at once, for every such choice. So that the cost can be kept
    per option, each group has a reference term. The references add up to a *common* part, charged
    exactly, and each term is charged for how it *differs* from its reference.

    Args:
        baseline: (K, A1, ..., AK), a guess at the payoffs. Only rewards' departures from it are
            bet on. It must obey the game's `constant_sum`.
        anchors: The options, at most one per slot, to take as references instead of the leads.

    Attributes:
        coefficients: (terms, K), as in `forms`, less what a constant sum cancels.
        common: (cells, K).
        differences: (terms, K).
        paired: Whether what two slots owe together is kept apart, as `Charges.pairs`.
        needed: Whether each cell has to be sampled.
        least_calls: Per cell, the calls that a unit of weight must be spread over.
    """

    def __init__(self, forms: Forms, game: SampledGame, baseline: Floats, anchors: Ints) -> None:
        self.forms = forms
        self.game = game
        self._find_references(anchors)
        common, differences = self._split(forms.coefficients)
        self.common, self.differences = self._cancel(common), self._cancel(differences)
        self.coefficients = self._cancel(forms.coefficients)
        self.needed = np.logical_or.reduceat(self.coefficients.any(axis=1), forms.cell_start[:-1])
        # If the declarations settle everything, a call at any cell closes the round all the same.
        self.needed[0] |= not self.needed.any()
        # Two opposed slots err in opposite directions, so they never owe anything together.
        opposed = game.opposed and len(forms.claim.slots) <= 2
        self.paired = game.noise_scale is None and not opposed and worth_pairing(forms.claim)
        self._take_baseline(baseline)

    def rebased(self, baseline: Floats) -> Self:
        """The same stakes with another guess at the payoffs."""
        stakes = copy.copy(self)
        stakes._take_baseline(baseline)
        return stakes

    def charge(self, positions: Ints, scales: Floats, rewards: Floats) -> Charges:
        """The charges for samples at these cells, each scaled by its weight per expected call."""
        forms = self.forms
        residuals = (rewards - self.baseline[positions]) * scales[:, None]
        sample, terms = expand_ranges(forms.cell_start[positions], forms.cell_start[positions + 1])
        by_term = residuals.take(sample, 0)
        plain = np.einsum("tk,tk->t", self.coefficients.take(terms, 0), by_term)
        differences = np.einsum("tk,tk->t", self.differences.take(terms, 0), by_term)
        common = np.einsum("nk,nk->n", self.common[positions], residuals)
        pairs = None
        if self.game.noise_scale is None:
            relative = differences / (1 - common[sample])
            if self.paired:
                charges = -np.log1p(-relative)
                pairs = pair_charges(forms, relative, terms, sample)
            else:
                shares = slot_shares(relative, forms.is_lead[terms], sample)
                charges = -shares * np.log1p(-relative / shares)
            common_charge = -np.log1p(-common).sum()
            squares = plain**2
        else:
            noise = self.game.noise_scale * self._noise_sizes()
            common_noise, noise_differences = self._split(noise)
            base = common_noise[positions] * scales
            extra = noise_differences[terms] * scales[sample]
            shares = slot_shares(extra, forms.is_lead[terms], sample)
            charges = differences + base[sample] * extra + extra**2 / (2 * shares)
            common_charge = (common + base**2 / 2).sum()
            squares = (noise[terms] * scales[sample]) ** 2
        return Charges(
            forms.collect(charges, terms)[: len(forms.claim.options)],
            float(common_charge),
            forms.collect(plain, terms),
            forms.collect(squares, terms),
            pairs,
        )

    def _find_references(self, anchors: Ints) -> None:
        forms, claim = self.forms, self.forms.claim
        self._is_bet = forms.group_slot < len(claim.slots)
        self._reference = forms.lead.copy()
        is_anchor = np.zeros(len(claim.options) + forms.slot_count, dtype=bool)
        is_anchor[anchors] = True
        anchored = np.flatnonzero(is_anchor[forms.owner])
        self._reference[forms.group[anchored]] = anchored
        # A lead serves no option where every option of its slot has a term of its own.
        slot_sizes = np.bincount(claim.slot, minlength=forms.slot_count)
        unused = np.bincount(forms.group) > slot_sizes[forms.group_slot]
        self._idle = forms.lead[unused]

    def _split(self, values: Floats) -> tuple[Floats, Floats]:
        """One value (or row) per term, as a common part per cell and a difference per term."""
        forms = self.forms
        references = values.take(self._reference, 0)
        differences = values - references.take(forms.group, 0)
        differences[self._idle] = 0
        references[~self._is_bet] = 0
        return np.add.reduceat(references, forms.group[forms.cell_start[:-1]]), differences

    def _cancel(self, coefficients: Floats) -> Floats:
        """Residuals that add up to 0 ignore a shift in their coefficients, so take the best."""
        if self.game.constant_sum is None:
            return coefficients
        if self.game.opposed:
            return np.outer(coefficients[:, 0] - coefficients[:, 1], [1.0, 0.0])
        shifted: Floats = coefficients - np.median(coefficients, axis=1, keepdims=True)
        return shifted

    def _noise_sizes(self) -> Floats:
        """Per term, a size such that a sum of terms has noise of at most the sizes' sum."""
        if self.game.opposed:
            return self.coefficients[:, 0]  # one source of noise, so opposite signs cancel
        sizes: Floats = np.abs(self.coefficients).sum(axis=1)
        return sizes

    def _take_baseline(self, baseline: Floats) -> None:
        forms = self.forms
        self.baseline = forms.at_cells(baseline)
        self.predicted = forms.evaluate(baseline)
        self.least_calls = np.zeros(len(forms.cells))
        self.term_reach = np.zeros(len(forms.owner))
        if self.game.noise_scale is None:
            self._limit_losses()

    def _limit_losses(self) -> None:
        forms = self.forms
        # A residual is within `radius` of `middle`: c times it is at most c middle + |c| radius.
        middle = self.game.limits.mean(axis=1) - self.baseline
        radius = np.diff(self.game.limits)[:, 0] / 2
        losses = forms.weigh(self.differences, middle) + np.abs(self.differences) @ radius
        by_group = np.maximum(np.maximum.reduceat(losses, forms.lead), 0)
        worst_loss = sum_by(forms.position[forms.lead], by_group, len(forms.cells))
        worst_loss += (self.common * middle).sum(axis=1) + np.abs(self.common) @ radius
        self.term_reach = forms.weigh(np.abs(self.coefficients), np.abs(middle) + radius)
        largest_term = np.maximum.reduceat(self.term_reach, forms.cell_start[:-1])
        self.least_calls = np.maximum(worst_loss / LARGEST_LOSS, largest_term / LARGEST_MOVE)

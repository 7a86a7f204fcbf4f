"""What rides on each sample in one round of an audit, and what each option is charged for it."""

from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Bools, Floats, Ints, expand_ranges, sum_by
from equiprobe.certificates.forms import Forms
from equiprobe.games import SampledGame

# No sample may cost more than this fraction of the wealth that is bet on it.
LARGEST_LOSS = 0.8


class Charges(NamedTuple):
    """What some samples add to a ledger.

    Attributes:
        options: For each option, its part of an upper estimate of the weighted residuals.
        common: The part that every choice of options pays.
        sums: For each form, the plain sum of the weighted residuals.
        squares: For each form, the sum of their squares, or of their noise's squared scales.
    """

    options: Floats
    common: float
    sums: Floats
    squares: Floats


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
        needed: Whether each cell has to be sampled.
        least_calls: Per cell, the calls that a unit of weight must be spread over.
    """

    def __init__(self, forms: Forms, game: SampledGame, baseline: Floats, anchors: Ints) -> None:
        self.forms = forms
        self.game = game
        self.baseline = forms.at_cells(baseline)
        self.predicted = forms.evaluate(baseline)
        self._find_references(anchors)
        common, differences = self._split(forms.coefficients)
        self.common, self.differences = self._cancel(common), self._cancel(differences)
        self.coefficients = self._cancel(forms.coefficients)
        self.needed = np.logical_or.reduceat(self.coefficients.any(axis=1), forms.cell_start[:-1])
        self.least_calls = np.zeros(len(forms.cells))
        self.term_reach = np.zeros(len(forms.owner))
        if game.noise_scale is None:
            self._limit_losses()

    def charge(self, positions: Ints, scales: Floats, rewards: Floats) -> Charges:
        """The charges for samples at these cells, each scaled by its weight per expected call."""
        forms = self.forms
        residuals = (rewards - self.baseline[positions]) * scales[:, None]
        sample, terms = expand_ranges(forms.cell_start[positions], forms.cell_start[positions + 1])
        plain = np.einsum("tk,tk->t", self.coefficients[terms], residuals[sample])
        differences = np.einsum("tk,tk->t", self.differences[terms], residuals[sample])
        common = np.einsum("nk,nk->n", self.common[positions], residuals)
        if self.game.noise_scale is None:
            relative = differences / (1 - common[sample])
            shares = _shares(relative, forms.is_lead[terms], sample)
            charges = -shares * np.log1p(-relative / shares)
            common_charge = -np.log1p(-common).sum()
            squares = plain**2
        else:
            noise = self.game.noise_scale * self._noise_sizes()
            common_noise, noise_differences = self._split(noise)
            base = common_noise[positions] * scales
            extra = noise_differences[terms] * scales[sample]
            shares = _shares(extra, forms.is_lead[terms], sample)
            charges = differences + base[sample] * extra + extra**2 / (2 * shares)
            common_charge = (common + base**2 / 2).sum()
            squares = (noise[terms] * scales[sample]) ** 2
        return Charges(
            forms.collect(charges, terms)[: len(forms.claim.options)],
            float(common_charge),
            forms.collect(plain, terms),
            forms.collect(squares, terms),
        )

    def _find_references(self, anchors: Ints) -> None:
        forms, claim = self.forms, self.forms.claim
        self._is_bet = forms.group_slot < len(claim.slots)
        self._reference = forms.lead.copy()
        anchored = np.flatnonzero(np.isin(forms.owner, anchors))
        self._reference[forms.group[anchored]] = anchored
        # A lead serves no option where every option of its slot has a term of its own.
        slot_sizes = np.bincount(claim.slot, minlength=forms.slot_count)
        unused = np.bincount(forms.group) > slot_sizes[forms.group_slot]
        self._idle = forms.lead[unused]

    def _split(self, values: Floats) -> tuple[Floats, Floats]:
        """One value (or row) per term, as a common part per cell and a difference per term."""
        forms = self.forms
        references = values[self._reference]
        differences = values - references[forms.group]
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

    def _limit_losses(self) -> None:
        forms = self.forms
        low, high = self.game.limits.T
        furthest = np.maximum(high - self.baseline, self.baseline - low)
        by_group = np.maximum.reduceat(forms.weigh(np.abs(self.differences), furthest), forms.lead)
        worst_loss = sum_by(forms.position[forms.lead], by_group, len(forms.cells))
        worst_loss += (np.abs(self.common) * furthest).sum(axis=1)
        self.term_reach = forms.weigh(np.abs(self.coefficients), furthest)
        largest_term = np.maximum.reduceat(self.term_reach, forms.cell_start[:-1])
        self.least_calls = np.maximum(worst_loss, largest_term) / LARGEST_LOSS


def _shares(values: Floats, is_lead: Bools, sample: Ints) -> Floats:
    """Divide each sample among its slots, once for values above 0 and once for those below.

    A slot's share follows its largest value of that sign, so a slot on its own takes it all.
    """
    leads, group = np.flatnonzero(is_lead), np.cumsum(is_lead) - 1
    shares = np.ones(len(values))
    for signed in values, -values:
        largest = np.maximum(np.maximum.reduceat(signed, leads), 0)
        totals = np.bincount(sample[leads], largest)
        np.divide(largest[group], totals[sample], out=shares, where=signed > 0)
    return shares

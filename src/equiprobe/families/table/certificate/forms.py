"""A claim's gains, and the players' values, as sparse linear forms in the mean payoffs."""

from functools import cached_property

import numpy as np

from equiprobe.core.arrays import Bools, Floats, Ints, sum_by
from equiprobe.core.sampled import SampledGame
from equiprobe.families.table.certificate.cells import CellBounds
from equiprobe.families.table.certificate.claims import Claim


class Forms:
    """How much each payoff counts toward each of a claim's options and each player's value.

    At a cell, most options of a slot count it alike: they take the policy's mass away from it.
    So the *terms* of a cell come in one group per slot. A group's *lead* term serves every option
    that brings no mass to the cell, and each option that does has a term of its own. A player's
    value is a group with only a lead. In a symmetric game, mirror-image cells are one cell.

    Args:
        joint: The policy, or any table of masses, of either sign.

    Attributes:
        cells: The cells that count, in rising order.
        cell_start: Each cell's first term, then the number of terms.
        position: Each term's cell, as a position in `cells`.
        coefficients: (terms, K), what each player's payoff at that cell counts for.
        owner: Each term's option, or for a lead, the option count plus its slot.
        is_lead: Whether a term leads its group.
        lead: Each group's first term.
        group: Each term's group.
        group_slot: Each group's slot. Players' values count as slots after the claim's.
    """

    def __init__(self, claim: Claim, game: SampledGame, joint: Floats) -> None:
        self.claim = claim
        self._player_count = player_count = len(game.actions)
        self.slot_count = slot_count = len(claim.slots) + player_count
        option_count = len(claim.options)
        # Every form belongs to a slot: first the options, then the values.
        self.form_slot = np.append(claim.slot, np.arange(len(claim.slots), slot_count))
        owner_slot = np.append(claim.slot, np.arange(slot_count))
        # Owners in the order of a cell's terms: by slot, and the lead first.
        ranked = np.lexsort((np.arange(len(owner_slot)) < option_count, owner_slot))
        rank = np.argsort(ranked)

        owners, cells, players, masses = _flows(claim, joint)
        if game.symmetric:
            owners, cells, players, masses = _folded(game, owners, cells, players, masses)
        # Listing each flow's lead as well gives every group one.
        keys = np.concatenate([rank[owners], rank[option_count + owner_slot[owners]]])
        keys += np.tile(cells, 2) * len(rank)
        # Asking for indices makes NumPy merge, which is quick here: the keys come in sorted runs.
        keys, _, term = np.unique(keys, return_index=True, return_inverse=True)
        term_cells, ranks = np.divmod(keys, len(rank))
        self.owner: Ints = ranked[ranks]
        opens_cell = np.concatenate([[True], term_cells[1:] != term_cells[:-1]])
        self.cells, self.position = term_cells[opens_cell], np.cumsum(opens_cell) - 1
        self.cell_start = np.flatnonzero(np.concatenate([opens_cell, [True]]))
        self.is_lead: Bools = self.owner >= option_count
        self.lead = np.flatnonzero(self.is_lead)
        self.group = np.cumsum(self.is_lead) - 1
        self.group_slot = self.owner[self.lead] - option_count
        self.coefficients = sum_by(
            term[: len(masses)] * player_count + players, masses, len(keys) * player_count
        ).reshape(-1, player_count)
        self._own_lead = self.lead[self.group]
        self.coefficients += self.coefficients.take(self._own_lead, 0) * ~self.is_lead[:, None]

    def collect(self, values: Floats, terms: Ints | None = None) -> Floats:
        """Add up one value per term into one total per form: the options, then the values.

        `terms` lists whole groups, and may repeat them.
        """
        owners = self.owner if terms is None else self.owner[terms]
        return self.total(owners, self.beyond_lead(values, terms))

    def beyond_lead(self, values: Floats, terms: Ints | None = None) -> Floats:
        """A lead's own value, and what each other term's value adds to its lead's."""
        if terms is None:
            return np.where(self.is_lead, values, values - values[self._own_lead])
        steps_back = terms - self._own_lead[terms]
        return np.where(steps_back, values - values[np.arange(len(terms)) - steps_back], values)

    def total(self, owners: Ints, values: Floats) -> Floats:
        """Each form's total, from terms' owners and their values `beyond_lead`."""
        option_count = len(self.claim.options)
        totals = sum_by(owners, values, option_count + self.slot_count)
        forms = totals[option_count + self.form_slot]
        forms[:option_count] += totals[:option_count]
        return forms

    def largest(self, values: Floats) -> Floats:
        """For each form, a number no less than any of its terms' values, nor than 0."""
        option_count = len(self.claim.options)
        by_owner = np.zeros(option_count + self.slot_count)
        np.maximum.at(by_owner, self.owner, values)
        forms = by_owner[option_count + self.form_slot]
        forms[:option_count] = np.maximum(forms[:option_count], by_owner[:option_count])
        return forms

    def at_cells(self, table: Floats) -> Floats:
        """(cells, K): the entries of a table (K, A1, ..., AK) in the cells that count."""
        entries: Floats = table.reshape(self._player_count, -1).T.take(self.cells, 0)
        return entries

    def weigh(self, coefficients: Floats, per_cell: Floats) -> Floats:
        """Each term's coefficients (terms, K) applied to numbers (cells, K)."""
        weighed: Floats = np.einsum("tk,tk->t", coefficients, per_cell.take(self.position, 0))
        return weighed

    def evaluate(self, payoffs: Floats) -> Floats:
        """Each form's value in a known game."""
        return self.collect(self.weigh(self.coefficients, self.at_cells(payoffs)))

    @cached_property
    def moving(self) -> Bools:
        """Which options change the policy at all. The others gain exactly 0 in every game."""
        touched = self.collect(np.sign(np.abs(self.coefficients).sum(axis=1)))
        return touched[: len(self.claim.options)] > 0

    def intervals(self, bounds: CellBounds) -> Floats:
        """(forms, 2): the least and the most that each form can be, given bounds on payoffs."""
        lower, upper = (self.at_cells(end)[self.position] for end in bounds)
        ends = []
        for if_positive, if_negative, unbounded in (lower, upper, -np.inf), (upper, lower, np.inf):
            payoffs = np.where(self.coefficients > 0, if_positive, if_negative)
            # Infinite terms are counted apart, because `collect` subtracts.
            infinite = np.isinf(payoffs)
            unknown = self.collect((infinite & (self.coefficients != 0)).sum(axis=1) * 1.0) > 0
            known = self.collect((self.coefficients * np.where(infinite, 0, payoffs)).sum(axis=1))
            ends.append(np.where(unknown, unbounded, known))
        return np.column_stack(ends)


def _flows(claim: Claim, joint: Floats) -> tuple[Ints, Ints, Ints, Floats]:
    """Every mass that counts: its owner, its cell, whose payoff it weighs, and how much."""
    deviations, option_count = claim.deviations, len(claim.options)
    parts = []
    for flows, wanted, player_of, first_owner, sign in (
        (deviations.arrivals(joint), claim.options, deviations.option_player, 0, 1),
        (deviations.departures(joint), claim.slots, deviations.slot_player, option_count, -1),
    ):
        position = np.full(len(player_of), -1)
        position[wanted] = np.arange(len(wanted))
        kept = position[flows.owner] >= 0
        owner, cell, mass = flows.owner[kept], flows.cell[kept], flows.mass[kept]
        parts.append(
            (first_owner + position[owner], cell, player_of[owner], sign * claim.factor * mass)
        )
    support = np.flatnonzero(joint)
    players = np.repeat(np.arange(joint.ndim), len(support))
    cells = np.tile(support, joint.ndim)
    parts.append((option_count + len(claim.slots) + players, cells, players, joint.ravel()[cells]))
    owners, cells, players, masses = map(np.concatenate, zip(*parts, strict=True))
    return owners, cells, players, masses


def _folded(
    game: SampledGame, owners: Ints, cells: Ints, players: Ints, masses: Floats
) -> tuple[Ints, Ints, Ints, Floats]:
    """Move each mass to the earlier of two mirror cells. On the diagonal both rewards serve."""
    mirrors = game.actions.mirrored(cells)
    diagonal = mirrors == cells
    masses = np.where(diagonal, masses / 2, masses)
    return (
        np.append(owners, owners[diagonal]),
        np.append(np.minimum(cells, mirrors), cells[diagonal]),
        np.append(np.where(mirrors < cells, 1 - players, players), 1 - players[diagonal]),
        np.append(masses, masses[diagonal]),
    )

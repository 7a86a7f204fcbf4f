"""From the possible payoffs to bounds on one policy's gains, values and gap."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from scipy import sparse

from equiprobe.arrays import Floats, Ints, sum_by
from equiprobe.core.concepts import NASH, Concept, Deviations, Flows
from equiprobe.core.errors import InputError
from equiprobe.core.policies import Policy, ProductPolicy
from equiprobe.families.logs.certificate.payoffs import LOWER, UPPER, PayoffSet

MAX_MOVES = 5_000_000


class PolicyBounds:
    """Each method takes a side, `LOWER` or `UPPER`, and does only the work for that side.

    Attributes:
        deviations: Those whose gains are bounded.
    """

    def __init__(self, payoffs: PayoffSet, concept: Concept, policy: Policy) -> None:
        self.policy = policy
        self._payoffs, self._arms = payoffs, payoffs.arms
        self._independent = isinstance(policy, ProductPolicy) and concept.is_nash_on_products
        self.deviations = (NASH if self._independent else concept).deviations(policy.actions)
        self._parts: _Product | _Joint = (
            _Product(payoffs, policy)
            if self._independent
            else _Joint(payoffs, self.deviations, policy)
        )

    def scores(self, side: int) -> Floats:
        """For a product policy, each action's payoff against the others' mixtures."""
        assert isinstance(self._parts, _Product)
        return self._parts.scores(side) + self._arms.low[self.deviations.option_player]

    def gains(self, side: int) -> Floats:
        """Each option's gain."""
        return self._parts.gains(side)

    def values(self, side: int) -> Floats:
        """Each player's mean payoff."""
        own = self._parts.values(side) + self._arms.low
        if (total := self._arms.log.constant_sum) is None:
            return own
        opposite = self._parts.values(-side) + self._arms.low
        return _tighter(own, total - opposite.sum() + opposite, side)

    def player_gaps(self, side: int) -> Floats:
        """Each player's best gain."""
        gaps = self.deviations.player_gaps(self.gains(side))
        return np.minimum(gaps, self.gap(UPPER)) if side == UPPER else gaps

    def gap(self, side: int) -> float:
        """The gap."""
        if not (self._independent and self._arms.opposed):
            return float(self.deviations.player_gaps(self.gains(side)).sum())
        # The players' values add up to the constant, so only their best scores are unknown.
        best = np.maximum.reduceat(self.scores(side), self.deviations.slot_start).sum()
        cancelled = max(float(best - self._arms.log.constant_sum), 0.0)
        # A policy that rarely mixes gains nothing by its own action, whatever that one's score.
        if min(mixture.max() for mixture in self.policy.marginals()) < 0.5:
            return cancelled
        return float(_tighter(cancelled, self.deviations.player_gaps(self.gains(side)).sum(), side))


class _Product:
    """A product policy's gains are differences of scores, and each score is a sum over one row."""

    def __init__(self, payoffs: PayoffSet, policy: Policy) -> None:
        deviations, mixtures = NASH.deviations(policy.actions), policy.marginals()
        self._players, self._chances = deviations.option_player, np.concatenate(mixtures)
        arrivals = deviations.arrivals(policy.to_array())
        weights = _matrix(arrivals.owner, arrivals, self._players, len(self._players), payoffs)
        # In a symmetric log, two players with one mixture have the same scores.
        copies = 2 if payoffs.arms.log.symmetric and np.array_equal(mixtures[0], mixtures[1]) else 1
        own = slice(len(self._players) // copies)
        # No cache here refers to `self`, since a cycle would keep the tables in memory.
        weights, players = weights[own], self._players[own]
        self.scores: Callable[[int], Floats] = cache(
            lambda side: np.tile(payoffs.bound(weights, players, side), copies)
        )

    def values(self, side: int) -> Floats:
        return np.asarray(np.bincount(self._players, self._chances * self.scores(side)), float)

    def gains(self, side: int) -> Floats:
        other_actions = self.values(-side)[self._players] - self._chances * self.scores(-side)
        return (1 - self._chances) * self.scores(side) - other_actions


class _Joint:
    """Any gain, cut into *pieces*: the part of an option or a slot that lies in one row.

    In a row where an option arrives, its piece is what arrives less what departs. In other rows
    all the options of a slot share the pieces that depart.
    """

    def __init__(self, payoffs: PayoffSet, deviations: Deviations, policy: Policy) -> None:
        joint = policy.to_array()
        if (moves := deviations.arrival_count(int(np.count_nonzero(joint)))) > MAX_MOVES:
            raise InputError(
                f"the policy's deviations make {moves:,} moves between profiles, and the limit "
                f'for a log is {MAX_MOVES:,}; use "cce", or a policy that plays fewer profiles'
            )
        self._payoffs, self._deviations = payoffs, deviations
        self._slots, slot_rows, departed = self._cut(
            deviations.departures(joint), deviations.slot_player
        )
        self._options, option_rows, arrived = self._cut(
            deviations.arrivals(joint), deviations.option_player
        )
        stride = len(payoffs.arms.rows)
        keys = self._slots * stride + slot_rows
        wanted = deviations.option_slot[self._options] * stride + option_rows
        found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        overlaps = np.flatnonzero(keys[found] == wanted)
        self._overlap = sparse.csr_array(
            (np.ones(len(overlaps)), (overlaps, found[overlaps])), shape=(len(wanted), len(keys))
        )
        self._net = arrived - self._overlap @ departed
        self._departures = cache(
            partial(payoffs.bound, departed, deviations.slot_player[self._slots])
        )
        self._known_gains: dict[int, Floats] = {}

    def gains(self, side: int) -> Floats:
        if side not in self._known_gains:
            self._known_gains[side] = self._gains(side)
        return self._known_gains[side]

    def values(self, side: int) -> Floats:
        players = self._deviations.slot_player[self._slots]
        return sum_by(players, self._departures(side), len(self._deviations.shape))

    def _gains(self, side: int) -> Floats:
        deviations, departures = self._deviations, self._departures(-side)
        players = deviations.option_player[self._options]
        pieces = self._payoffs.bound(self._net.maximum(0), players, side)
        pieces -= self._payoffs.bound((-self._net).maximum(0), players, -side)
        pieces += np.asarray(self._overlap @ departures)
        left = sum_by(self._slots, departures, len(deviations.slot_player))[deviations.option_slot]
        gains = sum_by(self._options, pieces, len(left)) - left
        gains[deviations.stay[deviations.stay >= 0]] = 0
        return gains

    def _cut(self, flows: Flows, players: Ints) -> tuple[Ints, Ints, sparse.csr_array]:
        """Each piece's owner and row, in order, and its weights on the payoffs."""
        rows = self._payoffs.arms.rows
        row = rows.reshape(len(self._deviations.shape), -1)[players[flows.owner], flows.cell]
        keys, pieces = np.unique(flows.owner * len(rows) + row, return_inverse=True)
        owners, piece_rows = np.divmod(keys, len(rows))
        return owners, piece_rows, _matrix(pieces, flows, players, len(keys), self._payoffs)


def _matrix(
    sums: Ints, flows: Flows, players: Ints, count: int, payoffs: PayoffSet
) -> sparse.csr_array:
    """(count, payoffs): the mass of each flow, in its sum and on its owner's payoff."""
    columns = players[flows.owner] * payoffs.arms.log.actions.cell_count + flows.cell
    return sparse.csr_array((flows.mass, (sums, columns)), shape=(count, len(payoffs.arms.rows)))


def _tighter(one: Floats | float, other: Floats | float, side: int) -> Floats:
    return np.asarray(np.maximum(one, other) if side == LOWER else np.minimum(one, other))

"""Policies that may have a low bound: each is the safest for some box around the payoffs."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from scipy import sparse

from equiprobe.arrays import Floats, Ints
from equiprobe.core.concepts import Concept, PolicySpace, action_values
from equiprobe.core.errors import InputError, NoEquilibriumError
from equiprobe.core.normal_form import NormalFormGame
from equiprobe.core.policies import JointPolicy, Policy, ProductPolicy
from equiprobe.families.logs.certificate import UPPER, Arms, PayoffSet, PolicyBounds
from equiprobe.families.logs.certificate.checks import seat_matters
from equiprobe.solvers import find_equilibrium, nash_equilibrium, pure_gaps
from equiprobe.solvers.lp import LinearProgram, Matrix
from equiprobe.solvers.zero_sum import minimax_guesses

# A mediator chooses among so many profiles that their deviations make about this many moves.
MEDIATED_MOVES = 100_000
NEGLIGIBLE = 1e-7
# The log wealth at the edge of each box for which the safest policy is tried.
BOX_LEVELS = [2.0, 0.7, 0.1, 4.5, 9.0]
# The later boxes seldom divide the first one's bound by more than this.
MOST_IMPROVEMENT = 1.4
# A bound above this share of what needs no matches says less than the estimate's equilibrium.
THIN = 0.5


def search_policies(
    payoffs: PayoffSet, concept: Concept, estimate: Floats, epsilon: float
) -> tuple[PolicyBounds, PolicyBounds]:
    """An equilibrium of the estimated payoffs, and the policy to return."""
    arms, log = payoffs.arms, payoffs.arms.log
    search = _Search(arms, concept, estimate)
    best = plug_in = PolicyBounds(payoffs, concept, search.plug_in)
    # Where seats may follow the result, the least bound hedges against what is an artefact.
    if log.pooled and seat_matters(log) and plug_in.gap(UPPER) <= epsilon:
        return plug_in, plug_in
    useful = max(epsilon, THIN * arms.width.max() * (1 - 1 / max(log.actions.shape)))
    tried = [search.plug_in.to_array()]
    for box in payoffs.boxes(BOX_LEVELS):
        for policy in search.safest(*box):
            if not any(np.array_equal(policy.to_array(), table) for table in tried):
                tried.append(policy.to_array())
                bounds = PolicyBounds(payoffs, concept, policy)
                best = min(best, bounds, key=lambda own: own.gap(UPPER))
        if best.gap(UPPER) > MOST_IMPROVEMENT * useful:
            break
    return plug_in, best if best.gap(UPPER) <= useful else plug_in


class _Search:
    """Proposes policies of a concept, given the estimated payoffs (K, A1, ..., AK).

    Attributes:
        plug_in: An equilibrium of the estimate or, if it has none, the nearest policy.
    """

    def __init__(self, arms: Arms, concept: Concept, estimate: Floats) -> None:
        self._arms, self._concept, self._estimate = arms, concept, estimate
        self._actions = arms.log.actions
        # Between opposed players, a mediator can do no better than independent mixtures.
        self._mediated = concept.space is PolicySpace.JOINT and not (
            arms.opposed and concept.is_nash_on_products
        )
        self.plug_in = self._equilibrium()

    def safest(self, lower: Floats, upper: Floats) -> Iterator[Policy]:
        """Policies whose gap is low wherever the payoffs lie between these tables."""
        is_pure = self._concept.space is PolicySpace.PURE
        if self._mediated:
            yield self._mediator(lower, upper, self.plug_in.to_array())
        elif not is_pure:
            yield self._minimax(upper) if self._arms.opposed else self._by_turns(lower, upper)
        if is_pure or not self._arms.opposed:
            yield ProductPolicy.pure(int(pure_gaps(upper, lower).argmin()), self._actions)

    def _equilibrium(self) -> Policy:
        estimate = self._estimate
        if self._concept.space is PolicySpace.PURE:
            return next(self.safest(estimate, estimate))
        if self._mediated:
            with suppress(NoEquilibriumError, InputError):
                game = NormalFormGame(estimate, self._actions)
                return find_equilibrium(game, self._concept, None)
            return self._mediator(estimate, estimate, np.zeros(self._actions.shape))
        if self._arms.opposed:
            return self._minimax(estimate)
        return ProductPolicy(nash_equilibrium(estimate), self._actions)

    def _minimax(self, upper: Floats) -> Policy:
        """Each player holds down the most that the other could score."""
        width = self._arms.width
        second = _cleaned(next(minimax_guesses(upper[0] / width[0]))[1])
        if self._arms.log.symmetric:
            return ProductPolicy([second, second], self._actions)
        first = _cleaned(next(minimax_guesses(upper[1].T / width[1]))[1])
        return ProductPolicy([first, second], self._actions)

    def _by_turns(self, lower: Floats, upper: Floats) -> Policy:
        """From `plug_in`, each player in turn takes the mixture that lowers the bound most."""
        mixtures = self.plug_in.marginals()
        owners = np.repeat(np.arange(len(mixtures)), self._actions.shape)
        for mover in [*range(len(mixtures))] * 2:
            gains = [
                _gains_by_mover(lower[player], upper[player], mixtures, player, mover)
                for player in range(len(mixtures))
            ]
            mixtures[mover] = self._least_gap(np.vstack(gains), owners)
        return ProductPolicy(mixtures, self._actions)

    def _mediator(self, lower: Floats, upper: Floats, favoured: Floats) -> Policy:
        """Chooses among the favoured cells, and then those nearest to being stable alone."""
        deviations = self._concept.deviations(self._actions)
        order = np.lexsort((pure_gaps(upper, lower).ravel(), -favoured.ravel()))
        cells = order[: MEDIATED_MOVES // sum(deviations.shape)]
        moves = deviations.moves(cells)
        gains = sparse.csr_array(
            (deviations.move_gains(moves, cells, upper, lower), (moves.option, moves.source)),
            shape=(len(deviations.option_slot), len(cells)),
        )
        joint = np.zeros(self._actions.shape)
        joint.flat[cells] = self._least_gap(gains, deviations.option_slot)
        return JointPolicy(joint, self._actions)

    def _least_gap(self, gains: Matrix, slots: Ints) -> Floats:
        """The mixture of the columns with the least sum, over the slots, of the best gain or 0."""
        options, columns = gains.shape
        caps = sparse.csr_array((-np.ones(options), (np.arange(options), slots)))
        is_column = np.arange(columns + caps.shape[1]) < columns
        scaled = sparse.csr_array(gains) / self._arms.width.max()
        matrix = sparse.vstack([sparse.hstack([scaled, caps]), sparse.csr_array([1.0 * is_column])])
        rows = np.append(np.full(options, -np.inf), 1), np.append(np.zeros(options), 1)
        program = LinearProgram()
        program.add_rows(sparse.csr_array((options + 1, 0)), rows)
        program.add_columns(1.0 * ~is_column, sparse.csr_array(matrix))
        # On the many swaps of a correlated equilibrium, the simplex method is far slower.
        solution = program.solve(afresh=True)
        return _cleaned(np.ones(columns) if solution is None else solution.variables[:columns])


def _gains_by_mover(
    lower: Floats, upper: Floats, mixtures: list[Floats], player: int, mover: int
) -> Floats:
    """(the player's actions, the mover's): the most gained by each, if the mover plays each."""
    if player == mover:
        high, low = (action_values(table, mixtures, [player]) for table in (upper, lower))
        return (high[:, None] - low) * (1 - np.eye(len(low)))
    high, low = (action_values(table, mixtures, [player, mover]) for table in (upper, lower))
    high, low = (high, low) if player < mover else (high.T, low.T)
    chances = mixtures[player][:, None]
    gains: Floats = (1 - chances) * high + chances * low - mixtures[player] @ low
    return gains


def _cleaned(weights: Floats) -> Floats:
    kept = np.where(weights > NEGLIGIBLE, weights, 0.0)
    return np.asarray(kept / kept.sum())

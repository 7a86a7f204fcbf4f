"""Policies that may have a low bound: each is the safest for some box around the payoffs."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from scipy import sparse

from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.concepts import Concept, PolicySpace, action_values
from equiprobe.core.errors import InputError, NoEquilibriumError
from equiprobe.core.normal_form import NormalFormGame
from equiprobe.core.policies import JointPolicy, Policy, ProductPolicy
from equiprobe.families.logs.certificate import Sources
from equiprobe.solvers import find_equilibrium, nash_equilibrium, pure_gaps
from equiprobe.solvers.lp import LinearProgram, Matrix
from equiprobe.solvers.zero_sum import minimax_guesses

# A mediator chooses among so many profiles that their deviations make about this many moves.
MEDIATED_MOVES = 100_000
NEGLIGIBLE = 1e-7


class Search:
    """Proposes policies of a concept, given the estimated payoffs (K, A1, ..., AK).

    Attributes:
        best_guess: An equilibrium of the estimate or, if it has none, the nearest policy.
    """

    def __init__(self, sources: Sources, concept: Concept, estimate: Floats) -> None:
        self._sources, self._concept, self._estimate = sources, concept, estimate
        self._actions = sources.log.actions
        # Between opposed players, a mediator can do no better than independent mixtures.
        self._mediated = concept.space is PolicySpace.JOINT and not (
            sources.opposed and concept.is_nash_on_products
        )
        self.best_guess = self._equilibrium()

    def safest(self, lower: Floats, upper: Floats) -> Iterator[Policy]:
        """Policies whose gap is low wherever the payoffs lie between these tables."""
        is_pure = self._concept.space is PolicySpace.PURE
        if self._mediated:
            yield self._mediator(lower, upper, self.best_guess.to_array())
        elif not is_pure:
            yield self._minimax(upper) if self._sources.opposed else self._by_turns(lower, upper)
        if is_pure or not self._sources.opposed:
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
        if self._sources.opposed:
            return self._minimax(estimate)
        return ProductPolicy(nash_equilibrium(estimate), self._actions)

    def _minimax(self, upper: Floats) -> Policy:
        """Each player holds down the most that the other could score."""
        width = self._sources.width
        second = _cleaned(next(minimax_guesses(upper[0] / width[0]))[1])
        if self._sources.log.symmetric:
            return ProductPolicy([second, second], self._actions)
        first = _cleaned(next(minimax_guesses(upper[1].T / width[1]))[1])
        return ProductPolicy([first, second], self._actions)

    def _by_turns(self, lower: Floats, upper: Floats) -> Policy:
        """From the best guess, each player in turn takes the mixture that lowers the bound most."""
        mixtures = self.best_guess.marginals()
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
        scaled = sparse.csr_array(gains) / self._sources.width.max()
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

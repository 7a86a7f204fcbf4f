"""Deviations in a Markov game, and exact values and gaps by dynamic programming."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from equiprobe.arrays import Bools, Floats, Ints, outer_rows
from equiprobe.concepts.concept import INDEPENDENCE_TOLERANCE, Concept, PolicySpace
from equiprobe.concepts.deviations import by_own_action
from equiprobe.concepts.standard import Swaps
from equiprobe.errors import InputError
from equiprobe.games import ActionSets, MarkovGame, MarkovPolicy
from equiprobe.games.markov_policy import Layer, as_markov_policy


class Responses(NamedTuple):
    """What one player can do against a policy at one step, in each of n states.

    The player hears one of R signals and picks one of A actions, while the others play one of B
    profiles. A coarse deviator hears nothing (R = 1), and a follower has no choice (A = 1).

    Attributes:
        signals: (n, R, B), the chance of each signal together with the others' profile.
        legal: (n, A).
        cells: (A, B), the profile that results.
    """

    signals: Floats
    legal: Bools
    cells: Ints

    @classmethod
    def following(cls, joint: Floats) -> Self:
        """No choice: everybody follows the policy (n, profiles)."""
        return cls(joint[:, None], np.ones((len(joint), 1), bool), np.arange(joint.shape[1])[None])

    @classmethod
    def deviating(cls, joint: Floats, legal: Sequence[Bools], player: int, swaps: bool) -> Self:
        """The player's choices; with `swaps`, after hearing their own recommended action."""
        shape = tuple(mask.shape[1] for mask in legal)
        cells = by_own_action(np.arange(math.prod(shape)).reshape(shape), player)
        signals = joint[:, cells]
        return cls(signals if swaps else signals.sum(axis=1, keepdims=True), legal[player], cells)

    def options(self, values: Floats) -> Floats:
        """(n, R, A): what each action adds after each signal, for values (n, profiles)."""
        table = self.signals @ values[:, self.cells.T]
        return np.where(self.legal[:, None], table, -np.inf)

    def best(self, values: Floats) -> Floats:
        """(n,): the value of the best response."""
        best: Floats = self.options(values).max(axis=2).sum(axis=1)
        return best

    def played(self, choices: Floats) -> Floats:
        """(n, profiles): what is played, if action a follows signal r with chance (n, R, A)."""
        table = np.empty((len(choices), self.cells.size))
        table[:, self.cells] = choices.swapaxes(1, 2) @ self.signals
        return table

    def most_played(self) -> Floats:
        """(n, profiles): the largest chance that any response gives each profile."""
        return self.played(self.legal[:, None] * np.ones((self.signals.shape[1], 1)))

    def matrix(self, states: Ints) -> sparse.csr_array:
        """From (state, signal, action), for some states, to (state, profile), for all."""
        (count, signals, _), actions = self.signals.shape, len(self.cells)
        place, signal, others = np.nonzero(self.signals[states])
        entry, action = np.nonzero(self.legal[states[place]])
        place, signal, others = place[entry], signal[entry], others[entry]
        rows = (place * signals + signal) * actions + action
        columns = states[place] * self.cells.size + self.cells[action, others]
        shape = len(states) * signals * actions, count * self.cells.size
        return sparse.csr_array(
            (self.signals[states[place], signal, others], (rows, columns)), shape
        )


def hears_advice(concept: Concept, actions: ActionSets) -> bool:
    """Whether deviators hear their recommended action. Refuses a concept with no Markov form."""
    if not concept.is_nash_on_products or concept.space is PolicySpace.PURE:
        raise InputError(f'a Markov game takes "nash", "ce" or "cce", not {concept.name!r}')
    return isinstance(concept.deviations(actions), Swaps)


def admit_markov(policy: MarkovPolicy, concept: Concept) -> MarkovPolicy:
    """The policy as a product if it is one. Refuses a correlated one for Nash."""
    if policy.independent:
        return policy
    shape, layers = policy.actions.shape, []
    for step, layer in enumerate(policy.layers):
        (joint,) = layer.factors
        mixtures = marginal_rows(joint, shape)
        distances = np.abs(outer_rows(mixtures) - joint).max(axis=1)
        if concept.space is PolicySpace.JOINT and distances.max(initial=0) > 1e-15:
            return policy
        if distances.max(initial=0) > INDEPENDENCE_TOLERANCE:
            raise InputError(
                f"the policy is correlated at step {step} and state "
                f"{list(layer.rows)[distances.argmax()]!r}, but {concept.name!r} needs "
                f'independent players; use "ce" or "cce"'
            )
        layers.append(Layer(layer.rows, mixtures))
    return MarkovPolicy(layers, policy.actions)


def marginal_rows(joint: Floats, shape: tuple[int, ...]) -> list[Floats]:
    """Per player, (n, A): the marginals of n joint distributions (n, profiles)."""
    axes = set(range(1, len(shape) + 1))
    return [joint.reshape(-1, *shape).sum(axis=tuple(axes - {axis})) for axis in sorted(axes)]


def stage_payoffs(game: MarkovGame, step: int, later: Floats) -> Floats:
    """(K, S, profiles): the rewards of a step plus the values (K, S) of what follows."""
    rewards = game.rewards_at(step)
    payoffs: Floats = rewards + (game.transitions[step] @ later.T).T.reshape(rewards.shape)
    return payoffs


def markov_values(game: MarkovGame, policy: object, concept: Concept) -> tuple[Floats, Floats]:
    """Each player's mean return under the policy, and their best gain from deviating."""
    swaps = hears_advice(concept, game.actions)
    read = admit_markov(as_markov_policy(policy, game.actions, game.horizon, game.states), concept)
    _check_states_meet(read, game)
    values = gains = np.zeros((len(game.players), len(game.states)))
    for step in reversed(range(game.horizon)):
        legal = game.legal_at(step)
        joint = read.table(step, game.states, legal)
        payoffs = stage_payoffs(game, step, values)
        deviating = stage_payoffs(game, step, values + gains)
        values = (payoffs * joint).sum(axis=2)
        gains = np.array(
            [
                Responses.deviating(joint, legal, player, swaps).best(table - own[:, None])
                for player, (table, own) in enumerate(zip(deviating, values, strict=True))
            ]
        )
    return values @ game.initial, np.maximum(gains @ game.initial, 0.0)


def _check_states_meet(policy: MarkovPolicy, game: MarkovGame) -> None:
    """A policy over other keys would silently count as uniform."""
    known = set(game.states)
    for step, layer in enumerate(policy.layers):
        for key in layer.rows.keys() - known:
            raise InputError(
                f"the policy lists state {key!r} at step {step}, which the game lacks; its states "
                f"are keys like {game.states[0]!r}. Name them with MarkovGame(..., states=)"
            )

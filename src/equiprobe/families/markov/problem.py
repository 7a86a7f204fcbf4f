"""How a `SampledMarkovGame` is learned."""

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.core.samples import Sample
from equiprobe.engine.default_epsilon.pilots import (
    DESIGN_SEED,
    Pilot,
    start_count,
    unilateral_changes,
)
from equiprobe.engine.default_epsilon.rule import CROWD
from equiprobe.engine.problem import Problem
from equiprobe.families.markov.certificate.checks import EpisodeReader
from equiprobe.families.markov.codec import MarkovCodec
from equiprobe.families.markov.episodes import EpisodePlan, Situation
from equiprobe.families.markov.family import finding_method, judging_method
from equiprobe.families.markov.game import SampledMarkovGame


def markov_pilot(game: SampledMarkovGame) -> Pilot:
    """For episodes: each player follows a list of moves, and half of these repeat one move."""
    rng, players = np.random.default_rng(DESIGN_SEED), len(game.players)
    moves = rng.random((2, start_count(players), game.horizon, players))
    moves[:, ::2] = moves[:, ::2, :1]
    first, second = moves.reshape(2, moves.shape[1], -1)
    rows, before, after = unilateral_changes(
        first, second, np.tile(np.arange(players), game.horizon), rng
    )
    plans = [OpenLoopPlan(row.reshape(-1, players), game.actions.shape) for row in rows]
    reader = EpisodeReader(game)
    return Pilot(
        inputs=plans,
        batch=np.array(plans, dtype=object),
        read=lambda _, returned, __: np.fromiter([reader.read(returned)], object, 1),
        before=before,
        after=after,
        groups=np.arange(players),
        declared=game.return_limits,
        adds_up=players >= CROWD,
        rewards=lambda episodes: np.array([np.sum(each.rewards, axis=0) for each in episodes]),
        sample=lambda _, episode: Sample(None, tuple(episode)),
    )


class OpenLoopPlan(EpisodePlan):
    """Ignores the state. `moves` (steps, K) picks from each player's legal actions, by share."""

    def __init__(self, moves: Floats, shape: tuple[int, ...]) -> None:
        self._moves, self._shape = moves, shape

    def choose(self, step: int, situation: Situation, draw: float) -> tuple[int, ...]:
        legal = situation[1] or map(range, self._shape)
        pairs = zip(legal, self._moves[step].tolist(), strict=True)
        return tuple(own[int(move * len(own))] for own, move in pairs)


PROBLEM = Problem(
    "a Markov game", {"adaptive": finding_method}, judging_method, MarkovCodec, markov_pilot
)

"""A concave game for the method: a cover turns all of a player's deviations into a few forms."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from equiprobe.confidence.moments import Moments
from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.concepts import Concept, PolicySpace
from equiprobe.core.errors import InputError
from equiprobe.core.policies import Policy
from equiprobe.families.concave.certificate.concavity import check_concave
from equiprobe.families.concave.cover import MAX_CELLS, Cover
from equiprobe.families.concave.game import SampledConcaveGame
from equiprobe.families.concave.model import ConcaveModel
from equiprobe.families.concave.search import Search, best_response
from equiprobe.families.structured.certificate.arms import Slot
from equiprobe.families.structured.game import Rows
from equiprobe.families.structured.lottery import Lottery

# The model starts as a quadratic, whose first calls grow as the square of this.
MAX_COORDINATES = 60
# Shares of the margin: for the search to miss by, and for the error and the noise of all covers.
SEARCH_TOLERANCE = 0.1
COVER_ROOM = 0.6


class ConcaveStructure:
    """Implements `Structure`."""

    def __init__(self, game: SampledConcaveGame, concept: Concept, epsilon: float) -> None:
        if not concept.is_nash_on_products or concept.has_swaps:
            raise InputError(
                f'a concave game takes "cce" or "nash", not {concept.name!r}; '
                f"a Nash equilibrium is a correlated one too"
            )
        _check_size(game, epsilon)
        self.game, self._concept = game, concept
        # The probes themselves test concavity.
        self.sentinels: Rows = np.zeros((0, len(self.game.centre)))
        # Twice the coefficients of a quadratic.
        self.first_calls = (len(self.game.centre) + 1) * (len(self.game.centre) + 2)
        limits = [f"{limit:g}" for limit in game.lipschitz]
        self.assumptions: tuple[str, ...] = (
            "Each player's mean reward is concave in their own action.",
            f"It changes by at most {', '.join(limits if len(set(limits)) > 1 else limits[:1])} "
            f"per unit of distance in that action.",
        )

    def start(self) -> Lottery:
        return Lottery.pure(self.game.centre)

    def read(self, policy: Any) -> tuple[Policy, Lottery]:
        if isinstance(policy, Policy):
            indices, chances = Lottery.of_policy(policy)
            profiles = policy.actions.profiles(indices)
            rows = np.array([self.game.row(profile) for profile in profiles])
            lottery = Lottery.of(rows, chances)
            # If a point had to be moved inside, the result names the one that was audited.
            if np.array_equal(rows, [np.concatenate(profile, axis=None) for profile in profiles]):
                return policy, lottery
        elif isinstance(policy, Mapping):
            lottery = Lottery.of_mapping(policy, self.game)
        else:
            lottery = Lottery.pure(self.game.row(policy))
        return lottery.policy(self.game), lottery

    def explore(self, size: int, around: Lottery | None, rng: np.random.Generator) -> Rows:
        count = size // 2 if around is None else min(size // 2, 2 * len(self.game.centre) + 4)
        steps = rng.normal(size=(max(count, 1), len(self.game.centre))) * self.game.widths
        if around is None:
            rows = self.game.centre + 0.4 * steps
        else:
            reaches = 0.3 * 0.2 ** rng.random((len(steps), 1))
            rows = rng.choice(around.rows, len(steps), p=around.chances) + reaches * steps
        # Each is played at least twice, which shows the noise.
        return np.resize(self.game.project(rows), (size, len(self.game.centre)))

    def fit(self, rows: Rows, seen: Moments, noise: Floats) -> ConcaveModel:
        return ConcaveModel(self.game, rows, seen, noise)

    def search(self, model: ConcaveModel, previous: Lottery, margin: float) -> list[Lottery]:
        search = Search(self.game, model, SEARCH_TOLERANCE * margin)
        return [search.equilibrium(previous, self._concept.space is PolicySpace.JOINT)]

    def slots(self, policy: Lottery, model: ConcaveModel, margin: float) -> list[Slot]:
        players = range(len(self.game.spaces))
        room = COVER_ROOM * margin / len(players)
        return [self._slot(player, policy, model, room) for player in players]

    def check(self, rows: Rows, seen: Moments, fresh: Ints, harmless: float) -> Floats:
        return check_concave(self.game, rows, seen, fresh, harmless)

    def _slot(self, player: int, policy: Lottery, model: ConcaveModel, room: float) -> Slot:
        space, own = self.game.spaces[player], self.game.own_columns(player)
        earnings = partial(model.against, player, policy.others(own))
        played = np.unique(policy.rows[:, own], axis=0)
        value = float(policy.chances @ model.means(policy.rows)[:, player])
        best, reward = best_response(space, earnings, played[0])
        # A player with one action needs no arm for following the policy: it is the first probe.
        follow = len(played) > 1
        if not follow and reward - value < room / 8:
            best = played[0]
        seeds = np.vstack([played[: 1 - follow], best])
        lipschitz = float(self.game.lipschitz[player])
        cover = Cover(space, lipschitz, earnings, seeds, not follow, max(reward, value), room)
        forms, slack = cover.forms()
        used = forms.any(axis=0) | (cover.probes[:, None] == seeds).all(axis=2).any(axis=1)
        probes = cover.probes[used]
        options = np.vstack([np.eye(len(probes)), forms[:, used]])
        if follow:
            options = np.column_stack([options, np.zeros(len(options))])
        following = np.eye(options.shape[1])[-1 if follow else 0]
        return Slot(
            player,
            *policy.arms(own, probes, follow),
            options=options - following,
            slack=np.append(np.zeros(len(probes)), slack),
            exact=len(probes),
            value=following,
            describe=lambda probe: f"play {space.actions(probes[[probe]])[0]}",
        )


def _check_size(game: SampledConcaveGame, epsilon: float) -> None:
    """Refuse a game before any cover is built, by the size that a smooth reward would need."""
    for name, space, lipschitz in zip(game.players, game.spaces, game.lipschitz, strict=True):
        levels = math.log2(2 + len(game.spaces) * lipschitz * space.widths.max() / epsilon)
        digits = math.log10(levels) + space.dimension * math.log10(6)
        if digits > math.log10(MAX_CELLS):
            raise InputError(
                f"a cover of the actions of {name}, in {space.dimension} dimensions, would take "
                f"about 10^{digits:.1f} cells at epsilon {epsilon:g}, and the limit is "
                f"{MAX_CELLS:,}; use fewer dimensions or, for linear rewards, a SampledLinearGame"
            )
    if (count := len(game.centre)) > MAX_COORDINATES:
        raise InputError(
            f"the players' actions have {count:,} coordinates in all, and the limit is "
            f"{MAX_COORDINATES}; use a SampledGame on a grid"
        )

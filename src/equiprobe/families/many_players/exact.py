"""For a deterministic simulator: a profile's gap is certain once each deviation has been played."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.declarations import check_replay
from equiprobe.core.policies import ProductPolicy
from equiprobe.core.results import Status
from equiprobe.engine.method import Goal
from equiprobe.families.many_players.arms import Arms
from equiprobe.families.many_players.base import LARGEST_ROUND, ManyMethod, Round, Script
from equiprobe.families.many_players.evidence import Evidence, Figures

# The profile itself is played this many times, to see that the simulator is deterministic.
REPLAYS = 8


def pure_policy(arms: Arms, profile: Ints) -> ProductPolicy:
    """The policy that always plays these action indices."""
    chosen = np.arange(arms.width) == profile[:, None]
    return ProductPolicy(arms.unpadded(chosen.astype(float)), arms.game.actions)


class Reading:
    """Plays a profile and each deviation from it, and tells `note` what is known so far."""

    def __init__(self, arms: Arms, profile: Ints, note: Callable[[Evidence], None]) -> None:
        self._arms, self._profile, self._note = arms, profile, note
        self._values = np.full(arms.players, np.nan)
        self._rewards = np.full(arms.legal.shape, np.nan)

    def rounds(self) -> Iterator[Round]:
        """All the calls."""
        arms, profile = self._arms, self._profile
        yield Round(np.tile(profile, (REPLAYS, 1)), self._take_values)
        deviations = np.argwhere(arms.legal & (np.arange(arms.width) != profile[:, None]))
        step = max(LARGEST_ROUND // arms.players, 1)
        for start in range(0, len(deviations), step):
            players, actions = deviations[start : start + step].T
            indices = np.tile(profile, (len(players), 1))
            indices[np.arange(len(players)), players] = actions
            yield Round(indices, partial(self._take_deviations, players, actions))

    def _take_values(self, part: slice, rewards: Floats) -> None:
        arms = self._arms
        if not part.start:
            self._values = self._rewards[np.arange(arms.players), self._profile] = rewards[0]
        (profile,) = arms.game.actions.profiles(self._profile[None])
        check_replay(arms.game, profile, self._values, rewards)
        if part.stop == REPLAYS:
            self._report()

    def _take_deviations(self, players: Ints, actions: Ints, part: slice, rewards: Floats) -> None:
        own = rewards[np.arange(len(rewards)), players[part]]
        self._rewards[players[part], actions[part]] = own
        self._report()

    def _report(self) -> None:
        arms, read = self._arms, self._rewards[..., None]
        # Rewards stay in their own units, since scaling by a generous range would lose digits.
        limits = np.insert(arms.game.limits, 0, np.nan, axis=1)[:, None]
        gains = np.where(np.isnan(read), limits, read) - self._values[:, None, None]
        lower, upper = np.where(arms.legal[..., None], gains[..., 1:], 0).max(axis=1).sum(axis=0)
        values = np.tile(self._values[:, None], 3)

        def figures() -> Figures:
            return Figures(
                pure_policy(arms, self._profile), gains[:, None], values, float(lower), True
            )

        self._note(Evidence(float(upper), figures))


class ExactJudge(ManyMethod):
    """The method behind `certify`, for one profile of a deterministic game."""

    def __init__(self, arms: Arms, concept: str, goal: Goal, purpose: int, profile: Ints) -> None:
        super().__init__(arms, concept, goal, purpose, pure_policy(arms, profile))
        self._profile, self._total = profile, REPLAYS + int((arms.counts - 1).sum())

    def _script(self) -> Script:
        for step in Reading(self._arms, self._profile, self._note).rounds():
            self.calls_left = self._total - self._planned
            yield step

    def _decide(self) -> Status | None:
        return super()._decide() or (Status.REFUTED if self._absorbed == self._total else None)

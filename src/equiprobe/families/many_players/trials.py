"""Trials of product policies: scout a candidate cheaply, and audit it if it looks worth that."""

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.mixture_policy import draw_from_rows
from equiprobe.core.policies import ProductPolicy
from equiprobe.engine.method import LEARNING, Goal
from equiprobe.families.many_players.arms import Arms
from equiprobe.families.many_players.audit import Audit, Candidate
from equiprobe.families.many_players.base import LARGEST_ROUND, ManyMethod, Script
from equiprobe.families.many_players.certificate.pooled import TO_CERTIFY
from equiprobe.families.many_players.dynamics import Dynamics
from equiprobe.families.many_players.exact import REPLAYS, Reading, pure_policy
from equiprobe.families.many_players.responses import Responses

# An action is trimmed if it is this much less likely than its player's likeliest.
TRIM = 0.15
# Better responses may cycle, so after this many sweeps the profile is read as it stands.
MOST_EXACT_SWEEPS = 12
# A noisy sweep tries each action this many times, plus this share of the times so far.
LEAST_REPEATS, COOLING = 3, 0.1
# An audit is begun if it costs at most this many times the calls so far, and kept to twice that.
HORIZON = 4
# A forecast is trusted up to this many times the calls that it rests on.
FORESIGHT = 12


def trimmed(mixtures: Floats) -> Floats:
    """Mixtures (K, A) without their unlikely actions."""
    kept = mixtures * (mixtures >= TRIM * mixtures.max(axis=1, keepdims=True))
    normalised: Floats = kept / kept.sum(axis=1, keepdims=True)
    return normalised


class Trials(ManyMethod):
    """The steps that the searches share."""

    def __init__(self, dynamics: Dynamics, concept: str, goal: Goal) -> None:
        # A product policy's best swap gains what its best commitment does.
        arms = Arms(dynamics.arms.game, swaps=False)
        start = pure_policy(arms, np.zeros(arms.players, dtype=np.intp))
        super().__init__(arms, concept, goal, LEARNING, start)
        self._dynamics = dynamics
        self._favourite: Candidate | None = None

    @property
    def _each(self) -> float:
        """Epsilon per player, as a share of their range."""
        return float(np.clip(self._goal.epsilon / self._arms.widths.sum(), 1e-9, 1))

    def _try_profile(self, mixtures: Floats, calls: int) -> Script:
        """Draw a profile, improve it for about twice this many calls, and try it."""
        arms = self._arms
        drawn = draw_from_rows(trimmed(mixtures), np.arange(arms.players), self._rng)
        responses = Responses(arms, drawn, self._each / 4)
        if arms.game.deterministic:
            yield from self._settle(responses)
            yield from Reading(arms, responses.profile, self._note).rounds()
        elif calls >= LEAST_REPEATS * arms.legal.sum():
            yield from self._anneal(responses, 2 * calls)
            yield from self._try(np.eye(arms.width)[responses.profile], calls)

    def _settle(self, responses: Responses) -> Script:
        """Sweep over the players until nobody moves, or the budget is needed for a reading."""
        reserve = REPLAYS + self._arms.legal.sum()
        for _ in range(MOST_EXACT_SWEEPS):
            for player in self._rng.permutation(self._arms.players).tolist():
                if not responses.settled[player] and self._budget_left > reserve:
                    yield responses.turn(player, 1)
        yield from self._wait()

    def _anneal(self, responses: Responses, calls: int) -> Script:
        """Sweep with ever less noise, which leaves the profile where it is hardest to leave."""
        arms, start = self._arms, self._planned
        while (spent := self._planned - start) < calls:
            repeats = min(COOLING * spent / arms.legal.sum(), LARGEST_ROUND / arms.legal.size)
            for player in self._rng.permutation(arms.players).tolist():
                yield responses.turn(player, LEAST_REPEATS + int(repeats))
        yield from self._wait()

    def _try(self, mixtures: Floats, calls: float) -> Script:
        """Scout a product policy for up to this many calls, and audit it if it looks good."""
        candidate = self._candidate(mixtures)
        scout = Audit(candidate, self._goal.spending.spend_on_exploration(), TO_CERTIFY)
        horizon = min(HORIZON * (self._planned + calls), self._budget_left)
        stop = self._planned + calls
        while self._planned < stop and candidate.design.hopeful_gap < self._goal.epsilon:
            yield self._advance(scout, max(scout.round_size, scout.calls / 4))
            design = candidate.design
            if design.gap < self._goal.epsilon and design.cost < min(
                horizon, FORESIGHT * scout.calls
            ):
                yield from self._audit(candidate, 2 * horizon)
                break
        if self._favourite is None or candidate.design.gap < self._favourite.design.gap:
            self._favourite = candidate

    def _audit(self, candidate: Candidate, most: float) -> Script:
        audit = Audit(candidate, self._goal.spending.spend_on_audit(), TO_CERTIFY)
        while candidate.design.gap < self._goal.epsilon and audit.calls + audit.calls_left < most:
            self.calls_left = audit.calls_left
            yield self._advance(audit, audit.round_size)
        self.calls_left = None

    def _candidate(self, mixtures: Floats) -> Candidate:
        arms = self._arms
        policy = ProductPolicy(arms.unpadded(mixtures), arms.game.actions)
        return Candidate(arms, policy, self._goal.epsilon, self._dynamics.guesses)

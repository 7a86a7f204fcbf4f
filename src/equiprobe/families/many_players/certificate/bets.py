"""One round of calls: how they are drawn and weighted, and what they add to the running sums.

Each mean is estimated by importance weighting with a control variate, and enters a confidence
sequence by the increment -ln(1 - X) of `confidence.betting`. See docs/proofs/many-players.md.

An *arm* is one action of one player. Arrays over arms are (K, A), padded with zeros to the most
actions of any player, and rewards are scaled to [0, 1].

A gain is made of *terms*, each a share of the policy times an arm's mean reward. Arrays over
terms are (K, A, S + 1): what each of the player's S slots would move to the arm, and last what
the policy itself puts there.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from equiprobe.arrays import Floats, Ints
from equiprobe.confidence.betting import LARGEST_LOSS, bounded_increments
from equiprobe.core.mixture_policy import draw_from_rows

EVERYONE = -1
# Arrays of this many numbers stay in the processor's cache.
CHUNK = 2**16


class Draws(NamedTuple):
    """Per call: the component, the one player who leaves it or EVERYONE, and the actions (K,)."""

    components: Ints
    deviators: Ints
    indices: Ints


class WeightedSamples(NamedTuple):
    """What some calls showed, with a row for each pair of a call and a player whom it informs.

    Attributes:
        calls: The number of calls.
        arms: (n,), the flat position of the arm played.
        importance: (n, S + 1), each of its terms' shares over the chance of seeing the arm.
        rewards: (n,).
    """

    calls: int
    arms: Ints
    importance: Floats
    rewards: Floats


def term_shares(mixtures: Floats, swaps: bool) -> Floats:
    """(..., A, S + 1): the terms' shares under mixtures (..., A). A swap has a slot per action."""
    own = mixtures[..., None]
    moved = mixtures[..., None, :] * (1 - np.eye(mixtures.shape[-1])) if swaps else 1 - own
    return np.concatenate([moved, own], axis=-1)


def sum_by_arm(arms: Ints, rows: Floats, arm_count: int) -> Floats:
    """(arm_count, m): the sum of each arm's rows (n, m)."""
    count = len(arms)
    owners = csc_array((np.ones(count), arms, np.arange(count + 1)), (arm_count, count))
    return np.asarray(owners @ rows)


@dataclass(frozen=True)
class Bet:
    """All that is fixed before a round is drawn.

    Attributes:
        chances: (T,), the chance of each component of the round's policy.
        components: (T, K, A), product policies.
        deviations: (K, A), the chance that a call has this arm played while all others follow
            the policy. In the remaining calls everyone follows it.
        swaps: Whether deviations depend on the recommended action.
        controls: Each term's control variate. Any is valid; its mean reward is the best.
        weight: What each call counts for.
    """

    chances: Floats
    components: Floats
    deviations: Floats
    swaps: bool
    controls: Floats
    weight: float

    @cached_property
    def shares(self) -> Floats:
        """The terms' shares under the whole policy."""
        return term_shares(np.tensordot(self.chances, self.components, 1), self.swaps)

    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        """Independent calls."""
        _, players, width = self.components.shape
        components = rng.choice(len(self.chances), count, p=self.chances)
        rows = components[:, None] * players + np.arange(players)
        indices = draw_from_rows(self.components.reshape(-1, width), rows, rng)
        arms = rng.choice(
            self.deviations.size + 1, count, p=np.append(self.deviations, self._together)
        )
        deviators = np.where(arms < self.deviations.size, arms // width, EVERYONE)
        alone = np.flatnonzero(deviators != EVERYONE)
        indices[alone, deviators[alone]] = arms[alone] % width
        return Draws(components, deviators, indices)

    def weigh(self, draws: Draws, rewards: Floats) -> WeightedSamples:
        """What the rewards (n, K) of these calls show."""
        _, players, width = self.components.shape
        deviators = draws.deviators[:, None]
        call, player = np.nonzero((deviators == EVERYONE) | (deviators == np.arange(players)))
        action, component = draws.indices[call, player], draws.components[call]
        own = self.components[component, player, action][:, None]
        moved = 1 - own
        if self.swaps:
            moved = self.components[component, player] * (np.arange(width) != action[:, None])
        chance = self._together * own + self.deviations[player, action, None]
        importance = self.weight * np.hstack([moved, own]) / chance
        return WeightedSamples(
            len(rewards), player * width + action, importance, rewards[call, player]
        )

    def increments(self, seen: WeightedSamples, sizes: Floats) -> Floats:
        """(2, K, A, S + 1, G): what the calls add for each term and its negative, by bet size."""
        controls = np.broadcast_to(self.controls, self.shares.shape)
        mass = seen.calls * self.weight * self.shares[..., None] * sizes
        above = self._increments(seen, sizes, controls, mass)
        below = self._increments(seen._replace(rewards=1 - seen.rewards), sizes, 1 - controls, mass)
        return np.stack([above, below - mass])

    def _increments(
        self, seen: WeightedSamples, sizes: Floats, controls: Floats, mass: Floats
    ) -> Floats:
        # A control variate is raised until no reward can make a residual too large.
        with np.errstate(divide="ignore", over="ignore"):
            lowest = 1 - LARGEST_LOSS / (self._largest_importance[..., None] * sizes)
        raised = np.maximum(controls[..., None], lowest)
        by_arm = raised.reshape(self.deviations.size, -1, len(sizes))
        total: Floats = mass * raised
        step = max(CHUNK // by_arm[0].size, len(by_arm))
        for start in range(0, len(seen.arms), step):
            part = slice(start, start + step)
            residuals = seen.rewards[part, None, None] - by_arm[seen.arms[part]]
            residuals *= seen.importance[part, :, None]
            residuals *= sizes
            logs = bounded_increments(residuals).reshape(len(residuals), -1)
            total += sum_by_arm(seen.arms[part], logs, len(by_arm)).reshape(total.shape)
        return total

    @cached_property
    def _together(self) -> float:
        return max(1 - float(self.deviations.sum()), 0.0)

    @cached_property
    def _largest_importance(self) -> Floats:
        """Each term's largest weight in any component; infinite if one never shows the term."""
        largest = np.zeros(self.shares.shape)
        step = max(CHUNK // largest.size, 1)
        for start in range(0, len(self.components), step):
            some = self.components[start : start + step]
            chance = (self._together * some + self.deviations)[..., None]
            with np.errstate(divide="ignore", invalid="ignore"):
                largest = np.fmax(largest, np.fmax.reduce(term_shares(some, self.swaps) / chance))
        return self.weight * largest

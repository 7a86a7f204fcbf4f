"""One round of calls in a game of many players: how they are drawn, and what each is charged.

The proof is in docs/many-players.md. An *arm* is one action of one player. Arrays over arms are
(K, A), padded with zeros to the most actions of any player, and rewards are scaled to [0, 1].

A gain is made of *terms*, each a share of the policy times an arm's mean reward. Arrays over
terms are (K, A, S + 1): what each of the player's S slots would move to the arm, and last what
the policy itself puts there.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.mixture_policy import draw_from_rows

# No call can lose more than this share of a bet's capital.
LARGEST_LOSS = 0.8
EVERYONE = -1
# Arrays of this many numbers stay in the processor's cache.
CHUNK = 2**16


class Draws(NamedTuple):
    """Per call: the component, the one player who leaves it or EVERYONE, and the actions (K,)."""

    components: Ints
    soloists: Ints
    indices: Ints


class Sightings(NamedTuple):
    """What some calls showed, with a row for each pair of a call and a player whom it informs.

    Attributes:
        calls: The number of calls.
        arms: (n,), the flat position of the arm played.
        stakes: (n, S + 1), each of its terms' shares over the chance of this sighting.
        rewards: (n,).
    """

    calls: int
    arms: Ints
    stakes: Floats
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
class Wager:
    """All that is fixed before a round is drawn.

    Attributes:
        chances: (T,), the chance of each component of the round's policy.
        components: (T, K, A), product policies.
        solos: (K, A), the chance that a call has this arm played while all other players follow
            the policy. In the remaining calls everyone follows it.
        swaps: Whether deviations depend on the recommended action.
        guesses: Each term's mean reward. They lower the variance, and need not be right.
        weight: What each call counts for.
    """

    chances: Floats
    components: Floats
    solos: Floats
    swaps: bool
    guesses: Floats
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
        arms = rng.choice(self.solos.size + 1, count, p=np.append(self.solos, self._together))
        soloists = np.where(arms < self.solos.size, arms // width, EVERYONE)
        alone = np.flatnonzero(soloists != EVERYONE)
        indices[alone, soloists[alone]] = arms[alone] % width
        return Draws(components, soloists, indices)

    def sight(self, draws: Draws, rewards: Floats) -> Sightings:
        """What the rewards (n, K) of these calls show."""
        _, players, width = self.components.shape
        soloists = draws.soloists[:, None]
        call, player = np.nonzero((soloists == EVERYONE) | (soloists == np.arange(players)))
        action, component = draws.indices[call, player], draws.components[call]
        own = self.components[component, player, action][:, None]
        moved = 1 - own
        if self.swaps:
            moved = self.components[component, player] * (np.arange(width) != action[:, None])
        chance = self._together * own + self.solos[player, action, None]
        stakes = self.weight * np.hstack([moved, own]) / chance
        return Sightings(len(rewards), player * width + action, stakes, rewards[call, player])

    def charges(self, seen: Sightings, rates: Floats) -> Floats:
        """(2, K, A, S + 1, G): what these calls charge each term and its negative, at each rate."""
        guesses = np.broadcast_to(self.guesses, self.shares.shape)
        mass = seen.calls * self.weight * self.shares[..., None] * rates
        above = self._charges(seen, rates, guesses, mass)
        below = self._charges(seen._replace(rewards=1 - seen.rewards), rates, 1 - guesses, mass)
        return np.stack([above, below - mass])

    def _charges(self, seen: Sightings, rates: Floats, guesses: Floats, mass: Floats) -> Floats:
        # A guess is raised until even the highest reward leaves the bet some capital.
        with np.errstate(divide="ignore", over="ignore"):
            lowest = 1 - LARGEST_LOSS / (self._largest_stakes[..., None] * rates)
        centres = np.maximum(guesses[..., None], lowest)
        by_arm = centres.reshape(self.solos.size, -1, len(rates))
        total: Floats = mass * centres
        step = max(CHUNK // by_arm[0].size, len(by_arm))
        for start in range(0, len(seen.arms), step):
            part = slice(start, start + step)
            factors = by_arm[seen.arms[part]]
            factors -= seen.rewards[part, None, None]
            factors *= seen.stakes[part, :, None]
            factors *= rates
            factors += 1
            logs = np.log(factors, out=factors).reshape(len(factors), -1)
            total -= sum_by_arm(seen.arms[part], logs, len(by_arm)).reshape(total.shape)
        return total

    @cached_property
    def _together(self) -> float:
        return max(1 - float(self.solos.sum()), 0.0)

    @cached_property
    def _largest_stakes(self) -> Floats:
        """Each term's largest stake in any component; infinite if one never shows the term."""
        largest = np.zeros(self.shares.shape)
        step = max(CHUNK // largest.size, 1)
        for start in range(0, len(self.components), step):
            some = self.components[start : start + step]
            chance = (self._together * some + self.solos)[..., None]
            with np.errstate(divide="ignore", invalid="ignore"):
                largest = np.fmax(largest, np.fmax.reduce(term_shares(some, self.swaps) / chance))
        return self.weight * largest

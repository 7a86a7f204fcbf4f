"""An audit's running account, from which its bound is read at the end of any round."""

import math
from collections import deque
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from equiprobe.core.arrays import Bools, Floats, Ints, best_in_groups
from equiprobe.families.table.certificate.claims import Claim
from equiprobe.families.table.certificate.crowding import split_pairs
from equiprobe.families.table.certificate.stakes import Stakes

# The part of an audit's share of delta that goes to its intervals on single gains and values.
INTERVALS_SHARE = 0.05
# The bet sizes that those intervals choose among, relative to the audit's own.
INTERVAL_BETS = 2.0 ** np.arange(-7, 8)
# Terms charged at a time, which bounds the memory that a large round takes.
CHUNK_TERMS = 200_000
# Charges below this say little about those to come.
SMALL_CHARGE = 0.5


class Standing(NamedTuple):
    """The claim, times `weight`, is at most `constant` plus the best choice among `options`."""

    options: Floats
    constant: float
    weight: float
    moving: Bools


@dataclass(frozen=True)
class Account:
    """A ledger's totals. `sums`, `squares` and `reach` have one entry per form.

    Attributes:
        opening: The standing before the first round.
        singles: The standing, but for what `pairs` of options owe together.
    """

    claim: Claim
    opening: Standing
    singles: Standing
    delta: float
    bounded: bool
    sums: Floats
    squares: Floats
    reach: Floats
    pairs: Floats | None = None

    @cached_property
    def standing(self) -> Standing:
        """Everything that is owed, by option."""
        if self.pairs is None:
            return self.singles
        owed = self.singles.options + split_pairs(self.claim, self.pairs)
        return self.singles._replace(options=owed)

    @property
    def crowding(self) -> float:
        """For planning: the leading choice's charge for noise, over that of its options alone."""
        if self.pairs is None:
            return 1.0
        now, opening = self.standing, self.opening
        leaders = best_in_groups(now.options, self.claim.slot, self.claim.start)
        charged = (now.options - opening.options)[leaders].sum() + now.constant - opening.constant
        for_noise, alone = charged - self.sums[leaders].sum(), self.squares[leaders].sum() / 2
        return float((for_noise + SMALL_CHARGE) / (alone + SMALL_CHARGE))

    def bound(self) -> float:
        """An upper bound on the claim for the weighted average of the rounds' masses."""
        options, constant, weight, moving = self.standing
        if weight == 0:
            return math.inf
        bound = float((constant + self.claim.largest_sum(options, moving)) / weight)
        can_stay = np.logical_or.reduceat(~moving, self.claim.start).all()
        return max(bound, 0.0) if can_stay else bound

    def intervals(self) -> Floats:
        """(forms, 2): bounds on `factor` times each option's gain, then on each player's value."""
        radii = sum_radii(self.squares, self.reach, self.bounded, INTERVALS_SHARE * self.delta)
        centres, radii = self.sums / self.standing.weight, radii / self.standing.weight
        return np.column_stack([centres - radii, centres + radii])


def sum_radii(squares: Floats, reach: Floats, bounded: bool, delta: float) -> Floats:
    """How far some sums of charges may lie from their means, all at once and at all times."""
    level = math.log(2 * len(squares) * len(INTERVAL_BETS) / delta)
    radii = np.full(len(squares), np.inf)
    for bet in INTERVAL_BETS:
        loss = np.clip(bet * reach, 1e-4, 1 - 1e-9)
        curvature = -(np.log1p(-loss) + loss) / loss**2 if bounded else 0.5
        radius = bet * curvature * np.maximum(squares, 0) + level / bet
        radii = np.where(bet * reach < 1 - 1e-9, np.minimum(radii, radius), radii)
    return radii


class Bet:
    """One round of an audit: a weight on some stakes, and the calls that will settle it.

    Args:
        wanted: The calls wished for at each of the forms' cells. The bet adds what it must.

    Attributes:
        positions: The cell of each call, as a position in the forms' cells.
    """

    def __init__(
        self, stakes: Stakes, weight: float, wanted: Floats, rng: np.random.Generator
    ) -> None:
        self.stakes = stakes
        self.weight = weight
        calls = np.where(stakes.needed, np.maximum(wanted, weight * stakes.least_calls), 0.0)
        if stakes.game.noise_scale is not None:
            # Without a range a mean may be anywhere, so no cell's weight can be left to chance.
            calls = np.maximum(np.floor(calls + rng.random(len(calls))), stakes.needed)
            self.positions = rng.permutation(np.repeat(np.arange(len(calls)), calls.astype(int)))
        else:
            size = math.ceil(calls.sum())
            calls *= size / calls.sum()
            self.positions = rng.choice(len(calls), size, p=calls / size)
        self.scales = np.divide(weight, calls, out=np.zeros(len(calls)), where=calls > 0)


class Ledger:
    """Bounds a claim, except with chance `delta`, at the end of every round at once.

    Args:
        prior: None if every round bets on the same policy. Otherwise a probability for each
            option, adding up to 1 in each slot: the best option then depends on the samples, and
            the bound pays for covering them all.
    """

    def __init__(self, claim: Claim, delta: float, prior: Floats | None = None) -> None:
        self.claim = claim
        option_count = len(claim.options)
        start = Standing(
            options=np.zeros(option_count) if prior is None else -np.log(prior),
            constant=-math.log(delta * (1 - INTERVALS_SHARE)),
            weight=0.0,
            moving=np.zeros(option_count, dtype=bool),
        )
        nothing = np.zeros(option_count + len(claim.deviations.shape))
        self._account = Account(claim, start, start, delta, True, nothing, nothing, nothing)
        self._open: deque[Bet] = deque()
        self._settled_calls = 0

    def place(self, bet: Bet) -> None:
        """Take on a bet, before any of its calls is made."""
        self._open.append(bet)

    def outlook(self) -> Standing:
        """The standing if the calls still out match their baselines: for planning only."""
        standing = self._account.standing
        for bet in self._open:
            standing = _after(standing, bet)
        return standing

    def settle(self, rewards: Floats) -> Account | None:
        """Enter the next rewards of the oldest bet. Returns the account if that ends its round."""
        bet = self._open[0]
        positions = bet.positions[self._settled_calls : self._settled_calls + len(rewards)]
        step = max(1, CHUNK_TERMS // int(np.diff(bet.stakes.forms.cell_start).max()))
        for first in range(0, len(rewards), step):
            self._enter(bet, positions[first : first + step], rewards[first : first + step])
        self._settled_calls += len(rewards)
        if self._settled_calls < len(bet.positions):
            return None
        self._close(self._open.popleft())
        self._settled_calls = 0
        return self._account

    def _enter(self, bet: Bet, positions: Ints, rewards: Floats) -> None:
        charges = bet.stakes.charge(positions, bet.scales[positions], rewards)
        account, singles, pairs = self._account, self._account.singles, self._account.pairs
        if charges.pairs is not None:
            pairs = charges.pairs if pairs is None else pairs + charges.pairs
        self._account = replace(
            account,
            singles=singles._replace(
                options=singles.options + charges.options,
                constant=singles.constant + charges.common,
            ),
            pairs=pairs,
            sums=account.sums + charges.sums,
            squares=account.squares + charges.squares,
        )

    def _close(self, bet: Bet) -> None:
        stakes, account = bet.stakes, self._account
        reach = stakes.forms.largest(stakes.term_reach * bet.scales[stakes.forms.position])
        self._account = replace(
            account,
            singles=_after(account.singles, bet),
            bounded=stakes.game.noise_scale is None,
            sums=account.sums + bet.weight * stakes.predicted,
            reach=np.maximum(account.reach, reach),
        )


def _after(standing: Standing, bet: Bet) -> Standing:
    """Add a bet's weight, and what its baseline predicts."""
    predicted = bet.stakes.predicted[: len(standing.options)]
    return standing._replace(
        options=standing.options + bet.weight * predicted,
        weight=standing.weight + bet.weight,
        moving=standing.moving | bet.stakes.forms.moving,
    )

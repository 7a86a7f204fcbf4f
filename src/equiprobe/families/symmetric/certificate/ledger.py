"""An audit of a role-symmetric game: one running bet for each column of a claim."""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from equiprobe.core.arrays import Floats, Ints
from equiprobe.families.symmetric.certificate.claims import RoleClaim
from equiprobe.families.symmetric.certificate.forms import Form, Pool, quantities
from equiprobe.families.symmetric.roles import Roles
from equiprobe.families.table.certificate.ledger import INTERVALS_SHARE
from equiprobe.families.table.certificate.stakes import LARGEST_LOSS

# No draw costs more than this if it is sure to be called, or sure not to be.
LARGEST_SURE_LOSS = 0.75
# Entries of a pool handled at a time, which bounds the memory that a large round takes.
CHUNK_ENTRIES = 200_000


class RoleStanding(NamedTuple):
    """Each column at `point`, times its weight, is at most its total."""

    point: Floats
    weights: Floats
    totals: Floats

    def bounds(self) -> Floats:
        """An upper bound on each column."""
        unknown = np.full(len(self.totals), np.inf)
        bounds: Floats = np.divide(self.totals, self.weights, out=unknown, where=self.weights > 0)
        return bounds


class Wager(NamedTuple):
    """What a learner would like to bet. Whatever it holds, the bounds stay true.

    Attributes:
        point: The policy that the audit speaks of after this round.
        steps: The weight to add to each column, at least 0.
        centres: (S,), a guess at what each strategy pays against the point.
        baseline: From profiles (n, S) to a guess at their payoffs.
        wanted: From the point's form to the calls wished for, above 0, if every draw were like it.
        draws: The least size of the pool.
    """

    point: Floats
    steps: Floats
    centres: Floats
    baseline: Callable[[Ints], Floats]
    wanted: Callable[[Form], Floats]
    draws: int


class _Calls(NamedTuple):
    """The draws that go to the simulator, each with its chance of that and its guessed term."""

    counts: Ints
    own: Floats
    shared: Floats
    own_change: Floats
    shared_change: Floats
    baseline: Floats
    chances: Floats
    guessed: Floats


def largest_weight(claim: RoleClaim, draws: float, moves: bool = False) -> float:
    """The most weight that is safe to stake on a column in one round, with a pool of this size."""
    return draws * LARGEST_SURE_LOSS / (claim.ceiling * (1 + moves))


class RoleBet:
    """One round: a pool of draws, of which some are picked at random and played.

    Attributes:
        counts: (calls, S), the profiles to play.
        form: The point's form at those profiles, over the chance that each had of being picked.
        baseline: (calls, S), the guess at their payoffs.
        expected: What the round adds to each total if the calls match their baselines.
    """

    def __init__(
        self,
        roles: Roles,
        claim: RoleClaim,
        before: RoleStanding,
        wager: Wager,
        rng: np.random.Generator,
    ) -> None:
        self.point, self.weights = wager.point, before.weights + wager.steps
        self._roles, self._wager = roles, wager
        moves = bool(before.weights.any()) and not np.array_equal(before.point, wager.point)
        self._points = [wager.point, before.point][: 1 + moves]
        staked = self.weights if moves else wager.steps
        draws = math.ceil(max(wager.draws, staked.max() / largest_weight(claim, 1, moves), 1))
        self._fresh = claim.picks * wager.steps / draws
        self._carried = claim.picks * before.weights / draws if moves else None
        centres = np.clip(wager.centres, 0, 1)
        now, then = (
            quantities(roles, at, centres) @ claim.picks for at in (self.point, before.point)
        )
        self._settled = self.weights * now - before.weights * then
        step = max(1, CHUNK_ENTRIES // len(self.weights))
        sizes = np.diff([*range(0, draws, step), draws])
        parts = [self._pick(size, draws, centres, rng) for size in sizes]
        calls = _Calls(*map(np.concatenate, zip(*parts, strict=True)))
        self.counts, self.baseline, self._guessed = calls.counts, calls.baseline, calls.guessed
        chances = calls.chances[:, None]
        self.form = Form(roles, calls.own / chances, calls.shared / chances)
        self._change = Form(roles, calls.own_change / chances, calls.shared_change / chances)
        self.expected = self._settled - np.log1p(-self._guessed).sum(axis=0)

    def charges(self, payoffs: Floats) -> Floats:
        """What the round adds to each total, given the finite payoffs (calls, S) of its calls."""
        surprise = payoffs - self.baseline
        terms = self._guessed + self._stake(self.form, self._change, Form.evaluate, surprise)
        charges: Floats = self._settled - np.log1p(-terms).sum(axis=0)
        return charges

    def _pick(self, size: int, draws: int, centres: Floats, rng: np.random.Generator) -> _Calls:
        """Draw part of the pool, and charge at once for the draws that are not called."""
        pool = Pool(self._roles, self._points, size, rng)
        form = pool.form(self.point)
        change = form.minus(form if self._carried is None else pool.form(self._points[1]))
        baseline = np.clip(self._wager.baseline(pool.counts), 0, 1)
        guessed = self._stake(form, change, Form.evaluate, baseline - centres)
        reach = self._stake(form, change, Form.reach, baseline)
        safe = (reach / (LARGEST_LOSS - guessed)).max(axis=1)
        chances = np.clip(self._wager.wanted(form) / draws, safe, 1)
        called = rng.random(size) < chances
        self._settled = self._settled - np.log1p(-guessed[~called]).sum(axis=0)
        fields = *form[1:], *change[1:], baseline, chances, guessed
        return _Calls(pool.counts[called], *(field[called] for field in fields))

    def _stake(
        self, form: Form, change: Form, measure: Callable[[Form, Floats], Floats], at: Floats
    ) -> Floats:
        """(n, columns): the new weight rides on the point, and the old on the change in it."""
        stakes: Floats = measure(form, at) @ self._fresh
        if self._carried is not None:
            stakes += measure(change, at) @ self._carried
        return stakes


class RoleLedger:
    """Bounds every column, except with chance `delta`, at the end of every round at once.

    Args:
        prior: None if the point never moves. Otherwise a weight above 0 for each choice: the best
            choice then depends on the samples, and the bound pays for covering them all.
    """

    def __init__(
        self, claim: RoleClaim, point: Floats, delta: float, prior: Floats | None = None
    ) -> None:
        self.claim, self.steered = claim, prior is not None
        shares = np.full(claim.picks.shape[1], INTERVALS_SHARE / len(claim.scales))
        shares[claim.choices] = (1 - INTERVALS_SHARE) / len(claim.starts)
        if prior is not None:
            shares[claim.choices] *= prior / np.add.reduceat(prior, claim.starts)[claim.block]
        self._standing = RoleStanding(point, np.zeros(len(shares)), -np.log(shares * delta))
        self._open: deque[RoleBet] = deque()

    def place(self, bet: RoleBet) -> None:
        """Take on a bet that was made from the `outlook`, before any of its calls is made."""
        assert self.steered or np.array_equal(bet.point, self._standing.point)
        self._open.append(bet)

    def outlook(self) -> RoleStanding:
        """The standing if the calls still out match their baselines: for planning only."""
        standing = self._standing
        for bet in self._open:
            standing = RoleStanding(bet.point, bet.weights, standing.totals + bet.expected)
        return standing

    def settle(self, payoffs: Floats) -> RoleStanding:
        """Enter all the payoffs of the oldest bet."""
        bet = self._open.popleft()
        totals = self._standing.totals + bet.charges(payoffs)
        self._standing = RoleStanding(bet.point, bet.weights, totals)
        return self._standing

"""The rounds of a role-symmetric game that are out, and what is learned as they come back."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.errors import InputError
from equiprobe.core.results import Effort
from equiprobe.core.samples import Sample
from equiprobe.core.validation import as_floats
from equiprobe.families.symmetric.certificate.checks import PayoffReader
from equiprobe.families.symmetric.certificate.ledger import RoleBet, RoleLedger, RoleStanding
from equiprobe.families.symmetric.game import SampledSymmetricGame
from equiprobe.families.symmetric.model import FIRST_NOISE, Model

# What the rounds before count for in the estimate of the noise, each time one ends.
NOISE_MEMORY = 0.85
# The first guess at the noise counts for this many calls.
FIRST_NOISE_CALLS = 4.0
# A strategy's noise is drawn towards its role's with the weight of this many calls.
ROLE_NOISE_CALLS = 20
# Of the profiles counted for `Effort`, the rarer half is forgotten when there are this many.
MAX_COUNTED = 50_000


@dataclass
class _Round:
    first: int
    counts: Ints
    weights: Floats
    stake: tuple[RoleLedger, RoleBet] | None
    payoffs: list[Floats] = field(default_factory=list)


class Samples:
    """Numbers the calls in the order planned; a call's number is its decision."""

    def __init__(self, game: SampledSymmetricGame) -> None:
        self.reader, self.model = PayoffReader(game), Model(game.roles)
        self.planned = self.absorbed = 0
        self._roles = game.roles
        self._out: deque[_Round] = deque()
        self._played: Counter[tuple[int, ...]] = Counter()
        self._noise_calls = np.full(len(game.roles.owner), FIRST_NOISE_CALLS)
        self._noise_sums = self._noise_calls * FIRST_NOISE**2

    @property
    def known(self) -> int:
        """The calls that the model has seen or will see."""
        return self.model.calls + self.planned - self.absorbed

    @property
    def noise(self) -> Floats:
        """(S,): the variance that bets met in each gain, per unit of its squared weights."""
        roles, sums, calls = self._roles, self._noise_sums, self._noise_calls
        pooled = (roles.sums(sums) / roles.sums(calls))[roles.owner]
        noise: Floats = (sums + ROLE_NOISE_CALLS * pooled) / (calls + ROLE_NOISE_CALLS)
        return noise

    def send(self, counts: Ints, stake: tuple[RoleLedger, RoleBet] | None = None) -> Ints:
        """Start a round, of which the first calls settle the bet, if there is one."""
        weights = np.ones(counts.shape)
        if stake is not None:
            # Scaled so that they add up to the number of equal samples that they are worth.
            own = stake[1].form.own
            weights[: len(own)] = own * own.sum(axis=0) / np.maximum((own**2).sum(axis=0), 1e-9)
        self._out.append(_Round(self.planned, counts, weights, stake))
        self.planned += len(counts)
        return np.arange(self.planned - len(counts), self.planned)

    def counts(self, decisions: Ints) -> Ints:
        """The profiles of some calls from one round that is out."""
        if not len(decisions):
            return np.zeros((0, len(self._roles.owner)), dtype=np.intp)
        current = next(each for each in reversed(self._out) if each.first <= decisions[0])
        return current.counts[decisions - current.first]

    def absorb(self, outcomes: Floats) -> tuple[RoleLedger, RoleStanding] | None:
        """Take the next outcomes. Returns an audit and its standing if they settle a bet."""
        current = self._out[0]
        rows = slice(self.absorbed - current.first, self.absorbed - current.first + len(outcomes))
        counts = current.counts[rows]
        current.payoffs.append(self.reader.scaled(counts, outcomes))
        point = None if current.stake is None else current.stake[1].point
        self.model.add(counts, current.payoffs[-1], point, current.weights[rows])
        self._count(counts)
        self.absorbed += len(outcomes)
        if rows.stop < len(current.counts):
            return None
        self._out.popleft()
        if current.stake is None:
            return None
        ledger, bet = current.stake
        payoffs = np.concatenate(current.payoffs)[: len(bet.counts)]
        self._note_noise(bet, payoffs)
        return ledger, ledger.settle(payoffs)

    def warm_start(self, samples: Sequence[Sample]) -> None:
        """Give the model those of the samples that fit the game."""
        rows = []
        for played, observed, calls in samples:
            try:
                counts = as_floats(played, "counts")
                if self._roles.is_profile(counts):
                    profile = counts.astype(np.intp)[None]
                    payoffs = self.reader.scaled(
                        profile, self.reader.read(profile, observed, False)
                    )
                    rows.append((profile, payoffs, np.full(profile.shape, float(calls))))
            except InputError:
                continue
        if rows:
            profiles, means, weights = map(np.concatenate, zip(*rows, strict=True))
            self.model.add(profiles, means, None, weights)

    def effort(self) -> Effort:
        """The most played profiles."""
        profiles = sorted(self._played)
        calls = np.array([self._played[profile] for profile in profiles])
        return Effort.of(self._roles.labels, calls, lambda rows: [profiles[row] for row in rows])

    def _count(self, counts: Ints) -> None:
        self._played.update(map(tuple, counts.tolist()))
        if len(self._played) > MAX_COUNTED:
            self._played = Counter(dict(self._played.most_common(MAX_COUNTED // 2)))

    def _note_noise(self, bet: RoleBet, payoffs: Floats) -> None:
        sizes = np.maximum(bet.form.gain_squares(), 0)
        squares = bet.form.evaluate(payoffs - bet.baseline)[:, : sizes.shape[1]] ** 2
        worth = sizes.sum(axis=0) / np.maximum((sizes**2).sum(axis=0), 1e-9)
        self._noise_sums = NOISE_MEMORY * self._noise_sums + worth * squares.sum(axis=0)
        self._noise_calls = NOISE_MEMORY * self._noise_calls + worth * sizes.sum(axis=0)

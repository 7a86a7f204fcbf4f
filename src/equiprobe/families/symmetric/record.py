"""The best that a run on a role-symmetric game has proved, and the result that it makes."""

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.results import DeviationGain
from equiprobe.engine.findings import Findings
from equiprobe.families.symmetric.certificate.checks import role_assumptions
from equiprobe.families.symmetric.certificate.claims import RoleClaim, role_stakes
from equiprobe.families.symmetric.certificate.forms import quantities
from equiprobe.families.symmetric.certificate.ledger import RoleStanding
from equiprobe.families.symmetric.game import SampledSymmetricGame
from equiprobe.families.symmetric.policy import SymmetricPolicy


class Proof:
    """What is proved of one point. It starts with what the ranges alone allow.

    Attributes:
        upper: A bound on the gap, in the game's units.
        lower: A bound from below.
    """

    def __init__(self, game: SampledSymmetricGame, point: Floats) -> None:
        self.point, self._game = point, game
        self._stakes, roles = role_stakes(game), game.roles
        values = np.ones(len(roles.names))
        # An upper bound on each quantity. A strategy gains nothing on its own part of a mixture.
        self._limits = np.concatenate([1 - point, values, 1 - point, 0 * values])
        self.lower, self.upper = 0.0, float(self._stakes @ self._role_gaps()[:, 1])

    def take(self, claim: RoleClaim, standing: RoleStanding) -> None:
        """Add what an audit of this point says."""
        bounds = standing.bounds()
        self._limits = np.minimum(self._limits, bounds[claim.choices.stop :] / claim.scales)
        bounds = np.minimum(bounds, self._limits @ claim.picks)
        lower, upper = self._stakes @ self._role_gaps()
        audited = self._stakes.sum() * claim.maxima(bounds).sum()
        if claim.negated:
            lower = max(lower, -audited)
        else:
            upper = min(upper, max(audited, 0.0))
        self.upper = min(self.upper, float(upper))
        self.lower = min(max(self.lower, float(lower)), self.upper)

    def findings(self, concept: str, payoffs: Floats) -> Findings:
        """The bounds, with estimates from a guess at what each strategy pays against the point."""
        game, roles = self._game, self._game.roles
        widths, count = np.diff(game.reward_range)[:, 0], len(self.point)
        units = np.concatenate([widths[roles.owner], widths])
        # The players of a role have equal gaps, which add up to at most the whole gap.
        most = self.upper / roles.sizes
        intervals = self._intervals() * units[:, None]
        intervals[:count] = np.minimum(intervals[:count], most[roles.owner, None])
        guesses = np.split(quantities(roles, self.point, payoffs), 2)[0]
        guesses = np.clip(guesses * units, *intervals.T)
        gains, values = np.split(np.column_stack([guesses, intervals]), [count])
        values = (values + game.reward_range[:, :1])[roles.role_of_player]
        gaps = np.minimum(self._role_gaps() * widths[:, None], most[:, None])
        firsts = roles.first_players[roles.owner].tolist()
        names = [f"play {strategy}" for own in roles.strategies for strategy in own]
        return Findings(
            concept=concept,
            policy=SymmetricPolicy(roles.split(self.point), roles),
            gap_bound=self.upper,
            gap_lower_bound=self.lower,
            players=roles.players,
            values=values[:, 0],
            value_intervals=values[:, 1:],
            player_gap_intervals=gaps[roles.role_of_player],
            deviation_gains=tuple(map(DeviationGain, firsts, names, *gains.T.tolist())),
            assumptions=role_assumptions(game),
            simulator_version=game.version,
        )

    def _intervals(self) -> Floats:
        """(S + R, 2): on the gains, and then the values."""
        upper, negated = np.split(self._limits, 2)
        # The ends can cross on the rare run in which one of them is wrong.
        return np.column_stack([np.minimum(0.0 - negated, upper), upper])

    def _role_gaps(self) -> Floats:
        """(R, 2)."""
        return np.maximum(self._game.roles.maxima(self._intervals()[: len(self.point)].T).T, 0.0)

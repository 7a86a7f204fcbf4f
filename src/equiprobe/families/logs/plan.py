"""Which matches a log lacks, and about how many, if the estimate is right."""

from dataclasses import replace

import numpy as np

from equiprobe.core.arrays import Floats, Ints, sum_by
from equiprobe.core.concepts import Concept, Flows
from equiprobe.families.logs.certificate import PayoffSet, PolicyBounds, Sources
from equiprobe.families.logs.certificate.payoffs import LOWER, UPPER
from equiprobe.families.logs.estimates import Estimate

# The plan's size is searched for between these multiples of a first guess.
SMALLEST, LARGEST = 2.0, 4096.0
HALVINGS = 5
# A deviation may be this many standard errors more tempting than it looks.
CAUTION = 1.0


def missing_matches(
    payoffs: PayoffSet, guess: Estimate, concept: Concept, bounds: PolicyBounds, epsilon: float
) -> Ints | None:
    """Per cell, the further matches that would settle the policy; None if there is no telling."""
    sources, deviations = payoffs.sources, bounds.deviations
    gains = deviations.gains(sources.table(guess.means), bounds.policy.to_array())
    gap = float(deviations.player_gaps(gains).sum())
    side, room = (UPPER if gap < epsilon else LOWER), abs(epsilon - gap)
    if room < 1e-3 * epsilon:
        return None
    needs, played = _needs(sources, guess, bounds, gains, room), sources.log.counts.ravel()

    def planned(size: float) -> Ints:
        return np.maximum(np.ceil(np.minimum(size * needs, 1e12)).astype(np.intp), played)

    def settles(size: float) -> bool:
        if np.array_equal(planned(size), played):
            return False
        imagined = PayoffSet(_imagined(sources, guess, planned(size)), payoffs.delta)
        return side * PolicyBounds(imagined, concept, bounds.policy).gap(side) <= side * epsilon

    small, large = SMALLEST, LARGEST
    for _ in range(HALVINGS):
        middle = np.sqrt(small * large)
        small, large = (small, middle) if settles(middle) else (middle, large)
    if large == LARGEST and not settles(large):
        return None
    return planned(large) - played


def _needs(
    sources: Sources, guess: Estimate, bounds: PolicyBounds, gains: Floats, room: float
) -> Floats:
    """Per cell, the matches at which one standard error of each gain would use up its room."""
    deviations, joint = bounds.deviations, bounds.policy.to_array()
    players = len(sources.low)
    needs = np.zeros(len(sources.rows))

    def require(flows: Flows, owner_players: Ints, slack: Floats) -> None:
        owners = len(owner_players)
        player, total = owner_players[flows.owner], sum_by(flows.owner, flows.mass, owners)
        usual = sum_by(flows.owner, flows.mass**2, owners)[flows.owner] / total[flows.owner]
        payoff, width = player * joint.size + flows.cell, sources.width[player]
        doubt = np.sqrt(sum_by(flows.owner, flows.mass**2 * guess.doubts[payoff], owners))
        sure = np.maximum(slack[flows.owner] / width - CAUTION * doubt[flows.owner], 0)
        allowed = room / players / width + sure / total[flows.owner]
        # Without any noise, it still takes matches to show that a rare result is rare.
        need = (guess.variances[payoff] / allowed + 0.2) / allowed
        np.maximum.at(needs, payoff, need * flows.mass / np.maximum(usual, 1e-300))

    slack = deviations.slot_gains(gains)[deviations.option_slot] - gains
    require(deviations.arrivals(joint), deviations.option_player, slack)
    no_slack = np.zeros(len(deviations.slot_player))
    require(deviations.departures(joint), deviations.slot_player, no_slack)
    of_sources = (sources.shares.T @ needs) * np.isnan(sources.known)
    return np.asarray(of_sources.reshape(players, -1).max(axis=0))


def _imagined(sources: Sources, guess: Estimate, counts: Ints) -> Sources:
    """The log with these counts, and with the results that the estimate expects."""
    log, shape = sources.log, sources.log.means.shape
    low, width = (np.repeat(part, len(counts)) for part in (sources.low, sources.width))
    variances = np.minimum(guess.variances, guess.means * (1 - guess.means))
    means = np.where(np.tile(counts, len(sources.low)) > 0, low + width * guess.means, np.nan)
    return Sources(
        replace(
            log,
            counts=counts.reshape(log.counts.shape),
            means=means.reshape(shape),
            variances=(width**2 * variances).reshape(shape),
            pooled=None,
            mirrored=False,
        )
    )

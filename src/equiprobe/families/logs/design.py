"""Which matches a log lacks, and about how many, if the estimate is right."""

from dataclasses import replace

import numpy as np

from equiprobe.arrays import Floats, Ints, sum_by
from equiprobe.core.concepts import Concept, Flows
from equiprobe.families.logs.certificate import LOWER, UPPER, Arms, PayoffSet, PolicyBounds
from equiprobe.families.logs.model import Estimate

# The plan is searched for between these multiples of `_needs`.
SMALLEST, LARGEST = 2.0, 4096.0
HALVINGS = 5
# A deviation may be this many standard errors better than its estimate.
STANDARD_ERRORS = 1.0


def missing_matches(
    payoffs: PayoffSet,
    model: Estimate,
    concept: Concept,
    bounds: PolicyBounds,
    epsilon: float,
    delta: float,
) -> Ints | None:
    """Per cell, the further matches that would settle the policy; None if there is no telling."""
    arms, deviations = payoffs.arms, bounds.deviations
    gains = deviations.gains(arms.table(model.means), bounds.policy.to_array())
    gap = float(deviations.player_gaps(gains).sum())
    side, room = (UPPER if gap < epsilon else LOWER), abs(epsilon - gap)
    if room < 1e-3 * epsilon:
        return None
    needs, played = _needs(arms, model, bounds, gains, room), arms.log.counts.ravel()

    def planned(size: float) -> Ints:
        return np.maximum(np.ceil(np.minimum(size * needs, 1e12)).astype(np.intp), played)

    def settles(size: float) -> bool:
        if np.array_equal(planned(size), played):
            return False
        projected = PayoffSet(_projected(arms, model, planned(size)), delta)
        return side * PolicyBounds(projected, concept, bounds.policy).gap(side) <= side * epsilon

    small, large = SMALLEST, LARGEST
    for _ in range(HALVINGS):
        middle = np.sqrt(small * large)
        small, large = (small, middle) if settles(middle) else (middle, large)
    if large == LARGEST and not settles(large):
        return None
    return planned(large) - played


def _needs(arms: Arms, model: Estimate, bounds: PolicyBounds, gains: Floats, room: float) -> Floats:
    """Per cell, the matches at which one standard error of each gain would use up its room."""
    deviations, joint = bounds.deviations, bounds.policy.to_array()
    players = len(arms.low)
    needs = np.zeros(len(arms.rows))

    def require(flows: Flows, owner_players: Ints, slack: Floats) -> None:
        owners = len(owner_players)
        player, total = owner_players[flows.owner], sum_by(flows.owner, flows.mass, owners)
        usual = sum_by(flows.owner, flows.mass**2, owners)[flows.owner] / total[flows.owner]
        payoff, width = player * joint.size + flows.cell, arms.width[player]
        errors = np.sqrt(sum_by(flows.owner, flows.mass**2 * model.squared_errors[payoff], owners))
        margin = np.maximum(slack[flows.owner] / width - STANDARD_ERRORS * errors[flows.owner], 0)
        allowed = room / players / width + margin / total[flows.owner]
        # Without any noise, it still takes matches to show that a rare result is rare.
        need = (model.variances[payoff] / allowed + 0.2) / allowed
        np.maximum.at(needs, payoff, need * flows.mass / np.maximum(usual, 1e-300))

    slack = deviations.slot_gains(gains)[deviations.option_slot] - gains
    require(deviations.arrivals(joint), deviations.option_player, slack)
    no_slack = np.zeros(len(deviations.slot_player))
    require(deviations.departures(joint), deviations.slot_player, no_slack)
    of_arms = (arms.shares.T @ needs) * np.isnan(arms.known)
    return np.asarray(of_arms.reshape(players, -1).max(axis=0))


def _projected(arms: Arms, model: Estimate, counts: Ints) -> Arms:
    """The log with these counts, and with the results that the estimate expects."""
    log, shape = arms.log, arms.log.means.shape
    low, width = (np.repeat(part, len(counts)) for part in (arms.low, arms.width))
    variances = np.minimum(model.variances, model.means * (1 - model.means))
    means = np.where(np.tile(counts, len(arms.low)) > 0, low + width * model.means, np.nan)
    return Arms(
        replace(
            log,
            counts=counts.reshape(log.counts.shape),
            means=means.reshape(shape),
            variances=(width**2 * variances).reshape(shape),
            pooled=None,
            mirrored=False,
        )
    )

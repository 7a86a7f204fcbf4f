"""From a log to a result."""

import numpy as np

from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.concepts import NASH, Concept, PolicySpace
from equiprobe.core.policies import JointPolicy, Policy, ProductPolicy
from equiprobe.core.results import DeviationGain, Effort, Result, Status
from equiprobe.core.results.result import LogSummary, NextMatch, Rank
from equiprobe.families.logs.certificate import PayoffSet, PolicyBounds, Sources
from equiprobe.families.logs.certificate.payoffs import LOWER, UPPER
from equiprobe.families.logs.certificate.seats import seat_matters
from equiprobe.families.logs.estimates import estimate
from equiprobe.families.logs.game import MatchLog
from equiprobe.families.logs.plan import missing_matches
from equiprobe.families.logs.search import Search

# The log wealth at the edge of each box for which the safest policy is tried.
BOX_LEVELS = [2.0, 0.7, 0.1, 4.5, 9.0]
# The later boxes seldom divide the first one's bound by more than this.
MOST_IMPROVEMENT = 1.4
# A bound above this share of what needs no matches at all says less than the best guess does.
THIN = 0.5
MAX_NEXT_MATCHES = 1_000
MAX_GAINS = 10_000


def judge_log(
    log: MatchLog, concept: Concept, policy: Policy | None, epsilon: float, delta: float
) -> Result:
    """The policy with the least bound that the search finds, or the bounds of a given one."""
    sources = Sources(log)
    payoffs, guess = PayoffSet(sources, delta), estimate(sources)
    table = sources.table(guess.means)
    if policy is None:
        search = Search(sources, concept, table)
        aim = PolicyBounds(payoffs, concept, search.best_guess)
        blind = sources.width.max() * (1 - 1 / max(log.actions.shape))
        # Where seats may follow the result, the least bound hedges against what is an artefact.
        if log.pooled and seat_matters(log) and aim.gap(UPPER) <= epsilon:
            bounds = aim
        else:
            bounds = _least_bound(payoffs, concept, search, aim, max(epsilon, THIN * blind))
    else:
        aim = bounds = PolicyBounds(payoffs, concept, policy)
    upper, lower = bounds.gap(UPPER), bounds.gap(LOWER)
    status, reason, missing = Status.CERTIFIED, None, None
    if policy is not None and lower > epsilon:
        status = Status.REFUTED
    elif upper > epsilon:
        status, missing = Status.BUDGET, missing_matches(payoffs, guess, concept, aim, epsilon)
        if policy is not None:
            status, reason = Status.UNDECIDED, "The log is too thin to tell."
        elif aim.deviations.slot_gains(_estimated_gains(aim, table)).sum() > epsilon:
            reason, missing = "The estimated payoffs have no such equilibrium.", None
        if log.symmetric and (note := _on_seats(log)):
            reason = f"{reason or ''} {note}".strip()
    joint, matches = bounds.policy.to_array(), int((log.pooled or log).counts.sum())
    values = table.reshape(len(table), -1) @ joint.ravel() + sources.low
    value_intervals = np.column_stack([bounds.values(LOWER), bounds.values(UPPER)])
    return Result(
        concept=concept.name,
        policy=_in_space(bounds.policy, concept),
        certified=status is Status.CERTIFIED,
        status=status,
        gap_bound=upper,
        gap_lower_bound=min(lower, upper),
        epsilon=epsilon,
        delta=delta,
        calls=matches,
        calls_left=None if missing is None else int(missing.sum()) or None,
        seed=0,
        players=log.players,
        values=np.clip(values, *value_intervals.T),
        value_intervals=value_intervals,
        player_gap_intervals=np.column_stack(list(map(bounds.player_gaps, (LOWER, UPPER)))),
        deviation_gains=_deviation_gains(bounds, table),
        assumptions=sources.assumptions(),
        history=((matches, upper),),
        simulator_version=None,
        reason=reason,
        effort=Effort.of(log.players, log.counts.ravel(), log.actions.profiles_at),
        log=_summary(sources),
        ranking=_ranking(payoffs, bounds, table) if log.symmetric else (),
        next_matches=() if missing is None else _next_matches(log, missing),
    )


def _least_bound(
    payoffs: PayoffSet, concept: Concept, search: Search, guess: PolicyBounds, useful: float
) -> PolicyBounds:
    """The policy with the least bound or, unless that is within `useful`, the best guess."""
    best, tried = guess, [guess.policy.to_array()]
    for box in payoffs.boxes(BOX_LEVELS):
        for policy in search.safest(*box):
            if not any(np.array_equal(policy.to_array(), table) for table in tried):
                tried.append(policy.to_array())
                bounds = PolicyBounds(payoffs, concept, policy)
                best = min(best, bounds, key=lambda own: own.gap(UPPER))
        if best.gap(UPPER) > MOST_IMPROVEMENT * useful:
            break
    return best if best.gap(UPPER) <= useful else guess


def _on_seats(log: MatchLog) -> str | None:
    """What widens a symmetric log's bound, other than a lack of matches."""
    if log.mirrored:
        return (
            "Each row has a mirror image, so the bound allows that the two are one match. If they "
            "are not, give seats='assigned' (--seats assigned)."
        )
    if log.is_pooled:
        return None
    met, matters = log.counts > 0, seat_matters(log)
    if matters and log.pooled is not None:
        return (
            "Either the seat matters or the order in a row follows the result, and the bound "
            "allows for both. Say which: seats='assigned' or 'by-result' (--seats)."
        )
    if not (met & ~met.T).any():
        return None
    if matters:
        return "The seat matters in this log, so a pair needs matches in both orders."
    return (
        "Some pairs met in only one order of seats, so the other may have any result. Play it or, "
        "if the seat makes no difference, give seats='irrelevant' (--seats irrelevant)."
    )


def _in_space(policy: Policy, concept: Concept) -> Policy:
    if concept.space is PolicySpace.JOINT:
        return JointPolicy(policy.to_array(), policy.actions)
    return policy


def _estimated_gains(bounds: PolicyBounds, table: Floats) -> Floats:
    return bounds.deviations.gains(table, bounds.policy.to_array())


def _deviation_gains(bounds: PolicyBounds, table: Floats) -> tuple[DeviationGain, ...]:
    deviations, actions = bounds.deviations, bounds.policy.actions
    lower, upper = bounds.gains(LOWER), bounds.gains(UPPER)
    gains = np.clip(_estimated_gains(bounds, table), lower, upper)
    return tuple(
        DeviationGain(
            int(deviations.option_player[option]),
            deviations.describe(option, actions),
            *(float(part[option]) for part in (gains, lower, upper)),
        )
        for option in np.sort(np.argsort(-upper, kind="stable")[:MAX_GAINS]).tolist()
    )


def _summary(sources: Sources) -> LogSummary:
    log, unmet = sources.log, sources.unmet
    if not log.symmetric:
        return LogSummary(log.rows, len(unmet), int(unmet.sum()))
    # A pair counts once for both orders of seats, and self-play only where its result is open.
    pairs = np.triu_indices(log.actions.shape[0], 0 if log.constant_sum is None else 1)
    return LogSummary(log.rows, len(pairs[0]), int(((log.counts + log.counts.T) == 0)[pairs].sum()))


def _ranking(payoffs: PayoffSet, bounds: PolicyBounds, table: Floats) -> tuple[Rank, ...]:
    """The agents' scores against the policy's mixture, averaged over the two seats."""
    actions, mixture = bounds.policy.actions, np.mean(bounds.policy.marginals(), axis=0)
    against = PolicyBounds(payoffs, NASH, ProductPolicy([mixture, mixture], actions))
    lower, upper = (against.scores(side)[: len(mixture)] for side in (LOWER, UPPER))
    scores = np.clip(table[0] @ mixture + payoffs.sources.low[0], lower, upper)
    # The agents that the mixture plays tie, so among them the likeliest comes first.
    order = np.lexsort((-mixture, -np.round(scores / payoffs.sources.width[0], 7)))
    return tuple(
        Rank(str(actions[0][agent]), *(float(part[agent]) for part in (scores, lower, upper)))
        for agent in order.tolist()
    )


def _next_matches(log: MatchLog, missing: Ints) -> tuple[NextMatch, ...]:
    """First the pairings that lack the most, for the matches that they have."""
    played = log.counts.ravel()
    cells = np.flatnonzero(missing)
    cells = cells[np.argsort(-missing[cells] / (played[cells] + 1), kind="stable")]
    cells = cells[:MAX_NEXT_MATCHES]
    return tuple(
        NextMatch(tuple(map(str, profile)), int(played[cell]), int(missing[cell]))
        for cell, profile in zip(cells, log.actions.profiles_at(cells), strict=True)
    )

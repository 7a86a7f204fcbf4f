"""From a log to a result."""

from dataclasses import replace

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.core.concepts import NASH, Concept, PolicySpace
from equiprobe.core.policies import JointPolicy, Policy, ProductPolicy
from equiprobe.core.results import DeviationGain, Effort, Result, Status
from equiprobe.core.results.result import LogSummary, NextMatch, Rank
from equiprobe.engine.findings import Findings
from equiprobe.engine.method import Goal
from equiprobe.families.logs.certificate import LOWER, UPPER, Arms, PayoffSet, PolicyBounds
from equiprobe.families.logs.certificate.checks import seat_matters
from equiprobe.families.logs.design import missing_matches
from equiprobe.families.logs.game import MatchLog
from equiprobe.families.logs.model import estimate
from equiprobe.families.logs.search import search_policies

MAX_NEXT_MATCHES = 1_000
MAX_GAINS = 10_000


def judge_log(
    log: MatchLog, concept: Concept, policy: Policy | None, epsilon: float, delta: float
) -> Result:
    """The policy with the least bound that the search finds, or the bounds of a given one."""
    arms = Arms(log)
    payoffs, model = PayoffSet(arms, delta), estimate(arms)
    table = arms.table(model.means)
    # The matches that are missing are those for the estimate's equilibrium, whatever is returned.
    if policy is None:
        target, bounds = search_policies(payoffs, concept, table, epsilon)
    else:
        target = bounds = PolicyBounds(payoffs, concept, policy)
    found = _findings(arms, concept, bounds, table)
    status, reason, missing = Status.REFUTED, None, None
    if found.gap_bound > epsilon and (policy is None or found.gap_lower_bound <= epsilon):
        status, missing = (
            Status.BUDGET,
            missing_matches(payoffs, model, concept, target, epsilon, delta),
        )
        if policy is not None:
            status, reason = Status.UNDECIDED, "The log is too thin to tell."
        elif target.deviations.slot_gains(_estimated_gains(target, table)).sum() > epsilon:
            reason, missing = "The estimated payoffs have no such equilibrium.", None
        if log.symmetric and (note := _on_seats(log)):
            reason = f"{reason or ''} {note}".strip()
    goal = Goal(epsilon, delta, seed=0, budget=None, max_in_flight=None)
    matches = int((log.pooled or log).counts.sum())
    return replace(
        found.result(goal, matches, status, [(matches, found.gap_bound)], reason),
        calls_left=None if missing is None else int(missing.sum()) or None,
        log=_summary(arms),
        ranking=_ranking(payoffs, bounds, table) if log.symmetric else (),
        next_matches=() if missing is None else _next_matches(log, missing),
    )


def _findings(arms: Arms, concept: Concept, bounds: PolicyBounds, table: Floats) -> Findings:
    log, joint, upper = arms.log, bounds.policy.to_array(), bounds.gap(UPPER)
    values = table.reshape(len(table), -1) @ joint.ravel() + arms.low
    value_intervals = np.column_stack([bounds.values(LOWER), bounds.values(UPPER)])
    is_joint = concept.space is PolicySpace.JOINT
    return Findings(
        concept=concept.name,
        policy=JointPolicy(joint, bounds.policy.actions) if is_joint else bounds.policy,
        gap_bound=upper,
        gap_lower_bound=min(bounds.gap(LOWER), upper),
        players=log.players,
        values=np.clip(values, *value_intervals.T),
        value_intervals=value_intervals,
        player_gap_intervals=np.column_stack(list(map(bounds.player_gaps, (LOWER, UPPER)))),
        deviation_gains=_deviation_gains(bounds, table),
        assumptions=arms.assumptions(),
        simulator_version=None,
        effort=Effort.of(log.players, log.counts.ravel(), log.actions.profiles_at),
    )


def _on_seats(log: MatchLog) -> str | None:
    """What widens a symmetric log's bound, other than a lack of matches."""
    if log.mirrored:
        return (
            "The seats mirror each other, so the bound allows that two rows are one match. If they "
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


def _summary(arms: Arms) -> LogSummary:
    log, unmet = arms.log, arms.unmet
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
    scores = np.clip(table[0] @ mixture + payoffs.arms.low[0], lower, upper)
    # The agents that the mixture plays tie, so among them the likeliest comes first.
    order = np.lexsort((-mixture, -np.round(scores / payoffs.arms.width[0], 7)))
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

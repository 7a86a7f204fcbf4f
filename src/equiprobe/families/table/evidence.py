"""What the samples prove about one policy, gathered from every certificate that speaks of it."""

from typing import NamedTuple

import numpy as np

from equiprobe.core.arrays import Floats, sum_by
from equiprobe.core.declarations import declared_assumptions
from equiprobe.core.policies import Policy
from equiprobe.core.results import DeviationGain
from equiprobe.engine.findings import Findings
from equiprobe.families.table.certificate.cells import CellBounds
from equiprobe.families.table.certificate.claims import Claim
from equiprobe.families.table.certificate.forms import Forms
from equiprobe.families.table.certificate.ledger import Account
from equiprobe.families.table.claims import Gaps


class Proof(NamedTuple):
    """A policy, the claim that is its gap, and the audit behind it, if any."""

    policy: Policy
    claim: Claim
    account: Account | None = None


def gap_interval(claim: Claim, intervals: Floats) -> tuple[float, float]:
    """Bounds on a gap, from intervals (forms, 2) on its claim's options."""
    lower, upper = _slot_intervals(claim, intervals).sum(axis=0)
    return float(lower), float(upper)


def findings(
    proof: Proof, gap_bound: float, gaps: Gaps, bounds: CellBounds, means: Floats
) -> Findings:
    """Everything that the evidence and the bounds on single payoffs say together."""
    claim, game = proof.claim, gaps.game
    forms = Forms(claim, game, proof.policy.to_array())
    intervals = forms.intervals(bounds)
    if proof.account is not None:
        audited = proof.account.intervals()
        intervals[:, 0] = np.maximum(intervals[:, 0], audited[:, 0])
        intervals[:, 1] = np.minimum(intervals[:, 1], audited[:, 1])
    lower, upper = gap_interval(claim, intervals)
    upper = min(upper, gap_bound)
    gains, values = np.split(intervals, [len(claim.options)])
    np.minimum(gains, upper, out=gains)
    # Two intervals can fail to meet by rounding, or on the rare run in which one of them is wrong.
    intervals[:, 0] = np.minimum(*intervals.T)
    estimates = np.clip(forms.evaluate(means), *intervals.T)

    by_slot = _slot_intervals(claim, intervals) / claim.factor
    players = claim.deviations.slot_player[claim.slots]
    by_player = np.column_stack([sum_by(players, end, len(game.actions)) for end in by_slot.T])
    rows = np.column_stack([estimates, intervals])[: len(gains)] / claim.factor
    real = ~claim.stays
    listed = [
        DeviationGain(
            int(claim.deviations.option_player[option]),
            claim.deviations.describe(option, game.actions),
            *row,
        )
        for option, row in zip(claim.options[real].tolist(), rows[real].tolist(), strict=True)
    ]
    if claim.mirrored:
        by_player[1] = by_player[0]
        listed += [gain._replace(player=1) for gain in listed]
    return Findings(
        concept=gaps.concept.name,
        policy=proof.policy,
        gap_bound=upper,
        gap_lower_bound=min(lower, upper),
        players=game.players,
        values=estimates[len(gains) :],
        value_intervals=values,
        player_gap_intervals=np.minimum(by_player, upper),
        deviation_gains=tuple(listed),
        assumptions=declared_assumptions(game),
        simulator_version=game.version,
    )


def _slot_intervals(claim: Claim, intervals: Floats) -> Floats:
    return np.maximum(claim.slot_maxima(intervals[: len(claim.options)].T).T, 0.0)

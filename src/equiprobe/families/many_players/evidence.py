"""What has been shown of one policy, and the findings that it makes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.concepts import as_concept
from equiprobe.core.declarations import declared_assumptions
from equiprobe.core.policies import Policy
from equiprobe.core.results import DeviationGain
from equiprobe.engine.findings import Findings
from equiprobe.families.many_players.arms import Arms
from equiprobe.families.many_players.certificate.pooled import PooledLedger
from equiprobe.families.many_players.survey import Survey


class Figures(NamedTuple):
    """A policy with its gains (K, S, A, 3) and values (K, 3), each as estimate, lower and upper.

    They are in the user's units. `exact` says that they rest on determinism.
    """

    policy: Policy
    gains: Floats
    values: Floats
    gap_lower_bound: float
    exact: bool = False


class Evidence(NamedTuple):
    """A bound on a policy's gap. The rest is costly, so it is worked out only for a result."""

    gap_bound: float
    figures: Callable[[], Figures]


def unknown(arms: Arms, policy: Policy) -> Evidence:
    """The evidence before any call."""
    nothing = [np.nan, -np.inf, np.inf]
    gains = np.tile(nothing, (arms.players, 1, arms.width, 1))
    values = np.tile(nothing, (arms.players, 1))
    return Evidence(np.inf, lambda: Figures(policy, gains, values, 0.0, arms.game.deterministic))


def audited(
    arms: Arms, policy: Policy, ledger: PooledLedger, survey: Survey, lower: float = 0.0
) -> Figures:
    """The figures of an audit, given a lower bound on the gap that it had reached before."""
    shares, (gains, values) = ledger.masses / ledger.weight, ledger.intervals()
    means = (shares * survey.means)[..., -1].sum(axis=1)
    lower = max(lower, ledger.gap_lower_bound())
    gains = _beside(survey.gains(shares), gains) * arms.widths[:, None, None, None]
    values = _beside(means, values) * arms.widths[:, None] + arms.lows[:, None]
    return Figures(policy, gains, values, lower)


def findings(arms: Arms, concept: str, evidence: Evidence) -> Findings:
    """The evidence in the user's words."""
    game, figures = arms.game, evidence.figures()
    gains, values = figures.gains, figures.values
    swaps = gains.shape[1] > 1
    slots = arms.legal if swaps else np.ones((arms.players, 1), dtype=bool)
    listed = slots[..., None] & arms.legal[:, None]
    shares = np.where(listed[..., None], gains[..., 1:], 0).max(axis=2).clip(0).sum(axis=1)
    # Both families number their options by player, then slot, then action.
    family = as_concept("ce" if swaps else "nash").deviations(game.actions)
    rows = zip(family.option_player.tolist(), gains[listed].tolist(), strict=True)
    return Findings(
        concept,
        figures.policy,
        evidence.gap_bound,
        min(max(figures.gap_lower_bound, float(shares[:, 0].sum())), evidence.gap_bound),
        game.players,
        values[:, 0],
        values[:, 1:],
        np.minimum(shares, evidence.gap_bound),
        tuple(
            DeviationGain(player, family.describe(option, game.actions), *row)
            for option, (player, row) in enumerate(rows)
        ),
        declared_assumptions(game, ["deterministic"] if figures.exact else []),
        game.version,
    )


def _beside(estimates: Floats, intervals: Floats) -> Floats:
    within = np.clip(estimates, intervals[..., 0], intervals[..., 1])
    return np.concatenate([within[..., None], intervals], axis=-1)

"""Everything that the sets say of a policy."""

from collections.abc import Sequence

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.results import DeviationGain, Effort
from equiprobe.engine.findings import Findings
from equiprobe.families.linear_mixture.case import Case
from equiprobe.families.linear_mixture.certificate.checks import linear_mixture_assumptions
from equiprobe.families.linear_mixture.certificate.knowledge import Knowledge
from equiprobe.families.linear_mixture.certificate.returns import Return
from equiprobe.families.markov.episodic import BEST_DEVIATION
from equiprobe.families.markov.policy import Layer, MarkovPolicy, numbered
from equiprobe.families.markov.stages import as_factors


def findings(
    case: Case, concept: str, knowledge: Knowledge, lower_bound: float, gap_bound: float
) -> Findings:
    """Estimates from the case's model, and intervals from the sets, within the run's own bounds."""
    game, players = case.game, range(len(case.game.players))

    def bounds(pairs: Sequence[Sequence[Return]]) -> Floats:
        return np.array([[each.trace(knowledge.sets).bound for each in pair] for pair in pairs])

    ends = [[case.value(player, sign) for sign in (-1.0, 1.0)] for player in players]
    # Two ends can cross by rounding, or on the rare run in which one of them is wrong.
    values = np.sort(np.clip(bounds(ends) * [-1, 1], *game.return_limits.T[:, :, None]))
    widths = np.diff(game.return_limits)[:, 0]
    upper = np.minimum(bounds(case.gains).sum(axis=1), np.minimum(widths, gap_bound))
    lower = np.minimum(np.maximum(-bounds(case.losses).sum(axis=1), -widths), upper)
    gains = np.clip([first.guess + second.guess for first, second in case.gains], lower, upper)
    gaps = np.maximum(np.column_stack([lower, upper]), 0.0)
    rows, (tables, independent) = numbered(game.states), case.policy
    layers = [Layer(rows, as_factors(table, game.actions.shape, independent)) for table in tables]
    return Findings(
        concept=concept,
        policy=MarkovPolicy(layers, game.actions).for_game(game),
        gap_bound=gap_bound,
        gap_lower_bound=min(max(lower_bound, float(gaps[:, 0].sum())), gap_bound),
        players=game.players,
        values=np.clip([value.guess for _, value in ends], *values.T),
        value_intervals=values,
        player_gap_intervals=gaps,
        deviation_gains=tuple(
            DeviationGain(player, BEST_DEVIATION, *row)
            for player, row in enumerate(np.column_stack([gains, lower, upper]).tolist())
        ),
        assumptions=linear_mixture_assumptions(game),
        simulator_version=game.version,
        effort=Effort.of(
            ("step", "state"),
            knowledge.fit.counts.reshape(-1, game.actions.cell_count).sum(axis=1),
            lambda places: ((p // len(rows), game.states[p % len(rows)]) for p in places),
        ),
    )

"""Everything that one look at an audit says of its policy."""

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.results import DeviationGain, Effort
from equiprobe.engine.findings import Findings
from equiprobe.families.markov.audit import Evidence
from equiprobe.families.markov.certificate.audit import interval_level
from equiprobe.families.markov.certificate.checks import markov_assumptions
from equiprobe.families.markov.design import Designer
from equiprobe.families.markov.episodic import BEST_DEVIATION
from equiprobe.families.markov.forecast import Forecast
from equiprobe.families.markov.game import SampledMarkovGame
from equiprobe.families.markov.model import LayerModel
from equiprobe.families.markov.statements import Case


def findings(
    game: SampledMarkovGame, concept: str, case: Case, evidence: Evidence | None, gap_bound: float
) -> Findings:
    """Estimates from the case's model, and intervals from the evidence for its policy, if any."""
    players = range(len(game.players))
    values = responses = game.return_limits
    if evidence is not None:
        ends = _ends(evidence).reshape(2, len(players), 2)
        values, responses = np.clip(ends, *game.return_limits.T[:, :, None])
    gains = np.minimum(responses - values[:, ::-1], gap_bound)
    # Two ends can cross by rounding, or on the rare run in which one of them is wrong.
    gains[:, 0], values = gains.min(axis=1), np.sort(values, axis=1)
    means = np.array([case.value(player, 1.0).value for player in players])
    estimates = np.clip([best.value for best in case.best_responses] - means, *gains.T)
    gaps = np.maximum(gains, 0.0)
    gap_bound = min(gap_bound, float(gaps[:, 1].sum()))
    return Findings(
        concept=concept,
        policy=case.policy.published(),
        gap_bound=gap_bound,
        gap_lower_bound=min(float(gaps[:, 0].sum()), gap_bound),
        players=game.players,
        values=np.clip(means, *values.T),
        value_intervals=values,
        player_gap_intervals=gaps,
        deviation_gains=tuple(
            DeviationGain(player, BEST_DEVIATION, float(estimates[player]), *gains[player].tolist())
            for player in players
        ),
        assumptions=markov_assumptions(game),
        simulator_version=game.version,
        effort=visits_by_state(list(case.models)),
    )


def visits_by_state(models: list[LayerModel]) -> Effort:
    """How many episodes passed through each step and state."""
    labels = [(h, key) for h, model in enumerate(models[1:]) for key, _ in model.places.situations]
    counts = np.concatenate([model.visits.sum(axis=1) for model in models[1:]])
    return Effort.of(("step", "state"), counts, lambda places: (labels[place] for place in places))


def _ends(evidence: Evidence) -> Floats:
    """Lower and upper bounds on each player's value, and then on each one's best response.

    The stakes and guesses come from the model and plan that the audit started with.
    """
    case, design = evidence.case, evidence.design
    players = range(len(case.best_responses))
    quantities: list[Forecast] = [case.value(k, sign) for k in players for sign in (-1.0, 1.0)]
    quantities += [
        end for k in players for end in (case.minus_deviation(k), case.best_responses[k])
    ]
    level = interval_level(evidence.stop.delta, len(quantities))
    bettors = (Designer([each], case.models, level) for each in quantities)
    bounds = [evidence.look.bound(each.wagers(), each.stake_for(design), level) for each in bettors]
    ends: Floats = np.array([each.quantity.sign for each in quantities]) * bounds
    return ends

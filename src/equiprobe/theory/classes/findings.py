"""From a policy and the models that may be true to estimates and intervals."""

from typing import NamedTuple

import numpy as np

from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.policies import ProductPolicy
from equiprobe.core.results import DeviationGain
from equiprobe.engine.findings import Findings
from equiprobe.theory.classes.kinds import ModelClass
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.safest import as_policy_of
from equiprobe.theory.counting import BEST_DECISION

# Sums taken in another order differ by less than this share of the largest term.
ROUNDING = 1e-12


class Guarantee(NamedTuple):
    """The gap of `joint` (flat) is at most `bound`, and the truth is one of the `members`.

    Where the class only covers the truth, there are no members.
    """

    joint: Floats
    bound: float
    members: Ints


def guarantee_over(instance: Instance, joint: Floats, members: Ints) -> Guarantee:
    """The guarantee that follows from the truth being among these models."""
    worst = float(instance.gaps(joint)[members].max())
    return Guarantee(joint, worst + ROUNDING * instance.table.scale, members)


def describe(
    instance: Instance,
    guarantee: Guarantee,
    posterior: Floats,
    assumptions: tuple[str, ...],
    version: str | None,
) -> Findings:
    """Estimates are posterior means over the members, and intervals their least and greatest."""
    models, deviations = instance.models, instance.deviations
    is_bounded = len(guarantee.members) > 0
    members = guarantee.members if is_bounded else np.arange(len(models))
    weights = posterior[members] + 1e-300
    weights /= weights.sum()
    joint = guarantee.joint.reshape(models.actions.shape)
    payoffs = models.payoffs[members]
    values = payoffs.reshape(*payoffs.shape[:2], -1) @ guarantee.joint
    gains = np.array([deviations.gains(table, joint) for table in payoffs])
    gaps = np.array([deviations.player_gaps(row) for row in gains])

    rounding = ROUNDING * float(np.abs(payoffs).max())

    def spans(table: Floats) -> Floats:
        ends = np.stack([table.min(axis=0), table.max(axis=0)], axis=-1)
        # What is 0 in every model, such as the gain from not deviating, stays exact.
        ends += np.outer(np.any(table, axis=0), [-rounding, rounding])
        return ends if is_bounded else np.tile([-np.inf, np.inf], (len(ends), 1))

    rows = np.column_stack([weights @ gains, spans(gains)]).tolist()
    is_alone = isinstance(models, ModelClass)
    return Findings(
        concept=BEST_DECISION if is_alone else instance.concept.name,
        policy=(
            ProductPolicy([joint], models.actions)
            if is_alone
            else as_policy_of(instance, guarantee.joint)
        ),
        gap_bound=guarantee.bound,
        gap_lower_bound=float(
            np.clip(spans(gaps.sum(axis=1, keepdims=True))[0, 0], 0, guarantee.bound)
        ),
        players=models.players,
        values=weights @ values,
        value_intervals=spans(values),
        player_gap_intervals=np.clip(spans(gaps), 0.0, guarantee.bound),
        deviation_gains=tuple(
            DeviationGain(player, deviations.describe(option, models.actions), *rows[option])
            for option, player in enumerate(deviations.option_player.tolist())
        ),
        assumptions=assumptions,
        simulator_version=version,
    )

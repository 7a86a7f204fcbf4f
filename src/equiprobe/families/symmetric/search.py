"""The points worth auditing, according to the model."""

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.families.symmetric.design import Design, Planner
from equiprobe.families.symmetric.model import Model
from equiprobe.families.symmetric.solver import symmetric_equilibrium

# Strategies that seem this many standard errors apart, or less, share the probability.
BLUR = 1.0
# Further points are spread as if each strategy's even share cost it this many times the target.
CROWDINGS = (3.0, 0.7)


def equilibrium(model: Model, start: Floats, offsets: Floats | float = 0.0) -> Floats:
    """The equilibrium near a point, spread over the strategies that are not yet told apart."""
    roles = model.roles
    doubts = roles.sums(model.doubts(start)) / roles.lengths
    return _crowded_equilibrium(model, start, BLUR * doubts / roles.sums(start**2), offsets)


def spread_points(model: Model, target: float) -> list[Floats]:
    """Near equilibria that mix widely. In their audits, each call speaks of many strategies."""
    points = [model.roles.uniform]
    for crowding in CROWDINGS:
        by_role = crowding * target * model.roles.lengths.astype(np.float64)
        points.append(_crowded_equilibrium(model, points[-1], by_role, 0.0))
    return points[1:]


def luck_offsets(planner: Planner, design: Design | None) -> Floats:
    """(S,): how far above its gain each strategy's bound will be when a running audit ends."""
    claim, standing = planner.claim, planner.standing
    weights = standing.weights[claim.choices]
    luck = standing.totals[claim.choices] - weights * planner.gains
    shares = claim.picks[: len(planner.point), claim.choices]
    offsets: Floats = (shares @ (weights * luck)) / np.maximum(shares**2 @ weights, 1e-12)
    weight = float(weights.max())
    to_come = weight if design is None else min(float(design.steps.max()), 3 * weight)
    return offsets / (weight + to_come)


def control(model: Model, point: Floats) -> float:
    """How much payoffs change when the point moves by the natural spread of its profiles."""
    roles, slopes = model.roles, model.linearise(point)[1]
    slopes = slopes - roles.sums(slopes * point)[:, roles.owner]
    slopes = slopes - roles.sums(slopes.T * point).T[roles.owner]
    squares = slopes**2 @ (point / roles.sizes[roles.owner])
    return float(np.sqrt(point @ squares / len(roles.names)))


def _crowded_equilibrium(
    model: Model, start: Floats, by_role: Floats, offsets: Floats | float
) -> Floats:
    """An equilibrium if each strategy lost some amount per unit of its probability."""
    crowding = by_role[model.roles.owner]

    def linearise(point: Floats) -> tuple[Floats, Floats]:
        payoffs, slopes = model.linearise(point)
        return payoffs + offsets - crowding * point, slopes - np.diag(crowding)

    found = symmetric_equilibrium(model.roles, linearise, start, rounds=2)
    return start if found is None else found

"""The DEC of the convex hull of a class: finitely many mixtures below, cone programs above."""

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.theory.classes.tables import MAX_CLASS_ENTRIES
from equiprobe.theory.complexity.deadline import Deadline
from equiprobe.theory.complexity.instance import MAX_MODELS, Instance
from equiprobe.theory.complexity.lotteries import Saddle
from equiprobe.theory.complexity.question import Question, Reference
from equiprobe.theory.complexity.worst_mixture import worst_mixture

MAX_ROUNDS = 150
# Rounds in a row in which the interval may fail to shrink by a hundredth.
PATIENCE = 6
CLOSE_ENOUGH = 2e-7
# A worst mixture lies on the ball's edge and is easy to exclude; points further in are not.
INWARDS = np.array([0.999, 0.9, 0.6])


def answer(
    instance: Instance, question: Question, reference: Reference, deadline: Deadline
) -> Saddle:
    """Bound the DEC at one reference, for the class or for its hull."""
    if not question.hull:
        return question.of_finite_class(instance, reference, deadline)
    mixtures, finite = np.eye(len(instance.laws)), instance
    entries = max(instance.laws[0].size, instance.gains[0].size, instance.relaxation.gains[0].size)
    room = min(MAX_MODELS, MAX_CLASS_ENTRIES // entries)
    if reference.weights is not None and len(mixtures) < room:
        # At a large gamma or a small radius it is the worst mixture, and cones only come near it.
        mixtures = np.vstack([mixtures, reference.weights])
        finite = Instance(instance.models.mixtures(mixtures), instance.concept)
    best, lower, width, idle = None, -np.inf, np.inf, 0
    for _ in range(MAX_ROUNDS):
        plan = question.of_finite_class(finite, reference, deadline.share(0.25))
        worst = worst_mixture(instance, question, reference, plan, deadline.share(0.5))
        lower = max(lower, plan.lower)
        if best is None or worst.upper < best.upper:
            best = plan._replace(upper=worst.upper, weights=plan.weights @ mixtures)
        idle = 0 if best.upper - lower < 0.99 * width else idle + 1
        width = min(width, best.upper - lower) if not idle else width
        mixtures = np.vstack([mixtures, _to_add(worst.mixtures, question, reference)])
        is_tight = best.upper - lower <= CLOSE_ENOUGH * instance.table.scale
        if is_tight or idle > PATIENCE or len(mixtures) > room or deadline.passed:
            break
        finite = Instance(instance.models.mixtures(mixtures), instance.concept)
    assert best is not None
    return best._replace(lower=min(lower, best.upper))


def _to_add(worst: Floats, question: Question, reference: Reference) -> Floats:
    if not question.is_constrained or reference.weights is None:
        return worst
    inside = reference.weights + INWARDS[:, None, None] * (worst - reference.weights)
    return np.asarray(inside.reshape(-1, worst.shape[1]))

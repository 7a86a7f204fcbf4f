"""The supremum of a DEC over references: a search below, and `AnyReference` above."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from equiprobe.core.arrays import Floats, sum_by
from equiprobe.theory.complexity.any_reference import AnyReference
from equiprobe.theory.complexity.deadline import Deadline
from equiprobe.theory.complexity.hull import answer
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.lotteries import Saddle
from equiprobe.theory.complexity.question import Question, Reference
from equiprobe.theory.complexity.separation import uniform_separations

FRESH_TRIES = 24
LOCAL_TRIES = 36


class Supremum(NamedTuple):
    """Bounds, the reference's weights that prove the lower one, and the answer there."""

    lower: float
    upper: float
    weights: Floats
    saddle: Saddle


def supremum(
    instance: Instance,
    question: Question,
    ceiling: AnyReference,
    deadline: Deadline,
    hint: Floats | None = None,
) -> Supremum:
    """Bound the DEC over all references in the hull. The search tries the weights `hint` first."""
    upper = ceiling.upper(question, deadline.share(0.4))
    rng = np.random.default_rng(0)
    fresh = _fresh_references(instance, rng)

    def attempt(weights: Floats) -> Supremum:
        reference = Reference.of_weights(instance, weights, question.distributional)
        saddle = answer(instance, question, reference, deadline.share(0.15))
        return Supremum(min(saddle.lower, upper), upper, weights, saddle)

    best = attempt(next(fresh) if hint is None else hint)
    for number in range(FRESH_TRIES + LOCAL_TRIES):
        if best.upper - best.lower <= instance.rounding or deadline.passed:
            break
        weights = next(fresh)
        if number >= FRESH_TRIES and (best.lower > instance.rounding or question.gamma):
            # The models that bind are best confused by a reference in their midst.
            towards = best.saddle.weights if number % 3 else weights
            step = rng.uniform() ** 2
            weights = (1 - step) * best.weights + step * towards / towards.sum()
        tried = attempt(weights)
        best = tried if tried.lower > best.lower else best
    return best


def _fresh_references(instance: Instance, rng: np.random.Generator) -> Iterator[Floats]:
    """The uniform mixture, one model, then mixtures of near models whose gaps are unlike."""
    count = len(instance.laws)
    yield np.full(count, 1 / count)
    yield np.eye(1, count)[0]
    separations, corners = uniform_separations(instance), instance.table.corner_gaps()
    while True:
        for model in rng.permutation(count):
            # What a pair would lose under the one decision that is best for both.
            clash = np.maximum(corners, corners[model]).min(axis=1) - corners[model].min()
            unlike = np.abs(corners - corners[model]).max(axis=1) * 1e-3 + clash
            urgency = unlike / np.sqrt(separations.from_model(model) + 1e-18)
            size = rng.choice([1, 1, 2, 3, 6])
            members = np.append(np.argsort(-urgency)[:size], model)
            shares = rng.dirichlet(np.full(len(members), rng.choice([0.5, 1e6, 1e6])))
            yield sum_by(members, shares, count)

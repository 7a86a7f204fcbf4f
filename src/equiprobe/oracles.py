"""Estimation oracles for E2D+, and the risk that each one promises."""

from equiprobe.core.validation import as_count
from equiprobe.theory.classes.certificate.oracles import Cover, Oracle, Posterior, as_oracle
from equiprobe.theory.classes.e2d import theorem_bound
from equiprobe.theory.complexity.arguments import DEFAULT_SECONDS, ConceptLike, Models, as_deadline
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.risk import as_small_chance
from equiprobe.theory.complexity.supremum import UpperBounds

__all__ = ["Cover", "Oracle", "Posterior", "risk_bound"]


def risk_bound(
    models: Models,
    oracle: Oracle,
    samples: int,
    delta: float = 0.05,
    concept: ConceptLike = None,
    *,
    time_limit: float | None = DEFAULT_SECONDS,
) -> float:
    """The risk of E2D+ with this oracle is at most this, with probability 1 - delta.

    Args:
        models: A `ModelClass` or a `GameClass`.
        oracle: An estimator for that class.
        samples: The budget (T).
        delta: The chance that the bound may fail; below 0.1.
        concept: For a `GameClass`; Nash by default.
        time_limit: Seconds, after which the bound is returned as it stands; or None.
    """
    deadline, delta = as_deadline(time_limit), as_small_chance(delta)
    count, checked = as_count(samples, "samples"), as_oracle(oracle, models)
    ceiling = UpperBounds(Instance(models, concept), deadline)
    return theorem_bound(ceiling, checked, count, delta, deadline)

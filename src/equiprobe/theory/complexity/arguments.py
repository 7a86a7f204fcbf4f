"""Checks on the arguments that the measures of complexity share."""

from collections.abc import Iterable
from typing import Any, TypeVar

from numpy.typing import ArrayLike

from equiprobe.core.concepts import Concept
from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_number
from equiprobe.theory.classes.game import FiniteClass, SampledClass
from equiprobe.theory.classes.tables import as_laws, as_table
from equiprobe.theory.complexity.deadline import Deadline
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.question import Reference

DEFAULT_SECONDS = 10.0

Models = FiniteClass | SampledClass
ConceptLike = str | Concept | None
Item = TypeVar("Item")


def as_positive(value: Any, what: str) -> float:
    """A finite number above 0."""
    number = as_number(value, what)
    if number <= 0:
        raise InputError(f"{what} must be positive, not {number:g}")
    return number


def as_list(items: Iterable[Item], what: str) -> list[Item]:
    """The items of a list, or of anything else that can be gone through."""
    if not isinstance(items, Iterable):
        raise InputError(f"{what} must be a list, not {items!r}")
    return list(items)


def as_deadline(time_limit: float | None) -> Deadline:
    """The end of a limit in seconds that starts now; None is no limit."""
    return Deadline() if time_limit is None else Deadline(as_positive(time_limit, "time_limit"))


def as_reference(instance: Instance, reference: ArrayLike, distributional: bool) -> Reference:
    """A reference from one weight per model, or from a law of the outcome at each decision."""
    models, table = instance.models, as_table(reference, "reference")
    if table.ndim <= 1:
        return Reference.of_weights(instance, models.as_weights(table), distributional)
    if distributional:
        raise InputError("with distributional=True, reference must be one weight per model")
    if table.shape != models.observations.shape[1:]:
        raise InputError(
            f"reference must be {len(models)} weights, one per model, or a law of shape "
            f"{models.observations.shape[1:]}, not an array of shape {table.shape}"
        )
    return Reference.of_law(as_laws(table, "reference").reshape(instance.laws.shape[1:]))

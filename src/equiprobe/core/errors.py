"""The errors that every package may raise."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from equiprobe.core.results import Result


class InputError(ValueError):
    """Something that the user supplied cannot be used. The message names the cause."""


class AssumptionError(InputError):
    """The samples contradict what the game declares, so no bound that rests on it holds."""


class NoEquilibriumError(RuntimeError):
    """The game has no equilibrium of the kind asked for, or the search for one failed."""


class StoreError(InputError):
    """A store cannot be used: it is another game's, in use, damaged, or on a full disk.

    Attributes:
        result: The result so far, if a run was under way.
    """

    result: "Result | None" = None

"""The errors that every package may raise."""


class InputError(ValueError):
    """Something that the user supplied cannot be used. The message names the cause."""


class AssumptionError(InputError):
    """The samples contradict what the game declares, so no bound that rests on it holds."""


class NoEquilibriumError(RuntimeError):
    """The game has no equilibrium of the kind asked for, or the search for one failed."""

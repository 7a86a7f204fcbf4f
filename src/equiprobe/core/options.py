"""What to do instead, when one kind of game is given an option of another."""

import functools
import inspect
from collections.abc import Callable
from typing import ParamSpec

from equiprobe.core.errors import InputError

P = ParamSpec("P")

INSTEAD = {
    "noise_scale": "give reward_range=(low, high), and clip noise that has no limit",
    "deterministic": "leave it out, since the bounds shrink with the noise that is seen",
    "constant_sum": "leave it out, since the bounds hold without it",
    "symmetric": "leave it out, since the bounds hold without it",
    "batched": "leave it out, and give learn an executor to make calls side by side",
    "lipschitz": "leave it out, or use a SampledConcaveGame",
    "horizon": "use a SampledMarkovGame for a game with steps",
    "strategies": "give actions=, or use a SampledSymmetricGame",
    "actions": "give players= and strategies=",
}


def explains_options(**instead: str) -> Callable[[Callable[P, None]], Callable[P, None]]:
    """Makes an `__init__` refuse unknown options with advice, of which it may have its own."""

    def decorate(init: Callable[P, None]) -> Callable[P, None]:
        known = list(inspect.signature(init).parameters)[1:]

        @functools.wraps(init)
        def checked(*arguments: P.args, **options: P.kwargs) -> None:
            for name in (name for name in options if name not in known):
                advice = (INSTEAD | instead).get(name, f"its arguments are {', '.join(known)}")
                raise InputError(f"a {type(arguments[0]).__name__} takes no {name}; {advice}")
            init(*arguments, **options)

        return checked

    return decorate

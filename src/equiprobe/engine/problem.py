"""What the verbs need to know of a family of sampled games."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from equiprobe.core.actions import ActionSets
from equiprobe.core.concepts import Concept
from equiprobe.core.errors import InputError
from equiprobe.engine.default_epsilon.pilots import Pilot
from equiprobe.engine.method import Goal, Method
from equiprobe.runs.calls import Simulator

if TYPE_CHECKING:
    from equiprobe.theory.classes.e2d import E2DPlus

MethodLike: TypeAlias = "str | E2DPlus"
Maker = Callable[[Any, Concept, Goal], Method]
Judge = Callable[[Any, Concept, Goal, Any], Method]


class Problem(NamedTuple):
    """What the verbs need to know of anything that can be sampled.

    Attributes:
        kind: What messages call it.
        methods: The learners, by name.
        actions: Per player, the actions.
        simulator: None if the user runs it, by ask and tell.
        batched: Whether the simulator takes many decisions at once.
        pilot: Makes the pilot that sets the default epsilon; or the default, if it is known.
        judge: The method that bounds a given policy's gap, if there is one.
        default_concept: The concept to use where the user names none.
    """

    kind: str
    methods: dict[str, Maker]
    actions: ActionSets
    simulator: Simulator | None
    batched: bool
    pilot: Callable[[], Pilot] | float
    judge: Judge | None = None
    default_concept: str = "nash"

    def maker(self, method: MethodLike) -> Maker:
        """The learner that a user's `method` names."""
        if isinstance(method, str):
            return self._named(method)
        from equiprobe.theory.classes.e2d import E2DPlus  # slow to import, and only for classes

        self._named("e2d+" if isinstance(method, E2DPlus) else method)
        return method

    def _named(self, name: object) -> Maker:
        if not isinstance(name, str) or name.lower() not in self.methods:
            raise InputError(
                f"there is no method {name!r} for {self.kind}; "
                f"choose from {', '.join(self.methods)}"
            )
        return self.methods[name.lower()]

"""The verbs for games that can only be sampled: `learn`, `Learner` and `certify`."""

from collections.abc import Callable

from equiprobe.api.families.problem import MethodLike, Problem
from equiprobe.api.methods import DEFAULT_METHOD, Sampled, as_problem
from equiprobe.concepts import Concept, as_concept
from equiprobe.errors import InputError
from equiprobe.games import PolicyLike
from equiprobe.learners import Dispatcher, Goal, Request
from equiprobe.results import Progress, Result
from equiprobe.runs import run, uninterrupted

DEFAULT_EPSILON_FRACTION = 0.05


class Learner:
    """`learn` by ask and tell, for users who run the simulator themselves.

    The options are those of `learn`. With a `policy`, it does the work of `certify` instead.

    Example:
        >>> learner = Learner(game, "nash", epsilon=0.05, seed=0)
        >>> while not learner.done:
        ...     for request in learner.ask() or learner.pending():
        ...         learner.tell(request, play(request.profile, request.rng()))
        >>> result = learner.result()
    """

    def __init__(
        self,
        game: Sampled,
        concept: str | Concept | None = None,
        *,
        policy: PolicyLike | None = None,
        method: MethodLike = DEFAULT_METHOD,
        epsilon: float | None = None,
        delta: float = 0.05,
        seed: int | None = None,
        budget: int | None = None,
        max_in_flight: int | None = None,
    ) -> None:
        self._problem = as_problem(game)
        make = self._problem.maker(method)
        if epsilon is None:
            epsilon = _default_epsilon(self._problem)
        goal = Goal.checked(epsilon, delta, seed, budget, max_in_flight)
        concept = as_concept(self._problem.default_concept if concept is None else concept)
        if policy is None:
            chosen = make(game, concept, goal)
        elif self._problem.judge is not None:
            chosen = self._problem.judge(game, concept, goal, policy)
        else:
            raise InputError(f"a policy of your own needs a SampledGame, not {self._problem.kind}")
        self._dispatcher = Dispatcher(chosen, goal)

    @property
    def done(self) -> bool:
        """Whether the run is over: nothing more will be asked, and nothing is awaited."""
        return self._dispatcher.done

    def ask(self, limit: int | None = None) -> list[Request]:
        """New requests, at most `limit`. The list is empty while earlier ones must come first."""
        return self._dispatcher.ask(limit)

    def tell(self, request: Request | int, rewards: object) -> None:
        """Report what a request, or the request with this id, returned. Any order will do.

        Rewards that are refused leave the request open.
        """
        with uninterrupted():
            self._dispatcher.tell(request, rewards)

    def pending(self) -> list[Request]:
        """The requests that were asked and not yet told, to send again if they were lost."""
        return self._dispatcher.pending()

    def progress(self) -> Progress:
        """The calls made, the bound so far and a forecast of the calls left."""
        return self._dispatcher.progress()

    def result(self) -> Result:
        """The best policy so far, with an honest bound. It may be taken at any time."""
        return self._dispatcher.result()

    def _run(self, progress: Callable[[Progress], object] | None) -> Result:
        if self._problem.simulator is None:
            raise InputError(
                "the game has play=None or observe=None, so it cannot be called; use Learner"
            )
        if progress is not None and not callable(progress):
            raise InputError(f"progress must be a function, such as print, not {progress!r}")
        return run(self._dispatcher, self._problem.simulator, self._problem.batched, progress)


def learn(
    game: Sampled,
    concept: str | Concept | None = None,
    *,
    method: MethodLike = DEFAULT_METHOD,
    epsilon: float | None = None,
    delta: float = 0.05,
    seed: int | None = None,
    budget: int | None = None,
    max_in_flight: int | None = None,
    progress: Callable[[Progress], object] | None = None,
) -> Result:
    """Find an equilibrium by sampling, and stop once its gap is certified.

    Out of budget, or on Ctrl-C, it returns its best policy with an honest bound.

    Args:
        game: A `SampledGame`, or `.sampled(observe)` of a class or of a `PartialMonitoring`.
        concept: "nash", "pure-nash", "ce", "cce" or a `Concept`. By default Nash, or CCE where
            Nash is out of reach.
        method: "adaptive". Classes and partial monitoring also take "uniform", and classes take
            "maexo", "e2d+" and `E2DPlus(oracle)`.
        epsilon: The gap to certify, in reward units. By default 5% of the widest reward range.
        delta: The chance allowed for a wrong bound.
        seed: Makes the run repeatable. By default one is drawn, and kept in the result.
        budget: The most simulator calls to make.
        max_in_flight: The most calls that may be open at once, and so the largest batch.
        progress: Called with a `Progress` when the bound falls, and ten times a second between.

    Raises:
        SimulatorError: The simulator raised. The error carries the result so far.
        RewardError: It returned rewards that cannot be used. So does this one.
        AssumptionError: The samples contradict the game or class. This is also a `RewardError`.
    """
    return Learner(
        game,
        concept,
        method=method,
        epsilon=epsilon,
        delta=delta,
        seed=seed,
        budget=budget,
        max_in_flight=max_in_flight,
    )._run(progress)


def certify(
    game: Sampled,
    concept: str | Concept | None = None,
    *,
    policy: PolicyLike,
    epsilon: float | None = None,
    delta: float = 0.05,
    seed: int | None = None,
    budget: int | None = None,
    max_in_flight: int | None = None,
    progress: Callable[[Progress], object] | None = None,
) -> Result:
    """Bound the gap of your own policy from both sides, until it meets or misses `epsilon`.

    The policy is a `Policy`, one mixture per player, a table of joint probabilities, or
    `{profile: probability}`. The other options and the errors are those of `learn`.
    """
    if policy is None:
        raise InputError("certify needs a policy; to find one, call learn")
    return Learner(
        game,
        concept,
        policy=policy,
        epsilon=epsilon,
        delta=delta,
        seed=seed,
        budget=budget,
        max_in_flight=max_in_flight,
    )._run(progress)


def _default_epsilon(problem: Problem) -> float:
    if problem.reward_width is None:
        raise InputError("give epsilon: the game has no reward_range to take a default from")
    return DEFAULT_EPSILON_FRACTION * problem.reward_width

"""From a class with hidden rewards to two-player zero-sum games (Theorem 2.2)."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.core.actions import ActionSets
from equiprobe.core.errors import AssumptionError, InputError
from equiprobe.core.normal_form import NormalFormGame
from equiprobe.core.policies import PolicyLike, ProductPolicy, as_policy
from equiprobe.core.results import Result
from equiprobe.core.validation import as_count
from equiprobe.theory.classes.game import Observer, SampledClass, as_class
from equiprobe.theory.classes.kinds import GameClass, ModelClass
from equiprobe.theory.classes.tables import check_size
from equiprobe.theory.complexity.arguments import Models

Learner = Callable[[SampledClass], Result | PolicyLike]
CarriedLearner = Callable[[SampledClass | Observer], ProductPolicy]
PLAYERS = ("decider", "guesser")
MAX_SECRETS = 10**15


class ZeroSumEmbedding:
    """Theorem 2.2: games in which a reward shows only to someone who guesses a secret number.

    The first player takes a decision. If the second plays 0, the model's outcome is seen and
    nobody is paid. A wrong guess costs the second player 1, and the right one wins what the
    decision loses. So a policy that never guesses has the gap that it had in the class.

    Args:
        models: A `ModelClass` in which no decision loses more than 1.
        secrets: The secret is one of 1 to this (V).
    """

    def __init__(self, models: Models, secrets: int) -> None:
        hidden = as_class(models)
        if not isinstance(hidden, ModelClass):
            raise InputError("expected a ModelClass, not a GameClass")
        self.models, self.secrets = hidden, as_count(secrets, "secrets")
        if self.secrets > MAX_SECRETS:
            raise InputError(f"secrets must be between 1 and {MAX_SECRETS:g}, not {secrets}")
        self._losses = hidden.values.max(axis=1, keepdims=True) - hidden.values
        if self._losses.max() > 1 + 1e-12:
            raise InputError(
                f"each decision must lose between 0 and 1, but one loses "
                f"{self._losses.max():g}; divide the values by that"
            )
        # A right guess shows its reward, so each different loss is an outcome.
        self._prizes, places = np.unique(self._losses.round(12), return_inverse=True)
        self._wrong = len(hidden.outcomes)
        self._right = self._wrong + 1 + places.reshape(self._losses.shape)

    @cached_property
    def games(self) -> GameClass:
        """All the games. That of model m and secret v is at position `m * secrets + v - 1`."""
        models, decisions = self._losses.shape
        outcomes = [f"saw {name}" for name in self.models.outcomes]
        outcomes += ["wrong guess", *(f"won {prize!r}" for prize in self._prizes.tolist())]
        shape = (models * self.secrets, decisions, self.secrets + 1, len(outcomes))
        check_size(shape, "the embedding's table of observations")
        pairs = [(m, v) for m in range(models) for v in range(1, self.secrets + 1)]
        return GameClass(
            np.stack([self._law(*pair) for pair in pairs]),
            np.stack([self.game(*pair).payoffs for pair in pairs]),
            self._actions(),
            players=PLAYERS,
            names=[f"{self.models.names[model]}, secret {secret}" for model, secret in pairs],
            outcomes=outcomes,
        )

    def game(self, model: int, secret: int) -> NormalFormGame:
        """One game's payoffs, for the model at this position. The others are not built."""
        model, secret = self._as_pair(model, secret)
        shape = (len(self.models.decisions), self.secrets + 1)
        check_size(shape, "the game")
        guesser = np.full(shape, -1.0)
        guesser[:, 0], guesser[:, secret] = 0, self._losses[model]
        return NormalFormGame([-guesser, guesser], self._actions(), players=PLAYERS)

    def simulator(self, model: int, secret: int) -> Observer:
        """That game's `observe(profile, rng)`, which works where `games` is too large to build."""
        return partial(self._observe, *self._as_pair(model, secret), self._actions())

    def for_games(self, learner: Learner) -> CarriedLearner:
        """Carry a learner of the class over to the games. It never guesses, and keeps its gap.

        A learner takes a class's `.sampled(observe)`, and returns a result or a policy. A
        carried one also takes `observe` alone.
        """

        def carried(sampled: SampledClass | Observer) -> ProductPolicy:
            observe = partial(_without_guessing, observe=as_observer(sampled))
            [mixture] = _marginals(learner(self.models.sampled(observe)), self.models.actions)
            return ProductPolicy([mixture, np.eye(1, self.secrets + 1)[0]], self._actions())

        return carried

    def for_hidden_rewards(self, learner: Learner) -> CarriedLearner:
        """Carry a learner of the games over to the class, by calling each of its guesses wrong.

        That is harmless only while it makes far fewer calls than there are secrets.
        """

        def carried(sampled: SampledClass | Observer) -> ProductPolicy:
            observe, guessed = as_observer(sampled), set[int]()

            def pretend(profile: tuple[Any, int], rng: np.random.Generator) -> int:
                decision, guess = profile
                if not guess:
                    return observe(decision, rng)
                guessed.add(guess)
                return self._wrong

            try:
                answer = learner(self.games.sampled(pretend))
            except AssumptionError as error:
                if len(guessed) < self.secrets:
                    raise
                raise InputError(
                    f"the learner tried all {self.secrets} secrets, and saw that none is right; "
                    f"Theorem 2.2 needs more secrets than calls"
                ) from error
            return ProductPolicy(_marginals(answer, self.games.actions)[:1], self.models.actions)

        return carried

    def _actions(self) -> ActionSets:
        return ActionSets([self.models.decisions, self.secrets + 1])

    def _as_pair(self, model: int, secret: int) -> tuple[int, int]:
        if as_count(model, "model", least=0) >= len(self.models):
            raise InputError(f"model must be between 0 and {len(self.models) - 1}, not {model}")
        if as_count(secret, "secret") > self.secrets:
            raise InputError(f"secret must be between 1 and {self.secrets}, not {secret}")
        return int(model), int(secret)

    def _observe(
        self, model: int, secret: int, actions: ActionSets, profile: Any, rng: np.random.Generator
    ) -> int:
        decision, guess = actions.locate(profile)
        if guess:
            return int(self._right[model, decision]) if guess == secret else self._wrong
        return int(rng.choice(self._wrong, p=self.models.observations[model, decision]))

    def _law(self, model: int, secret: int) -> Floats:
        decisions = np.arange(len(self.models.decisions))
        law = np.zeros((len(decisions), self.secrets + 1, self._wrong + 1 + len(self._prizes)))
        law[:, 0, : self._wrong] = self.models.observations[model]
        law[:, 1:, self._wrong] = np.arange(1, self.secrets + 1) != secret
        law[decisions, secret, self._right[model]] = 1
        return law


def as_observer(sampled: SampledClass | Observer) -> Observer:
    """The simulator that a learner was given, alone or with its class."""
    observe = sampled.observe if isinstance(sampled, SampledClass) else sampled
    if not callable(observe):
        raise InputError("the learner needs a class with a simulator: .sampled(observe)")
    return observe


def _without_guessing(decision: Any, rng: np.random.Generator, observe: Observer) -> int:
    return observe((decision, 0), rng)


def _marginals(answer: Result | PolicyLike, actions: ActionSets) -> list[Floats]:
    return as_policy(answer.policy if isinstance(answer, Result) else answer, actions).marginals()

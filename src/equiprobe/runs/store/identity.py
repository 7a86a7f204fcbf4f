"""What tells one game from another, so that a store is used only for its own.

Later releases compare their games with these records: a name may be added, but the text that
stands for a value must never change.
"""

import hashlib
import math
import reprlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from equiprobe.core.actions import ActionSets
from equiprobe.core.concepts import Concept
from equiprobe.core.results import Result
from equiprobe.families.linear_mixture.features import StepFeatures
from equiprobe.families.symmetric.game import SampledSymmetricGame
from equiprobe.runs.command import CommandSimulator
from equiprobe.runs.errors import StoreError
from equiprobe.runs.store.encoding import checksum
from equiprobe.runs.store.names import action_names, is_plain, listed_actions, name_of
from equiprobe.runs.store.records import Leg
from equiprobe.theory.classes.game import SampledClass
from equiprobe.theory.monitoring.game import SampledMonitoring

# The attributes that define a game, of which each kind has a few.
DECLARATIONS = (
    *("reward_range", "noise_scale", "deterministic", "constant_sum", "symmetric"),
    *("horizon", "return_range", "initial", "states", "norm_bound", "lipschitz"),
)
# These grow with the actions.
TABLES = ("observations", "payoffs", "loss", "feedback", "features")
SIMULATORS = ("play", "observe", "reset", "step")
LONGEST_SHOWN = 8


def describe_game(game: object, actions: ActionSets, untouched: Result) -> dict[str, Any]:
    """A game in JSON's types, with the help of a result taken before any sample."""
    holder = game.models if isinstance(game, SampledClass) else game
    holder = game.game if isinstance(game, SampledMonitoring) else holder
    names = (name for name in DECLARATIONS + TABLES if hasattr(holder, name))
    kinds = (kind for kind in type(game).__mro__ if kind.__module__.startswith("equiprobe."))
    described = {
        "kind": next(kind.__name__ for kind in kinds if kind.__name__.startswith("Sampled")),
        "version": untouched.simulator_version,
        "players": list(untouched.players),
        "actions": listed_actions(actions),
        "assumptions": list(untouched.assumptions),
        "declared": {name: _as_text(getattr(holder, name)) for name in names},
    }
    if isinstance(game, SampledSymmetricGame):
        described["strategies"] = strategy_labels(game)
    return described


def origin_of(game: object) -> str | None:
    """A checksum of the simulator's parameters or command line, which may hold a password."""
    owners = (getattr(getattr(game, name, None), "__self__", None) for name in SIMULATORS)
    commands = [owner._words for owner in owners if isinstance(owner, CommandSimulator)]
    origin = commands or getattr(game, "origin", None)
    return checksum(origin) if origin else None


def check_same_game(store: str, legs: list[Leg], new: Leg) -> None:
    """Refuse a game that is not the store's own, or that one with more actions."""
    for leg in legs:
        for name, old, now in _comparable(leg.game, new.game):
            if old != now:
                raise _another_game(
                    store, f"its {name} was {_shown(old)}, and is now {_shown(now)}"
                )
    if not legs:
        return
    first, actions = legs[0].game["actions"], new.game["actions"]
    if len(first) != len(actions):
        raise _another_game(store, f"it had {len(first)} sets of actions, not {len(actions)}")
    for player, (old, now) in enumerate(zip(first, actions, strict=True)):
        if missing := set(action_names(old)) - set(action_names(now)):
            cause = f"player {player} no longer has the action {min(missing)}"
            raise _another_game(store, cause)


def strategy_labels(game: SampledSymmetricGame) -> list[str]:
    """As the game has them, but with an object's lasting name in place of its text."""
    strategies = (strategy for own in game.roles.strategies for strategy in own)
    return [
        label if is_plain(each) else f"{label.removesuffix(str(each))}{name_of(each)}"
        for label, each in zip(game.roles.labels, strategies, strict=True)
    ]


def rules_checksum(concept: Concept, actions: ActionSets) -> str:
    """Of what a user's own deviations do, which neither their names nor the concept's tell."""
    deviations, shape = concept.deviations(actions), actions.shape
    if deviations.unilateral:
        # Each rule sees only its player's action, so one line along each axis shows it all.
        lines = [np.arange(count) * math.prod(shape[k + 1 :]) for k, count in enumerate(shape)]
    else:
        lines = list(np.arange(actions.cell_count).reshape(shape[0], -1))
    digest = hashlib.sha256(deviations.option_player.astype("<f8").tobytes())
    for cells in lines:
        digest.update(np.array(deviations.moves(cells), dtype="<f8").tobytes())
    return digest.hexdigest()[:16]


def has_episodes(described: dict[str, Any]) -> bool:
    """Whether a description is of a Markov game, of any kind."""
    return "horizon" in described["declared"]


def _comparable(old: dict[str, Any], now: dict[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    yield "kind", old["kind"], now["kind"]
    yield "simulator version", old["version"], now["version"]
    yield "list of players", old["players"], now["players"]
    for name in DECLARATIONS + TABLES * (old["actions"] == now["actions"]):
        if name in old["declared"] and name in now["declared"]:
            yield name, old["declared"][name], now["declared"][name]


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, int | float):
        return None if value is None else repr(value)
    if isinstance(value, np.ndarray) and value.size <= LONGEST_SHOWN:
        return np.array2string(value.ravel(), formatter={"all": "{:.7g}".format}, separator=", ")
    if not isinstance(value, np.ndarray):
        value = [_sizes(part) if isinstance(part, StepFeatures) else part for part in value]
    return f"a table with the checksum {checksum(value)}"


def _sizes(step: StepFeatures) -> list[Any]:
    """What does not depend on the basis of the forms, which each computer chooses for itself."""
    squares = [(forms**2).sum(axis=-1).ravel() for forms in (step.rewards, step.chances)]
    weighted = [f"{each @ np.linspace(1, 2, len(each)):.7g}" for each in squares]
    return [step.sources, step.targets, *weighted]


def _shown(value: Any) -> str:
    if value is None:
        return "not given"
    return value if isinstance(value, str) else reprlib.repr(value)


def _another_game(store: str, cause: str) -> StoreError:
    return StoreError(
        f"the store {store} was made for another game: {cause}. Name a new store; "
        f"the old one can still be its warm start"
    )

"""From `--command` and the options that describe its game, to a game."""

import csv
import json
import shutil
from collections import Counter
from typing import Any, NamedTuple

import equiprobe
from equiprobe.core.errors import InputError
from equiprobe.core.plain import frozen
from equiprobe.core.sampled import Sampled, SampledGame
from equiprobe.core.validation import as_count
from equiprobe.runs.command import CommandSimulator, command_words

# More than any method takes, and few enough to list.
MOST_PLAYERS = 1_000_000


class Description(NamedTuple):
    """The options that describe a program's game. None or False where one is not given."""

    actions: list[str] | None
    players: int | None
    range: tuple[float, float] | None
    noise_scale: float | None
    constant_sum: float | None
    symmetric: bool
    deterministic: bool
    horizon: int | None
    simulator_version: str | None

    def given(self, *names: str) -> list[str]:
        """The flags of the options that were given, of these or else of all."""
        values = ((name, getattr(self, name)) for name in names or self._fields)
        given = (name for name, value in values if value is not None and value is not False)
        return [f"--{name.replace('_', '-')}" for name in given]


UNDESCRIBED = Description._make([None] * len(Description._fields))


def command_game(program: CommandSimulator, described: Description) -> Sampled:
    """A game of one move or, with a horizon, a Markov game."""
    actions = _action_sets(described.actions, described.players)
    shared: dict[str, Any] = {
        "constant_sum": described.constant_sum,
        "version": described.simulator_version,
    }
    if described.horizon is not None:
        if extra := described.given("noise_scale", "symmetric", "deterministic"):
            raise InputError(f"{extra[0]} does not go with --horizon")
        if described.range is None:
            raise InputError("--horizon needs --range LOW HIGH, for the reward of one step")
        return equiprobe.SampledMarkovGame(
            program.reset, program.step, actions, described.horizon, described.range, **shared
        )
    if not described.given("range", "noise_scale", "deterministic"):
        raise InputError("--command needs --range LOW HIGH, --noise-scale or --deterministic")
    return SampledGame(
        program.play,
        actions,
        described.range,
        symmetric=described.symmetric,
        deterministic=described.deterministic,
        noise_scale=described.noise_scale,
        **shared,
    )


def files_named_in(command: str | None) -> list[str]:
    """The program, and whatever else on its line may be a file that it reads."""
    if command is None:
        return []
    program, *arguments = command_words(command)
    values = [word.partition("=")[2] for word in arguments]
    return [shutil.which(program) or program, *arguments, *values]


def _action_sets(texts: list[str] | None, players: int | None) -> list[Any]:
    if not texts:
        raise InputError("--command needs --actions, such as --actions left,right or --actions 3")
    if players is not None and players > MOST_PLAYERS:
        raise InputError(f"--players is at most {MOST_PLAYERS:,}, not {players:,}")
    sets = list(map(_action_set, texts))
    if len(sets) == 1:
        return sets * (2 if players is None else as_count(players, "--players"))
    if players not in (None, len(sets)):
        raise InputError(f"--actions is given {len(sets)} times, but --players is {players}")
    return sets


def _action_set(text: str) -> Any:
    """A count, a JSON list, or names between commas."""
    text = text.strip()
    if text.isdecimal():
        return int(text)
    try:
        if text.startswith("["):
            actions = list(frozen(json.loads(text)))
        else:
            actions = [name.strip() for name in next(csv.reader([text], skipinitialspace=True))]
    except (ValueError, RecursionError, csv.Error) as error:
        raise InputError(f"cannot read --actions {text!r}: {error}") from None
    if "" in actions:
        raise InputError(f"--actions {text!r} has an empty name")
    if repeated := [name for name, uses in Counter(map(repr, actions)).items() if uses > 1]:
        raise InputError(f"--actions lists {repeated[0]} twice")
    return actions

"""Role-symmetric games in the JSON of EGTAOnline's analysis tools."""

import reprlib
from statistics import fmean
from typing import Any

from equiprobe.errors import InputError
from equiprobe.games.roles import Roles
from equiprobe.games.symmetric import Counts, SymmetricGame
from equiprobe.games.validation import as_count, as_number
from equiprobe.results.fields import list_of, read_field, read_text, refuse
from equiprobe.results.reading import read_json
from equiprobe.results.writing import PathLike


def read_egtaonline(path: PathLike) -> SymmetricGame:
    """Read a game with "players", "strategies" and "profiles". Samples of a payoff are averaged.

    Raises:
        InputError: The file is unreadable or faulty, or it lacks a profile or repeats one.
    """
    record = read_json(path, "a role-symmetric game")
    try:
        return _game(record)
    except (InputError, OverflowError) as error:
        raise InputError(f"{path}: {error}") from None


def _game(record: Any) -> SymmetricGame:
    players = read_field(record, "players", _by_role)
    listed = read_field(record, "strategies", _by_role)
    strategies = {role: read_field(listed, role, list_of(read_text)) for role in listed}
    names = Roles(players, strategies).names
    played = [(role, strategy) for role in names for strategy in strategies[role]]
    columns = {pair: column for column, pair in enumerate(played)}
    table: dict[Counts, list[float]] = {}
    for number, profile in enumerate(read_field(record, "profiles", list_of(_by_role)), 1):
        try:
            counts, payoffs = _profile(profile, columns, players)
            if counts in table:
                raise InputError("it repeats an earlier profile; merge their samples")
        except InputError as error:
            raise InputError(f"profile {number}: {error}") from None
        table[counts] = payoffs
    return SymmetricGame(table, players, strategies)


def _profile(
    profile: dict[str, Any], columns: dict[tuple[str, str], int], players: dict[str, int]
) -> tuple[Counts, list[float]]:
    """The counts and mean payoffs of `{role: [[strategy, count, payoffs], ...]}`."""
    counts, payoffs = [0] * len(columns), [0.0] * len(columns)
    if strangers := profile.keys() - players.keys():
        raise InputError(f"{reprlib.repr(min(strangers))} is not one of the roles {list(players)}")
    for role, size in players.items():
        groups = read_field(profile, role, list_of(_group))
        for strategy, count, payoff in groups:
            column = columns.get((role, strategy))
            if column is None:
                raise InputError(f"{strategy!r} is not among the strategies of {role!r}")
            if counts[column]:
                raise InputError(f"{role!r} lists {strategy!r} twice")
            counts[column], payoffs[column] = count, payoff
        if (total := sum(count for _, count, _ in groups)) != size:
            raise InputError(f"the counts of {role!r} add up to {total}, not to its {size} players")
    return tuple(counts), payoffs


def _group(value: Any) -> tuple[str, int, float]:
    if not isinstance(value, list) or len(value) != 3:
        refuse(value, "[strategy, count, payoffs]")
    strategy, count = read_text(value[0]), as_count(value[1], "a count", least=0)
    if count == 0:
        return strategy, 0, 0.0
    samples = value[2] if isinstance(value[2], list) else [value[2]]
    if not samples:
        raise InputError(f"{strategy!r} has no payoff")
    return strategy, count, fmean(as_number(one, f"a payoff of {strategy!r}") for one in samples)


def _by_role(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else refuse(value, "an object with a key per role")

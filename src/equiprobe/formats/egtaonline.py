"""Role-symmetric games in JSON, as EGTAOnline or its analysis tools write them."""

import reprlib
from collections import defaultdict
from statistics import fmean
from typing import Any

from equiprobe.errors import InputError
from equiprobe.games.roles import Roles
from equiprobe.games.symmetric import Counts, SymmetricGame
from equiprobe.games.validation import as_count, as_number
from equiprobe.results.fields import (
    list_of,
    read_count,
    read_field,
    read_number,
    read_object,
    read_text,
    refuse,
)
from equiprobe.results.reading import read_json
from equiprobe.results.writing import PathLike

# In an observation: the list of payoffs, and in each of its entries the group and the payoff.
GROUP_KEYS = "symmetry_groups", "id", "payoff"
PLAYER_KEYS = "players", "sid", "p"


def read_egtaonline(path: PathLike) -> SymmetricGame:
    """Read a game that lists its roles and "profiles". Samples of a payoff are averaged.

    Raises:
        InputError: The file is unreadable or faulty, or it lacks a profile or repeats one.
    """
    record = read_json(path, "a role-symmetric game")
    try:
        return _game(record)
    except (InputError, OverflowError) as error:
        raise InputError(f"{path}: {error}") from None


def _game(record: Any) -> SymmetricGame:
    if str(read_object(record).get("format")).startswith("equiprobe"):
        raise InputError(f"it holds an {record['format']}, not the payoffs of a game")
    downloaded = "roles" in record
    players, strategies = (_downloaded_roles if downloaded else _roles)(record)
    names = Roles(players, strategies).names
    played = [(role, strategy) for role in names for strategy in strategies[role]]
    columns = {pair: column for column, pair in enumerate(played)}
    table: dict[Counts, list[float]] = {}
    for number, profile in enumerate(read_field(record, "profiles", list_of(read_object)), 1):
        try:
            groups = _downloaded_groups(profile) if downloaded else profile
            counts, payoffs = _profile(groups, columns, players)
            if counts in table:
                raise InputError("it repeats an earlier profile; merge their samples")
        except InputError as error:
            raise InputError(f"profile {number}: {error}") from None
        table[counts] = payoffs
    return SymmetricGame(table, players, strategies)


def _roles(record: dict[str, Any]) -> tuple[dict[str, Any], dict[str, tuple[str, ...]]]:
    players, listed = (read_field(record, key, read_object) for key in ("players", "strategies"))
    return players, {role: read_field(listed, role, list_of(read_text)) for role in listed}


def _downloaded_roles(record: dict[str, Any]) -> tuple[dict[str, Any], dict[str, tuple[str, ...]]]:
    players, strategies = {}, {}
    for role in read_field(record, "roles", list_of(read_object)):
        if (name := read_field(role, "name", read_text)) in players:
            raise InputError(f"two roles are called {name!r}")
        players[name] = read_field(role, "count", read_count)
        strategies[name] = read_field(role, "strategies", list_of(read_text))
    return players, strategies


def _downloaded_groups(profile: dict[str, Any]) -> dict[str, Any]:
    """A profile's "symmetry_groups" as `{role: [[strategy, count, payoffs], ...]}`."""
    groups = read_field(profile, "symmetry_groups", list_of(read_object))
    if "observations" in profile:
        samples = _samples(read_field(profile, "observations", list_of(read_object)))
        payoffs = [samples.pop(read_field(group, "id", read_count), []) for group in groups]
        if samples:
            raise InputError(f"an observation names group {min(samples)}, which is not listed")
    else:
        payoffs = [group.get("payoff", []) for group in groups]
    by_role = defaultdict(list)
    for group, own in zip(groups, payoffs, strict=True):
        role, strategy = (read_field(group, key, read_text) for key in ("role", "strategy"))
        by_role[role].append([strategy, read_field(group, "count", read_count), own])
    return dict(by_role)


def _samples(observations: tuple[dict[str, Any], ...]) -> dict[int, list[float]]:
    """The payoffs by group. An observation has one for each group, or one for each player."""
    samples = defaultdict(list)
    for observation in observations:
        rows, group, payoff = GROUP_KEYS if GROUP_KEYS[0] in observation else PLAYER_KEYS
        for row in read_field(observation, rows, list_of(read_object)):
            samples[read_field(row, group, read_count)].append(read_field(row, payoff, read_number))
    return samples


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
    what = f"a payoff of {strategy!r}"
    return strategy, count, fmean([as_number(one, what) for one in samples])

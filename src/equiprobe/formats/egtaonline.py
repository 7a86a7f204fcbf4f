"""Role-symmetric games in JSON, as EGTAOnline or its analysis tools write them."""

import reprlib
from collections import defaultdict
from statistics import fmean
from typing import Any

from equiprobe.core.errors import InputError
from equiprobe.core.results.fields import Count, Number, validated
from equiprobe.core.results.reading import read_json
from equiprobe.core.results.writing import PathLike
from equiprobe.core.validation import as_number
from equiprobe.families.symmetric.game import Counts, SymmetricGame
from equiprobe.families.symmetric.roles import Roles

# In an observation: the list of payoffs, and in each of its entries the group and the payoff.
GROUP_KEYS = "symmetry_groups", "id", "payoff"
PLAYER_KEYS = "players", "sid", "p"

Objects = list[dict[str, Any]]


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
    if str(validated(record, dict[str, Any]).get("format")).startswith("equiprobe"):
        raise InputError(f"it holds an {record['format']}, not the payoffs of a game")
    downloaded = "roles" in record
    players, strategies = (_downloaded_roles if downloaded else _roles)(record)
    names = Roles(players, strategies).names
    played = [(role, strategy) for role in names for strategy in strategies[role]]
    columns = {pair: column for column, pair in enumerate(played)}
    table: dict[Counts, list[float]] = {}
    for number, profile in enumerate(_field(record, "profiles", Objects), 1):
        try:
            groups = _downloaded_groups(profile) if downloaded else profile
            counts, payoffs = _profile(groups, columns, players)
            if counts in table:
                raise InputError("it repeats an earlier profile; merge their samples")
        except InputError as error:
            raise InputError(f"profile {number}: {error}") from None
        table[counts] = payoffs
    return SymmetricGame(table, players, strategies)


def _roles(record: dict[str, Any]) -> tuple[dict[str, Any], dict[str, list[str]]]:
    players, listed = (_field(record, key, dict[str, Any]) for key in ("players", "strategies"))
    return players, {role: _field(listed, role, list[str]) for role in listed}


def _downloaded_roles(record: dict[str, Any]) -> tuple[dict[str, Any], dict[str, list[str]]]:
    players, strategies = {}, {}
    for role in _field(record, "roles", Objects):
        if (name := _field(role, "name", str)) in players:
            raise InputError(f"two roles are called {name!r}")
        players[name] = _field(role, "count", Count)
        strategies[name] = _field(role, "strategies", list[str])
    return players, strategies


def _downloaded_groups(profile: dict[str, Any]) -> dict[str, Any]:
    """A profile's "symmetry_groups" as `{role: [[strategy, count, payoffs], ...]}`."""
    groups = _field(profile, "symmetry_groups", Objects)
    if "observations" in profile:
        samples = _samples(_field(profile, "observations", Objects))
        payoffs = [samples.pop(_field(group, "id", Count), []) for group in groups]
        if samples:
            raise InputError(f"an observation names group {min(samples)}, which is not listed")
    else:
        payoffs = [group.get("payoff", []) for group in groups]
    by_role = defaultdict(list)
    for group, own in zip(groups, payoffs, strict=True):
        role, strategy = (_field(group, key, str) for key in ("role", "strategy"))
        by_role[role].append([strategy, _field(group, "count", Count), own])
    return dict(by_role)


def _samples(observations: Objects) -> dict[int, list[float]]:
    """The payoffs by group. An observation has one for each group, or one for each player."""
    samples = defaultdict(list)
    for observation in observations:
        rows, group, payoff = GROUP_KEYS if GROUP_KEYS[0] in observation else PLAYER_KEYS
        for row in _field(observation, rows, Objects):
            samples[_field(row, group, Count)].append(_field(row, payoff, Number))
    return samples


def _profile(
    profile: dict[str, Any], columns: dict[tuple[str, str], int], players: dict[str, int]
) -> tuple[Counts, list[float]]:
    """The counts and mean payoffs of `{role: [[strategy, count, payoffs], ...]}`."""
    counts, payoffs = [0] * len(columns), [0.0] * len(columns)
    if strangers := profile.keys() - players.keys():
        raise InputError(f"{reprlib.repr(min(strangers))} is not one of the roles {list(players)}")
    for role, size in players.items():
        groups = [_group(role, *own) for own in _field(profile, role, list[tuple[str, Count, Any]])]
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


def _group(role: str, strategy: str, count: int, payoffs: Any) -> tuple[str, int, float]:
    if count == 0:
        return strategy, 0, 0.0
    samples = payoffs if isinstance(payoffs, list) else [payoffs]
    if not samples:
        raise InputError(f"{role}: {strategy!r} has no payoff")
    what = f"{role}: a payoff of {strategy!r}"
    return strategy, count, fmean([as_number(one, what) for one in samples])


def _field(record: dict[str, Any], name: str, kind: Any) -> Any:
    if name not in record:
        raise InputError(f"{name} is missing")
    return validated(record[name], kind, name)

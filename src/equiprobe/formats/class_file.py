"""A model class as a JSON file. Every format version ever written must stay readable here."""

from typing import Any

from equiprobe.core.errors import InputError
from equiprobe.core.results.fields import (
    check_version,
    plain_actions,
    read_actions,
    record_text,
    validated,
)
from equiprobe.core.results.reading import read_json
from equiprobe.core.results.writing import PathLike, write_atomically
from equiprobe.core.validation import as_count
from equiprobe.formats.paths import existing_file
from equiprobe.theory.classes.game import FiniteClass, SampledClass, as_class
from equiprobe.theory.classes.kinds import GameClass, ModelClass

FORMAT = "equiprobe class"
FORMAT_VERSION = 1
# The largest class fits with room to spare.
MAX_FILE_BYTES = 1_000_000_000

_SHARED_KEYS = {"format", "format_version", "about", "names", "outcomes", "observations"}
_OWN_KEYS = {"values": {"values", "decisions"}, "payoffs": {"payoffs", "actions", "players"}}


def read_class(path: PathLike) -> ModelClass | GameClass:
    """Read a class that `write_class` wrote, or that was typed in the same format.

    Raises:
        InputError: The file is unreadable, not a class, faulty, or from a newer release.
    """
    record = read_json(existing_file(path, MAX_FILE_BYTES), "a model class")
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise InputError(f'{path} is not a model class: it lacks "format": "{FORMAT}"')
    try:
        check_version(as_count(record.get("format_version"), '"format_version"'), FORMAT_VERSION)
        return _models(record)
    except (InputError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None


def write_class(models: FiniteClass | SampledClass, path: PathLike) -> None:
    """Save a `ModelClass` or a `GameClass` as JSON, replacing the file."""
    models = as_class(models)
    record: dict[str, Any] = {"format": FORMAT, "format_version": FORMAT_VERSION}
    record |= {"names": models.names, "outcomes": models.outcomes}
    actions = [plain_actions(own) for own in models.actions]
    if isinstance(models, ModelClass):
        record |= {"decisions": actions[0], "values": models.values.tolist()}
    else:
        record |= {"players": models.players, "actions": actions}
        record |= {"payoffs": models.payoffs.tolist()}
    write_atomically(path, record_text(record | {"observations": models.observations.tolist()}))


def _models(record: dict[str, Any]) -> ModelClass | GameClass:
    kinds = record.keys() & _OWN_KEYS
    if len(kinds) != 1:
        raise InputError('give either "values", for hidden rewards, or "payoffs", for a game')
    known = _SHARED_KEYS | _OWN_KEYS[kinds.pop()]
    if unknown := record.keys() - known:
        raise InputError(f"unknown key {min(unknown)!r}; choose from {', '.join(sorted(known))}")
    observations = record.get("observations")
    is_bernoulli = observations == "bernoulli" and "outcomes" not in record
    if not is_bernoulli and not isinstance(observations, list):
        raise InputError(
            '"observations" must be a table of probabilities, or "bernoulli" without "outcomes"'
        )
    tables: Any = observations
    names, outcomes = _listed(record, "names"), _listed(record, "outcomes")
    if "values" in record:
        values, decisions = record["values"], record.get("decisions")
        decisions = None if decisions is None else read_actions(decisions)
        if is_bernoulli:
            return ModelClass.bernoulli(values, decisions, names=names)
        return ModelClass(tables, values, decisions, names=names, outcomes=outcomes)
    payoffs, players = record["payoffs"], _listed(record, "players")
    actions = _listed(record, "actions")
    actions = None if actions is None else list(map(read_actions, actions))
    if is_bernoulli:
        return GameClass.bernoulli(payoffs, actions, players=players, names=names)
    return GameClass(tables, payoffs, actions, players=players, names=names, outcomes=outcomes)


def _listed(record: dict[str, Any], key: str) -> list[Any] | None:
    return None if record.get(key) is None else validated(record[key], list[Any], key)

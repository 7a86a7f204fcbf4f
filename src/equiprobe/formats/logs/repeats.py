"""Tells when a log holds matches twice. The chances of a false alarm: docs/proofs/logs.md."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import special

from equiprobe.arrays import Floats, Ints
from equiprobe.core.declarations import FALSE_ALARM
from equiprobe.core.errors import AssumptionError
from equiprobe.formats.tables import Column

# Independent matches give each coincidence a chance of at most 3/5, and this many one of 1e-6.
COINCIDENCES = 28
# A shorter pattern that repeats was written by hand, and is no copy of a file.
SHORTEST_COPY = 20
MAX_TRACED_ROWS = 20_000_000
MAX_ID_COLUMNS, MAX_KEPT_IDS = 20, 2_000_000
# A match's code holds hashes of its pairing and of its result, and whether its seats were swapped.
_RESULT_BITS = 23
_MATCH_ID = re.compile(r"(?i)\W*(match|(match|game|battle)[\W_]*((uu)?id|no|number)|(uu)?id)\W*")
# Not winner_id or game_length, which may follow from the result.
_ID_OR_TIME = re.compile(
    _MATCH_ID.pattern + r"|game|battle|(interaction.)?index|date|(date.?)?time|.*stamp|created.*"
)
_PART_OF_ID = re.compile(
    r"(?i)\W*(tournament|event|season|year|league|division|stage|session|run|batch|shard|worker"
    r"|round|board|table|game|episode|seed|date|day)[\W_]*(id|no|num|number|name|idx|index)?\W*"
)
# Of up to this many parts of an id, each is left out in turn, since one may name the export.
MAX_PARTS = 5
# Tests that follow the order of the rows look at this many.
_ORDERED_ROWS, _LONGEST_OPENING = 1_000_000, 20_000
_CURE = "Keep one row for each match"
_CODE = pl.col("code")
_PAIRING = (_CODE // 2 ** (_RESULT_BITS + 1)).alias("pairing")
# Whether a match ends otherwise than the one before it in the same pairing and seats.
_CHANGED = (_CODE.shift() != _CODE).over(_PAIRING, _CODE % 2)


def likeliest_ids(names: Sequence[str]) -> list[str]:
    """The columns worth watching for ids."""
    kinds = _MATCH_ID, _ID_OR_TIME, _PART_OF_ID
    ranked = sorted(names, key=lambda own: [not kind.fullmatch(own) for kind in kinds])
    return ranked[:MAX_ID_COLUMNS]


class _Key(NamedTuple):
    """Columns whose values may together be an id.

    Attributes:
        says_match: Whether their names say that they tell matches apart.
        precedes_result: Whether they are known to be set before the match.
    """

    columns: tuple[str, ...]
    says_match: bool
    precedes_result: bool


class Repeats:
    """Watches a log's rows for copies, by the ids in its other columns and by the results alone.

    Args:
        limits: Between which the first player's rewards lie.
    """

    def __init__(self, limits: Floats) -> None:
        self._low, self._width = limits[0], limits[1] - limits[0]
        self._codes: list[Ints] = []
        self._rows = 0
        self._ids: dict[_Key, list[pl.DataFrame]] = {}
        # Of many ids, only those whose hash is a multiple of this are kept.
        self._thinning = 1

    def add(self, actions: list[Column], rewards: list[pl.Series], others: list[Column]) -> None:
        """Note some matches, and their values in the other columns."""
        codes, values = _coded(actions, rewards), {str(own.name): own.values for own in others}
        if not self._rows:
            self._ids = {key: [] for key in _keys(values)}
        self._rows += len(codes)
        if self._rows <= MAX_TRACED_ROWS:
            self._codes.append(codes)
        matches = pl.DataFrame({"code": codes, "x": (rewards[0] - self._low) / self._width})
        for key, parts in list(self._ids.items()):
            own = pl.DataFrame({name: values[name] for name in key.columns})
            rows = matches.with_columns(id=own.hash_rows(), row=others[0].rows)
            filled = (column.is_not_null() for column in own)
            parts.append(rows.filter(*filled, pl.col("id") % self._thinning == 0))
            if len(parts) == 1 and not key.says_match and _clashes(parts[0]):
                del self._ids[key]
        while sum(len(part) for parts in self._ids.values() for part in parts) > MAX_KEPT_IDS:
            self._thinning *= 2
            for parts in self._ids.values():
                parts[:] = [pl.concat(parts).filter(pl.col("id") % self._thinning == 0)]

    def check(self, place: Callable[[int], str]) -> None:
        """Refuse a log that plainly holds copies. `place` puts a row's number into words."""
        for key, parts in self._ids.items():
            names, cure = " and ".join(map(repr, key.columns)), _CURE
            if len(key.columns) == 1:
                cure += f", or give group={names} (--group)"
            else:
                cure += ", or join these columns into one and give that as the group (--group)"
            if (rows := _copied_rows(key, pl.concat(parts))) is not None:
                raise AssumptionError(
                    f"{place(rows[1])} repeats the match of {place(rows[0])}, with the same "
                    f"{names}, so matches would count twice. {cure}. If these are separate "
                    f"matches, remove {key.columns[0]!r}"
                )
            if key.says_match and _agree_beyond_chance(pl.concat(parts)):
                raise AssumptionError(
                    f"rows with the same {names} end alike more often than chance allows, so "
                    f"they are not independent matches. {cure}"
                )
        if self._rows > MAX_TRACED_ROWS:
            return
        codes, self._codes = np.concatenate(self._codes), []
        again = _second_start(codes)
        if (times := _copies_in_order(codes) or _copies_in_counts(codes)) > 1:
            raise AssumptionError(
                f"the log holds its matches {times:,} times each, which chance cannot explain: "
                f"it was joined with a copy of itself, or has a row for each player. {_CURE}, or "
                f"name a column that tells the matches apart as the group (--group)"
            )
        if again:
            raise AssumptionError(
                f"after {again:,} matches the log starts again with the same results, which chance "
                f"cannot explain: exports that overlap were joined. {_CURE}"
            )


def _keys(columns: dict[str, pl.Series]) -> list[_Key]:
    """Each column alone, and together those that place a match, as a tournament and a number do.

    Not just any columns, since with two scores among them, rows that match must end alike.
    """
    keys: dict[tuple[str, ...], _Key] = {
        (name,): _Key((name,), bool(_MATCH_ID.fullmatch(name)), bool(_ID_OR_TIME.fullmatch(name)))
        for name in columns
    }
    filled = {name: own for name, own in columns.items() if 2 * own.null_count() < len(own)}
    named = tuple(n for n in filled if _MATCH_ID.fullmatch(n) or _PART_OF_ID.fullmatch(n))
    parts = tuple(dict.fromkeys([*named, *_counters_and_stretches(filled)]))
    all_but_one = combinations(parts, len(parts) - 1) if 2 < len(parts) <= MAX_PARTS else ()
    for own in (named, parts, *all_but_one):
        if len(own) > 1:
            says_match = own == named and any(map(_MATCH_ID.fullmatch, own))
            keys[own] = _Key(own, says_match, {*own} <= {*named})
    return list(keys.values())


def _counters_and_stretches(columns: dict[str, pl.Series]) -> Iterator[str]:
    """The columns that count up and start again, and those that change just where they do."""
    changes = {name: own.ne_missing(own.shift())[1:] for name, own in columns.items()}
    for name, own in columns.items():
        if own.dtype == pl.String:
            own = own.str.extract(r"(\d+)\D*$").cast(pl.Int64, strict=False)
        if own.dtype.is_numeric():
            restarts = (own <= own.shift()).fill_null(True)[1:]
            if 0 < restarts.sum() < len(own) / 3:
                yield name
                for other, changed in changes.items():
                    if 4 * (changed & restarts).sum() > 3 * changed.sum():
                        yield other


def _coded(actions: list[Column], rewards: list[pl.Series]) -> Ints:
    """A code for each match. The row of its other player differs only in the last bit."""
    # Single precision hides the rounding in a reward that a constant sum gave.
    results = [own.cast(pl.Float32).hash().to_numpy() for own in rewards]
    agents = [own.values.hash().to_numpy() for own in actions]
    swapped = np.zeros(len(agents[0]), dtype=bool)
    if len(agents) == 2:
        swapped = agents[0] > agents[1]
        turned = swapped | (agents[0] == agents[1]) & (results[0] > results[1])
        agents, results = (list(np.where(turned, own[::-1], own)) for own in (agents, results))
    pairing, result = (
        pl.DataFrame(own, orient="col").hash_rows().to_numpy() for own in (agents, results)
    )
    code = (pairing << _RESULT_BITS | result >> 64 - _RESULT_BITS) << 1 | swapped
    return np.asarray(code.view(np.int64))


def _clashes(rows: pl.DataFrame) -> bool:
    """Whether one value stands for two results of a pairing, as no id does."""
    kinds = rows.select("id", _PAIRING, match=_CODE // 2)
    return kinds.n_unique(["id", "match"]) > kinds.n_unique(["id", "pairing"])


def _copied_rows(key: _Key, rows: pl.DataFrame) -> tuple[int, int] | None:
    """The numbers of two rows that are one match, if the key's values are ids that repeat."""
    values = rows["id"].n_unique()
    if values == len(rows) or _clashes(rows):
        return None
    matches = rows.group_by("id", match=_CODE // 2).agg(
        _CODE.min(), pl.len(), first=pl.col("row").min(), last=pl.col("row").max()
    )
    copied = matches.filter(pl.col("len") > 1)
    # The copied matches that did not end as their pairing's most often did.
    coincidences = _beside_commonest(copied["code"])
    names_one_match = len(matches) == values > 1
    if key.says_match and names_one_match:
        is_id = True
    elif key.precedes_result:
        is_id = coincidences >= COINCIDENCES
    else:
        # A column that only describes the result, such as the margin, repeats along with it.
        kinds, pairings = rows.select(_CODE.n_unique(), _PAIRING.n_unique()).row(0)
        is_own = len(matches) - values <= len(copied) / 10 and values >= 2 * kinds and pairings > 2
        is_id = is_own and coincidences >= COINCIDENCES
    return copied.sort("last").select("first", "last").row(0) if is_id else None


def _agree_beyond_chance(rows: pl.DataFrame) -> bool:
    """Whether the rewards of one id in one pairing are correlated, as those of its judges are."""
    x, n, total = pl.col("x"), pl.col("len").cast(pl.Float64), pl.col("x")
    ids = rows.group_by("id", _PAIRING, swapped=_CODE % 2).agg(pl.len(), x.sum(), own=(x * x).sum())
    if (most := int(ids.select(n.max()).item() or 0)) < 2:
        return False
    # The sum of (x - m)(x' - m) over the pairs of rows of each id, at the m that makes it least.
    least = (total**2 - pl.col("own")).sum() - (total * (n - 1)).sum() ** 2 / (n * (n - 1)).sum()
    products = ids.filter(n > 1).group_by("pairing", "swapped").agg(least)["x"].sum()
    pairs = most * (most - 1)
    level = math.log(pairs / FALSE_ALARM)
    return bool(products > math.sqrt(len(ids) * pairs * level / 4) + 2 / 3 * pairs * level)


def _beside_commonest(codes: pl.Series) -> int:
    counts = codes.value_counts()
    return len(codes) - int(counts.group_by(_PAIRING, swapped=_CODE % 2).max()["count"].sum())


def _copies_in_order(codes: Ints) -> int:
    """How often the log repeats its own start, or each row in turn; 0 if chance might do so."""
    matches, count = codes >> 1, len(codes)
    small = [size for size in range(1, math.isqrt(count) + 1) if count % size == 0]
    sizes = sorted({*small, *(count // size for size in small)})
    period = next(size for size in sizes if _equal(matches[size:], matches[: count - size]))
    if period < SHORTEST_COPY:
        return 0
    if period < count and _changes(codes[:period]) * (count // period - 1) >= COINCIDENCES:
        return count // period
    run = int(np.gcd.reduce(np.flatnonzero(matches[1:] != matches[:-1]) + 1, initial=count))
    if run > 1 and _changes(codes[::run]) >= COINCIDENCES:
        return run
    return _copies_in_runs(matches[:_ORDERED_ROWS])


def _copies_in_runs(matches: Ints) -> int:
    """How often most rows stand in turn, though some may be lost; 0 if chance might do so."""
    runs = pl.Series(matches << 1).rle().struct.unnest().rename({"value": "code"})
    # A pairing's commonest result comes in runs anyway, as when two agents play both seats.
    rows = runs.group_by("code").agg(pl.col("len").sum()).sort("len", "code")
    commonest = rows.group_by(_PAIRING).agg(_CODE.last())
    lengths = runs.join(commonest, "code", how="anti")["len"].to_numpy()
    for times in (5, 3, 2):
        whole = np.count_nonzero(lengths % times == 0)
        if (
            whole > 0.75 * len(lengths)
            and special.bdtrc(whole - 1, len(lengths), 0.6) < FALSE_ALARM
        ):
            return times
    return 0


def _second_start(codes: Ints) -> int:
    """After how many rows the log's opening stretch stands again; 0 if chance might do so."""
    # Each place where it could stand is one more try.
    needed = COINCIDENCES + math.ceil(math.log(len(codes), 5 / 3))
    opening = pl.DataFrame({"code": codes[:_LONGEST_OPENING]})
    changes = opening.select(_CHANGED.arg_true().head(needed)).to_series().to_list()
    if len(changes) < needed:
        return 0
    matches = codes >> 1
    start = matches[: changes[-1] + 1]
    if any(_equal(start[size:], start[:-size]) for size in range(1, SHORTEST_COPY)):
        return 0
    places = np.flatnonzero(matches[len(start) : 1 - len(start)] == start[0]) + len(start)
    for at in changes:
        places = places[matches[places + at] == start[at]]
    return next((int(at) for at in places if _equal(matches[at : at + len(start)], start)), 0)


def _equal(one: Ints, other: Ints) -> bool:
    return all(np.array_equal(one[:end], other[:end]) for end in (1_000, len(one)))


def _changes(codes: Ints) -> int:
    return int(pl.DataFrame({"code": codes[:_ORDERED_ROWS]}).select(_CHANGED.sum()).item())


def _copies_in_counts(codes: Ints) -> int:
    """What divides the count of every result of every pairing; 0 if chance might do so."""
    codes.sort()
    starts = np.flatnonzero(np.append(True, codes[1:] != codes[:-1]))
    times = int(np.gcd.reduce(starts, initial=len(codes)))
    if times == 1:
        return 0
    results = pl.DataFrame({"code": codes[starts]}).group_by(_PAIRING, swapped=_CODE % 2).len()
    return times if (results["len"] // 2).sum() >= COINCIDENCES else 0

"""Tells when a log holds matches twice. The chances of a false alarm are in docs/logs.md."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from equiprobe.core.arrays import Floats, Ints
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
_CURE = "Keep one row for each match"
_CODE = pl.col("code")
_PAIRING = (_CODE // 2 ** (_RESULT_BITS + 1)).alias("pairing")


def likeliest_ids(names: Sequence[str]) -> list[str]:
    """The columns worth watching for ids."""
    ranked = sorted(
        names, key=lambda own: (not _MATCH_ID.fullmatch(own), not _ID_OR_TIME.fullmatch(own))
    )
    return ranked[:MAX_ID_COLUMNS]


class Repeats:
    """Watches a log's rows for copies, by the ids in its other columns and by the results alone.

    Args:
        others: The columns that may hold ids.
        limits: Between which the first player's rewards lie.
    """

    def __init__(self, others: Sequence[str], limits: Floats) -> None:
        self._low, self._width = limits[0], limits[1] - limits[0]
        self._codes: list[Ints] = []
        self._rows = 0
        self._ids: dict[str, list[pl.DataFrame]] = {name: [] for name in others}
        # Of many ids, only those whose hash is a multiple of this are kept.
        self._thinning = 1

    def add(self, actions: list[Column], rewards: list[pl.Series], others: list[Column]) -> None:
        """Note some matches, and their values in the other columns."""
        codes = _coded(actions, rewards)
        self._rows += len(codes)
        if self._rows <= MAX_TRACED_ROWS:
            self._codes.append(codes)
        matches = pl.DataFrame({"code": codes, "x": (rewards[0] - self._low) / self._width})
        for column in others:
            if (name := str(column.name)) in self._ids:
                rows = matches.with_columns(id=column.values.hash(), row=column.rows)
                rows = rows.filter(column.values.is_not_null(), pl.col("id") % self._thinning == 0)
                self._ids[name].append(rows)
                if len(self._ids[name]) == 1 and not _MATCH_ID.fullmatch(name) and _clashes(rows):
                    del self._ids[name]
        while sum(len(part) for parts in self._ids.values() for part in parts) > MAX_KEPT_IDS:
            self._thinning *= 2
            for parts in self._ids.values():
                parts[:] = [pl.concat(parts).filter(pl.col("id") % self._thinning == 0)]

    def check(self, place: Callable[[int], str]) -> None:
        """Refuse a log that plainly holds copies. `place` puts a row's number into words."""
        for name, parts in self._ids.items():
            if (rows := _copied_rows(name, pl.concat(parts))) is not None:
                raise AssumptionError(
                    f"{place(rows[1])} repeats the match of {place(rows[0])}, with the same "
                    f"{name!r}, so matches would count twice. {_CURE}, or give group={name!r} "
                    f"(--group). If these are separate matches, remove that column"
                )
            if _MATCH_ID.fullmatch(name) and _agree_beyond_chance(pl.concat(parts)):
                raise AssumptionError(
                    f"rows with the same {name!r} end alike more often than chance allows, so "
                    f"they are not independent matches. {_CURE}, or give group={name!r} (--group)"
                )
        if self._rows > MAX_TRACED_ROWS:
            return
        codes, self._codes = np.concatenate(self._codes), []
        if (times := _copies_in_order(codes) or _copies_in_counts(codes)) > 1:
            raise AssumptionError(
                f"the log holds each of its matches {times:,} times, which chance cannot explain: "
                f"it was joined with a copy of itself, or has a row for each player. {_CURE}, or "
                f"name a column that tells the matches apart as the group (--group)"
            )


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


def _copied_rows(name: str, rows: pl.DataFrame) -> tuple[int, int] | None:
    """The numbers of two rows that are one match, if the column's values are ids that repeat."""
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
    if _MATCH_ID.fullmatch(name) and names_one_match:
        is_id = True
    elif _ID_OR_TIME.fullmatch(name):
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
    return run if run > 1 and _changes(codes[::run]) >= COINCIDENCES else 0


def _equal(one: Ints, other: Ints) -> bool:
    return all(np.array_equal(one[:end], other[:end]) for end in (1_000, len(one)))


def _changes(codes: Ints) -> int:
    """How often a match ends otherwise than the one before it in the same pairing and seats."""
    changed = (_CODE.shift() != _CODE).over(_PAIRING, _CODE % 2).sum()
    return int(pl.DataFrame({"code": codes[:1_000_000]}).select(changed).item())


def _copies_in_counts(codes: Ints) -> int:
    """What divides the count of every result of every pairing; 0 if chance might do so."""
    codes.sort()
    starts = np.flatnonzero(np.append(True, codes[1:] != codes[:-1]))
    times = int(np.gcd.reduce(starts, initial=len(codes)))
    if times == 1:
        return 0
    results = pl.DataFrame({"code": codes[starts]}).group_by(_PAIRING, swapped=_CODE % 2).len()
    return times if (results["len"] // 2).sum() >= COINCIDENCES else 0

"""Tells when a group's results decided its size or its pairings. Proofs: docs/proofs/logs.md."""

import math

import polars as pl

from equiprobe.core.declarations import FALSE_ALARM
from equiprobe.core.errors import AssumptionError
from equiprobe.families.logs.certificate.checks import refuse_series

_ACTIONS = pl.col("^action\\d+$")


def count_scores(groups: pl.DataFrame) -> pl.DataFrame:
    """How many groups have each score, from the first agent's `won` and `lost` in each pairing."""
    won, lost = pl.col("won"), pl.col("lost")
    scores = groups.select(
        ahead=pl.max_horizontal(won, lost),
        behind=pl.min_horizontal(won, lost),
        weight=1 / pl.len().over("group"),
    )
    return scores.group_by("ahead", "behind").sum()


def check_scores(counted: list[pl.DataFrame], column: str) -> None:
    """Refuse groups whose size plainly followed their results."""
    ahead, behind, weights = (part.to_numpy() for part in pl.concat(counted))
    refuse_series(ahead, behind, weights, column)


def check_selection(groups: pl.DataFrame, symmetric: bool, column: str) -> None:
    """Refuse a pairing whose results differ with the other pairings that play the same group.

    The frame has a row for each group of each pairing, with its `count` and its average `sum0`.
    """
    first, second = pl.col("action0"), pl.col("action1")
    agents = [pl.min_horizontal(first, second), pl.max_horizontal(first, second).alias("other")]
    pairings = groups.select("group", own=pl.struct(agents if symmetric else _ACTIONS).hash())
    company = pairings.unique().group_by("group").agg(which=pl.col("own").sum(), many=pl.len())
    if company["many"].max() == 1:
        return
    groups = groups.join(company, "group").select(
        "which",
        "many",
        alike=pl.struct(_ACTIONS, "count").hash(),
        mean=pl.col("sum0").cast(pl.Float64),
    )
    mean, size = pl.col("mean"), pl.col("len").cast(pl.Float64)
    for key in "which", "many":
        classes = groups.group_by("alike", key).agg(
            pl.len(), total=mean.sum(), low=mean.min(), high=mean.max()
        )
        everyone = size.sum().over("alike")
        excess = pl.col("total") - size * pl.col("total").sum().over("alike") / everyone
        spread = pl.col("high").max().over("alike") - pl.col("low").min().over("alike")
        # Hoeffding's inequality without replacement, for the class or the rest, whichever is less.
        level = math.log(4 * len(classes) / FALSE_ALARM)
        room = spread * (pl.min_horizontal(size, everyone - size) * level / 2).sqrt()
        if classes.select(((excess.abs() > room) & (spread > 0) & (size < everyone)).any()).item():
            raise AssumptionError(
                f"a pairing's results in the groups of {column!r} differ with the other pairings "
                f"that play them, so not every pairing has a fair draw of the groups, as when a "
                f"winner goes on to another match. Keep only the groups that all pairings play, "
                f"or the matches that were fixed before their group's first result"
            )

"""The scores, in wins and losses, with which a log's groups ended."""

import polars as pl

from equiprobe.families.logs.certificate.series import refuse_series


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

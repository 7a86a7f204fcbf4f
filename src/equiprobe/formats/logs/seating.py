"""Holding a log to what is declared of its seats, and pooling them where that may be right."""

import re
from dataclasses import replace

import numpy as np

from equiprobe.core.errors import AssumptionError, InputError
from equiprobe.families.logs.certificate.checks import is_mirrored, seat_matters
from equiprobe.families.logs.game import MatchLog
from equiprobe.formats.logs.repeats import COINCIDENCES

_RANKED = re.compile(r"(?i)winn(er|ing)|victor|los(er|ing)|defeated")
_BY_RESULT = 'seats="by-result" (--seats by-result)'


def seated(log: MatchLog, pooled: MatchLog) -> MatchLog:
    """A symmetric log as its bound needs it, given the same matches with their seats pooled."""
    if log.reward_range is None:
        return pooled if log.is_pooled else log
    if log.seats == "irrelevant" and seat_matters(log):
        raise AssumptionError(
            f"agents do better in one seat than in the other, against seats='irrelevant'. Leave "
            f"that out or, if the order in a row follows the result, give {_BY_RESULT}"
        )
    # Groups that hold both rows of a match have already made them one.
    mirrored = is_mirrored(log) and pooled.counts.sum() == log.counts.sum()
    varies = log.variances[0] > 1e-9 * np.diff(log.limits()).max() ** 2
    if mirrored and log.group is None and np.triu(varies, 1).sum() >= COINCIDENCES:
        raise AssumptionError(
            "each row has a mirror image, which chance cannot explain: the log has a row for each "
            "player of a match. Keep one of the two, or name the match's column as the group"
        )
    if log.seats == "assigned":
        return log
    pooled = replace(pooled, seats=log.seats or "by-result", mirrored=mirrored)
    return pooled if log.is_pooled else replace(log, pooled=pooled, mirrored=mirrored)


def check_unsorted(log: MatchLog, leads: tuple[int, int]) -> None:
    """Refuse columns that rank the same agents by their results, where they stand for players.

    `leads` counts the rows in which the first player earned more than the last, and less.
    """
    if min(leads) or not {*log.actions[0]} & {*log.actions[-1]}:
        return
    is_named = all(_RANKED.search(log.players[seat]) for seat in (0, -1))
    # Only where every match is won or drawn is a player who never loses a surprise.
    if is_named or (max(leads) >= COINCIDENCES and _has_only_wins(log)):
        raise InputError(
            f"the column {log.players[0 if leads[0] else -1]!r} never loses, so the order in a row "
            f"seems to follow the result. If it does, give {_BY_RESULT}. If the columns are roles "
            f"that were given before each match, give seats='assigned'"
        )


def _has_only_wins(log: MatchLog) -> bool:
    """Whether one player's rewards are all wins or ties, and the other's are what is left."""
    low, high = log.limits().T[:, :, None]
    met = log.counts > 0
    means, variances = (log.means[:, met] - low) / (high - low), log.variances[:, met]
    at_ends = np.isclose(variances / (high - low) ** 2, (means - 0.5) * (1 - means))
    return bool(at_ends.all(axis=1).any()) and np.allclose(means.sum(axis=0), 1)

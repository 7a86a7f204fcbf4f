"""The totals, means and ratings that are printed beside a matrix, which nobody can play."""

import re
from collections.abc import Sequence

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.formats.matrix.cells import is_text
from equiprobe.formats.matrix.layout import are_a_series
from equiprobe.formats.matrix.readings import Labels

_AXIS = r"((grand|row|col|column)[\W_]*)?"
_SUMMARY = re.compile(rf"(?i){_AXIS}(total|sum|mean|average|avg)s?\W*")
# These could also name an action, so the numbers must bear them out.
_PERHAPS_SUMMARY = re.compile(
    rf"(?i)\W*{_AXIS}(all|overall|margin|marginal|median|(min|max)(imum)?|maximin|minimax|Σ|.*total.*"
    r"|(mean|average|avg|sum)[\W_].*|(ins)?gesamt.*|summe|mittel(wert)?|somm[ae]|moyenne|suma|soma"
    r"|m[eé]dia|promedio|totaal|alle|tous|todos|итого|всего|合计|总计|合計|総計|平均)s?\W*"
)
_RATING = re.compile(r"(?i)(.*[\W_])?(elo|rating|rank|win[\W_]*(rate|pct|%)|trueskill|glicko)\W*")


def names_a_summary(label: str) -> bool:
    """Whether a label is a word for a summary and nothing else."""
    return _SUMMARY.fullmatch(label) is not None


def find_extra(labels: Sequence[Labels]) -> tuple[int, int] | None:
    """The axis and position of a line beside a table of the same agents, such as their ratings."""
    for axis, (names, others) in enumerate([labels, labels[::-1]]):
        if not names or are_a_series([*names]):
            continue
        agents = {*others} if others else set()
        is_wider = len(agents) > 1 and agents < {*names}
        extras = [at for at, name in enumerate(names) if name not in agents and is_text(name)]
        rated = [at for at in extras if _RATING.fullmatch(names[at])]
        if extras and (is_wider or (len(rated) == 1 and len(names) > 2)):
            return axis, (rated or extras)[0]
    return None


@np.errstate(over="ignore", invalid="ignore")
def find_margin(table: Floats, labels: Sequence[Labels]) -> tuple[int, int] | None:
    """The axis and position of a first or last line whose numbers summarize the others."""
    rows, columns = labels
    # A word that ends both axes, which share no other, may be "total" in any language.
    shared = {*rows} & {*columns} if rows and columns and rows[-1] == columns[-1] else set()
    sides = (table, table.T)
    is_framed = min(table.shape) > 2 and all(
        _varies(own[-1])
        and (_is_sum_or_mean(own, -1) or (len(shared) == 1 and _lies_among(own, -1)))
        for own in sides
    )
    for axis, (lines, names) in enumerate(zip(sides, labels, strict=True)):
        for at in (len(lines) - 1, 0) if len(lines) > 2 else ():
            name = names[at] if names else ""
            if names_a_summary(name) or _PERHAPS_SUMMARY.fullmatch(name):
                if _lies_among(lines, at) or _is_sum_or_mean(lines, at):
                    return axis, at
            elif at and (
                is_framed or (name and len({*lines[at]}) > 2 and _is_sum_or_mean(lines, at))
            ):
                return axis, at
    return None


def _is_sum_or_mean(lines: Floats, at: int) -> bool:
    line, others = lines[at], np.delete(lines, at, axis=0)
    # A mean may have been rounded to two decimals or more.
    decimals = next((count for count in range(2, 9) if (line.round(count) == line).all()), 99)
    rounding = min(0.51 * 10.0**-decimals, 0.01 * float(np.ptp(others)))
    return any(
        np.allclose(line, summary, rtol=1e-9, atol=rounding)
        for summary in (others.sum(axis=0), others.mean(axis=0))
    )


def _lies_among(lines: Floats, at: int) -> bool:
    """As any weighted mean does."""
    others = np.delete(lines, at, axis=0)
    return bool(((others.min(axis=0) <= lines[at]) & (lines[at] <= others.max(axis=0))).all())


def _varies(line: Floats) -> bool:
    return bool(line.min() < line.max())

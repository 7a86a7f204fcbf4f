"""The assessment of a model class, for a terminal or as JSON."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import IO

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from equiprobe.arrays import Floats
from equiprobe.core.outlines import likeliest_first, percent
from equiprobe.core.results.fields import plain, record_text
from equiprobe.reports.terminal import plain_console, section, table
from equiprobe.reports.text import lower_bound, printable, upper_bound
from equiprobe.theory.classes.game import FiniteClass
from equiprobe.theory.classes.kinds import ModelClass
from equiprobe.theory.complexity.assessment import Assessment

MAX_ROWS = 8


def print_assessment(assessment: Assessment, file: IO[str] | None = None) -> None:
    """Print the verdict, the DEC, the risk bounds, where to explore and the hardest pairs."""
    plain_console(file).print(Group(*_sections(assessment)))


def assessment_json(assessment: Assessment) -> str:
    """The same facts at full precision. A number of calls that is infinite is null."""
    models, explore = assessment.instance.models, assessment.explore
    record = {
        "concept": _concept(assessment),
        "epsilon": assessment.epsilon,
        "delta": assessment.delta,
        "hopeless": assessment.is_hopeless,
        "floor": assessment.floor.gap,
        "floor_models": [models.names[member] for member in assessment.floor.members],
        "blind_gap": assessment.blind_gap,
        "least_calls": assessment.least_calls,
        "enough_calls": assessment.enough_calls,
        "dec": assessment.curve,
        "risk": {name: plain(value) for name, value in asdict(assessment.risk).items()},
        "explore": None if explore is None else explore.reshape(models.actions.shape),
        "pairs": [
            {
                "models": [models.names[pair.first], models.names[pair.second]],
                "gap": pair.gap,
                "decision": decision_name(models, pair.cell),
                "distance": pair.distance,
                "calls": plain(pair.calls),
            }
            for pair in assessment.pairs
        ],
    }
    return record_text({name: plain(value) for name, value in record.items()})


def decision_name(models: FiniteClass, cell: int) -> str:
    """A decision, or the actions of a profile."""
    return ", ".join(map(str, models.actions.profile(cell)))


def headline(assessment: Assessment) -> str:
    """Whether sampling can reach the target, in a sentence."""
    target = f"a gap of {assessment.epsilon:g}"
    if assessment.is_hopeless:
        return f"No amount of sampling can guarantee {target}"
    if assessment.enough_calls == 0:
        return f"No sampling is needed for {target}"
    if assessment.enough_calls is None:
        return f"The bounds do not settle how many calls {target} takes"
    return f"Sampling can reach {target}"


def has_lower_order(assessment: Assessment) -> bool:
    """Whether Theorem 3.2 says anything. Its zeros would read as "any method gets it right"."""
    return bool(assessment.risk.lower_order.any())


def _concept(assessment: Assessment) -> str | None:
    instance = assessment.instance
    return None if isinstance(instance.models, ModelClass) else instance.concept.name


def _explanation(assessment: Assessment) -> str:
    models, floor = assessment.instance.models, assessment.floor
    if assessment.is_hopeless:
        names = [f'"{printable(models.names[member])}"' for member in floor.members[:MAX_ROWS]]
        forced = f"every policy has a gap of at least {lower_bound(floor.gap)}"
        if len(floor.members) == 1:
            return f"In the model {names[0]}, {forced}."
        more = f" and {len(floor.members) - MAX_ROWS:,} more" * (len(floor.members) > MAX_ROWS)
        return (
            f"The models {', '.join(names)}{more} give the same outcomes whatever is played, "
            f"and in one of them {forced}."
        )
    blind = f"Without samples, a gap of {upper_bound(assessment.blind_gap)} can be had."
    sentences = [blind]
    if assessment.least_calls:
        sentences.append(
            f"In the worst case any method needs {assessment.least_calls:,} calls or more."
        )
    if assessment.enough_calls:
        sentences.append(
            f"By Theorem 3.1, whose constants are large, {assessment.enough_calls:,} are enough."
        )
    return " ".join(sentences)


def _sections(assessment: Assessment) -> Iterator[RenderableType]:
    is_settled = assessment.enough_calls is not None
    yield Text(headline(assessment), style="bold green" if is_settled else "bold yellow")
    yield Text(_explanation(assessment))
    concept = _concept(assessment)
    yield Text(
        f"{assessment.instance.models!r}, {f'concept {printable(concept)}, ' if concept else ''}"
        f"epsilon {assessment.epsilon:g}, delta {assessment.delta:g}",
        style="dim",
    )
    radii, lower, upper = assessment.curve
    rows = (
        (f"{radius:.3g}", lower_bound(low), upper_bound(high))
        for radius, low, high in zip(
            radii, _denoised(lower, assessment), _denoised(upper, assessment), strict=True
        )
    )
    yield from section(
        "The DEC: the gap left among models within a radius of the worst reference",
        table(["radius", "at least", "at most"], rows, numbers=3),
    )
    yield from _risk(assessment)
    yield from _exploration(assessment)
    yield from _pairs(assessment)


def _denoised(gaps: Floats, assessment: Assessment) -> Floats:
    """Without the last digits' noise, which would show as 1e-16 or round 0.5 up to 0.501."""
    return np.round(gaps, 12 - math.floor(math.log10(assessment.instance.table.scale)))


def _risk(assessment: Assessment) -> Iterator[RenderableType]:
    risk = assessment.risk
    columns = {"calls": [f"{count:,.0f}" for count in risk.samples]}
    theorems = ["3.1"]
    if has_lower_order(assessment):
        columns["any method, of order"] = [f"{order:.2g}" for order in risk.lower_order]
        theorems.insert(0, "3.2")
    columns["E2D+ at most"] = list(map(upper_bound, _denoised(risk.upper, assessment)))
    if risk.maexo_upper is not None:
        columns["MAExO at most"] = list(map(upper_bound, _denoised(risk.maexo_upper, assessment)))
        theorems.append("5.1")
    rows = zip(*columns.values(), strict=True)
    yield from section(
        f"The risk after so many calls (Theorem{'s' * (len(theorems) > 1)} {', '.join(theorems)})",
        table(list(columns), rows, numbers=len(columns)),
    )
    if not has_lower_order(assessment):
        yield Text("  Theorem 3.2 gave no lower bound above 0.", style="dim")


def _exploration(assessment: Assessment) -> Iterator[RenderableType]:
    explore, models = assessment.explore, assessment.instance.models
    if explore is not None:
        cells = likeliest_first(explore)
        rows = ((decision_name(models, cell), percent(explore[cell])) for cell in cells[:MAX_ROWS])
        yield from section(
            f"Worth exploring ({len(cells):,} of {len(explore):,} decisions"
            f"{f', the first {MAX_ROWS}' * (len(cells) > MAX_ROWS)})",
            table(["decision", "share of calls"], rows, numbers=1),
        )


def _pairs(assessment: Assessment) -> Iterator[RenderableType]:
    models = assessment.instance.models
    rows = [
        (
            models.names[pair.first],
            models.names[pair.second],
            decision_name(models, pair.cell) if math.isfinite(pair.calls) else "nothing",
            lower_bound(pair.gap),
            f"{pair.calls:,}" if math.isfinite(pair.calls) else "never",
        )
        for pair in assessment.pairs[:MAX_ROWS]
    ]
    if rows:
        columns = ["model", "and model", "best told by", "gap at stake", "least calls"]
        yield from section("Hard to tell apart", table(columns, rows, numbers=2))

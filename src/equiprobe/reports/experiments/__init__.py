"""Experiments that check the paper's claims in numbers."""

from equiprobe.core.errors import InputError
from equiprobe.reports.experiments import (
    action_growth,
    many_players,
    rates,
    reductions,
    risk_bounds,
    single_agent,
    support_size,
    twins,
)
from equiprobe.reports.experiments.findings import Experiment

EXPERIMENTS: tuple[Experiment, ...] = (
    rates.EXPERIMENT,
    twins.EXPERIMENT,
    reductions.EXPERIMENT,
    single_agent.EXPERIMENT,
    action_growth.EXPERIMENT,
    risk_bounds.EXPERIMENT,
    many_players.EXPERIMENT,
    support_size.EXPERIMENT,
)


def select(name: str) -> tuple[Experiment, ...]:
    """The experiment of this name, in any letter case and with hyphens or underscores; or all."""
    wanted = name.lower().replace("_", "-")
    chosen = tuple(each for each in EXPERIMENTS if wanted in (each.name, "all"))
    if not chosen:
        names = ", ".join(each.name for each in EXPERIMENTS)
        raise InputError(f"there is no experiment {name!r}; choose from {names} or all")
    return chosen

"""Proposition A.1 and its lower bound: the DEC of normal-form games."""

import math

import numpy as np

from equiprobe import dec, paper
from equiprobe.reports.experiments.estimates import bounded, exact, log_slope, spread
from equiprobe.reports.experiments.findings import Check, Experiment, Finding, Panel, Series
from equiprobe.theory.classes.kinds import GameClass

RADII = np.array([0.0025, 0.005, 0.01, 0.02])
ACTIONS = 2 ** np.arange(2, 11)
# The slope is fitted from here on, since with fewer actions a blind guess is often right.
FITTED_FROM = 16


def run(quick: bool, rng: np.random.Generator) -> Finding:
    """Solve small cases exactly, to confirm a closed form that reaches large ones."""
    solved, radius = np.array([4, 6, 8] if quick else [4, 6, 8, 10, 12, 14]), float(RADII[-1])
    found = np.array([_solved(int(count), radius) for count in solved]).T
    misfit = np.abs(found / [_closed_form(count, radius) for count in solved] - 1)
    table = np.array([[_closed_form(count, each) for count in ACTIONS.tolist()] for each in RADII])
    rates = [paper.normal_form_rates([count, 2]) for count in ACTIONS.tolist()]
    upper = np.array([[each.constrained(r) for each in rates] for r in RADII])
    fitted = ACTIONS >= FITTED_FROM
    by_actions = log_slope(np.log(ACTIONS[fitted]), list(map(exact, table[-1, fitted])))
    by_radius = log_slope(np.log(RADII), list(map(exact, table[:, 2])))
    checks = [
        Check(
            "solver's relative distance from the closed form", bounded(0, misfit.max()), most=1e-6
        ),
        Check(f"slope in A, from {FITTED_FROM} to {ACTIONS[-1]}", by_actions, 0.4, 0.6),
        Check("slope in eps", by_radius, 0.9, 1.1),
        Check("DEC / Proposition A.1's bound", spread((table / upper).ravel()), 0.1, 1),
    ]
    in_actions = [
        Series("solved", solved, found[1], style="points"),
        Series("closed form", ACTIONS, table[-1], style="theory"),
        Series("Proposition A.1", ACTIONS, upper[-1], style="theory"),
    ]
    in_radius = [Series(f"A = {ACTIONS[at]}", RADII, table[:, at]) for at in (0, 4, 8)]
    panels = [
        Panel(f"At radius {radius:g}", "actions A", "DEC", in_actions),
        Panel("In the radius", "radius ε", "DEC", in_radius),
    ]
    small = log_slope(np.log(solved), list(map(exact, found[1]))).value
    notes = [
        f"The exact solver reaches {solved[-1]} actions, too few for the asymptotic rate: its "
        f"slope there is {small:.2f}. The slopes above are those of the closed form."
    ]
    return Finding(checks, panels, notes)


def _margin(actions: int, radius: float) -> float:
    """The lead that puts a coin just under `actions / 2` squared radii from a fair one."""
    affinity = 1 - (1 - 1e-6) * (actions // 2) * radius**2 / 2
    return affinity * math.sqrt(1 - affinity**2)


def _closed_form(actions: int, radius: float) -> float:
    """Excluding a game takes over 2 / A of the samples, so A / 2 + 1 are left to choose among."""
    return _margin(actions, radius) * (1 - 1 / (actions // 2 + 1))


def _solved(actions: int, radius: float) -> tuple[float, float]:
    """Games of A by 2 fair coins, but that one row leads for the first player."""
    payoffs = np.full((actions, 2, actions, 2), 0.5)
    payoffs[:, 0] += _margin(actions, radius) * np.eye(actions)[:, :, None]
    fair = np.full((actions, 2, 4), 0.25)
    found = dec.constrained(GameClass.bernoulli(payoffs), radius, fair, "cce", time_limit=None)
    return found.lower, found.upper


EXPERIMENT = Experiment(
    "action-growth",
    "The DEC of normal-form games grows as epsilon times the root of the number of actions "
    "(Proposition A.1 and Section A.3.1).",
    "The DEC of a finite subclass at one reference, which bounds that of all games from below. "
    "It stays within a constant factor of the proposition's upper bound.",
    run,
)

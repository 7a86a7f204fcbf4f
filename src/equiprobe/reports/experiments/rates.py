"""Propositions 3.2 and 3.3: the same DEC, and different rates."""

import math

import numpy as np
from numpy.typing import ArrayLike

from equiprobe import dec, paper
from equiprobe.arrays import Floats
from equiprobe.reports.experiments.estimates import bounded, log_slope, mean, plotted, spread
from equiprobe.reports.experiments.findings import (
    Check,
    Estimate,
    Experiment,
    Finding,
    Panel,
    Series,
)

ARMS, COIN_LEVELS, HINT_LEVELS = 4, 9, 20
SLOPE_TOLERANCE = 0.1


def run(quick: bool, rng: np.random.Generator) -> Finding:
    """Run each proof's algorithm, and bound each DEC."""
    samples = 4.0 ** np.arange(5, 8 if quick else 9)
    radii, runs = 0.5 ** np.arange(4, 9, 2 if quick else 1), 80 if quick else 400
    coins, layered = paper.needle_bandit(ARMS, COIN_LEVELS), paper.LayeredHints(HINT_LEVELS)
    needles = coins.models.payoffs[::ARMS, 0]
    coin_risks = [_worst_moss_risk(needles, int(count), runs, rng) for count in samples]
    hint_risks = [_first_hint_risk(layered, int(count), 3 * runs, rng) for count in samples]
    coin_decs = [_needle_dec(radius) for radius in radii]
    hint_decs = [bounded(*layered.dec_bounds(radius)) for radius in radii]
    promised = 8 * np.log(samples) / samples
    checks = [
        _slope_check("3.2: slope of the risk in T", log_slope(np.log(samples), coin_risks), -0.5),
        _slope_check("3.3: slope of the risk in T", log_slope(np.log(samples), hint_risks), -1),
        Check(
            "3.3: exact risk / (8 ln T / T)",
            spread([layered.first_hint_risk(int(count)) for count in samples] / promised),
            most=1,
        ),
        Check("3.2: DEC / (eps sqrt A)", _ratio(coin_decs, radii * math.sqrt(ARMS)), 1 / 8, 2),
        Check("3.3: DEC / eps", _ratio(hint_decs, radii), 1 / (math.sqrt(8) * HINT_LEVELS), 2),
    ]
    decs = [plotted("coins (3.2)", radii, coin_decs), plotted("hints (3.3)", radii, hint_decs)]
    risks = [
        plotted("coins (3.2), MOSS", samples, coin_risks),
        plotted("hints (3.3), first hint", samples, hint_risks),
        Series("8 ln T / T", samples, promised, style="theory"),
    ]
    panels = [
        Panel("The same order of DEC", "radius ε", "DEC", decs),
        Panel("Different rates", "samples T", "risk in the worst model", risks),
    ]
    notes = [
        f"The two DECs differ by a constant of order L = {HINT_LEVELS}, as the paper says.",
        f"Proposition 3.2 asks for T <= 2^(L/2). Here L = {COIN_LEVELS} and T is larger, but the "
        f"margins reach below sqrt(A/T), which is what its proof needs.",
    ]
    return Finding(checks, panels, notes)


def _worst_moss_risk(
    needles: Floats, samples: int, runs: int, rng: np.random.Generator
) -> Estimate:
    means = np.repeat(needles[:, None], runs, axis=1)
    losses = means.max(axis=2) - (paper.moss(means, samples, rng) * means).sum(axis=2)
    return max(map(mean, losses))


def _first_hint_risk(
    layered: paper.LayeredHints, samples: int, runs: int, rng: np.random.Generator
) -> Estimate:
    def loss() -> float:
        # The mean over the algorithm's own coin, whose rare bad guesses few runs would meet.
        hints = zip(layered.layers, layered.draw([0] * layered.levels, samples, rng), strict=True)
        return sum(layer.least_loss(named[:1]) for layer, named in hints) / layered.levels

    return mean([loss() for _ in range(runs)])


def _needle_dec(radius: float) -> Estimate:
    """From the best mixture of one margin's models, to the bound for all bandits."""
    coins = paper.needle_bandit(ARMS, COIN_LEVELS)
    references = np.kron(np.eye(COIN_LEVELS - 1), np.full(ARMS, 1 / ARMS))
    lower = max(dec.constrained(coins, radius, each).lower for each in references)
    return bounded(lower, dec.constrained(coins, radius, time_limit=0.05).upper)


def _ratio(decs: list[Estimate], units: ArrayLike) -> Estimate:
    ends = np.array([(each.low, each.high) for each in decs]) / np.reshape(units, (-1, 1))
    return bounded(ends.min(), ends.max())


def _slope_check(quantity: str, slope: Estimate, claimed: float) -> Check:
    return Check(quantity, slope, claimed - SLOPE_TOLERANCE, claimed + SLOPE_TOLERANCE)


EXPERIMENT = Experiment(
    "rates",
    "Two classes both have a DEC of order epsilon, yet the risk falls as 1/sqrt(T) in one and "
    "about as 1/T in the other (Propositions 3.2 and 3.3).",
    "The rate of each proof's algorithm. The first-hint rule is minimax; that nothing beats MOSS "
    "on the coins is the theorem's, and no run can show it.",
    run,
)

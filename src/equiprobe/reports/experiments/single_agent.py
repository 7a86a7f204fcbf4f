"""Theorem 4.1 and Proposition A.11: the multi-agent DEC against single-agent ones."""

import numpy as np

from equiprobe import dec, paper
from equiprobe.api.known import gap
from equiprobe.core.normal_form import NormalFormGame
from equiprobe.reports.experiments.estimates import bounded, spread
from equiprobe.reports.experiments.findings import (
    ROUNDING,
    Check,
    Experiment,
    Finding,
    Panel,
    Series,
)
from equiprobe.theory.classes.kinds import GameClass

SHAPES, GAMES = ((2, 2), (3, 3), (2, 2, 2)), 4
SEPARATING_GAMMA = 200.0


def run(quick: bool, rng: np.random.Generator) -> Finding:
    """Find the fixed point in random classes, and compute both DECs in the opt-out games."""
    gammas = (2.0,) if quick else (0.5, 1.0, 2.0, 4.0, 8.0) * 2
    cases = [_both_sides(shape, gamma, rng) for shape in SHAPES for gamma in gammas]
    lower, upper, single, residual = np.array(cases).T
    arms = np.array([4, 6] if quick else [4, 6, 8, 12])
    least, most, alone = np.array([_opt_out(int(count)) for count in arms]).T
    excess = bounded((lower - single - residual).max(), (upper - single - residual).max())
    checks = [
        Check("4.1: largest excess over the sum and residual", excess, most=ROUNDING),
        Check("4.1: residual of the fixed point", spread(residual), most=0.01),
        Check("A.11: multi-agent DEC", bounded(least.min(), most.max()), -ROUNDING, ROUNDING),
        Check(
            "A.11: single-agent DEC / (A / gamma)", spread(alone * SEPARATING_GAMMA / arms), 0.25
        ),
    ]
    ends = [min(single.min(), 0), single.max()]
    sides = [
        Series("random classes", single, upper, [lower, upper], style="points"),
        Series("equal", ends, ends, style="theory"),
    ]
    apart = [
        Series("single-agent", arms, alone),
        Series("multi-agent", arms, most),
        Series("A / gamma", arms, arms / SEPARATING_GAMMA, style="theory"),
    ]
    panels = [
        Panel("Theorem 4.1", "sum of single-agent DECs", "multi-agent DEC", sides, log=""),
        Panel("Proposition A.11", "actions A", "regret offset DEC", apart, log=""),
    ]
    notes = [
        "Theorem 4.1 compares suprema over references. What is checked is its pointwise form (43).",
        "Proposition A.11 needs two players or more, and gamma of at least order A: no DEC exceeds "
        "the largest gap, so it cannot hold for all gamma as printed.",
    ]
    return Finding(checks, panels, notes)


def _both_sides(shape: tuple[int, ...], gamma: float, rng: np.random.Generator) -> list[float]:
    games = GameClass.bernoulli(rng.uniform(0.1, 0.9, (GAMES, len(shape), *shape)))
    reference = rng.dirichlet(np.ones(GAMES))
    point = paper.fixed_point(games, gamma, reference, time_limit=None)
    multi = dec.offset(games, gamma, reference, regret=True, time_limit=2)
    # The fixed point is a policy too, so its value is another upper bound.
    upper = max(min(multi.upper, point.value), multi.lower)
    return [multi.lower, upper, float(point.single_agent.sum()), point.residual]


def _opt_out(arms: int) -> list[float]:
    """Both ends of the multi-agent supremum, and a lower end of the single-agent one."""
    games = paper.opt_out_games(2, arms, margin=2 * arms / SEPARATING_GAMMA)
    even = np.eye(1, len(games))[0]
    at_even = dec.offset(games, SEPARATING_GAMMA, even, regret=True, concept="cce")
    # Opting out has no distance from any reference, so its largest gap bounds the supremum.
    opting_out = max(gap(NormalFormGame(each), {(0, 0): 1}, "nash") for each in games.payoffs)
    own_reward = [outcome[0] for outcome in games.outcomes]
    bandits = paper.induced_class(games, 0, [{(1, 1): 1}], sees=own_reward)
    alone = dec.offset(bandits, SEPARATING_GAMMA, even, regret=True)
    return [at_even.lower, opting_out, alone.lower]


EXPERIMENT = Experiment(
    "single-agent",
    "The multi-agent DEC is at most the sum of the players' single-agent DECs (Theorem 4.1), and "
    "can be 0 where those are of order A/gamma (Proposition A.11).",
    "The inequality in random classes of two and three players, at the proof's fixed point; and "
    "the separation on a finite part of the proposition's class.",
    run,
)

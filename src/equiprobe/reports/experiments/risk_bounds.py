"""Theorems 3.1 and 5.1: the gaps that E2D+ and MAExO reach, against their bounds."""

from collections.abc import Sequence

import numpy as np

from equiprobe import dec, paper
from equiprobe.api.known import gap
from equiprobe.api.sampled import learn
from equiprobe.arrays import Floats
from equiprobe.catalog import hidden_edge
from equiprobe.core.normal_form import NormalFormGame
from equiprobe.reports.experiments.estimates import share, spread
from equiprobe.reports.experiments.findings import (
    ROUNDING,
    Check,
    Experiment,
    Finding,
    Panel,
    Series,
)
from equiprobe.theory.classes.game import FiniteClass
from equiprobe.theory.classes.kinds import ModelClass

# Below any gap that the bound promises here, so that E2D+ spends its whole budget.
UNREACHABLE = 1e-6
SECONDS = 1.0


def run(quick: bool, rng: np.random.Generator) -> Finding:
    """Run each learner on models drawn from its class."""
    chances = np.array([0.02, 0.25, 0.45, 0.55, 0.75, 0.98])
    coins = ModelClass.bernoulli(np.column_stack([chances, 1 - chances]))
    budgets = [2_000, 24_000] if quick else [2_000, 8_000, 24_000, 64_000] * 4
    calls, gaps, _ = _runs(coins, "e2d+", [(UNREACHABLE, each) for each in budgets], rng)
    e2d = dec.risk_bounds(coins, budgets, time_limit=SECONDS).upper
    games = hidden_edge(moves=2, edge=0.4).models
    targets = [0.2, 0.05] if quick else [0.2, 0.1, 0.05, 0.025] * 4
    rounds, reached, own = _runs(games, "maexo", [(each, None) for each in targets], rng)
    maexo = dec.risk_bounds(games, rounds, concept="cce", time_limit=SECONDS).maexo_upper
    assert maexo is not None
    checks = [
        Check("E2D+: gap / Theorem 3.1's bound", spread(gaps / e2d), most=1 + ROUNDING),
        Check("MAExO: gap / Theorem 5.1's bound", spread(reached / maexo), most=1 + ROUNDING),
        Check("MAExO: gap / Lemma F.1's bound", spread(reached / own), most=1 + ROUNDING),
    ]
    first = [Series("runs", calls, gaps, style="points"), _line("Theorem 3.1", calls, e2d)]
    second = [
        Series("runs", rounds, reached, style="points"),
        _line("Theorem 5.1", rounds, maexo),
        _line("Lemma F.1", rounds, own),
    ]
    panels = [
        Panel("E2D+, six pairs of coins", "samples T", "true gap", first, log="x"),
        Panel("MAExO, CCE in eight games", "samples T", "true gap", second, log="x"),
    ]
    failures = int((gaps > e2d + ROUNDING).sum())
    notes = [
        f"Each bound may fail in 5% of runs. With {len(gaps)} runs of E2D+, its rate of failure is "
        f"only shown to be under {share(failures, len(gaps)).high:.0%}.",
        "Where a theorem's line is flat, its bound is no better than playing without a sample.",
    ]
    return Finding(checks, panels, notes)


def _runs(
    models: FiniteClass,
    method: str,
    goals: Sequence[tuple[float, int | None]],
    rng: np.random.Generator,
) -> Floats:
    """(3, runs): the calls, the true gap and the run's own bound, for each epsilon and budget."""
    rows, concept = [], "nash" if isinstance(models, ModelClass) else "cce"
    for epsilon, budget in goals:
        truth, seed = rng.integers([len(models), 2**32]).tolist()
        sampled = paper.following(models, truth)
        result = learn(sampled, concept, method=method, epsilon=epsilon, budget=budget, seed=seed)
        true_gap = gap(NormalFormGame(models.payoffs[truth]), result.policy.to_array(), concept)
        rows.append((result.calls, true_gap, result.gap_bound))
    return np.array(rows).T


def _line(label: str, x: Floats, y: Floats) -> Series:
    return Series(label, np.sort(x), y[np.argsort(x)], style="theory")


EXPERIMENT = Experiment(
    "risk-bounds",
    "The risks of E2D+ and of MAExO lie under their bounds (Theorems 3.1 and 5.1, Lemma F.1).",
    "The true gaps of single runs. E2D+ runs for a fixed T; MAExO stops when it meets a target, "
    "and the theorem's bound is taken at that T.",
    run,
)

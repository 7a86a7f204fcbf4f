"""Theorems 3.3 and 3.4: equal values and divergences, and unequal risks."""

import numpy as np

from equiprobe import dec, paper
from equiprobe.arrays import Floats
from equiprobe.reports.experiments.estimates import exact, log_slope, mean, plotted, spread
from equiprobe.reports.experiments.findings import (
    Check,
    Estimate,
    Experiment,
    Finding,
    Panel,
    Series,
)
from equiprobe.theory.classes.game import FiniteClass

KINDS = ("hellinger", "kl", "chi-squared", "total-variation")
TABLE_SAMPLES, SECRETS = 225, 2
EQUAL = 1e-12


def run(quick: bool, rng: np.random.Generator) -> Finding:
    """Compare small twins entry by entry, and large ones by their minimax risks."""
    small = {kind: paper.twins(TABLE_SAMPLES, kind) for kind in KINDS}
    pairs = [(kind, each.easy.to_class(), each.hard.to_class()) for kind, each in small.items()]
    easy_games, hard_games = (each.games for each in small["hellinger"].to_games(SECRETS))
    payoffs = [(easy, hard) for _, easy, hard in pairs] + [(easy_games, hard_games)]
    samples, runs = 10.0 ** np.arange(3, 17), 100 if quick else 1_000
    large = [paper.twins(int(count)) for count in samples]
    # Each pair is run for the T that it was built for.
    sized = list(zip(large, samples.astype(int).tolist(), strict=True))
    easy_risks = [exact(pair.easy.first_hint_risk(count)) for pair, count in sized]
    hard_risks = [_minimax_risk(pair.hard, count, runs, rng) for pair, count in sized]
    easy_slope, hard_slope = (log_slope(np.log(samples), r) for r in (easy_risks, hard_risks))
    last, count = sized[-1]
    latest = _minimax_risk(last.hard, int(last.last_samples), runs // 10, rng)
    checks = [
        Check(
            "largest difference of values",
            exact(max(np.abs(easy.payoffs - hard.payoffs).max() for easy, hard in payoffs)),
            most=EQUAL,
        ),
        Check(
            "largest difference of divergences, four kinds",
            exact(max(_difference(*pair) for pair in pairs)),
            most=EQUAL,
        ),
        Check(
            "largest difference of distances, as games",
            exact(_difference("hellinger", easy_games, hard_games)),
            most=EQUAL,
        ),
        Check("slope of the easy risk in T", easy_slope, most=-1),
        Check("slope of the hard risk in T", hard_slope, least=-0.5),
        Check(
            "easy risk / its bound",
            spread([pair.easy.first_hint_risk(count) / pair.easy_bound for pair, count in sized]),
            most=1,
        ),
        Check(
            f"hard risk / its bound, at the end of the range for T = {count:.0e}",
            _divided(latest, last.hard_bound),
            least=1,
        ),
    ]
    risks = [
        plotted("hard twin", samples, hard_risks),
        plotted("easy twin", samples, easy_risks),
        Series("hard: at least", samples, [pair.hard_bound for pair in large], style="theory"),
        Series("easy: at most", samples, [pair.easy_bound for pair in large], style="theory"),
    ]
    divergences = [
        Series(kind, _pairwise(kind, easy)[0, 1], _pairwise(kind, hard)[0, 1], style="points")
        for kind, easy, hard in pairs
    ]
    ends = np.sort([np.ravel(each.x) for each in divergences], axis=None)
    equal = Series("equal", ends, ends, style="theory")
    panels = [
        Panel("Divergence between two models", "easy twin", "hard twin", [*divergences, equal]),
        Panel("Minimax risk, Hellinger twins", "samples T", "risk", risks),
    ]
    first = next(count for pair, count in sized if pair.last_samples >= count)
    parting = next(count for pair, count in sized if pair.hard_bound > pair.easy_bound)
    notes = [
        f"With a slack of 0.1, the theorem's range of samples is empty at the sizes below "
        f"T = {first:.0e}, and its two bounds part only from T = {parting:.0e} on. The risks "
        f"part from the start.",
        "The hard risk falls more slowly than 1/sqrt(T), as the theorem allows: hints repeat less "
        "often as T grows, so the best guess gains less over a blind one.",
        f"KL is not (0, 2)-bounded as printed: at alpha = 0 the least beta is "
        f"{paper.divergence_bound('kl', 0):g}. Its twins use alpha = {small['kl'].alpha:g}.",
    ]
    return Finding(checks, panels, notes)


def _pairwise(kind: str, models: FiniteClass) -> Floats:
    return dec.divergence(models.observations[:, None], models.observations[None], kind)


def _difference(kind: str, easy: FiniteClass, hard: FiniteClass) -> float:
    return float(np.abs(_pairwise(kind, easy) - _pairwise(kind, hard)).max())


def _minimax_risk(
    hints: paper.Hints, samples: int, runs: int, rng: np.random.Generator
) -> Estimate:
    return mean([hints.least_loss(hints.draw(0, samples, rng)) for _ in range(runs)])


def _divided(estimate: Estimate, unit: float) -> Estimate:
    value, low, high, uncertainty = estimate
    return Estimate(value / unit, low / unit, high / unit, uncertainty)


EXPERIMENT = Experiment(
    "twins",
    "Two classes have equal values and equal pairwise divergences, yet minimax risks of at most "
    "1/T and of at least order 1/sqrt(T) (Theorems 3.3 and 3.4).",
    "Both risks are those of the Bayes rule, which by symmetry is minimax, so they bind every "
    "algorithm. The easy one is exact and the hard one is sampled.",
    run,
)

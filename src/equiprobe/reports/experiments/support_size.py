"""Theorem 5.2: a small DEC, and yet no pure equilibrium before about sqrt(N) samples."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from equiprobe import dec, paper
from equiprobe.api.sampled import learn
from equiprobe.arrays import Floats
from equiprobe.catalog.instances.supports import SupportGame
from equiprobe.reports.experiments.estimates import exact, plotted, share
from equiprobe.reports.experiments.findings import (
    Check,
    Estimate,
    Experiment,
    Finding,
    Panel,
    Series,
)

EPSILON, GAMMA = 0.25, 225.0
# The samples that the learners get, in units of sqrt(N).
MULTIPLES = np.array([0.25, 0.5, 1, 2, 4])
SUCCESS = 2 / 3
# The size at which the default learner is run too.
DEFAULT_SYMBOLS = 768


def run(quick: bool, rng: np.random.Generator) -> Finding:
    """Search for a model that beats the proof's strategy, and run three learners."""
    small = paper.SupportGames(48, EPSILON)
    pools = [[small.draw(rng) for _ in range(6)] for _ in range(1 if quick else 20)]
    objective = max(_largest_objective(small, pool, rng) for pool in pools)
    sizes, trials = ((48, 768), 150) if quick else ((48, 192, 768, 3_072, 12_288), 600)
    rates = [_successes(paper.SupportGames(size, EPSILON), trials, rng) for size in sizes]
    default = _default_success(paper.SupportGames(DEFAULT_SYMBOLS, EPSILON), trials // 6, rng)
    checks = [
        Check("largest DEC objective found / prize", exact(objective / small.prize), most=EPSILON),
        Check(
            "best success at sqrt(N) / 4, any N",
            max(curve[0] for pair in rates for curve in pair),
            most=SUCCESS,
        ),
        Check(f"success of learn at sqrt(N), N = {DEFAULT_SYMBOLS}", default, most=SUCCESS),
        Check(
            "worst success of counting at 4 sqrt(N)",
            min(counting[-1] for counting, _ in rates),
            least=SUCCESS,
        ),
    ]
    panels = [
        Panel(
            title,
            "samples / √N",
            "chance of an equilibrium",
            [plotted(f"N = {n:,}", MULTIPLES, r[at]) for n, r in zip(sizes, rates, strict=True)]
            + [Series("success", MULTIPLES, np.full(len(MULTIPLES), SUCCESS), style="theory")],
            log="x",
        )
        for at, title in enumerate(["Counting repeated symbols", "Scanning for a reward"])
    ]
    notes = [
        f"Column 0 never has a gap above the prize of {small.prize:g}, so the printed bound says "
        f"nothing unless epsilon is below that. The check is the proof's epsilon times the prize; "
        f"a blind choice of row has half the prize.",
        "learn is given the game without its symbols, and nothing of the class.",
        "The learners for finite classes need tables, which end at N = 6: too small for the claim.",
    ]
    return Finding(checks, panels, notes)


def _largest_objective(
    games: paper.SupportGames, pool: Sequence[SupportGame], rng: np.random.Generator
) -> float:
    """Lemma G.1's gap less gamma times distance, with mixtures as the reference and the model."""
    vertices = np.eye(len(pool))
    # A mark pays only if nearly all the weight agrees on it, so lopsided pairs are the threat.
    pairs = [
        one + part * (other - one)
        for one, other in itertools.permutations(vertices, 2)
        for part in (games.prize / 2, 0.5)
    ]
    mixtures = np.vstack([vertices, pairs, rng.dirichlet(np.full(len(pool), 0.3), 30)])
    laws = mixtures @ [game.chances() for game in pool]
    marks = np.array([game.marks(np.arange(2 * games.field)) for game in pool])
    agree = (marks[:, None] == marks) & (marks >= 0)
    backing = np.tensordot(mixtures, agree, axes=1).max(axis=1)
    gaps: Floats = np.maximum((1 + games.prize) * backing - 1, 0)
    return max(
        float(
            (gaps[:, games.safe_rows(law)].mean(axis=1) - GAMMA * dec.divergence(laws, law)).max()
        )
        for law in laws
    )


def _successes(
    games: paper.SupportGames, trials: int, rng: np.random.Generator
) -> list[list[Estimate]]:
    """Per learner and number of samples, how often the answer is an equilibrium."""
    counts = np.ceil(MULTIPLES * math.sqrt(games.symbols)).astype(int).tolist()
    learners = (games.count_repeats, games.scan_columns)
    wins = np.zeros((len(learners), len(counts)), int)
    for _ in range(trials):
        game = games.draw(rng)
        wins += [[game.gap(each(game.play, n, rng)) == 0 for n in counts] for each in learners]
    return [[share(count, trials) for count in row] for row in wins.tolist()]


def _default_success(games: paper.SupportGames, pairs: int, rng: np.random.Generator) -> Estimate:
    """How often `learn` ends at an equilibrium. Each seed meets a small set and a large one."""
    budget, wins = math.ceil(math.sqrt(games.symbols)), 0
    for seed, size in itertools.product(rng.integers(2**32, size=pairs).tolist(), games.sizes):
        game = games.game(rng.choice(games.symbols, size, replace=False))
        found = learn(
            game.sampled(), "pure-nash", epsilon=games.prize / 2, budget=budget, seed=seed
        )
        wins += game.gap([int(own.argmax()) for own in found.policy.marginals()]) == 0
    return share(wins, 2 * pairs)


EXPERIMENT = Experiment(
    "support-size",
    "A class of zero-sum games has a small DEC even over its hull, yet finding a pure equilibrium "
    "takes about sqrt(N) samples (Theorem 5.2).",
    "A search finds no mixture that beats the proof's strategy, which is evidence and not a bound. "
    "Three learners do little or no better than a coin's toss before sqrt(N); one is the best of "
    "all that ignore rewards. That every learner fails is the theorem's.",
    run,
)

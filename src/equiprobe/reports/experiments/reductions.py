"""Theorems 2.1 and 2.2: games and hidden rewards have the same DEC, within margins."""

import math

import numpy as np

from equiprobe import dec, paper
from equiprobe.api.known import gap
from equiprobe.api.sampled import learn
from equiprobe.arrays import Floats
from equiprobe.core.results import Result
from equiprobe.reports.experiments.estimates import exact
from equiprobe.reports.experiments.findings import (
    ROUNDING,
    Check,
    Experiment,
    Finding,
    Panel,
    Series,
)
from equiprobe.theory.classes.game import SampledClass
from equiprobe.theory.classes.kinds import GameClass, ModelClass

RADII = np.array([0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5])
HALVES = np.array([0.5, 0.5])
# With more, the exact search takes too long.
FEW_SECRETS = 32
# At a smaller radius, trying the few in turn tells them apart, so their DEC says nothing.
LEAST_RADIUS = 0.3


def run(quick: bool, rng: np.random.Generator) -> Finding:
    """Compute the DEC on both sides of each reduction."""
    before, after = np.array([_both_forms(rng) for _ in range(4 if quick else 40)]).T
    coins = ModelClass(ModelClass.bernoulli([[0.6, 0.6], [0.4, 0.4]]).observations, np.eye(2))
    hidden = np.array([dec.constrained(coins, radius, HALVES).upper for radius in RADII])
    checks = [
        Check("2.1: largest change of the DEC", exact(np.abs(after - before).max()), most=1e-7)
    ]
    curves = [Series("hidden rewards", RADII, hidden, style="theory")]
    for secrets in (16, 10_000) if quick else (4, 16, FEW_SECRETS, 160, 10_000):
        embedding, margin = paper.ZeroSumEmbedding(coins, secrets), 6 / math.sqrt(secrets)
        if secrets <= FEW_SECRETS:
            upper = _dec_of_few(embedding, RADII)
            curves.append(Series(f"games, V = {secrets}", RADII, upper))
        else:
            upper = np.array([_without_guessing(embedding, radius) for radius in RADII])
        wider = RADII + math.sqrt(6 / secrets)
        tried = (hidden > 0) & (wider >= LEAST_RADIUS)
        rise = (upper - hidden).max()
        fall = (hidden[tried] - _dec_of_few(embedding, wider[tried])).max()
        checks += [
            Check(f"2.2, V = {secrets}: largest rise", exact(rise), most=ROUNDING),
            Check(f"2.2, V = {secrets}: largest fall, wider radius", exact(fall), most=margin),
        ]
    checks.append(
        Check("2.2: change of a carried learner's gap", exact(_carried(coins)), most=1e-9)
    )
    equal = Series("equal", [0, before.max()], [0, before.max()], style="theory")
    classes = [Series("random classes", before, after, style="points"), equal]
    panels = [
        Panel("Theorem 2.1", "DEC of the games", "DEC with hidden rewards", classes, log=""),
        Panel("Theorem 2.2", "radius ε", "DEC", curves, log=""),
    ]
    notes = [
        "The margin 6/sqrt(V) exceeds this class's DEC of 0.5 until V > 144, so smaller sizes "
        "cannot break it.",
        f"Beyond V = {FEW_SECRETS} the DEC is bounded by the proof's strategy and by a subclass. "
        f"That is too small to test the fall where the wider radius is below {LEAST_RADIUS:g}.",
        "The radius grows by sqrt(6/V); the paper prints (6/V)^(-1/2).",
    ]
    return Finding(checks, panels, notes)


def _both_forms(rng: np.random.Generator) -> tuple[float, float]:
    """The pure Nash DEC of random games of common interest, which have pure equilibria."""
    shared = rng.uniform(0.2, 0.8, (6, 1, 3, 2))
    games = GameClass.bernoulli(np.repeat(shared, 2, axis=1))
    reference, radius = rng.dirichlet(np.ones(len(games))), rng.uniform(0.25, 0.45)
    hidden = paper.hidden_rewards(games, "pure-nash")
    as_games = dec.constrained(games, radius, reference, "pure-nash", time_limit=None)
    return as_games.upper, dec.constrained(hidden, radius, reference, time_limit=None).upper


def _dec_of_few(embedding: paper.ZeroSumEmbedding, radii: Floats) -> Floats:
    """The DEC of the games with the first few secrets, at the whole class's reference."""
    # The later guesses are all alike in these games and in the reference, so one stands for them.
    kept = min(embedding.secrets, FEW_SECRETS + 1)
    games = paper.ZeroSumEmbedding(embedding.models, kept).games
    few = games.subset(np.flatnonzero(np.arange(len(games)) % kept < FEW_SECRETS))
    law, rarer = games.observations.mean(axis=0), kept / embedding.secrets
    law[:, 1:] *= rarer
    law[:, 1:, games.outcomes.index("wrong guess")] += 1 - rarer
    # In zero-sum games CCE has Nash's DEC, and smaller tables.
    return np.array([dec.constrained(few, r, law, "cce", time_limit=None).lower for r in radii])


def _without_guessing(embedding: paper.ZeroSumEmbedding, radius: float) -> float:
    """The DEC's objective in the games, at the distributions that are best for the class."""
    laws, best = embedding.models.observations, dec.constrained(embedding.models, radius, HALVES)
    near = np.flatnonzero(dec.divergence(laws, laws.mean(axis=0)) @ best.explore <= radius**2)
    policy = [best.exploit, np.eye(1, embedding.secrets + 1)[0]]
    # A policy that never guesses has the same gap whatever the secret.
    gaps = (gap(embedding.game(model, 1), policy, "nash") for model in near.tolist())
    return max(gaps, default=0.0)


def _carried(coins: ModelClass) -> float:
    """How far a short run's gap in a game is from its gap in the class, with the same seed."""

    def learner(sampled: SampledClass) -> Result:
        return learn(sampled, budget=20, seed=0)

    embedding = paper.ZeroSumEmbedding(coins, 4)
    loss = 1 - learner(paper.following(coins, 0)).policy.to_array() @ coins.values[0]
    policy = embedding.for_games(learner)(paper.following(embedding.games, 0))
    return float(abs(gap(embedding.game(0, 1), policy, "nash") - loss))


EXPERIMENT = Experiment(
    "reductions",
    "Games turn into hidden rewards with the same DEC (Theorem 2.1). Hidden rewards turn into "
    "zero-sum games whose DEC is no larger, and at most 6/sqrt(V) smaller at a radius wider by "
    "sqrt(6/V) (Theorem 2.2).",
    "Both sides at matching references, as in the proofs, for small classes.",
    run,
)

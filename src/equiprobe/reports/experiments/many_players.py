"""Propositions A.2, A.3 and 5.1: calls against the number of players."""

import math

import numpy as np

from equiprobe import paper
from equiprobe.api.known import gap, solve
from equiprobe.api.sampled import learn
from equiprobe.confidence.moments import Moments
from equiprobe.core.normal_form import NormalFormGame
from equiprobe.families.table.certificate.cells import mean_radii
from equiprobe.reports.experiments.estimates import exact, log_slope, mean, plotted, spread
from equiprobe.reports.experiments.findings import Check, Experiment, Finding, Panel, Series

GAP_PER_PLAYER, DELTA = 0.05, 0.05
MAX_CHECKED_PLAYERS = 12
BUDGET = 500_000


def run(quick: bool, rng: np.random.Generator) -> Finding:
    """Certify a CCE of random games in both ways."""
    few = np.arange(2, 9 if quick else MAX_CHECKED_PLAYERS + 1, 2)
    many, runs = 2 ** np.arange(1, 6 if quick else 9), 3 if quick else 8
    whole = np.array(
        [[_whole_model(_game(count, rng), rng) for _ in range(runs)] for count in few.tolist()]
    )
    maexo = np.array(
        [[_maexo(_game(count, rng), rng) for _ in range(runs)] for count in many.tolist()]
    )
    whole_calls, maexo_calls = ([mean(row) for row in each[..., 0]] for each in (whole, maexo))
    gaps = np.append(whole[..., 1], maexo[many <= MAX_CHECKED_PLAYERS, :, 1])
    checks = [
        Check("MAExO: slope of ln(calls) in ln K", log_slope(np.log(many), maexo_calls), most=2),
        Check(
            "MAExO: runs that used up their budget", exact((maexo[..., 0] >= BUDGET).sum()), most=0
        ),
        Check(
            "whole model: doublings of calls per player",
            log_slope(few * math.log(2), whole_calls),
            least=0.9,
        ),
        Check(f"true gap / epsilon, K <= {MAX_CHECKED_PLAYERS}", spread(gaps), most=1),
    ]
    calls = [
        plotted("the whole model", few, whole_calls),
        plotted("MAExO", many, maexo_calls),
        Series("the number of profiles", few, 2.0**few, style="theory"),
    ]
    title = f"Calls to certify a CCE to {GAP_PER_PLAYER:g} a player"
    notes = [
        "Epsilon grows with K, as in Proposition 5.1. Proposition A.3 then allows K^2 calls.",
        "Random games are not Proposition 5.1's hard ones: its bound for Nash is not tested.",
    ]
    return Finding(checks, [Panel(title, "players K", "calls", calls)], notes)


def _game(players: int, rng: np.random.Generator) -> paper.TwoActionGame:
    return paper.TwoActionGame(players, int(rng.integers(2**32)))


def _maexo(game: paper.TwoActionGame, rng: np.random.Generator) -> tuple[int, float]:
    """The calls, and the true gap over epsilon where the table is small enough to tell."""
    epsilon, seed = GAP_PER_PLAYER * game.players, int(rng.integers(2**32))
    result = learn(
        game.sampled(),
        "cce",
        method="maexo",
        epsilon=epsilon,
        delta=DELTA,
        seed=seed,
        budget=BUDGET,
    )
    if game.players > MAX_CHECKED_PLAYERS:
        return result.calls, math.nan
    return result.calls, gap(game.known(), result.policy.to_array(), "cce") / epsilon


def _whole_model(game: paper.TwoActionGame, rng: np.random.Generator) -> tuple[int, float]:
    """Sample every profile alike until any CCE of the estimate is certain to serve."""
    known, sampled, epsilon = game.known(), game.sampled(), GAP_PER_PLAYER * game.players
    chances = known.payoffs.reshape(game.players, -1)
    wins, count, error = np.zeros(chances.shape), 0, math.inf
    while error > epsilon:
        more = max(1_000, count // 20)
        wins, count = wins + rng.binomial(more, chances), count + more
        means = wins / count
        moments = Moments(np.full(wins.shape[1], float(count)), means, wins * (1 - means))
        # A gain is a difference of two payoffs.
        error = 2 * mean_radii(sampled, moments, DELTA).max(axis=1).sum()
    policy = solve(NormalFormGame(means.reshape(known.payoffs.shape)), "cce").policy
    return count * wins.shape[1], gap(known, policy, "cce") / epsilon


EXPERIMENT = Experiment(
    "many-players",
    "The calls for a CCE grow polynomially in the number of players with MAExO, and exponentially "
    "for a learner that estimates the whole model (Theorem 5.1, Propositions A.2 and A.3).",
    "The calls of these two learners, each until it has a certificate, on random games with two "
    "actions a player.",
    run,
)

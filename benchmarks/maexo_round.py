"""The time of one MAExO round, against program (56) written literally in CVXPY.

Run as `python -m benchmarks.maexo_round`. Both solve rounds of one run to the same duality gap:
ours all of them, and CVXPY a few evenly spaced ones. Only Clarabel's own time is counted, without
CVXPY's compilation, and without any round at which Clarabel gives up.
"""

import time
import warnings

import cvxpy as cp
import numpy as np

from equiprobe import GameClass
from equiprobe.theory.complexity.agents import by_player
from equiprobe.theory.complexity.exploration import ExplorationProgram
from equiprobe.theory.complexity.instance import Instance

# Players, actions, models, and the speed-up aimed for.
SIZES = [(2, 3, 16, 15), (2, 5, 64, 60), (3, 3, 64, 60)]
ETA, GAP, ROUNDS, COMPARED_ROUNDS = 0.1, 1e-3, 200, 4


def literal_program(laws, agents, weights, eta):
    """Equations (55) and (56), with one exponential cone for each pair of deviations."""
    models, cells, outcomes = laws.shape
    policy, level = cp.Variable(cells, nonneg=True), cp.Variable()
    chances = policy[np.repeat(np.arange(cells), outcomes)]
    constraints, worst = [cp.sum(policy) == 1], 0
    for start, count in zip(agents.start, agents.counts, strict=True):
        estimator, player_worst = cp.Variable((count, cells * outcomes)), cp.Variable(models)
        for best in range(count):
            terms = cp.Variable((count, cells * outcomes))
            constraints += [
                cp.ExpCone(eta * (estimator[other] - estimator[best]), chances, terms[other])
                for other in range(count)
            ]
            mean = laws.reshape(models, -1) @ (weights[start : start + count] @ terms)
            gain = agents.gains[start + best] @ policy
            constraints.append(gain + (mean - 1) / eta <= player_worst)
        worst += player_worst
    return cp.Problem(cp.Minimize(level), [*constraints, worst <= level])


def timed_rounds(instance, agents, rng):
    """Run MAExO against model 0. Yields each round's weights, solution and seconds."""
    program = ExplorationProgram(instance.laws, agents, ETA)
    weights = agents.uniform
    for _ in range(ROUNDS):
        started = time.perf_counter()
        solved = program.solve(weights, GAP)
        yield weights, solved, time.perf_counter() - started
        cell = rng.choice(len(solved.policy), p=solved.policy)
        outcome = rng.choice(instance.laws.shape[2], p=instance.laws[0, cell])
        weights = agents.normalised(weights * np.exp(solved.estimates[:, cell, outcome]))


def timed_literal(instance, agents, weights):
    """Clarabel's seconds and the error in its value; both NaN if it gives up."""
    problem = literal_program(instance.laws, agents, weights, ETA)
    try:
        with warnings.catch_warnings(action="ignore"):
            problem.solve(cp.CLARABEL, tol_gap_abs=GAP, tol_gap_rel=GAP, tol_feas=GAP)
    except cp.SolverError:
        return np.nan, np.nan
    exact = ExplorationProgram(instance.laws, agents, ETA).solve(weights, 1e-7).lower
    return problem.solver_stats.solve_time, abs(problem.value - exact)


def main():
    print(
        "| Size | Ours, ms | Our gap | Clarabel, ms | Its error | It solved | Speed-up | Target |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for players, actions, models, target in SIZES:
        rng = np.random.default_rng(0)
        games = GameClass.bernoulli(rng.uniform(0.1, 0.9, (models, players, *[actions] * players)))
        instance = Instance(games, "cce")
        agents = by_player(instance)
        rounds = list(timed_rounds(instance, agents, rng))
        ours = np.mean([seconds for _, _, seconds in rounds])
        gap = max(solved.achieved - solved.lower for _, solved, _ in rounds)
        compared = rounds[1 :: ROUNDS // COMPARED_ROUNDS]
        times, errors = np.transpose([timed_literal(instance, agents, q) for q, _, _ in compared])
        theirs = np.nanmean(times)
        print(
            f"| {players} x {actions} x {models} | {ours * 1e3:.2f} | {gap:.1e} "
            f"| {theirs * 1e3:.0f} | {np.nanmax(errors):.1e} "
            f"| {np.isfinite(times).sum()} of {len(times)} | {theirs / ours:.0f} | {target} |"
        )


if __name__ == "__main__":
    main()

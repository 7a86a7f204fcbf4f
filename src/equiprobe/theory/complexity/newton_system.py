"""The linear algebra of one interior-point step on the exploration-by-optimization dual."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from equiprobe.arrays import Floats
from equiprobe.theory.complexity.agents import Agents


class Point(NamedTuple):
    """An interior point, or a step. Each of `prior` and `policy` has a complementary slack."""

    prior: Floats
    prior_slack: Floats
    policy: Floats
    policy_slack: Floats

    def complementarity(self) -> float:
        return float(np.vdot(self.prior, self.prior_slack) + self.policy @ self.policy_slack)

    def moved(self, step: "Point", length: float) -> "Point":
        return Point(*(part + length * change for part, change in zip(self, step, strict=True)))

    def reach(self, step: "Point") -> float:
        """The length at which the step leaves the positive orthant."""
        return 1 / max(
            1e-9, *((-change / part).max() for part, change in zip(self, step, strict=True))
        )


class Response(NamedTuple):
    """The best estimator against a prior: exp(-estimates), and each triple's objective."""

    evidence: Floats  # (deviations, cells * outcomes), N
    factors: Floats  # (deviations, cells * outcomes), e
    objectives: Floats  # (deviations, models, cells), J


class _Elimination:
    """One agent's prior, solved for in terms of the models' weights and the policy.

    The agent's negated Hessian, with the barrier's, is a block per deviation less a product X X'.
    `whiteners` invert the blocks' Cholesky factors, and the Woodbury identity handles the product.
    """

    def __init__(
        self, whiteners: Floats, laws: Floats, coupling: Floats, objectives: Floats
    ) -> None:
        count, models, _ = whiteners.shape
        self._whiteners = whiteners
        self._low_rank = ((whiteners @ laws) * coupling[:, None]).reshape(count * models, -1)
        self._core = _inverse_factor(np.eye(laws.shape[1]) - self._low_rank.T @ self._low_rank)
        border = np.concatenate([whiteners, whiteners @ objectives], axis=2)
        self._border = border.reshape(count * models, -1)
        self._linked = self._core @ (self._low_rank.T @ self._border)
        gram = self._border.T @ self._border + self._linked.T @ self._linked
        self._root = _inverse_factor(gram[:models, :models])
        self._sides = self._root @ np.hstack([-np.eye(models), gram[:models, models:]])
        self.matrix = -self._sides.T @ self._sides
        self.matrix[models:, models:] += gram[models:, models:]

    def reduce(self, residual: Floats) -> Floats:
        """This agent's part of the reduced system's constant term."""
        models = len(self._root)
        self._white = (self._whiteners @ residual[..., None]).ravel()
        self._white_linked = self._core @ (self._white @ self._low_rank)
        projected = self._white @ self._border + self._white_linked @ self._linked
        self._marginal = self._root @ projected[:models]
        constant = -self._marginal @ self._sides
        constant[models:] += projected[models:]
        return np.asarray(constant)

    def expand(self, change: Floats) -> Floats:
        """The change in the prior, for the residual last reduced and the system's solution."""
        models = len(self._root)
        multipliers = (self._marginal + self._sides @ change) @ self._root
        along = np.concatenate([-multipliers, change[models:]])
        linked = (self._white_linked + self._linked @ along) @ self._core
        white = self._white + self._border @ along + self._low_rank @ linked
        return np.asarray((white.reshape(-1, 1, models) @ self._whiteners)[:, 0])


class NewtonSystem:
    """The optimality conditions, linearised at a point and factored once for several steps."""

    def __init__(
        self,
        laws: Floats,
        agents: Agents,
        eta: float,
        weights: Floats,
        point: Point,
        response: Response,
    ) -> None:
        self._agents, self._point = agents, point
        models, cells = len(laws), len(point.policy)
        emphasis = np.repeat(point.policy / (2 * eta), laws.shape[1] // cells) / response.evidence
        curved = laws * (np.sqrt(emphasis) * np.sqrt(response.factors))[:, None]
        blocks = curved @ curved.transpose(0, 2, 1)
        blocks[:, range(models), range(models)] += point.prior_slack / point.prior
        whiteners = np.array([_inverse_factor(block) for block in blocks])
        coupling = np.sqrt(emphasis * weights[:, None])
        self._owned = list(map(slice, agents.start, agents.start + agents.counts))
        self._parts = [
            _Elimination(whiteners[own], laws, coupling[own], response.objectives[own])
            for own in self._owned
        ]
        # The last two unknowns are the multipliers that keep each distribution's sum at 1.
        matrix = np.zeros((models + cells + 2,) * 2)
        matrix[:-2, :-2] = sum(part.matrix for part in self._parts)
        diagonal = np.arange(models, models + cells)
        matrix[diagonal, diagonal] += point.policy_slack / point.policy
        matrix[:models, -2] = matrix[-2, :models] = matrix[diagonal, -1] = matrix[-1, diagonal] = 1
        self._factors, self._pivots, failed = lapack.dgetrf(matrix)
        if failed:
            raise np.linalg.LinAlgError("the reduced system is singular")

    def step(self, payoffs: Floats, values: Floats, prior_aim: Floats, policy_aim: Floats) -> Point:
        """The step that aims the two slacks at these values.

        Args:
            payoffs: (deviations, models), the objectives under the policy.
            values: (cells,), the objectives under the prior.
            prior_aim: (deviations, models).
            policy_aim: (cells,).
        """
        point, agents = self._point, self._agents
        # The multipliers absorb these shifts, which keep large terms from having to cancel.
        best = np.maximum.reduceat(payoffs, agents.start)
        residual, totals = payoffs - agents.spread(best) + prior_aim, best.sum(axis=0)
        pairs = zip(self._parts, self._owned, strict=True)
        constant = np.concatenate([totals.max() - totals, policy_aim - (values - values.min())])
        constant -= sum(part.reduce(residual[own]) for part, own in pairs)
        change = lapack.dgetrs(self._factors, self._pivots, np.append(constant, [0, 0]))[0][:-2]
        if not np.isfinite(change).all():
            raise np.linalg.LinAlgError("the step is not finite")
        prior = np.concatenate([part.expand(change) for part in self._parts])
        policy = change[len(totals) :]
        return Point(
            prior,
            prior_aim - point.prior_slack * (1 + prior / point.prior),
            policy,
            policy_aim - point.policy_slack * (1 + policy / point.policy),
        )


def _inverse_factor(matrix: Floats) -> Floats:
    """W with W' W the inverse of a positive definite matrix."""
    factor, failed = lapack.dpotrf(matrix, lower=True)
    if failed:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return np.asarray(lapack.dtrtri(factor, lower=True, overwrite_c=True)[0])

"""The constrained DEC's search, by branch and bound: which models to exclude, and which to serve.

A model's *slack* at a decision is 1 less its distance over the squared radius. A distribution q
excludes the model if its mean slack is negative. See docs/proofs/dec.md.
"""

import heapq
import itertools
from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Bools, Floats, Ints, sum_by
from equiprobe.solvers.lp import LinearProgram
from equiprobe.theory.complexity.arguments import Deadline
from equiprobe.theory.complexity.divergences import TIE
from equiprobe.theory.complexity.gap_table import TOLERANCE, GapTable, Saddle

NODES_PER_GREEDY_STEP = 12
CUTS_AT_ONCE = 8


class RowSolution(NamedTuple):
    """A best point, and weights on the rows' owners that prove that none is below `lower`."""

    lower: float
    point: Floats
    weights: Floats


class RowGame:
    """Minimise the largest `row @ x` over distributions x, keeping each `limit @ x` at most 0.

    Rows and limits belong to owners, and a solve uses those of some owners. HiGHS holds the dual
    program, where a row is a variable, so that each solve starts from the last one's basis.
    """

    def __init__(self, columns: int) -> None:
        self._rows = np.zeros((0, columns))
        self.owners: Ints = np.zeros(0, np.intp)
        self.is_limit: Bools = np.zeros(0, bool)
        self._program = LinearProgram(tolerance=1e-9)
        is_total = np.arange(columns + 1) == columns
        self._program.add_rows(
            np.zeros((columns + 1, 0)), (is_total, np.where(is_total, 1.0, np.inf))
        )
        # Variables are nonnegative, so the value is a difference of two.
        value = np.outer(~is_total, [-1.0, 1.0])
        self._program.add_columns(np.array([-1.0, 1.0]), value)

    def add(self, owners: Ints, rows: Floats, is_limit: bool = False) -> None:
        """Give each of these owners one more row, or limit."""
        counted = np.full(len(rows), float(not is_limit))
        self._program.add_columns(np.zeros(len(rows)), np.vstack([rows.T, counted]))
        self._rows = np.vstack([self._rows, rows])
        self.owners = np.concatenate([self.owners, owners])
        self.is_limit = np.concatenate([self.is_limit, counted == 0])

    def solve(self, with_rows: Bools, with_limits: Bools) -> RowSolution | None:
        """The game with these owners' rows and limits; None if HiGHS finds no optimum."""
        active = np.where(self.is_limit, with_limits[self.owners], with_rows[self.owners])
        self._program.set_upper_bounds(np.where(np.append([True, True], active), np.inf, 0.0))
        solution = self._program.solve()
        if solution is None:
            return None
        weights = np.maximum(solution.variables[2:], 0) * active
        weights /= weights[~self.is_limit].sum()
        point = np.maximum(solution.duals[:-1], 0)
        return RowSolution(
            float((weights @ self._rows).min()),
            point / point.sum(),
            sum_by(self.owners, weights * ~self.is_limit, len(with_rows)),
        )


class _Node(NamedTuple):
    """Every plan that is good for the `kept` models and excludes the `excluded` ones."""

    lower: float
    order: int
    kept: Bools
    excluded: Bools
    exploit: Floats
    explore: Floats


class _Programs:
    """The two linear programs of a search, filled with rows as models come to matter."""

    def __init__(self, table: GapTable, slacks: Floats, regret: bool) -> None:
        self._table, self._slacks, self._regret = table, slacks, regret
        self._gaps, self._margins = RowGame(table.linear.shape[1]), RowGame(slacks.shape[1])
        self._listed = np.zeros(len(table), bool)

    def explore(self, excluded: Bools) -> RowSolution | None:
        """The distribution that excludes these models by the widest margin."""
        if len(new := np.flatnonzero(excluded & ~self._listed)):
            rows = self._slacks[new]
            rows = rows / np.maximum(np.abs(rows).max(axis=1, keepdims=True) / 100, 1)
            self._margins.add(new, rows)
            if self._regret:
                self._gaps.add(new, rows, is_limit=True)
            self._listed[new] = True
        return self._margins.solve(excluded, excluded)

    def exploit(
        self, kept: Bools, excluded: Bools, near: Floats, deadline: Deadline
    ) -> RowSolution | None:
        """The point with the least largest gap among the kept models, by cutting planes."""
        point, level, play = near, -np.inf, None
        if kept[self._gaps.owners[~self._gaps.is_limit]].any():
            level = np.inf
        while True:
            gaps = np.where(kept, self._table.gaps(point), -np.inf)
            worst = np.argsort(-gaps)[:CUTS_AT_ONCE]
            worst = worst[gaps[worst] > level + TOLERANCE]
            if play is not None and (not len(worst) or deadline.passed):
                return play
            if len(worst):
                self._gaps.add(worst, np.array([self._table.tangent(m, point) for m in worst]))
            last, play = play, self._gaps.solve(kept, excluded)
            if play is None or (last is not None and np.array_equal(last.point, play.point)):
                return play
            point, level = play.point, play.lower


class _Search:
    """Best-first branch and bound for the lower end, and greedy exclusion for the upper."""

    def __init__(self, table: GapTable, slacks: Floats, regret: bool, deadline: Deadline) -> None:
        self._table, self._slacks, self._regret = table, slacks, regret
        self._deadline = deadline
        self._tree, self._greedy = (_Programs(table, slacks, regret) for _ in range(2))
        self._none = np.zeros(len(table), bool)
        self._uniform = np.full(slacks.shape[1], 1 / slacks.shape[1])
        # Branching on models that are hard to exclude soon leaves nothing but to keep them.
        typical = np.maximum(slacks.mean(axis=1), -3)
        self._branching_weights = np.exp((typical - typical.max()) / (typical.std() + 1e-12))
        self._rng = np.random.default_rng(0)
        self._order = itertools.count(0, -1)
        self._open: list[_Node] = []
        # The least bound among the nodes that rounding kept from being split or solved.
        self._unresolved = np.inf
        start = np.full(table.linear.shape[1], 1 / table.linear.shape[1])
        self._best = Saddle(0.0, np.inf, start, self._uniform, np.zeros(len(table)))
        self._offer(start, self._uniform)

    def run(self) -> Saddle:
        """Search until the bounds meet or the time is up."""
        inseparable = self._slacks.min(axis=1) >= 0
        root = _Node(0.0, 0, inseparable, self._none, self._best.exploit, self._uniform)
        self._push(root, solve=True)
        nodes = 0
        while self._best.upper > self._lower() + TOLERANCE and self._open:
            if nodes:
                self._split(heapq.heappop(self._open))
                nodes -= 1
            else:
                nodes = NODES_PER_GREEDY_STEP * (5 + self._improve())
            if self._deadline.passed:
                break
        return self._best._replace(lower=self._lower())

    def _lower(self) -> float:
        return min(
            self._best.upper, self._unresolved, self._open[0].lower if self._open else np.inf
        )

    def _offer(self, exploit: Floats, explore: Floats, weights: Floats | None = None) -> None:
        """Keep the plan if it is the best so far. Its value is computed from the definition."""
        explore = exploit if self._regret else explore
        gaps = np.where(self._slacks @ explore >= 0, self._table.gaps(exploit), 0.0)
        if gaps.max() < self._best.upper:
            if weights is None:
                weights = (np.arange(len(gaps)) == gaps.argmax()) * 1.0
            self._best = Saddle(0.0, float(gaps.max()), exploit, explore, weights)

    def _strictly(self, exploit: Floats, explore: Floats, excluded: Bools) -> Floats:
        """For regret, move a point off the ties that the program leaves it on."""
        if not self._regret or not excluded.any():
            return exploit
        rows = self._slacks[excluded]
        at, inside = rows @ exploit, rows @ explore
        short = at > inside * 1e-10
        needed = (at[short] / (at[short] - inside[short])).max(initial=0.0)
        share = min(1.0, max(needed, 0.0) + 1e-10)
        return np.asarray((1 - share) * exploit + share * explore)

    def _push(self, node: _Node, solve: bool) -> None:
        exploit, lower, weights = node.exploit, node.lower, None
        if solve and node.kept.any():
            play = self._tree.exploit(node.kept, node.excluded, exploit, self._deadline)
            if play is None:
                self._unresolved = min(self._unresolved, lower)
                return
            exploit, lower, weights = play.point, max(lower, play.lower), play.weights
        exploit = self._strictly(exploit, node.explore, node.excluded)
        self._offer(exploit, node.explore, weights)
        if lower < self._best.upper:
            child = node._replace(lower=lower, order=next(self._order), exploit=exploit)
            heapq.heappush(self._open, child)

    def _split(self, node: _Node) -> None:
        """Branch on the model that the node's plan neither excludes nor serves, by the most."""
        slacks = self._slacks @ (node.exploit if self._regret else node.explore)
        excess = self._table.gaps(node.exploit) - node.lower
        undecided = (slacks >= 0) & (excess > 0) & ~node.kept & ~node.excluded
        if not undecided.any():
            self._unresolved = min(self._unresolved, node.lower)
            return
        margin = -slacks[node.excluded].max() if node.excluded.any() else 0.0
        chosen = self._none.copy()
        priority = excess * (slacks + margin) * self._branching_weights
        chosen[np.where(undecided, priority, -np.inf).argmax()] = True
        self._push(node._replace(kept=node.kept | chosen), solve=True)
        excluded = node.excluded | chosen
        play = self._tree.explore(excluded)
        if play is not None and self._excludes(play.point, excluded):
            self._push(node._replace(excluded=excluded, explore=play.point), solve=self._regret)
        elif play is None or play.lower < 0:
            self._unresolved = min(self._unresolved, node.lower)

    def _excludes(self, explore: Floats, excluded: Bools) -> bool:
        return bool((self._slacks[excluded] @ explore < 0).all())

    def _improve(self) -> int:
        """Let some models back into the best plan, then exclude those that bind, while possible.

        Returns the number of steps taken.
        """
        best = self._best
        exploit, explore = best.exploit, best.explore
        excluded = (self._table.gaps(exploit) > best.upper) & (self._slacks @ explore < 0)
        excluded &= self._rng.random(len(excluded)) < self._rng.uniform(0.5, 1)
        if excluded.any() and (play := self._greedy.explore(excluded)) is not None:
            explore = play.point if self._excludes(play.point, excluded) else explore
        stuck = self._slacks.min(axis=1) >= 0
        steps = 0
        while not self._deadline.passed or not steps:
            steps += 1
            if excluded.all():
                self._offer(explore if self._regret else exploit, explore)
                break
            play = self._greedy.exploit(~excluded, excluded, exploit, self._deadline)
            if play is None:
                break
            exploit = self._strictly(play.point, explore, excluded)
            self._offer(exploit, explore, play.weights)
            free = (play.weights > 0) & (self._slacks @ explore < 0)
            if free.any() and not self._regret:
                excluded = excluded | free
                continue
            # A model that weighs much and is nearly excluded already is the best buy.
            cost = np.maximum(self._slacks @ explore, 0) + 0.05
            merit = play.weights / cost * self._rng.uniform(0.5, 1, len(cost)) * ~stuck
            for model in np.argsort(-merit)[: np.count_nonzero(merit)]:
                trial = excluded | (np.arange(len(excluded)) == model)
                wider = None if self._deadline.passed else self._greedy.explore(trial)
                if wider is not None and self._excludes(wider.point, trial):
                    excluded, explore = trial, wider.point
                    break
                stuck[model] = True
            else:
                break
        return steps


def search_exclusions(
    table: GapTable,
    distances: Floats,
    radius: float,
    regret: bool,
    deadline: Deadline,
) -> Saddle:
    """Bound the least, over p and q, of the largest gap at p among models near under q.

    A model is near if `distances[model] @ q <= radius**2`. With `regret`, q is p.
    """
    scale = table.scale
    unit = GapTable(table.linear / scale, table.gains / scale, table.slot_start)
    # Distances are at most 2, so larger radii are all alike.
    slacks = TIE - distances / max(min(radius, 2.0) ** 2, 1e-200)
    found = _Search(unit, slacks, regret, deadline).run()
    return found._replace(lower=found.lower * scale, upper=found.upper * scale)

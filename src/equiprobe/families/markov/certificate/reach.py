"""For each state, a bound on the flow that any response can steer into it."""

from collections import deque
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from equiprobe.arrays import Floats
from equiprobe.families.markov.gap import Responses

# Targets are bounded in chunks of about this much work, to keep the dense arrays small.
TARGETS_AT_A_TIME = 2_000_000
# No backward pass covers more layers than this, which keeps the time linear in the horizon.
LONGEST_PASS = 10


class _Passage(NamedTuple):
    """From the states that can be reached in one layer, with signal and action, to the next's."""

    flows: sparse.csr_array
    shape: tuple[int, int, int]
    most: Floats
    total: float

    def best(self, arrivals: Floats) -> Floats:
        """(states, targets), from what each signal and action sends to each target."""
        best: Floats = arrivals.reshape(*self.shape, -1).max(axis=2).sum(axis=1)
        return best


class Reach:
    """Walks forward through the layers. Flows may add up to more than 1.

    The exact figure takes a backward pass for every state. Those passes stop once they have cost
    `work` operations or gone far back, and start from the bounds of the layer where they stopped.

    Attributes:
        most: The bound for each state of the current layer.
    """

    def __init__(self, work: float) -> None:
        self.most: Floats = np.ones(1)
        self._total = 1.0
        self._work = work
        self._passages: deque[_Passage] = deque(maxlen=LONGEST_PASS)

    def flows(self, responses: Responses) -> Floats:
        """(states, profiles): the most flow through each cell of the current layer."""
        return self.most[:, None] * responses.most_played()

    def advance(self, responses: Responses, flows: sparse.csr_array) -> None:
        """Go on to the next layer, given the flow from each cell to each of its states."""
        live = np.flatnonzero(self.most)
        reached = responses.matrix(live) @ flows
        targets = np.unique(reached.indices)
        shape = len(live), responses.signals.shape[1], responses.legal.shape[1]
        last = _Passage(reached[:, targets], shape, self.most[live], self._total)
        self._passages.append(last)
        self.most = np.zeros(flows.shape[1])
        if not len(targets):
            return
        costs = np.cumsum([p.flows.nnz + p.flows.shape[0] for p in reversed(self._passages)])
        depth = int(np.searchsorted(costs * len(targets), self._work))
        self._total = float(self._bounds(last.flows.sum(axis=1)[:, None], max(depth, 1))[0])
        if depth == 0:
            bounds = _one_sparse_step(last)
        else:
            parts = 1 + costs[depth - 1] * len(targets) // TARGETS_AT_A_TIME
            chunks = np.array_split(np.arange(len(targets)), min(parts, len(targets)))
            columns = (last.flows if parts == 1 else last.flows[:, chunk] for chunk in chunks)
            bounds = np.concatenate([self._bounds(part.toarray(), depth) for part in columns])
        # A flow too small for a float must still count as possible.
        self.most[targets] = np.clip(bounds, 1e-200, self._total + 1e-200)

    def _bounds(self, arrivals: Floats, depth: int) -> Floats:
        passage = self._passages[-1]
        values = passage.best(arrivals)
        for passage in list(self._passages)[-2 : -depth - 1 : -1]:
            values = passage.best(passage.flows @ values)
        bounds: Floats = np.minimum(passage.most @ values, passage.total * values.max(axis=0))
        return bounds


def _one_sparse_step(passage: _Passage) -> Floats:
    _, signals, actions = passage.shape
    by_action = (passage.flows[action::actions] for action in range(actions))
    best = reduce(lambda one, other: one.maximum(other), by_action)
    summed = np.repeat(passage.most, signals) @ best
    bounds: Floats = np.minimum(summed, signals * passage.total * best.max(axis=0).toarray())
    return bounds

"""A concept's deviations as plain lists, for the methods that keep a weight on each."""

import itertools
import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.core.concepts import PolicySpace
from equiprobe.core.errors import InputError
from equiprobe.theory.classes.tables import check_size
from equiprobe.theory.complexity.instance import Instance


@dataclass(frozen=True, eq=False)
class Agents:
    """Those who each keep weights on a list of deviations. The gap is the sum of their best gains.

    Attributes:
        gains: (deviations, models, cells), for all agents in a row.
        start: Each agent's first deviation.
    """

    gains: Floats
    start: Ints

    @property
    def counts(self) -> Ints:
        """Each agent's number of deviations."""
        return np.diff(self.start, append=len(self.gains))

    @property
    def uniform(self) -> Floats:
        """(deviations,): equal weights for each agent."""
        return self.normalised(np.ones(len(self.gains)))

    def totals(self, values: Floats) -> Floats:
        """Sum an array (deviations, ...) over each agent's deviations."""
        return np.add.reduceat(values, self.start, axis=0)

    def spread(self, values: Floats) -> Floats:
        """Repeat an array (agents, ...) for each of the agent's deviations."""
        return np.repeat(values, self.counts, axis=0)

    def normalised(self, weights: Floats) -> Floats:
        """Weights (deviations, ...) scaled to sum to 1 over each agent's deviations."""
        return weights / self.spread(self.totals(weights))


def by_player(instance: Instance) -> Agents:
    """The paper's agents: each player, with every way to pick one option in each of their slots.

    A player's first slot changes slowest.
    """
    return grouped(instance, instance.deviations.slot_player)


def by_slot(instance: Instance) -> Agents:
    """An agent for each slot, so that A^A swaps take A lists of A. The gap is the same."""
    return grouped(instance, np.arange(len(instance.deviations.slot_start)))


def listed_count(instance: Instance, slot_agent: Ints) -> int:
    """The number of deviations that `grouped` would list."""
    return sum(math.prod(map(len, slots)) for slots in _slots_by_agent(instance, slot_agent))


def grouped(instance: Instance, slot_agent: Ints) -> Agents:
    """The agents that own the slots as `slot_agent` says."""
    shape = (listed_count(instance, slot_agent), *instance.laws.shape[:2])
    check_size(shape, "the table of gains (whole deviations, models, decisions)")
    gains = instance.gains.transpose(1, 0, 2)
    parts = [
        reduce(np.add, (gains[picks] for picks in np.transpose(list(itertools.product(*slots)))))
        for slots in _slots_by_agent(instance, slot_agent)
    ]
    counts = np.array([len(part) for part in parts])
    return Agents(np.concatenate(parts), np.cumsum(counts) - counts)


def require_joint(instance: Instance, what: str) -> None:
    """Refuse an instance that breaks the paper's Assumption 5.1."""
    if instance.space is not PolicySpace.JOINT:
        raise InputError(
            f"{what} needs a concept whose policies may be correlated, and "
            f'{instance.concept.name!r} is not one; use "cce", "ce" or your own Concept'
        )


def _slots_by_agent(instance: Instance, slot_agent: Ints) -> list[list[range]]:
    ends = np.append(instance.deviations.slot_start, len(instance.deviations.option_slot))
    return [
        [range(ends[slot], ends[slot + 1]) for slot in np.flatnonzero(slot_agent == agent)]
        for agent in np.unique(slot_agent)
    ]

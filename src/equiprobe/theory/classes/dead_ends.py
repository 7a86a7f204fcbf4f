"""The models under which no amount of sampling could certify epsilon."""

from functools import cached_property

import numpy as np

from equiprobe.arrays import Ints
from equiprobe.core.concepts import PolicySpace
from equiprobe.theory.complexity.gap_table import minimax
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.minimax_policies import minimax_policy
from equiprobe.theory.complexity.separation import indistinguishable_groups

# Keeps a result's `reason` to a line or two.
MAX_NAMES_SHOWN = 4


class DeadEnds:
    """A model is a dead end if no policy meets epsilon in all the models that show its law."""

    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        self._floors: dict[int, float] = {}

    def hold_all(self, members: Ints, epsilon: float) -> bool:
        """Whether each of these models is one."""
        limit = epsilon + self._instance.rounding
        return all(self._floor(model) > limit for model in members.tolist())

    def reason(self, members: Ints) -> str:
        """Why the run ends, if the truth is among these dead ends."""
        mildest = min(members.tolist(), key=self._floor)
        group, gap = self._group_of[mildest], self._floor(mildest)
        names = [self._instance.models.names[member] for member in group]
        shown = "; ".join(names[:MAX_NAMES_SHOWN]) + "; ..." * (len(names) > MAX_NAMES_SHOWN)
        where = "this model" if len(group) == 1 else "one of these models, which look the same"
        others = " The other models that may be true are no better."
        return (
            f"No amount of sampling can reach epsilon: every policy has a gap of at least "
            f"{gap:.3g} in {where}: {shown}.{others * (not np.isin(members, group).all())}"
        )

    @cached_property
    def _group_of(self) -> dict[int, Ints]:
        laws = self._instance.laws
        groups = indistinguishable_groups(laws.reshape(len(laws), -1))
        return {model: group for group in groups for model in group.tolist()}

    def _floor(self, model: int) -> float:
        group = self._group_of[model]
        first = int(group[0])
        if first not in self._floors:
            self._floors[first] = self._least_gap(group)
        return self._floors[first]

    def _least_gap(self, group: Ints) -> float:
        instance = self._instance
        if len(group) == 1 and instance.has_equilibria:
            return 0.0
        # The slow search over products would not raise the lower bound.
        if instance.space is PolicySpace.PRODUCT:
            return minimax(instance.relaxation.of(group)).lower
        return minimax_policy(instance, group).lower

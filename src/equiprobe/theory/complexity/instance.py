"""One form for both kinds of class (Theorem 2.1): laws of the outcome, and each model's gap."""

from functools import cached_property

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.core.concepts import NASH, Concept, Deviations, PolicySpace, as_concept
from equiprobe.core.errors import InputError
from equiprobe.theory.classes.game import FiniteClass, SampledClass, as_class
from equiprobe.theory.classes.kinds import ModelClass
from equiprobe.theory.classes.tables import check_size
from equiprobe.theory.complexity.divergences import squared_hellinger
from equiprobe.theory.complexity.gap_table import TOLERANCE, GapTable

MAX_MODELS = 5_000
MAX_DECISIONS = 2_000


class Instance:
    """A class and a concept, as a problem with hidden rewards whose loss is the gap (h).

    Decisions are cells, so a policy is a flat array of joint probabilities.

    Attributes:
        models: The class.
        concept: Nash unless another is given. With one player its gap is the value lost.
        space: The policies to choose from. One player's are all joint.
        deviations: The concept's deviations.
        laws: (models, cells, outcomes).
    """

    def __init__(
        self, models: FiniteClass | SampledClass, concept: str | Concept | None = None
    ) -> None:
        self.models = as_class(models)
        actions = self.models.actions
        if len(self.models) > MAX_MODELS or actions.cell_count > MAX_DECISIONS:
            raise InputError(
                f"the class has {len(self.models):,} models and {actions.cell_count:,} decisions; "
                f"the limits are {MAX_MODELS:,} and {MAX_DECISIONS:,}"
            )
        self.concept = NASH if concept is None else as_concept(concept)
        if isinstance(self.models, ModelClass) and not self.concept.is_nash_on_products:
            raise InputError("a ModelClass takes no concept: its gap is the value that is lost")
        self.deviations = self.concept.deviations(actions)
        self.laws = self.models.observations.reshape(len(self.models), actions.cell_count, -1)
        self._alone = len(actions) == 1 and self.concept.is_nash_on_products
        mixes_alone = self._alone and self.concept.space is PolicySpace.PRODUCT
        self.space = PolicySpace.JOINT if mixes_alone else self.concept.space

    @cached_property
    def gains(self) -> Floats:
        """(models, options, cells): what each option gains at each cell."""
        return self._gains(self.deviations)

    @cached_property
    def table(self) -> GapTable:
        """Each model's gap at any policy of the space.

        With pure policies the table is linear, so a distribution is a lottery over them.
        """
        if self._alone:
            values = self.models.payoffs[:, 0]
            return GapTable.of_rows(values.max(axis=1, keepdims=True) - values)
        table = self._table(self.gains, self.deviations)
        return GapTable.of_rows(table.corner_gaps()) if self.space is PolicySpace.PURE else table

    @cached_property
    def relaxation(self) -> GapTable:
        """A table that, at a lottery's mean, is at most the lottery's mean gap.

        It is the gap itself except for products. There the gap under swaps serves, because it is
        convex and agrees with Nash's on products.
        """
        if self.space is not PolicySpace.PRODUCT:
            return self.table
        swaps = as_concept("ce").deviations(self.models.actions)
        return self._table(self._gains(swaps), swaps)

    @cached_property
    def largest_gap(self) -> float:
        """The most that any policy loses in any model (the paper's R)."""
        return float(self.table.corner_gaps().max())

    @cached_property
    def rounding(self) -> float:
        """Gaps that differ by no more than this are equal."""
        return TOLERANCE * self.table.scale

    @property
    def has_equilibria(self) -> bool:
        """Whether every game is known to have a policy with no gap (Assumption 1.2)."""
        return self._alone or (
            self.concept.is_nash_on_products and self.space is not PolicySpace.PURE
        )

    def gaps(self, joint: Floats) -> Floats:
        """(models,): each model's gap at one policy, given as joint probabilities."""
        return self.table.gaps(joint.ravel())

    def mixture(self, weights: Floats) -> Floats:
        """(cells, outcomes): the law of the outcome when the model is drawn with these weights."""
        return np.tensordot(weights, self.laws, axes=1)

    def distances(self, law: Floats) -> Floats:
        """(models, cells): the squared Hellinger distance from a law (cells, outcomes)."""
        return squared_hellinger(self.laws, law)

    def _gains(self, deviations: Deviations) -> Floats:
        cells = np.arange(self.laws.shape[1])
        shape = (len(self.laws), len(deviations.option_slot), len(cells))
        check_size(shape, "the table of gains (models, deviations, decisions)")
        moves = deviations.moves(cells)
        entries = moves.option * len(cells) + moves.source
        gains = [
            np.bincount(entries, deviations.move_gains(moves, cells, payoffs), shape[1] * shape[2])
            for payoffs in self.models.payoffs
        ]
        return np.reshape(gains, shape)

    def _table(self, gains: Floats, deviations: Deviations) -> GapTable:
        return GapTable(np.zeros(self.laws.shape[:2]), gains, deviations.slot_start)

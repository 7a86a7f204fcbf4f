"""The search for a joint policy, and the searches that suit each concept."""

from equiprobe.core.arrays import Bools, Floats
from equiprobe.core.concepts import PolicySpace
from equiprobe.core.policies import JointPolicy, Policy, ProductPolicy
from equiprobe.families.table.certificate.cells import CellBounds
from equiprobe.families.table.certificate.claims import Claim
from equiprobe.families.table.certificate.ledger import Standing
from equiprobe.families.table.claims import Gaps
from equiprobe.families.table.joint_steering import cheapest_joint, least_joint_gap
from equiprobe.families.table.model import Model
from equiprobe.families.table.product_searches import (
    EVEN_PROFILES,
    EvenSearch,
    NashSearch,
    SteeredPureSearch,
    nash_is_quick,
)
from equiprobe.families.table.search import HOPE, PureSearch, Search


class JointSearch(Search):
    """The distribution over profiles whose deviations lose by the widest margins."""

    def __init__(self, gaps: Gaps, epsilon: float) -> None:
        super().__init__(gaps, epsilon)
        self._deviations = gaps.deviations
        self._joint = ProductPolicy.pure(0, self._game.actions).to_array()
        self.may_fail = not self._deviations.unilateral
        # Covering every deviation is too dear where each recommendation has a slot of its own.
        self.steers = len(self._deviations.slot_player) == len(self._game.actions)

    def propose(self, model: Model) -> Policy:
        return self._solve(model.hopeful(HOPE), None)

    def steer(
        self, claim: Claim, model: Model, policy: Policy, standing: Standing, horizon: float
    ) -> Policy:
        resting = standing.options[claim.stays]
        allowed = self._epsilon * (standing.weight + horizon) - standing.constant
        offsets = standing.options - resting[claim.slot] + max(resting.sum() - allowed, 0)
        return self._solve(model.means, offsets / horizon)

    def rule_out(self, bounds: CellBounds, model: Model) -> tuple[float, Bools]:
        return least_joint_gap(self._deviations, bounds), super().rule_out(bounds, model)[1]

    def _solve(self, payoffs: Floats, offsets: Floats | None) -> Policy:
        self._joint = cheapest_joint(self._deviations, payoffs, self._epsilon, self._joint, offsets)
        return JointPolicy(self._joint, self._game.actions)


def searches_for(gaps: Gaps, epsilon: float) -> list[Search]:
    """The searches that suit a concept. The first covers all of its policies' space."""
    game, concept = gaps.game, gaps.concept
    kinds: list[type[Search]]
    if concept.space is PolicySpace.PURE:
        kinds = [PureSearch]
    elif not concept.is_nash_on_products:
        kinds = [JointSearch]
    elif game.opposed:
        kinds = [NashSearch]  # a mediator has nothing to offer here
    elif concept.space is PolicySpace.PRODUCT:
        kinds = [NashSearch, SteeredPureSearch, EvenSearch]
    else:
        kinds = [JointSearch, NashSearch if nash_is_quick(game) else PureSearch, EvenSearch]
    if 2 ** len(game.actions) > EVEN_PROFILES:  # there is no room to spread
        kinds = [kind for kind in kinds if kind is not EvenSearch]
    return [kind(gaps, epsilon) for kind in kinds]

"""From a class of games to a class with hidden rewards (Theorem 2.1)."""

from collections.abc import Iterable

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.concepts import PolicySpace
from equiprobe.core.errors import InputError
from equiprobe.core.policies import PolicyLike, as_policy
from equiprobe.theory.classes.game import as_class
from equiprobe.theory.classes.kinds import GameClass, ModelClass
from equiprobe.theory.classes.tables import check_size
from equiprobe.theory.complexity.arguments import ConceptLike, Models, as_list
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.products import independent


def hidden_rewards(
    games: Models, concept: ConceptLike = None, policies: Iterable[PolicyLike] = ()
) -> ModelClass:
    """Theorem 2.1: each policy becomes a decision, worth the number of players less its gap.

    The theorem's decisions are all the concept's policies. Here they are the pure profiles, in
    table order, and then `policies`. The DEC is that of the games once these include the best
    lottery's policies and an equilibrium of each game. An outcome shows the profile drawn too.

    Args:
        games: A `GameClass`.
        concept: Nash by default.
        policies: Further policies of that concept.
    """
    instance = Instance(as_games(games), concept)
    models, cells, outcomes = instance.laws.shape
    further = [_joint(instance, policy) for policy in as_list(policies, "policies")]
    check_size((models, cells + len(further), cells * outcomes), "the table of observations")
    joints = np.vstack([np.eye(cells), *further])
    laws = joints[None, :, :, None] * instance.laws[:, None]
    values = len(instance.models.actions) - instance.table.gaps(joints.T)
    return ModelClass(laws.reshape(models, len(joints), -1), values, names=instance.models.names)


def as_games(games: Models) -> GameClass:
    """The class, which must be one of games."""
    found = as_class(games)
    if not isinstance(found, GameClass):
        raise InputError("expected a GameClass, not a ModelClass")
    return found


def _joint(instance: Instance, policy: PolicyLike) -> Floats:
    joint = as_policy(policy, instance.models.actions).to_array()
    if instance.space is PolicySpace.PURE:
        raise InputError("the concept's policies are the pure profiles, which are always included")
    is_product = np.allclose(joint.ravel(), independent(joint, joint.shape), rtol=0, atol=1e-9)
    if instance.space is PolicySpace.PRODUCT and not is_product:
        raise InputError("the concept needs independent players, but a policy is correlated")
    return joint.ravel()

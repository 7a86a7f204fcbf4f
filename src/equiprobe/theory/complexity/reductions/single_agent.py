"""From a class of games to one with hidden rewards: Theorem 2.1, and one player's view (17)."""

from collections.abc import Hashable, Iterable

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.core.concepts import PolicySpace
from equiprobe.core.errors import InputError
from equiprobe.core.policies import PolicyLike, as_policy
from equiprobe.core.validation import as_count
from equiprobe.theory.classes.game import as_class
from equiprobe.theory.classes.kinds import GameClass, ModelClass
from equiprobe.theory.classes.tables import check_size
from equiprobe.theory.complexity.arguments import ConceptLike, Models, as_list
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.minimax_policies import independent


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


def induced_class(
    games: Models,
    player: int,
    policies: Iterable[PolicyLike] | None = None,
    *,
    sees: Iterable[Hashable] | None = None,
) -> ModelClass:
    """Equation (17): one model for each game and each way that the others may play.

    The decisions are the player's actions. An outcome is the others' profile together with the
    game's outcome. Game m against the i-th of n policies is at position `m * n + i`.

    Args:
        games: A `GameClass`.
        player: A position, from 0.
        policies: Policies of all players, of which this player's part is ignored. By default,
            each pure profile of the others.
        sees: A label for each outcome of the games; the player cannot tell equal labels apart.
            Use it to hide the others' rewards, as the paper does.
    """
    games = as_games(games)
    player = as_player(player, len(games.actions))
    laws, payoffs = from_seat(games, player)
    if sees is not None:
        laws = laws @ _merging(as_list(sees, "sees"), len(games.outcomes))
    models, actions, profiles, outcomes = laws.shape
    listed = None if policies is None else as_list(policies, "policies")
    count = profiles if listed is None else len(listed)
    check_size((models * count, actions, profiles * outcomes), "the induced class")
    others = np.eye(profiles)
    if listed is not None:
        joints = (as_policy(each, games.actions).to_array() for each in listed)
        others = np.array([joint.sum(axis=player).ravel() for joint in joints])
    return ModelClass(
        np.einsum("ib,mabo->miabo", others, laws).reshape(models * count, actions, -1),
        np.einsum("ib,mab->mia", others, payoffs).reshape(models * count, actions),
        games.actions[player],
        names=[f"{name}, against {index}" for name in games.names for index in range(count)],
    )


def from_seat(games: GameClass, player: int) -> tuple[Floats, Floats]:
    """Laws (models, own actions, others' profiles, outcomes), and the player's payoffs to match."""
    shape = (len(games), games.actions.shape[player], -1)
    laws = np.moveaxis(games.observations, 1 + player, 1).reshape(*shape, len(games.outcomes))
    return laws, np.moveaxis(games.payoffs[:, player], 1 + player, 1).reshape(shape)


def as_player(player: int, players: int) -> int:
    """The position of one of so many players."""
    if as_count(player, "player", least=0) >= players:
        raise InputError(f"player must be between 0 and {players - 1}, not {player}")
    return int(player)


def _merging(labels: list[Hashable], outcomes: int) -> Floats:
    """(outcomes, different labels): 1 at each outcome's label, in the order of first use."""
    if len(labels) != outcomes or not all(isinstance(label, Hashable) for label in labels):
        raise InputError(f"sees must be a list of {outcomes} labels, one an outcome")
    places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    return np.eye(len(places))[[places[label] for label in labels]]

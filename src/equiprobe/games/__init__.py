"""What is played, and policies: data and validation, no algorithms."""

from equiprobe.games.actions import ActionSets, ActionsLike, Profile
from equiprobe.games.normal_form import NormalFormGame
from equiprobe.games.policies import JointPolicy, Policy, PolicyLike, ProductPolicy, as_policy
from equiprobe.games.sampled import SampledGame

__all__ = [
    "ActionSets",
    "ActionsLike",
    "JointPolicy",
    "NormalFormGame",
    "Policy",
    "PolicyLike",
    "ProductPolicy",
    "Profile",
    "SampledGame",
    "as_policy",
]

"""What is played, and policies: data and validation, no algorithms."""

from equiprobe.games.actions import ActionSets, ActionsLike, Profile
from equiprobe.games.model_classes import FiniteClass, GameClass, ModelClass, SampledClass
from equiprobe.games.monitoring import PartialMonitoring, SampledMonitoring
from equiprobe.games.normal_form import NormalFormGame
from equiprobe.games.policies import JointPolicy, Policy, PolicyLike, ProductPolicy, as_policy
from equiprobe.games.sampled import SampledGame

__all__ = [
    "ActionSets",
    "ActionsLike",
    "FiniteClass",
    "GameClass",
    "JointPolicy",
    "ModelClass",
    "NormalFormGame",
    "PartialMonitoring",
    "Policy",
    "PolicyLike",
    "ProductPolicy",
    "Profile",
    "SampledClass",
    "SampledGame",
    "SampledMonitoring",
    "as_policy",
]

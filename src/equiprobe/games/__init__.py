"""What is played, and policies: data and validation, no algorithms."""

from equiprobe.games.actions import ActionSets, ActionsLike, Profile
from equiprobe.games.markov import MarkovGame
from equiprobe.games.markov_policy import MarkovPolicy
from equiprobe.games.model_classes import FiniteClass, GameClass, ModelClass, SampledClass
from equiprobe.games.monitoring import PartialMonitoring, SampledMonitoring
from equiprobe.games.normal_form import NormalFormGame
from equiprobe.games.outlines import Outline
from equiprobe.games.policies import JointPolicy, Policy, PolicyLike, ProductPolicy, as_policy
from equiprobe.games.sampled import SampledGame
from equiprobe.games.sampled_markov import SampledMarkovGame
from equiprobe.games.samples import Sample

__all__ = [
    "ActionSets",
    "ActionsLike",
    "FiniteClass",
    "GameClass",
    "JointPolicy",
    "MarkovGame",
    "MarkovPolicy",
    "ModelClass",
    "NormalFormGame",
    "Outline",
    "PartialMonitoring",
    "Policy",
    "PolicyLike",
    "ProductPolicy",
    "Profile",
    "Sample",
    "SampledClass",
    "SampledGame",
    "SampledMarkovGame",
    "SampledMonitoring",
    "as_policy",
]

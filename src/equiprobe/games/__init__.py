"""What is played, and policies: data and validation, no algorithms."""

from equiprobe.games.actions import ActionSets, ActionsLike, Profile
from equiprobe.games.class_kinds import GameClass, ModelClass
from equiprobe.games.concave import SampledConcaveGame
from equiprobe.games.linear import SampledLinearGame
from equiprobe.games.markov import MarkovGame
from equiprobe.games.markov_policy import MarkovPolicy
from equiprobe.games.mixture_policy import MixturePolicy
from equiprobe.games.model_classes import FiniteClass, SampledClass
from equiprobe.games.monitoring import PartialMonitoring, SampledMonitoring
from equiprobe.games.normal_form import NormalFormGame
from equiprobe.games.outlines import Outline
from equiprobe.games.policies import JointPolicy, Policy, PolicyLike, ProductPolicy, as_policy
from equiprobe.games.sampled import SampledGame
from equiprobe.games.sampled_markov import SampledMarkovGame
from equiprobe.games.samples import Sample
from equiprobe.games.spaces import Ball, Box, Simplex

__all__ = [
    "ActionSets",
    "ActionsLike",
    "Ball",
    "Box",
    "FiniteClass",
    "GameClass",
    "JointPolicy",
    "MarkovGame",
    "MarkovPolicy",
    "MixturePolicy",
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
    "SampledConcaveGame",
    "SampledGame",
    "SampledLinearGame",
    "SampledMarkovGame",
    "SampledMonitoring",
    "Simplex",
    "as_policy",
]

"""The reductions, instances and bounds of Foster, Foster, Golowich and Rakhlin (2023)."""

from equiprobe.catalog.classes import following, needle_bandit
from equiprobe.catalog.instances.bandits import moss, needle_game, opt_out_games
from equiprobe.catalog.instances.hints import Hints
from equiprobe.catalog.instances.layers import LayeredHints
from equiprobe.catalog.instances.supports import SupportGames
from equiprobe.catalog.instances.twins import divergence_bound, twins
from equiprobe.catalog.instances.two_actions import TwoActionGame
from equiprobe.theory.complexity.covers import cover, estimation_complexity
from equiprobe.theory.complexity.rates import (
    concave_rates,
    linear_rates,
    markov_rates,
    normal_form_rates,
)
from equiprobe.theory.complexity.reductions.embedding import ZeroSumEmbedding
from equiprobe.theory.complexity.reductions.fixed_point import fixed_point
from equiprobe.theory.complexity.reductions.markov import induced_mdp, matching_policy, occupancies
from equiprobe.theory.complexity.reductions.single_agent import hidden_rewards, induced_class
from equiprobe.theory.complexity.regularity import regularity

__all__ = [
    "Hints",
    "LayeredHints",
    "SupportGames",
    "TwoActionGame",
    "ZeroSumEmbedding",
    "concave_rates",
    "cover",
    "divergence_bound",
    "estimation_complexity",
    "fixed_point",
    "following",
    "hidden_rewards",
    "induced_class",
    "induced_mdp",
    "linear_rates",
    "markov_rates",
    "matching_policy",
    "moss",
    "needle_bandit",
    "needle_game",
    "normal_form_rates",
    "occupancies",
    "opt_out_games",
    "regularity",
    "twins",
]

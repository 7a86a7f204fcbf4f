"""Role-symmetric games: `SampledSymmetricGame`."""

from equiprobe.api.families.problem import Maker, Problem
from equiprobe.certificates.symmetric.claims import role_stakes
from equiprobe.games.symmetric import SampledSymmetricGame
from equiprobe.learners.symmetric import finding_method, judging_method


def problem(game: SampledSymmetricGame) -> Problem:
    """How a `SampledSymmetricGame` is learned."""
    methods: dict[str, Maker] = {"adaptive": finding_method}
    # With the players' ranges added up, the default epsilon is a share of the range for each.
    kind, width = "a SampledSymmetricGame", float(role_stakes(game).sum())
    return Problem(kind, methods, game.actions, game.play, game.batched, width, judging_method)

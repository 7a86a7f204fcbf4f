"""An estimate of the parameters, and the game that it describes. No bound rests on either."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from equiprobe.arrays import Floats, sum_by
from equiprobe.core.concepts import NASH, Concept, PolicySpace
from equiprobe.core.heartbeat import beating
from equiprobe.families.linear_mixture.certificate.ellipsoid import Moments, lengths
from equiprobe.families.linear_mixture.certificate.estimands import Candidate
from equiprobe.families.linear_mixture.features import StepFeatures
from equiprobe.families.linear_mixture.game import SampledLinearMixtureGame
from equiprobe.families.markov.stages import Stages

# In standard errors: how far uncertain moves are believed in, and uncertain gains guarded against.
CURIOSITY = 0.3
CAUTION = 1.0


class Model:
    """Ridge estimates from the moments of each step.

    Attributes:
        estimates: Per step, (1 + d,): 1 and then the estimate of u, to multiply forms by.
        precisions: Per step, (d, d).
        noises: Per step, (d, d): takes a standard Gaussian to a typical error of the estimate.
        transitions: Per step, (cells, S), with a little extra chance for uncertain moves.
    """

    def __init__(self, game: SampledLinearMixtureGame, moments: Sequence[Moments]) -> None:
        self.game = game
        self.estimates: list[Floats] = []
        self.precisions: list[Floats] = []
        self.noises: list[Floats] = []
        for step, (score, information, squares) in zip(
            beating(game.features), moments, strict=True
        ):
            prior = np.eye(step.dimension) * step.dimension / step.norm_bound**2
            self.precisions.append(information + prior)
            self.estimates.append(np.r_[1.0, np.linalg.solve(information + prior, score)])
            spread = np.linalg.cholesky(squares + prior)
            self.noises.append(np.linalg.solve(information + prior, spread))
        self.transitions = [self._transitions(h, step) for h, step in enumerate(game.features)]

    def errors(self, h: int, forms: Floats) -> Floats:
        """The standard errors of some forms (..., 1 + d) of step h."""
        return lengths(forms[..., 1:] @ self.noises[h])

    def equilibrium(self, concept: Concept) -> Candidate:
        """Backward induction in the estimated game."""
        game, tables = self.game, []
        independent = game.stage.opposed or concept.space is not PolicySpace.JOINT
        values = np.zeros((len(game.players), len(game.states)))
        for h, step in beating(reversed(list(enumerate(game.features)))):
            forms = step.rewards + np.stack([step.expected(later) for later in values])
            forms = forms.reshape(*values.shape, game.actions.cell_count, -1)
            payoffs = forms @ self.estimates[h]
            if independent:
                joint = Stages(payoffs, game.all_legal, NASH).equilibria()
            elif concept.has_swaps:
                joint = Stages(payoffs, game.all_legal, concept).equilibria()
            else:
                errors = CAUTION * self.errors(h, forms - forms.mean(axis=2, keepdims=True))
                joint = Stages(payoffs, game.all_legal, concept).roomiest(errors)
            limits = (game.horizon - h) * game.reward_range.T[:, :, None]
            values = np.clip((payoffs * joint).sum(axis=2), *limits)
            tables.append(joint)
        return Candidate(tables[::-1], independent)

    def _transitions(self, h: int, step: StepFeatures) -> sparse.csr_array:
        cells = len(step.starts) - 1
        chances = np.maximum(step.chances @ self.estimates[h], 1e-12)
        chances += CURIOSITY * self.errors(h, step.chances)
        chances /= sum_by(step.sources, chances, cells)[step.sources]
        return sparse.csr_array(
            (chances, step.targets, step.starts), (cells, len(self.game.states))
        )

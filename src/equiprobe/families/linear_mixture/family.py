"""A linear mixture game for the engine's loop. Every round narrows the sets; some are audits."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equiprobe.core.concepts import Concept
from equiprobe.core.errors import InputError
from equiprobe.core.samples import Sample
from equiprobe.engine.engine import Engine
from equiprobe.engine.family import Batch, Side, Tuning
from equiprobe.engine.findings import Findings
from equiprobe.engine.method import Goal, Method, purpose_of
from equiprobe.engine.run import Evidence, Run
from equiprobe.families.linear_mixture.certificate.audit import Audit
from equiprobe.families.linear_mixture.certificate.checks import (
    LinearMixtureReader,
    linear_mixture_assumptions,
)
from equiprobe.families.linear_mixture.certificate.ellipsoid import Moments
from equiprobe.families.linear_mixture.certificate.estimands import Candidate, Gaps
from equiprobe.families.linear_mixture.certificate.sets import ConfidenceSets, Weights
from equiprobe.families.linear_mixture.design import Design
from equiprobe.families.linear_mixture.game import SampledLinearMixtureGame
from equiprobe.families.linear_mixture.model import Model
from equiprobe.families.markov.episodes import Episode, EpisodePlan
from equiprobe.families.markov.episodic import (
    STEPS_A_ROUND,
    AuditPlan,
    EpisodicFamily,
    fitting_episodes,
    repeated,
)
from equiprobe.families.markov.gap import admit_markov, as_factors
from equiprobe.families.markov.policy import Layer, MarkovPolicy, as_markov_policy, numbered

# An audit ends once it would take this many times the episodes that its bets were sized for.
LONGEST_AUDIT = 2.5
TUNING = Tuning(
    # An audit's plan is fixed, and its every round is a pass over all the states, so they are few.
    audit_step=0.7,
    audit_growth=1.5,
    exploring_share=0.0,
)
# A given policy's gap in the model is the best of noisy options, and errs more than any one does.
SELECTION = 2.0


class MixtureAudit:
    """An `Audit` for the engine, whose bets suit `plan.calls` episodes."""

    def __init__(self, family: "LinearMixture", plan: AuditPlan, delta: float) -> None:
        self._family, self._plan, self._design = family, plan, plan.proposal
        bet_sizes = self._design.bet_sizes(plan.calls, -math.log(delta))
        self._audit = Audit(self._design.estimand, bet_sizes, delta)
        self._planned, self._bound, self._floor = 0, math.inf, math.inf

    def plan(self, target: float) -> AuditPlan | None:
        size, done, needed = self._plan.calls, self._audit.episodes, math.inf
        if self._floor < target:
            needed = done * (self._bound - self._floor) / (target - self._floor)
        # Until it has the episodes forecast, its own estimates are too noisy to condemn it.
        if done < size:
            needed = min(needed, size)
        elif needed > LONGEST_AUDIT * size:
            return None
        return self._plan._replace(calls=max(needed - self._planned, 0.0))

    def draw(self, plan: AuditPlan, size: int, horizon: float) -> Batch:
        self._planned += size
        return self._family.send(self._design.plan, size, self)

    def settle(
        self, size: int, moments: list[Moments], weights: Sequence[Weights]
    ) -> Evidence[Candidate]:
        """Take a round, whose samples had these weights."""
        sets, gaps, estimand = self._family.proved.sets, self._design.gaps, self._audit.estimand
        self._audit.add(size, moments, [each.known for each in weights], sets)
        self._bound, self._floor = self._audit.bounds(sets)
        bound = min(estimand.bound(sets), self._bound)
        return (
            Evidence(bound, proof=gaps.policy) if estimand is gaps.gap else Evidence(lower=-bound)
        )


class LinearMixture(EpisodicFamily[Candidate]):
    """Finds an equilibrium of a `SampledLinearMixtureGame`, or judges a given policy."""

    game: SampledLinearMixtureGame

    def __init__(
        self,
        game: SampledLinearMixtureGame,
        concept: Concept,
        run: Run[Candidate],
        given: Candidate | None = None,
    ) -> None:
        self._reader, self._given = LinearMixtureReader(game), given
        super().__init__(game, concept, run, self._reader.read)
        self.proved = ConfidenceSets(game, run.goal.spending.cells)
        self._earlier = self.proved.moments
        # A round must be large enough to see every direction.
        least = 20 + 4 * max(step.dimension for step in game.features)
        most = max(least, STEPS_A_ROUND // game.horizon)
        self.tuning = TUNING._replace(smallest_round=least, largest_round=most)
        self._refit()

    def warm_start(self, samples: Sequence[Sample]) -> None:
        if episodes := fitting_episodes(samples, self._read_possible):
            visits = self._reader.visits(episodes)
            self._earlier = list(map(Weights.moments, self.proved.weights, visits))
            self.inherited = len(episodes)
            self._refit()

    def survey(self) -> Batch | None:
        batch = super().survey()
        # Replays narrow the sets too.
        return batch and batch._replace(settle=self.send(self.uniform, 0).settle)

    def estimate(self) -> tuple[float, float]:
        return self._gaps.gap.estimate, SELECTION * self._design(Side.GAP).standard_error

    def propose(self, side: Side, target: float, delta: float, is_review: bool) -> AuditPlan:
        if self._fitted_at < self.run.absorbed:
            self._refit()
        design, calls, ideal = self._design(side), math.inf, math.inf
        if self._fitted_at + self.inherited:
            calls, ideal = design.audit_sizes(target, -math.log(delta), self.run.rng)
        estimate = design.estimand.estimate
        return AuditPlan(estimate, design.standard_error, calls, ideal, self.known, design)

    def open(self, plan: AuditPlan, delta: float) -> tuple[MixtureAudit, AuditPlan]:
        tuning = self.tuning
        size = min(plan.calls, tuning.horizon * self.known, self.run.budget_left)
        plan = plan._replace(calls=max(size, tuning.smallest_round))
        return MixtureAudit(self, plan, delta), plan

    def explore(self, plan: AuditPlan, size: int, delta: float) -> Batch:
        return self.send(plan.proposal.plan, size)

    def restart(self, size: int) -> Batch:
        return self.send(self.uniform, size)

    def send(self, plan: EpisodePlan, size: int, audit: MixtureAudit | None = None) -> Batch:
        """A round, whose weights are fixed now."""
        weights = self.proved.weights

        def settle(episodes: NDArray[Any]) -> Evidence[Candidate] | None:
            moments = self.proved.add(self._reader.visits(episodes.tolist()), weights)
            if audit:
                return audit.settle(len(episodes), moments, weights)
            self._refit()
            return None

        return repeated(plan, size, settle)

    def findings(self, proof: Candidate | None) -> Findings:
        game, rows = self.game, numbered(self.game.states)
        tables, independent = policy = proof or self._gaps.policy
        layers = [Layer(rows, as_factors(each, game.actions.shape, independent)) for each in tables]
        return self.findings_of(
            MarkovPolicy(layers, game.actions).for_game(game),
            *self._gaps_of(policy, self._fit()).intervals(self.proved.sets),
            linear_mixture_assumptions(game),
            [(h, key) for h in range(game.horizon) for key in game.states],
            self.proved.fit.counts.reshape(-1, game.actions.cell_count).sum(axis=1),
        )

    def _read_possible(self, observed: Any) -> Episode:
        """The episode, if the features allow each of its moves."""
        episode = self._reader.read(observed)
        self._reader.visits([episode])
        return episode

    def _fit(self) -> Model:
        return Model(self.game, list(map(Moments.plus, self.proved.moments, self._earlier)))

    def _gaps_of(self, policy: Candidate, model: Model) -> Gaps:
        tolerance = self.run.epsilon / (4 * self.game.horizon)
        return Gaps(
            self.game, policy, self.deviation, model.estimates, model.transitions, tolerance
        )

    def _refit(self) -> None:
        """Choose the policy to try next, and bound its gap by the sets alone."""
        model, sets = self._fit(), self.proved.sets
        gaps = self._gaps_of(self._given or model.equilibrium(self.concept), model)
        self._model, self._gaps, self._fitted_at = model, gaps, self.run.absorbed
        self._designs: dict[Side, Design] = {}
        lower = -gaps.minus_gap.bound(sets) if self._given else 0.0
        self.run.note(Evidence(gaps.gap.bound(sets), lower, gaps.policy))

    def _design(self, side: Side) -> Design:
        if side not in self._designs:
            gaps, seen = self._gaps, self._fitted_at + self.inherited
            estimand = gaps.gap if side is Side.GAP else gaps.minus_gap
            self._designs[side] = Design(self._model, gaps, estimand, self.proved.weights, seen)
        return self._designs[side]


def finding_method(game: SampledLinearMixtureGame, concept: Concept, goal: Goal) -> Method:
    """The method that finds an equilibrium and certifies it."""
    return Engine(LinearMixture(game, concept, Run(goal)))


def judging_method(
    game: SampledLinearMixtureGame, concept: Concept, goal: Goal, policy: object
) -> Method:
    """The method that bounds a given policy's gap from both sides."""
    read = admit_markov(as_markov_policy(policy, game.actions, game.horizon, game.states), concept)
    for step, layer in enumerate(read.layers):
        for key in layer.rows.keys() - set(game.states):
            raise InputError(
                f"the policy lists state {key!r} at step {step}, which has no features"
            )
    tables = [read.table(step, game.states, game.all_legal) for step in range(game.horizon)]
    run: Run[Candidate] = Run(goal, purpose_of(np.array(tables).tobytes()))
    return Engine(LinearMixture(game, concept, run, Candidate(tables, read.independent)))

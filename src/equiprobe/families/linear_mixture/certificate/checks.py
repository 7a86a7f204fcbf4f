"""What a linear mixture game declares, and the tests of that against the episodes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from equiprobe.arrays import Floats, Ints, expand_ranges
from equiprobe.core.errors import AssumptionError, InputError
from equiprobe.core.heartbeat import beating
from equiprobe.families.linear_mixture.certificate.ellipsoid import Ellipsoid, Moments
from equiprobe.families.linear_mixture.game import SampledLinearMixtureGame
from equiprobe.families.markov.certificate.checks import EpisodeReader, markov_assumptions
from equiprobe.families.markov.episodes import Episode
from equiprobe.families.markov.policy import numbered

# About the chance that one test accuses a true declaration. No bound rests on these tests.
FALSE_ALARM = 1e-12
ADVICE = "correct the features and norm_bound, or learn it as a SampledMarkovGame"


class Visits(NamedTuple):
    """What n episodes did at one step.

    Attributes:
        cells: (n,).
        moves: (n,); empty at the last step.
        rewards: (K, n).
    """

    cells: Ints
    moves: Ints
    rewards: Floats


def linear_mixture_assumptions(game: SampledLinearMixtureGame) -> tuple[str, ...]:
    """What the bounds rest on, in plain words."""
    return (
        *markov_assumptions(game),
        "The first state is drawn from the declared distribution.",
        f"At each step, state and profile, the chances of the next states and the mean rewards "
        f"are the declared features times one parameter, whose length is at most "
        f"{game.norm_bound:.15g}.",
    )


class LinearMixtureReader:
    """Reads episodes, and stops at one that the features rule out."""

    def __init__(self, game: SampledLinearMixtureGame) -> None:
        self._game, self._reader, self._rows = game, EpisodeReader(game), numbered(game.states)
        self._codes = [step.sources * len(game.states) + step.targets for step in game.features]

    def read(self, returned: Any) -> Episode:
        """The episode, which may have been through JSON."""
        episode = self._reader.read(returned)
        if len(episode.states) != self._game.horizon:
            raise InputError(f"an episode of this game has all of its {self._game.horizon} steps")
        for h, key in enumerate(episode.states):
            if key not in self._rows:
                raise AssumptionError(
                    f"step {h} is in state {key!r}, which has no features; the states are keys "
                    f"like {self._game.states[0]!r}. Name them with states=, or give a state_key"
                )
        return episode

    def visits(self, episodes: Sequence[Episode]) -> list[Visits]:
        """The episodes, step by step."""
        game = self._game
        states = np.array([[self._rows[key] for key in each.states] for each in episodes]).T
        profiles = np.array([each.actions for each in episodes]).T
        cells = np.ravel_multi_index((states, *profiles), (len(game.states), *game.actions.shape))
        rewards = np.array([each.rewards for each in episodes], dtype=float).transpose(1, 2, 0)
        moves = [self._moves(h, cells[h], states[h + 1]) for h in range(game.horizon - 1)]
        return list(map(Visits, cells, [*moves, np.zeros(0, dtype=np.intp)], rewards))

    def _moves(self, h: int, cells: Ints, targets: Ints) -> Ints:
        game, known = self._game, self._codes[h]
        codes = cells * len(game.states) + targets
        moves: Ints = np.minimum(known.searchsorted(codes), len(known) - 1)
        for fault in np.flatnonzero(known[moves] != codes)[:1]:
            raise AssumptionError(
                f"the samples contradict the features: {_place(game, h, cells[fault])} led to "
                f"state {game.states[targets[fault]]!r}, whose features there are all 0; {ADVICE}"
            )
        return moves


class Fit:
    """Totals of what the episodes did, to compare with what any parameter could explain.

    Attributes:
        counts: (H, cells), the visits.
    """

    def __init__(self, game: SampledLinearMixtureGame) -> None:
        self._game = game
        self.counts = np.zeros((game.horizon, len(game.states) * game.actions.cell_count))
        self._paid = np.zeros((game.horizon, len(game.players), self.counts.shape[1]))
        self._moved = [np.zeros(len(step.sources)) for step in game.features]

    def check(self, visits: Sequence[Visits], moments: Sequence[Moments]) -> None:
        """Add a round. `moments` are those of all the rounds so far."""
        for h, (cells, moves, rewards) in enumerate(visits):
            np.add.at(self.counts[h], cells, 1)
            np.add.at(self._moved[h], moves, 1)
            np.add.at(self._paid[h].T, cells, rewards.T)
        self._check_starts()
        for h, step in enumerate(beating(self._game.features)):
            wide = Ellipsoid(moments[h], step.norm_bound, FALSE_ALARM)
            if wide.empty:
                raise AssumptionError(
                    f"the samples contradict the features: at step {h} they need a parameter "
                    f"longer than norm_bound={self._game.norm_bound:g}; {ADVICE}"
                )
            self._check_step(h, wide)

    def _check_starts(self) -> None:
        """Bet against the declared start with Dirichlet mixtures around it."""
        initial = self._game.initial
        counts = self.counts[0].reshape(len(initial), -1).sum(axis=1)
        seen, evidence = counts > 0, math.inf
        if initial[seen].all():
            counts, chances, total = counts[seen], initial[seen], np.array([[1.0], [len(initial)]])
            logs = special.gammaln(counts + total * chances) - special.gammaln(total * chances)
            whole = special.gammaln(counts.sum() + total) - special.gammaln(total)
            evidence = (logs.sum(axis=1) - whole[:, 0]).max() - counts @ np.log(chances)
        if evidence > -math.log(FALSE_ALARM):
            raise AssumptionError(
                "the samples contradict initial: reset returns the states with other chances"
            )

    def _check_step(self, h: int, wide: Ellipsoid) -> None:
        """Test totals by cell, by state, by profile, in all, and over the model's favourites."""
        game, step, counts = self._game, self._game.features[h], self.counts[h]
        cells, estimate = np.flatnonzero(counts), np.r_[1.0, wide.centre]
        groupings = [np.arange(len(cells)), *np.divmod(cells, game.actions.cell_count), 0 * cells]
        trials = counts[cells]
        for player, (low, high) in enumerate(game.reward_range):
            forms = (step.rewards[player, cells] - low * np.eye(len(estimate))[0]) / (high - low)
            won = (self._paid[h, player, cells] - low * trials) / (high - low)
            generous = (forms @ estimate > np.median(forms @ estimate)).astype(np.intp)
            for groups in *groupings, generous:
                totals = np.bincount(groups, trials)[groups]
                if (fault := _misfit(groups, totals, won, trials[:, None] * forms, wide)) >= 0:
                    self._fail(f"the rewards of {game.players[player]}", h, cells[fault])
        owners, moves = expand_ranges(step.starts[cells], step.starts[cells + 1])
        if not len(moves):
            return
        forms, moved = trials[owners, None] * step.chances[moves], self._moved[h][moves]
        likely = step.chances[moves] @ estimate * np.bincount(owners)[owners] > 1
        tests = [(groups, step.targets[moves]) for groups in groupings] + [(0 * cells, likely)]
        for groups, events in tests:
            totals = np.bincount(groups, trials)[groups[owners]]
            labels = groups[owners] * (len(game.states) + 1) + events
            if (fault := _misfit(labels, totals, moved, forms, wide)) >= 0:
                self._fail("the next states", h, cells[owners[fault]])

    def _fail(self, what: str, h: int, cell: int) -> None:
        raise AssumptionError(
            f"the samples contradict the features: no parameter explains {what} at "
            f"{_place(self._game, h, cell)} together with the rest of that step; {ADVICE}"
        )


def _misfit(labels: Any, trials: Any, won: Floats, forms: Floats, wide: Ellipsoid) -> int:
    """An item of a group whose total is too far from its form's, by Chernoff's bound; or -1.

    Each item has a label, its group's number of trials, its winnings and their form.
    """
    _, first, groups = np.unique(labels, return_index=True, return_inverse=True)
    adding = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    count = trials[first]
    share, means = np.clip(adding @ won / count, 0, 1), adding @ forms / count[:, None]
    # The margin keeps rounding in the features from counting as a contradiction.
    nearest = np.clip(np.clip(share, -wide.upper(-means), wide.upper(means)), 1e-9, 1 - 1e-9)
    evidence = count * (special.rel_entr(share, nearest) + special.rel_entr(1 - share, 1 - nearest))
    return int(first[evidence.argmax()]) if evidence.max() > -math.log(FALSE_ALARM) else -1


def _place(game: SampledLinearMixtureGame, h: int, cell: int) -> str:
    state, profile = divmod(int(cell), game.actions.cell_count)
    return f"step {h}, state {game.states[state]!r} and profile {game.actions.profile(profile)}"

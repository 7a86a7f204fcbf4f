"""The rounds that are out, and the tally of those that have come back."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from equiprobe.confidence.moments import Tally
from equiprobe.core.arrays import Bools, Floats, Ints
from equiprobe.core.declarations import check_declarations
from equiprobe.core.policies import Policy
from equiprobe.core.sampled import SampledGame
from equiprobe.families.table.audit import Audit
from equiprobe.families.table.evidence import Evidence
from equiprobe.families.table.hints import Hints


@dataclass
class _Round:
    cells: Ints
    swapped: Bools
    # The audit that bets on the round, and its policy as of this round.
    backer: tuple[Audit, Policy] | None
    absorbed: int = 0


class Samples:
    """Sends rounds out, and passes their rewards to the tally and to the audit that bet on them.

    Attributes:
        planned: The calls sent out so far.
        absorbed: The calls that have come back.
        hints: The samples of a warm start, which are kept out of the tally.
    """

    def __init__(self, game: SampledGame, rng: np.random.Generator) -> None:
        self._game = game
        self._rng = rng
        self._rounds: deque[_Round] = deque()
        self.tally = Tally(len(game.actions), game.actions.cell_count)
        self.planned = self.absorbed = 0
        self.hints = Hints(game, ())

    @property
    def experience(self) -> float:
        """The calls sent out so far, and what the hints are worth."""
        return self.planned + float(self.hints.counts.sum())

    def send(self, cells: Ints, audit: Audit | None = None, draw_seats: bool = True) -> Ints:
        """Open a round. In a symmetric game seats are drawn at random, so it can be checked."""
        swapped = np.zeros(len(cells), dtype=bool)
        if self._game.symmetric and draw_seats:
            swapped = self._rng.random(len(cells)) < 0.5
            cells = np.where(swapped, self._game.actions.mirrored(cells), cells)
        if len(cells):
            self._rounds.append(_Round(cells, swapped, (audit, audit.policy) if audit else None))
            self.planned += len(cells)
        return cells

    def absorb(self, rewards: Floats) -> Evidence | None:
        """Take the next rewards of the oldest round. If they end an audit's round, its outcome."""
        current = self._rounds[0]
        span = slice(current.absorbed, current.absorbed + len(rewards))
        current.absorbed = span.stop
        self.absorbed += len(rewards)
        if current.absorbed == len(current.cells):
            self._rounds.popleft()
        self.tally.add(current.cells[span], rewards)
        check_declarations(self._game, self.tally, current.cells[span], rewards)
        if current.backer is None:
            return None
        audit, policy = current.backer
        seated = np.where(current.swapped[span, None], rewards[:, ::-1], rewards)
        account = audit.ledger.settle(seated)
        if account is None:
            return None
        return Evidence(policy, account.claim, account.bound(), account)

    def counts(self, hinted: bool = False) -> Floats:
        """Samples per cell, those still out included. Mirror images count for each other."""
        counts = self.tally.counts.copy()
        if hinted:
            counts[self.hints.cells] += self.hints.counts
        for current in self._rounds:
            np.add.at(counts, current.cells[current.absorbed :], 1)
        if self._game.symmetric:
            counts += counts.reshape(self._game.actions.shape).T.flatten()
        return counts

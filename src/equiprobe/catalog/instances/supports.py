"""Zero-sum games whose pure equilibria hide the size of a set (Theorem 5.2)."""

import hashlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.arrays import Floats, Ints
from equiprobe.catalog.instances.arguments import Seed, as_generator, as_indices, as_samples
from equiprobe.catalog.instances.reed_solomon import encode, next_prime
from equiprobe.catalog.parts import count_within
from equiprobe.core.errors import InputError
from equiprobe.core.sampled import SampledGame
from equiprobe.core.validation import as_count, as_distribution, as_number
from equiprobe.theory.classes.kinds import GameClass
from equiprobe.theory.classes.tables import check_size

# What the second player wins at a marked profile (the proof's delta).
PRIZE = 1e-3
MAX_SYMBOLS, MAX_FIELD = 3_000_000, 2**31 - 1
# From profiles (n, 2) to the symbols seen and the first player's rewards.
Play = Callable[[ArrayLike, np.random.Generator], tuple[Ints, Floats]]


class SupportGames:
    """Theorem 5.2's class: one game for each set of a third, or two thirds, of the symbols.

    The first player picks one of 2q rows, and the second one of 2q + 1 columns. Column 0 pays
    nothing. The others cost the second player 1, but for one marked column in each row of one half:
    the first half if the set is small. So the pure equilibria are column 0 with the other half.
    Each call also shows a random member of the set. The marks spell a Reed-Solomon codeword.

    Args:
        symbols: A multiple of 3 (N).
        epsilon: The bound on the DEC; above 1 / symbols and below 1.
        seed: Picks the extractor, which turns a set into the codeword's message.

    Attributes:
        field: The least prime that is at least 2 * symbols / epsilon (q and n).
    """

    prize = PRIZE

    def __init__(self, symbols: int, epsilon: float = 0.5, seed: int = 0) -> None:
        self.symbols = count_within(symbols, "symbols", 3, MAX_SYMBOLS)
        if self.symbols % 3:
            raise InputError(f"symbols must be a multiple of 3, not {symbols}")
        least = max(1 / self.symbols, 2 * self.symbols / MAX_FIELD)
        if not least < as_number(epsilon, "epsilon") < 1:
            raise InputError(f"epsilon must be above {least:g} and below 1, not {epsilon:g}")
        self.epsilon, self.seed = float(epsilon), as_count(seed, "seed", least=0)
        self.field = next_prime(math.ceil(2 * self.symbols / epsilon))
        self.sizes = (self.symbols // 3, 2 * self.symbols // 3)

    def game(self, support: Iterable[int]) -> "SupportGame":
        """The game of one set."""
        return SupportGame(self, support)

    def draw(self, rng: Seed = None) -> "SupportGame":
        """A game chosen uniformly."""
        generator = as_generator(rng)
        size = self.sizes[generator.integers(2)]
        return self.game(generator.choice(self.symbols, size, replace=False))

    def to_class(self) -> GameClass:
        """All the games as tables, for 3 or 6 symbols. Use it with the concept "pure-nash"."""
        count_within(self.symbols, "the symbols of a table", 3, 6)
        sets = [s for size in self.sizes for s in itertools.combinations(range(self.symbols), size)]
        shape = (2 * self.field, 2 * self.field + 1)
        check_size((len(sets), *shape, self.symbols, 3), "the table of observations")
        games, profiles = list(map(self.game, sets)), np.moveaxis(np.indices(shape), 0, -1)
        first = np.array([game.rewards(profiles) for game in games])
        shown = first[..., None] == np.array([0, 1, -PRIZE])
        laws = np.einsum("ms,mabr->mabsr", [game.chances() for game in games], shown)
        payoffs = np.stack([first, -first], axis=1)
        return GameClass(laws.reshape(*first.shape, -1), payoffs, names=map(str, sets))

    def safe_rows(self, chances: ArrayLike) -> range:
        """Lemma G.1's strategy at a reference with these chances of the symbols.

        It plays column 0, and a random one of these rows.
        """
        law = as_distribution(chances, "chances")
        if law.shape != (self.symbols,):
            raise InputError(f"chances must be a list of {self.symbols} numbers, one per symbol")
        common = np.count_nonzero(law >= (1 - 1e-12) / self.symbols)
        start = 0 if 2 * common >= self.symbols else self.field
        return range(start, start + self.field)

    def count_repeats(self, play: Play, samples: int, rng: Seed = None) -> tuple[int, int]:
        """Learn from the symbols alone: the likelier size, given how many different ones show."""
        profiles = np.zeros((as_samples(samples), 2), np.intp)
        seen = len(np.unique(_as_play(play)(profiles, as_generator(rng))[0]))
        small, large = self.sizes
        if seen > small:
            return 0, 0
        taken = np.arange(seen)
        log_odds = np.log((small - taken) / (large - taken)).sum() + len(profiles) * math.log(2)
        return (self.field if log_odds > 1e-12 else 0), 0

    def scan_columns(self, play: Play, samples: int, rng: Seed = None) -> tuple[int, int]:
        """Learn from the rewards alone: look for a mark in the first row."""
        columns = np.arange(1, min(as_samples(samples), self.field) + 1)
        rewards = _as_play(play)(np.column_stack([0 * columns, columns]), as_generator(rng))[1]
        return (self.field if rewards.min() < 0 else 0), 0


def _as_play(play: Play) -> Play:
    if not callable(play):
        raise InputError(f"play must be a function, such as games.draw().play, not {play!r}")
    return play


class SupportGame:
    """One of the `SupportGames`. Nothing as large as its table is ever built.

    Attributes:
        support: The set, sorted.
        marked_rows: The rows that have a mark.
    """

    def __init__(self, games: SupportGames, support: Iterable[int]) -> None:
        (small, large), last = games.sizes, games.symbols - 1
        rule = f"support must be {small} or {large} different whole numbers between 0 and {last}"
        listed: Any = list(support) if isinstance(support, Set | Iterator) else support
        self._games, self.support = games, np.unique(as_indices(listed, last, rule))
        if len(self.support) not in games.sizes:
            raise InputError(rule)
        start = games.field * games.sizes.index(len(self.support))
        self.marked_rows = range(start, start + games.field)

    def chances(self) -> Floats:
        """(symbols,): the chance that a call shows each symbol."""
        return np.bincount(self.support, minlength=self._games.symbols) / len(self.support)

    def marks(self, rows: ArrayLike) -> Ints:
        """The marked column of each row, or -1 if it has none."""
        last, start = 2 * self._games.field - 1, self.marked_rows.start
        asked = as_indices(rows, last, f"rows must be whole numbers between 0 and {last}")
        is_marked = (asked >= start) & (asked < self.marked_rows.stop)
        marks = np.full(asked.shape, -1)
        if is_marked.any():
            points, places = np.unique(asked[is_marked] - start, return_inverse=True)
            marks[is_marked] = start + 1 + encode(self._message, points, self._games.field)[places]
        return marks

    def rewards(self, profiles: ArrayLike) -> Floats:
        """The first player's reward at profiles (..., 2): equation (74)."""
        rows, columns = self._split(profiles)
        # A mark costs a pass over the message, so column 0 asks for a row that has none.
        marks = self.marks(np.where(columns > 0, rows, self._games.field - self.marked_rows.start))
        return np.where(columns == marks, -PRIZE, 1.0 * (columns > 0))

    def play(self, profiles: ArrayLike, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """The symbol seen and the first player's reward, for each of the profiles (n, 2)."""
        rewards = self.rewards(profiles)
        return rng.choice(self.support, rewards.shape), rewards

    def sampled(self) -> SampledGame:
        """The game for `learn` with the concept "pure-nash". It shows the rewards and no symbol."""
        rows = 2 * self._games.field
        return SampledGame(
            self._both_rewards,
            [rows, rows + 1],
            (-1, 1),
            batched=True,
            constant_sum=0,
            deterministic=True,
        )

    def gap(self, profile: Sequence[int]) -> float:
        """The pure Nash gap of a row and a column."""
        row, column = self._split(profile)
        if row.ndim:
            raise InputError("gap takes one profile: a row and a column")
        # The payoff itself cancels, and every column but 0 has a row that pays the first player 1.
        return float(column > 0) + PRIZE * (int(row) in self.marked_rows)

    @cached_property
    def _message(self) -> Ints:
        """A hash of the set stands in for Lemma G.7's random function."""
        digest = hashlib.sha256(self.support.astype("<i8").tobytes()).digest()
        rng = np.random.default_rng([self._games.seed, *np.frombuffer(digest, "<u4").tolist()])
        return rng.integers(self._games.field, size=self._games.symbols)

    def _both_rewards(self, profiles: ArrayLike, rng: np.random.Generator) -> Floats:
        return np.multiply.outer(self.rewards(profiles), [1.0, -1.0])

    def _split(self, profiles: ArrayLike) -> tuple[Ints, Ints]:
        count = 2 * self._games.field
        rule = f"a profile is a row between 0 and {count - 1}, and a column between 0 and {count}"
        pairs = as_indices(profiles, (count - 1, count), rule)
        if pairs.shape[-1:] != (2,):
            raise InputError(rule)
        return pairs[..., 0], pairs[..., 1]

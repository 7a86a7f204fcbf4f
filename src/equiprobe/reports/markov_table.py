"""A Markov policy as one table, with a row for each step and state."""

from collections.abc import Callable, Iterator, Sequence

from equiprobe.core.arrays import Floats
from equiprobe.core.outlines import likeliest_first
from equiprobe.families.markov.policy import MarkovPolicy
from equiprobe.reports.text import percent

MAX_CHOICES = 4
# The mixtures of more players than this share a column.
MAX_PLAYER_COLUMNS = 3


def markov_columns(policy: MarkovPolicy, players: Sequence[str]) -> list[str]:
    """The headings."""
    if not policy.independent:
        return ["step", "state", f"a mediator draws ({', '.join(players)})"]
    return ["step", "state", *_in_columns(players)]


def markov_rows(policy: MarkovPolicy) -> Iterator[list[object]]:
    """The cells of each listed state, from the first step on."""
    actions = policy.actions

    def profile(cell: int) -> str:
        return f"({', '.join(map(str, actions.profile(cell)))})"

    namers: list[Callable[[int], object]]
    namers = [own.__getitem__ for own in actions] if policy.independent else [profile]
    for step, layer in enumerate(policy.layers):
        for state, row in layer.rows.items():
            pairs = zip(layer.factors, namers, strict=True)
            choices = [_in_words(factor[row], name) for factor, name in pairs]
            yield [step, repr(state), *_in_columns(choices)]


def _in_columns(texts: Sequence[str]) -> Sequence[str]:
    return texts if len(texts) <= MAX_PLAYER_COLUMNS else [" | ".join(texts)]


def _in_words(mixture: Floats, name: Callable[[int], object]) -> str:
    """The likeliest choices with their chances; a sure choice needs none."""
    played = likeliest_first(mixture)
    if len(played) == 1:
        return str(name(played[0]))
    shown = [f"{name(index)}: {percent(mixture[index])}" for index in played[:MAX_CHOICES]]
    if rest := played[MAX_CHOICES:]:
        shown.append(f"{len(rest):,} more: {percent(mixture[rest].sum())}")
    return ", ".join(shown)

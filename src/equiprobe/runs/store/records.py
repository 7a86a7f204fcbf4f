"""What a store holds: legs, and their samples."""

from typing import Any, NamedTuple

from equiprobe.learners.rounds import Terms


class Objection(NamedTuple):
    """How a sample contradicted the game.

    Attributes:
        refused: The requests whose outcomes were turned away. The objection stands until each has
            a sample. With none, it is the stored samples that contradict, and it stands for good.
    """

    message: str
    refused: list[int]


class Leg(NamedTuple):
    """One run of one method, which may take many sittings.

    Attributes:
        game: Tells its game from others.
        options: What another run must share in order to go on with it.
        calls_before: The samples in the store when it began, which are its warm start.
        terms: By the step that they came before; those at 0 are the first.
        audits: No audit beyond this count has had a sample asked for.
        scouts: Likewise.
        objection: The last one, which may have been met since.
    """

    number: int
    release: str
    game: dict[str, Any]
    options: dict[str, Any]
    seed: int
    calls_before: int
    terms: dict[int, Terms]
    audits: int
    scouts: int
    objection: Objection | None = None


class Row(NamedTuple):
    """One sample, with `played` and `observed` as JSON. `gap_bound` is that when it was planned."""

    leg: int
    id: int
    arrival: int
    seed: int
    played: str | None
    observed: str
    gap_bound: float

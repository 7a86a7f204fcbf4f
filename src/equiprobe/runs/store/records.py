"""What a store holds: legs, and their samples."""

import hashlib
from typing import Any, NamedTuple

from equiprobe.engine.rounds import Terms

# Raised whenever a release mends a certificate, or adds a check that its kept results must pass.
EDITION = 1
# The fields of a leg that are kept among the keys of its game.
LATER_FIELDS = ("edition", "origin", "revision")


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
        edition: Of the rules that it ran under.
        origin: A checksum of the simulator's command line or parameters, if it has any.
        revision: Legs share it if their simulator is taken to be the same.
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
    edition: int = 0
    origin: str | None = None
    revision: int = 0

    @property
    def stream(self) -> tuple[int, ...]:
        """Sets its random streams apart."""
        return stream_of(self.number, self.options["warm_start"])


class Row(NamedTuple):
    """One sample, with `played` and `observed` as JSON. `gap_bound` is that when it was planned."""

    leg: int
    id: int
    arrival: int
    seed: int
    played: str | None
    observed: str
    gap_bound: float


def stream_of(leg: int, checksum: str | None) -> tuple[int, ...]:
    """Even under one seed, a run must not draw again the luck of the samples that guide it."""
    if not leg and checksum is None:
        return ()
    return (int.from_bytes(hashlib.sha256(f"{leg} {checksum}".encode()).digest()[:16]),)

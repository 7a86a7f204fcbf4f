"""The Reed-Solomon code over a prime field (Lemma G.6)."""

import itertools
import math

import numpy as np

from equiprobe.arrays import Ints

BLOCK_ENTRIES = 1_000_000


def next_prime(number: int) -> int:
    """The least prime that is at least this."""
    candidates = itertools.count(max(number, 2))
    return next(n for n in candidates if all(n % d for d in range(2, math.isqrt(n) + 1)))


def encode(message: Ints, points: Ints, prime: int) -> Ints:
    """The polynomial with these coefficients, lowest first, at some points; `prime` < 2^31.

    Two messages of length k agree at fewer than k of the field's points.
    """
    blocks = np.array_split(points, 1 + len(points) * len(message) // BLOCK_ENTRIES)
    return np.concatenate([_evaluate(message, block, prime) for block in blocks])


def _evaluate(message: Ints, points: Ints, prime: int) -> Ints:
    # Estrin's scheme halves the coefficients at each step, so a long message takes few of them.
    terms, powers = message[:, None] + 0 * points, points % prime
    while len(terms) > 1:
        odd = terms[1::2] * powers
        terms = terms[::2].copy()
        terms[: len(odd)] += odd
        terms, powers = terms % prime, powers * powers % prime
    return np.asarray(terms[0])

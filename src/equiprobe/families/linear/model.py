"""A guess at a linear game: ridge regression on the product of the players' features."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse

from equiprobe.confidence.moments import Moments
from equiprobe.core.arrays import Floats, Ints
from equiprobe.families.linear.design import Features
from equiprobe.families.structured.certificate.arms import Slot
from equiprobe.families.structured.game import Rows
from equiprobe.families.structured.lottery import Lottery


class LinearModel:
    """The paper's θ for each player, with its posterior covariance."""

    def __init__(
        self, features: Sequence[Features], rows: Rows, seen: Moments, noise: Floats
    ) -> None:
        self._features, self._noise = features, noise
        products = joint_features(features, rows)
        # The prior expects rewards of about the size seen.
        sizes = seen.means**2 @ seen.counts / seen.counts.sum() + noise
        ridge = max(products.shape[1] * float(np.mean(noise / sizes)), 1e-11 * seen.counts.sum())
        roots = np.sqrt(seen.counts)
        products *= roots[:, None]
        self._factor = linalg.cho_factor(products.T @ products + ridge * np.eye(products.shape[1]))
        self._parameters: Floats = linalg.cho_solve(self._factor, (seen.means * roots @ products).T)

    def means(self, rows: Rows) -> Floats:
        return joint_features(self._features, rows) @ self._parameters

    def covariance(self, slot: Slot) -> Floats:
        lotteries = sparse.csr_array((slot.chance, (slot.arm, np.arange(len(slot.arm)))))
        arms = np.asarray(lotteries @ joint_features(self._features, slot.profiles))
        covariance: Floats = (
            self._noise[slot.player] * arms @ linalg.cho_solve(self._factor, arms.T)
        )
        return covariance

    def table(self, actions: Sequence[Ints]) -> Floats:
        """The payoffs (K, A1, ..., AK) of the game with only these actions."""
        table: Floats = self._parameters.reshape(*(own.rank for own in self._features), -1)
        for own, kept in zip(self._features, actions, strict=True):
            table = np.tensordot(table, own.vectors[kept], axes=(0, 1))
        return table

    def gains(self, player: int, policy: Lottery) -> Floats:
        """What each of a player's actions gains over following the policy."""
        own = self._features[player]
        others = [each for index, each in enumerate(self._features) if index != player]
        products = joint_features(others, np.delete(policy.rows, player, axis=1))
        tensor = self._parameters[:, player].reshape([each.rank for each in self._features])
        slopes = products @ np.moveaxis(tensor, player, -1).reshape(-1, own.rank)
        value = policy.chances @ (slopes * own.vectors[policy.rows[:, player]]).sum(axis=1)
        gains: Floats = own.vectors @ (policy.chances @ slopes) - value
        return gains


def joint_features(features: Sequence[Features], rows: Rows) -> Floats:
    """(n, d1 ... dK): the tensor product of the features of each profile's actions."""
    products = np.ones((len(rows), 1))
    for own, actions in zip(features, rows.T, strict=True):
        products = (products[:, :, None] * own.vectors[actions][:, None]).reshape(len(rows), -1)
    return products

"""Karaliutė, Dučinskas and Šaltytė-Vaisiauskė's equations, literal and slow, at one location."""

from dataclasses import dataclass

import numpy as np
from numpy.linalg import inv
from scipy.stats import norm


@dataclass
class Paper:
    x: np.ndarray
    r: np.ndarray
    r0: np.ndarray
    x0: np.ndarray
    pi1: float

    def __post_init__(self):
        eye = np.eye(len(self.x0))
        self.h, self.g = np.hstack([eye, eye]), np.hstack([eye, -eye])
        self.alpha = inv(self.r) @ self.r0
        self.rho = 1 - self.r0 @ self.alpha
        self.gamma = np.log(self.pi1 / (1 - self.pi1))
        self.r_b = inv(self.x.T @ inv(self.r) @ self.x)

    def estimates(self, m):
        b = self.r_b @ self.x.T @ inv(self.r) @ m
        return b, (m - self.x @ b).T @ inv(self.r) @ (m - self.x @ b) / len(m)

    def discriminant(self, z0, m, b, sigma):
        """(3) and (5)."""
        centred = z0 - (m - self.x @ b).T @ self.alpha - b.T @ self.h.T @ self.x0 / 2
        return centred @ inv(sigma) @ b.T @ self.g.T @ self.x0 / self.rho + self.gamma

    def delta0(self, b, sigma):
        d = b.T @ self.g.T @ self.x0
        return np.sqrt(d @ inv(sigma) @ d / self.rho)

    def bayes_error(self, b, sigma):
        """(4)."""
        d0 = self.delta0(b, sigma)
        priors = {1: self.pi1, 2: 1 - self.pi1}
        return sum(pi * norm.cdf(-d0 / 2 + (-1) ** k * self.gamma / d0) for k, pi in priors.items())

    def actual_error(self, m, b, sigma):
        """(6)."""
        b_hat, sigma_hat = self.estimates(m)
        w = inv(sigma_hat) @ b_hat.T @ self.g.T @ self.x0 / self.rho
        total = 0
        for k, pi, b_k in zip((1, 2), (self.pi1, 1 - self.pi1), np.split(b, 2), strict=True):
            mean = self.discriminant(
                b_k.T @ self.x0 + (m - self.x @ b).T @ self.alpha, m, b_hat, sigma_hat
            )
            total += pi * norm.cdf((-1) ** k * mean / np.sqrt(self.rho * w @ sigma @ w))
        return total

    def aer(self, b, sigma):
        """(7)."""
        d0, gamma, t, (n, two_q) = self.delta0(b, sigma), self.gamma, len(sigma), self.x.shape
        lam = self.x.T @ self.alpha - (self.h.T / 2 + gamma * self.g.T / d0**2) @ self.x0
        g = self.g.T @ self.x0
        braces = (
            lam @ self.r_b @ lam * d0 / self.rho
            + (t - 1) * g @ self.r_b @ g / (self.rho * d0)
            + (2 * gamma**2 / d0 + (t - 1) * d0) / (n - two_q)
        )
        return self.bayes_error(b, sigma) + self.pi1 * norm.pdf(-d0 / 2 - gamma / d0) * braces / 2

"""Reihanian and Zollanvari's equations, literal and slow. Observations are columns, as there."""

import numpy as np
from numpy.linalg import inv


def design(v, p):
    """Z, with z_t = (1, v_{t−1}, …, v_{t−p}) and a zero presample."""
    q, n = v.shape
    columns = [
        np.concatenate(
            [[1], *(v[:, t - i] if t - i >= 0 else np.zeros(q) for i in range(1, p + 1))]
        )
        for t in range(n)
    ]
    return np.column_stack(columns)


def recursion(a, noise, p):
    v = np.zeros(noise.shape)
    for t in range(noise.shape[1]):
        v[:, t] = a @ design(v, p)[:, t] + noise[:, t]
    return v


def posterior(v, p, m, precision, sigma):
    """(18) and (19)."""
    z = design(v, p)
    gamma = np.kron(z @ z.T, inv(sigma))
    mu = (v @ z.T @ inv(z @ z.T)).flatten(order="F")
    return inv(precision + gamma) @ (precision @ m + gamma @ mu), precision + gamma


def effective_density(m_bar, precision_bar, sigma, z):
    """(23) and (24), for any z in place of e₁."""
    selector = np.kron(z, np.eye(len(sigma)))
    return selector @ m_bar, sigma + selector @ inv(precision_bar) @ selector.T


def conditional_mean(mean, cov, x):
    """(3) and (28)."""
    return mean[-1] + cov[-1, :-1] @ inv(cov[:-1, :-1]) @ (x - mean[:-1])


def sigma_hat(v, p):
    """(31)."""
    (q, n), z = v.shape, design(v, p)
    return v @ (np.eye(n) - z.T @ inv(z @ z.T) @ z) @ v.T / (n - p * q - 1)

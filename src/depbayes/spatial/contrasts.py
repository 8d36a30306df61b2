"""What is left of the measurements once the class means are integrated out."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from depbayes.arrays import Floats, log_determinant, solve_lower


@dataclass(frozen=True)
class Contrasts:
    """The matrices of restricted likelihood and of leaving one station out.

    Attributes
    ----------
    precision : (n, n)
        P = R⁻¹ − R⁻¹X R_B XᵀR⁻¹, of rank ν. MᵀPM is the scatter of the residuals.
    estimator : (Kq, n)
        R_B XᵀR⁻¹, which turns M into B̂.
    log_volume :
        log|R| + log|XᵀR⁻¹X|.
    """

    precision: Floats
    estimator: Floats
    coefficient_cov: Floats
    log_volume: float

    @classmethod
    def of(cls, factor: Floats, design: Floats) -> "Contrasts":
        """From the Cholesky factor of R, and X of full rank."""
        basis, triangle = np.linalg.qr(solve_lower(factor, design))
        spanned = solve_lower(factor, basis, transposed=True)
        precision = inverse_from_factor(factor)
        precision -= spanned @ spanned.T
        root = np.linalg.inv(triangle)
        log_volume = log_determinant(factor) + log_determinant(np.abs(triangle))
        return cls(precision, root @ spanned.T, root @ root.T, float(log_volume))

    @property
    def freedom(self) -> int:
        return len(self.precision) - len(self.estimator)


def inverse_from_factor(factor: Floats) -> Floats:
    """``(L Lᵀ)⁻¹`` from L, whose upper triangle must be zero."""
    triangle = lapack.dpotri(factor, lower=True)[0]
    inverse = np.add(triangle, triangle.T, order="C")
    np.fill_diagonal(inverse, triangle.diagonal())
    return np.asarray(inverse)

"""The separable field M = XB + E, with E ~ N(0, R ⊗ Σ): drawing it, and estimating B and Σ."""

from dataclasses import dataclass

import numpy as np

from depbayes.arrays import Floats, cholesky, solve_lower
from depbayes.spatial.network import Kriging, Network


@dataclass(frozen=True)
class Field:
    """The coefficients B, ``(..., Kq, T)``, and the temporal covariance Σ, ``(..., T, T)``."""

    coefficients: Floats
    temporal_cov: Floats

    @property
    def times(self) -> int:
        return int(self.coefficients.shape[-1])

    def mean_difference(self, kriging: Kriging) -> Floats:
        """d = BᵀGᵀx₀, ``(..., L, T)``: the first class's mean minus the second's."""
        return kriging.difference @ self.coefficients

    def separation(self, kriging: Kriging) -> Floats:
        """Δ = √(dᵀΣ⁻¹d), ``(..., L)``."""
        whitened = solve_lower(cholesky(self.temporal_cov), self.mean_difference(kriging).mT)
        return np.asarray(np.linalg.norm(whitened, axis=-2))


def simulate_field(
    network: Network, field: Field, rng: np.random.Generator, replicates: int
) -> Floats:
    """Training samples M, ``(replicates, n, T)``. More times leave the earlier ones unchanged."""
    normals = np.moveaxis(rng.standard_normal((field.times, replicates, network.size)), 0, -1)
    noise = network.factor @ normals @ cholesky(field.temporal_cov).T
    return network.design @ field.coefficients + noise


def estimate_field(network: Network, measurements: Floats, divisor: int | None = None) -> Field:
    """B̂ and Σ̂ from M ``(..., n, T)``. The default divisor, n, is the paper's maximum likelihood."""
    whitened = network.whitener @ measurements
    coefficients = network.coefficient_cov @ network.whitened_design.T @ whitened
    residuals = whitened - network.whitened_design @ coefficients
    return Field(coefficients, residuals.mT @ residuals / (divisor or network.size))

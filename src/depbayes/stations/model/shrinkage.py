"""The temporal covariance Σ: unstructured, AR(p), or shrunk from the first towards the second.

All three are one law, Σ ~ inverse Wishart(Ψ, d) with Ψ proportional to an AR(p) covariance:
Ψ = 0 and d = 0 leave Σ unstructured, and a huge d fixes it at the AR(p).
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.linalg import eigvalsh
from scipy.special import gammaln

from depbayes.arrays import Floats, cholesky, log_determinant
from depbayes.errors import InputError
from depbayes.spatial.temporal import fit_autoregression

Structure = Literal["auto", "unstructured", "ar", "shrunk"]

HIGHEST_ORDER = 4
_HUGE_DF = 1e7


@dataclass(frozen=True)
class TemporalPrior:
    """Σ ~ inverse Wishart(``scatter``, ``df``), and its deviance (BIC).

    ``order`` is that of the AR(p), or None if the target is the covariance within patches.
    """

    structure: Structure
    order: int | None
    scatter: Floats
    df: float
    deviance: float

    def __str__(self) -> str:
        if self.order is None:
            return "shrunk towards the covariance within patches"
        names = {"ar": "AR({})", "shrunk": "shrunk towards AR({})", "unstructured": "unstructured"}
        return names[self.structure].format(self.order)

    def covariance(self, scatter: Floats, df: int) -> Floats:
        """Σ̂, the inverse of the posterior mean of Σ⁻¹, given the residuals' scatter."""
        return (self.scatter + scatter) / (self.df + df)


def choose_temporal(
    scatter: Floats, df: int, structure: Structure = "auto", within_cov: Floats | None = None
) -> TemporalPrior:
    """The best-supported prior, given the scatter MᵀPM with ν = ``df``.

    The covariance within patches, ``within_cov``, is one more target to shrink towards.
    """
    if structure == "unstructured":
        return _require(_unstructured(scatter, df), df)
    autoregression = _autoregression(scatter, df, np.ones(len(scatter)))
    if structure == "ar":
        return autoregression
    # Each time may have a variance of its own, as rainfall has over the seasons.
    scaled = _autoregression(scatter, df, np.sqrt(scatter.diagonal()))
    options = [_shrunk(scatter, df, target) for target in (autoregression, scaled)]
    if within_cov is not None:
        cov = within_cov * np.linalg.solve(within_cov, scatter).trace() / (df * len(scatter))
        target = TemporalPrior("shrunk", None, cov, 1.0, _deviance(cov, df, parameters=1))
        options.append(_shrunk(scatter, df, target))
    if structure == "auto":
        options += [autoregression, scaled]
        if df >= len(scatter) + 2:  # With fewer, Σ̂⁻¹ has no mean.
            options.append(_unstructured(scatter, df))
    return min(options, key=lambda option: option.deviance)


def is_invertible(scatter: Floats, df: int) -> bool:
    """Whether an unstructured Σ̂ can be used: enough stations, and no time made of the others."""
    scales = np.sqrt(scatter.diagonal())
    return df >= len(scatter) and np.linalg.cond(scatter / np.outer(scales, scales)) < 1e11


def _deviance(cov: Floats, df: int, parameters: int) -> float:
    """The BIC of a covariance whose scale is the most likely one."""
    return float(df * (log_determinant(cholesky(cov)) + len(cov)) + parameters * np.log(df))


def _unstructured(scatter: Floats, df: int) -> TemporalPrior:
    times, deviance = len(scatter), np.inf
    if is_invertible(scatter, df):
        deviance = _deviance(scatter / df, df, times * (times + 1) // 2)
    return TemporalPrior("unstructured", 0, np.zeros_like(scatter), 0.0, deviance)


def _require(unstructured: TemporalPrior, df: int) -> TemporalPrior:
    times = len(unstructured.scatter)
    if df < times:
        raise InputError(
            f"An unstructured covariance over {times} times needs {times - df} more stations."
        )
    if np.isinf(unstructured.deviance):
        raise InputError(
            "An unstructured covariance is singular: one time is a combination of the others,"
            " such as their total. Leave it out."
        )
    return unstructured


def _autoregression(scatter: Floats, df: int, scales: Floats) -> TemporalPrior:
    """The AR(p) of the series over ``scales``, with p raised for as long as BIC falls."""
    times, outer = len(scatter), np.outer(scales, scales)
    fits: list[TemporalPrior] = []
    for order in range(min(HIGHEST_ORDER, (times - 1) // 2) + 1):
        process = fit_autoregression(scatter / df / outer, order)
        if np.prod(1 - process.partials**2) < 1e-9:  # It has no innovations, and so no inverse.
            break
        cov = process.covariance(times) * outer
        deviance = _deviance(cov, df, order + (times if np.ptp(scales) else 1))
        if fits and not deviance < fits[-1].deviance:
            break
        fits.append(TemporalPrior("ar", order, _HUGE_DF * cov, _HUGE_DF, deviance))
    return fits[-1]


def _shrunk(scatter: Floats, df: int, target: TemporalPrior) -> TemporalPrior:
    """Ψ = c · ``target``, with c and d from a grid of the marginal likelihood."""
    times, cov = len(scatter), target.scatter / target.df
    spectrum = np.maximum(eigvalsh(scatter, cov), 0)
    strength = times - 1 + np.geomspace(1, 100 * (times + df), 40)[:, None]
    scale = strength * np.geomspace(1e-3, 1.5, 120)
    halves = (strength - np.arange(times)) / 2
    normaliser = (gammaln(halves + df / 2) - gammaln(halves)).sum(axis=1, keepdims=True)
    # As a difference from the target's deviance, which has the penalty for its parameters.
    excess = (
        (strength + df) * np.log1p(spectrum / scale[..., None]).sum(axis=-1)
        + df * times * (np.log(scale / 2) - 1)
        - 2 * normaliser
    )
    row, column = np.unravel_index(excess.argmin(), excess.shape)
    deviance = target.deviance + excess[row, column] + np.log(df)
    return TemporalPrior(
        "shrunk", target.order, scale[row, column] * cov, strength[row, 0], deviance
    )

"""The Matérn parameters by restricted maximum likelihood (REML)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.spatial.distance import cdist, pdist
from scipy.special import expit, logit

from depbayes.arrays import Floats, cholesky, log_determinant
from depbayes.errors import InputError
from depbayes.spatial.correlation import Matern
from depbayes.spatial.gls import GLS
from depbayes.spatial.network import Network
from depbayes.spatial.pairs import Pairs

PARAMETERS = ("range", "smoothness", "nugget")
SMOOTHNESS_BOUNDS = (0.2, 4.0)
# The lower one keeps R invertible however smooth the correlation and close the stations.
NUGGET_BOUNDS = (1e-6, 0.999)
# A deviance is −2 log likelihood, so a change this small is no evidence of anything.
NEGLIGIBLE_DEVIANCE = 0.01
_STEP = 1e-6  # of a forward difference


def range_bounds(coordinates: Floats) -> tuple[float, float]:
    """Compute the shortest and the longest Matérn range that a network can identify.

    Parameters
    ----------
    coordinates : (n, d)

    Returns
    -------
    lower, upper : float
        A tenth of the median distance between neighbours, and ten times the network's width.
    """
    places = np.unique(coordinates, axis=0)
    if len(places) < 2:
        raise InputError("All the stations are at one place.")
    distances = cdist(places, places)
    width = distances.max()
    np.fill_diagonal(distances, np.inf)
    return float(np.median(distances.min(axis=1))) / 10, 10 * float(width)


def fit_range(network: Network, measurements: Floats) -> Matern:
    """Fit the Matérn range by REML, with Σ unstructured.

    Parameters
    ----------
    network : Network
        Its smoothness and nugget are kept, and its range is ignored.
    measurements : (n, T)
        One sample, with no gaps.

    Returns
    -------
    Matern
    """
    times = measurements.shape[1]
    if network.freedom < times:
        raise InputError(f"Fitting the range needs {times - network.freedom} more stations.")
    distances = cdist(network.coordinates, network.coordinates)

    def deviance(log_range: float) -> float:
        factor = cholesky(replace(network.correlation, range=np.exp(log_range)).among(distances))
        gls = GLS(factor, network.design)
        scatter = gls.fit(measurements)[1]
        value = gls.restricted_deviance(times, float(log_determinant(cholesky(scatter))))
        return 1e30 if np.isnan(value) else value

    grid = np.log(np.geomspace(*range_bounds(network.coordinates), num=9))
    best = int(np.argmin([deviance(log_range) for log_range in grid]))
    bracket = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    found = minimize_scalar(deviance, bounds=bracket, options={"xatol": 1e-3})
    return replace(network.correlation, range=float(np.exp(found.x)))


@dataclass(frozen=True)
class Known:
    """The Matérn parameters that are given.

    Parameters
    ----------
    range, smoothness, nugget : float, optional
        Each that is None is fitted.
    """

    range: float | None = None
    smoothness: float | None = None
    nugget: float | None = None

    def __post_init__(self) -> None:
        Matern(**{"range": 1.0} | self.values)  # refuses values that no Matérn has

    @property
    def values(self) -> dict[str, float]:
        """The given parameters, by name."""
        return {name: value for name, value in vars(self).items() if value is not None}


class RestrictedLikelihood:
    """REML for the correlation, given the shape of Σ; its scale is profiled out.

    A point holds the free ones of log range, log smoothness and logit nugget.

    Parameters
    ----------
    coordinates : (n, d)
    design : (n, Kq)
        X.
    times : int
        T.
    known : Known
        The parameters that are not free.
    """

    def __init__(self, coordinates: Floats, design: Floats, times: int, known: Known) -> None:
        self.design, self.times, self.known = design, times, known
        self.free = np.array([name not in known.values for name in PARAMETERS])
        self.limits = np.array([range_bounds(coordinates), SMOOTHNESS_BOUNDS, NUGGET_BOUNDS])
        self.bounds = np.vstack([np.log(self.limits[:2]), logit(self.limits[2])])[self.free]
        self.pairs = Pairs(coordinates)
        self._typical_distance = float(np.median(pdist(np.unique(coordinates, axis=0))))

    def correlation(self, point: Floats) -> Matern:
        """Turn a point into a correlation.

        Parameters
        ----------
        point : (free,)

        Returns
        -------
        Matern
        """
        full = np.zeros(3)
        full[self.free] = point
        fitted = map(float, (np.exp(full[0]), np.exp(full[1]), expit(full[2])))
        return Matern(**dict(zip(PARAMETERS, fitted, strict=True)) | self.known.values)

    def start(self, whitened: Floats) -> Floats:
        """Choose among a short, a middling and a long range, since the surface has plateaus.

        Parameters
        ----------
        whitened : (n, m)
            The data, as any Y with YYᵀ = E[MΣ⁻¹Mᵀ].

        Returns
        -------
        (free,)
            The point of least deviance.
        """
        guesses = [
            np.array([np.log(share * self._typical_distance), np.log(0.5), logit(nugget)])
            for share, nugget in ((0.08, 0.2), (0.4, 0.15), (2.0, 0.04))
        ]
        points = [np.clip(guess[self.free], *self.bounds.T) for guess in guesses]
        return np.asarray(min(points, key=lambda point: self.deviance(point, whitened)[0]))

    def improve(self, point: Floats, whitened: Floats) -> tuple[Floats, float]:
        """Find the optimum near a point.

        Parameters
        ----------
        point : (free,)
        whitened : (n, m)
            The data, as any Y with YYᵀ = E[MΣ⁻¹Mᵀ].

        Returns
        -------
        optimum : (free,)
        fall : float
            The fall in deviance on the way.
        """
        if not point.size:
            return point, 0.0
        visited: list[float] = []
        # L-BFGS takes a first step of unit curvature, and stops on a change relative to 1 or more.
        unit = self.times * len(self.design) / 10

        def objective(trial: Floats) -> tuple[float, Floats]:
            deviance, gradient = self.deviance(trial, whitened)
            visited.append(deviance)
            return (deviance - visited[0]) / unit, gradient / unit

        stop = {"ftol": 0.1 * NEGLIGIBLE_DEVIANCE / unit, "gtol": NEGLIGIBLE_DEVIANCE / unit}
        found = minimize(objective, point, jac=True, bounds=self.bounds, options=stop)
        return found.x, float(-found.fun * unit)

    def settle_on_bounds(self, point: Floats, whitened: Floats) -> tuple[Floats, dict[str, str]]:
        """Move each parameter that fits as well on its nearer bound there.

        The deviance flattens towards a bound, so an optimiser stops short of it.

        Parameters
        ----------
        point : (free,)
        whitened : (n, m)
            The data, as any Y with YYᵀ = E[MΣ⁻¹Mᵀ].

        Returns
        -------
        point : (free,)
        bounds : dict
            The name of each parameter that was moved, and "lower" or "upper".
        """
        reached = {}
        limit = self.deviance(point, whitened)[0] + NEGLIGIBLE_DEVIANCE
        for index, name in enumerate(np.array(PARAMETERS)[self.free]):
            side = int(np.abs(self.bounds[index] - point[index]).argmin())
            moved = np.where(np.arange(len(point)) == index, self.bounds[index, side], point)
            if self.deviance(moved, whitened)[0] <= limit:
                point, reached[str(name)] = moved, ("lower", "upper")[side]
        return point, reached

    def gls(self, point: Floats) -> GLS | None:
        """Set up generalised least squares at a point.

        Parameters
        ----------
        point : (free,)

        Returns
        -------
        GLS or None
            None where R is singular, which takes a nugget fixed at about 0.
        """
        return self._gls(self._at_knots(point))

    def deviance(self, point: Floats, whitened: Floats) -> tuple[float, Floats]:
        """Compute −2 log likelihood, up to a constant, and its gradient.

        Parameters
        ----------
        point : (free,)
        whitened : (n, m)
            The data, as any Y with YYᵀ = E[MΣ⁻¹Mᵀ].

        Returns
        -------
        deviance : float
        gradient : (free,)
        """
        values = self._at_knots(point)
        gls = self._gls(values)
        if gls is None:
            return 1e10, np.zeros_like(point)
        residuals = gls.precision @ whitened
        squares = np.vdot(residuals, whitened)
        weights = gls.precision - gls.df / squares * (residuals @ residuals.T)
        gradient = self.times * self._slopes(point, values) @ self.pairs.gradient(weights)
        return gls.restricted_deviance(self.times, self.times * np.log(squares)), gradient

    def _gls(self, values: Floats) -> GLS | None:
        gls = GLS(cholesky(self.pairs.matrix(values)), self.design)
        return None if np.isnan(gls.coefficient_cov[0, 0]) else gls

    def _slopes(self, point: Floats, values: Floats) -> Floats:
        """The derivative of the correlation's ``values`` at the knots in each free parameter."""
        moved = [self._at_knots(point + step) for step in _STEP * np.eye(len(point))]
        return (np.reshape(moved, (len(point), len(values))) - values) / _STEP

    def _at_knots(self, point: Floats) -> Floats:
        return self.correlation(point).between(self.pairs.knots)

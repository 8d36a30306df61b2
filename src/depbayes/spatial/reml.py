"""The Matérn parameters by restricted maximum likelihood (REML)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.spatial.distance import cdist, pdist
from scipy.special import expit, logit

from depbayes.arrays import Floats, cholesky, log_determinant, solve_lower
from depbayes.errors import InputError
from depbayes.spatial.contrasts import Contrasts
from depbayes.spatial.correlation import Matern
from depbayes.spatial.network import Network
from depbayes.spatial.pairs import Pairs

PARAMETERS = ("range", "smoothness", "nugget")
SMOOTHNESS_BOUNDS = (0.2, 4.0)
# The lower one keeps R invertible however smooth the correlation and close the stations.
NUGGET_BOUNDS = (1e-6, 0.999)
# A deviance is −2 log likelihood, so a change this small is no evidence of anything.
NEGLIGIBLE_DEVIANCE = 0.01


def range_bounds(coordinates: Floats) -> tuple[float, float]:
    """From a tenth of the usual distance between neighbours to ten times the network's width."""
    places = np.unique(coordinates, axis=0)
    if len(places) < 2:
        raise InputError("All the stations are at one place.")
    distances = cdist(places, places)
    width = distances.max()
    np.fill_diagonal(distances, np.inf)
    return float(np.median(distances.min(axis=1))) / 10, 10 * float(width)


def fit_range(network: Network, measurements: Floats) -> Matern:
    """The REML range for one complete sample ``(n, T)``, with Σ unstructured.

    The network's smoothness and nugget are kept, and its range is ignored.
    """
    times, width = measurements.shape[1], network.design.shape[1]
    if network.freedom < times:
        raise InputError(f"Fitting the range needs {times - network.freedom} more stations.")
    distances = cdist(network.coordinates, network.coordinates)
    columns = np.hstack([network.design, measurements])

    def deviance(log_range: float) -> float:
        factor = cholesky(replace(network.correlation, range=np.exp(log_range)).among(distances))
        whitened = solve_lower(factor, columns)
        # One factor holds those of XᵀR⁻¹X and of the residual scatter, on its diagonal.
        pivots = 2 * np.log(cholesky(whitened.T @ whitened).diagonal())
        value = times * (log_determinant(factor) + pivots[:width].sum())
        value += network.freedom * pivots[width:].sum()
        return 1e30 if np.isnan(value) else float(value)

    grid = np.log(np.geomspace(*range_bounds(network.coordinates), num=9))
    best = int(np.argmin([deviance(log_range) for log_range in grid]))
    bracket = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    found = minimize_scalar(deviance, bounds=bracket, options={"xatol": 1e-3})
    return replace(network.correlation, range=float(np.exp(found.x)))


@dataclass(frozen=True)
class Known:
    """The Matérn parameters that are given; each None is fitted."""

    range: float | None = None
    smoothness: float | None = None
    nugget: float | None = None

    def __post_init__(self) -> None:
        Matern(**{"range": 1.0} | self.values)  # refuses values that no Matérn has

    @property
    def values(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if value is not None}


class RestrictedLikelihood:
    """REML for the correlation, given the shape of Σ; its scale is profiled out.

    The data enter as ``whitened``, any ``(n, m)`` matrix Y with YYᵀ = E[MΣ⁻¹Mᵀ]. A point is the
    free ones of log range, log smoothness and logit nugget.
    """

    def __init__(self, coordinates: Floats, design: Floats, times: int, known: Known) -> None:
        self.design, self.times, self.known = design, times, known
        self.free = np.array([name not in known.values for name in PARAMETERS])
        self.limits = np.array([range_bounds(coordinates), SMOOTHNESS_BOUNDS, NUGGET_BOUNDS])
        self.bounds = np.vstack([np.log(self.limits[:2]), logit(self.limits[2])])[self.free]
        self.pairs = Pairs(coordinates)
        self._typical_distance = float(np.median(pdist(np.unique(coordinates, axis=0))))

    def correlation(self, point: Floats) -> Matern:
        full = np.zeros(3)
        full[self.free] = point
        fitted = map(float, (np.exp(full[0]), np.exp(full[1]), expit(full[2])))
        return Matern(**dict(zip(PARAMETERS, fitted, strict=True)) | self.known.values)

    def start(self, whitened: Floats) -> Floats:
        """The best of a short, a middling and a long range, since the surface has plateaus."""
        guesses = [
            np.array([np.log(share * self._typical_distance), np.log(0.5), logit(nugget)])
            for share, nugget in ((0.08, 0.2), (0.4, 0.15), (2.0, 0.04))
        ]
        points = [np.clip(guess[self.free], *self.bounds.T) for guess in guesses]
        return np.asarray(min(points, key=lambda point: self.deviance(point, whitened)[0]))

    def improve(self, point: Floats, whitened: Floats) -> tuple[Floats, float]:
        """The optimum near ``point``, and the fall in deviance on the way."""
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
        """Move each parameter that fits as well on its nearer bound there, and name it.

        The deviance flattens towards a bound, so an optimiser stops short of it.
        """
        reached = {}
        limit = self.deviance(point, whitened)[0] + NEGLIGIBLE_DEVIANCE
        for index, name in enumerate(np.array(PARAMETERS)[self.free]):
            side = int(np.abs(self.bounds[index] - point[index]).argmin())
            moved = np.where(np.arange(len(point)) == index, self.bounds[index, side], point)
            if self.deviance(moved, whitened)[0] <= limit:
                point, reached[str(name)] = moved, ("lower", "upper")[side]
        return point, reached

    def contrasts(self, point: Floats) -> Contrasts | None:
        """None where R is singular, which takes a nugget fixed at about 0."""
        factor = cholesky(self.pairs.matrix(self._at_knots(point)))
        return None if np.isnan(factor[0, 0]) else Contrasts.of(factor, self.design)

    def deviance(self, point: Floats, whitened: Floats) -> tuple[float, Floats]:
        """−2 log likelihood up to a constant, and its gradient."""
        contrasts = self.contrasts(point)
        if contrasts is None:
            return 1e10, np.zeros_like(point)
        residuals = contrasts.precision @ whitened
        squares = np.vdot(residuals, whitened)
        value = contrasts.log_volume + contrasts.freedom * np.log(squares)
        weights = contrasts.precision - (contrasts.freedom / squares * residuals) @ residuals.T
        gradient = self._slopes(point) @ self.pairs.gradient(weights)
        return self.times * float(value), self.times * gradient

    def _slopes(self, point: Floats) -> Floats:
        """The derivative of the correlation at each knot in each free parameter."""
        slopes = np.empty((len(point), len(self.pairs.knots)))
        for slope, step in zip(slopes, 1e-4 * np.eye(len(point)), strict=True):
            slope[:] = (self._at_knots(point + step) - self._at_knots(point - step)) / 2e-4
        return slopes

    def _at_knots(self, point: Floats) -> Floats:
        return self.correlation(point).between(self.pairs.knots)

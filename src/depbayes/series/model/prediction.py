"""Predicting y in the last rows of a series, whichever of their cells are known."""

from dataclasses import dataclass, replace

import numpy as np

from depbayes.arrays import Bools, Floats
from depbayes.errors import InputError
from depbayes.series.model.kalman import VARParameters, observed_length, smooth_cells, smooth_target
from depbayes.series.model.learned import BayesianVAR
from depbayes.series.model.mixture import Mixture
from depbayes.series.model.settings import complete_runs
from depbayes.series.model.transforms import IDENTITY, Transform

MAX_EDGE_ROWS, MAX_FILLED_CELLS = 5_000, 4_000
MOST_DRAWS, FEWEST_DRAWS = 4_000, 400
WORK_BUDGET, MAX_WORK = 5e9, 2e11  # in rough floating-point operations
CHUNK_FLOATS = 1e7
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(48)
NODE_WEIGHTS /= NODE_WEIGHTS.sum()
SHOCK_SHARES = (0.7, 0.3)  # of the likelier reading of a shock, and of the other
EXPLOSIVE_ROOT = 1.005  # Trending levels have a root within sampling error of 1, on either side.
EXPLODED = 1e100  # the scale of a draw that has exploded, in units of the noise


@dataclass(frozen=True)
class Prediction:
    """Per row: the mean, the noise variance about it, and the whole predictive distribution.

    All three are of y after the ``transform``. `point` and `summary` are in y's own units.
    """

    mean: Floats
    noise: Floats
    distribution: Mixture | None = None
    transform: Transform = IDENTITY
    linear_above: Floats | float = np.inf  # as in `Transform.invert`
    blend: "tuple[Floats, Prediction] | None" = None  # the weights of a second model, and its own
    grows: Bools | bool = False  # whether y is nearly certain to pass its record, in logarithms
    closed: Bools | bool = False  # whether y is 0 in the row's season, as sunshine is at night

    @property
    def point(self) -> Floats:
        """exp of a Student t has no mean, so this is the mean under normal noise."""
        values = self.mean + NODES[:, None] * np.sqrt(self.noise)
        # A square's mean needs only these two moments, and clipping each value would raise it.
        free = replace(self.transform, lowest=-np.inf) if self.transform.power == 0.5 else None
        own = NODE_WEIGHTS @ (free or self.transform).invert(values, self.linear_above)
        own = np.maximum(own, self.transform.lowest)
        own = own + self.blend[0] * (self.blend[1].point - own) if self.blend else own
        return np.where(self.closed, 0, own)

    def summary(self, level: float) -> Floats:
        """The point, and the lower and upper end of the interval, ``(rows, 3)``."""
        point, (lower, upper) = self.point, np.where(self.closed, 0, self._ends(level))
        if self.transform.is_whole:
            lower, upper = np.fmin(lower.round(), np.floor(point)), upper.round()
        if self.transform.lowest == 0:  # Nearly all the probability may be at 0.
            upper = np.fmax(upper, point)
        return np.column_stack([point, lower, upper])

    def _ends(self, level: float) -> Floats:
        assert self.distribution is not None
        own = self.transform.invert(np.array(self.distribution.interval(level)), self.linear_above)
        ends = own + self.blend[0] * (self.blend[1]._ends(level) - own) if self.blend else own
        # Smoothing damps growth, and must not rule out that steady growth goes on.
        return np.array([ends[0], np.where(self.grows & (own[1] > ends[1]), own[1], ends[1])])

    @property
    def first_spread(self) -> float:
        """The width of one noise deviation either side of the first row's mean, in y's units."""
        ends = self.transform.invert(self.mean[0] + np.sqrt(self.noise[0]) * np.array([-1, 1]))
        return float(np.ptp(ends)) + 1e-300

    def after_shock(self, blanked: "Prediction", is_lone_zero: bool) -> "Prediction":
        """Mixed with a copy about the mean that ignores the shock. The mean is the likelier one's.

        Most shocks last, but a lone zero is more often a closure or a missing report.
        """
        means = (blanked.mean, self.mean) if is_lone_zero else (self.mean, blanked.mean)
        if mixture := self.distribution:
            weights = np.hstack([share * mixture.weights for share in SHOCK_SHARES])
            centres = np.hstack([mixture.centres + (mean - self.mean)[:, None] for mean in means])
            mixture = Mixture(weights, centres, np.tile(mixture.scales, 2), mixture.df)
        return replace(self, mean=means[0], distribution=mixture)

    def rescaled(self, shift: Floats | float, factor: Floats | float) -> "Prediction":
        """Of ``shift + factor · y``, for a prediction that has no transform yet."""
        distribution = self.distribution and self.distribution.rescaled(shift, factor)
        return Prediction(shift + factor * self.mean, factor**2 * self.noise, distribution)


@dataclass(frozen=True)
class _Edge:
    """The rows from the last p complete ones to the end. Earlier rows add nothing given those."""

    path: Floats  # in the model's units, (rows, q)
    first_time: int
    noise_factors: Floats  # for the rows after those p

    @classmethod
    def of(cls, model: BayesianVAR, series: Floats, known: int) -> "_Edge":
        order = model.layout.order
        ends = np.flatnonzero(complete_runs(series[:known]) >= max(order, 1))
        if not len(ends):
            raise InputError(f"No {max(order, 1)} consecutive rows are free of gaps.")
        start = int(ends[-1]) + 1
        if len(series) - start > MAX_EDGE_ROWS:
            raise InputError(
                f"{len(series) - start:,} rows follow the last complete ones, "
                f"and the limit is {MAX_EDGE_ROWS:,}."
            )
        steps = np.maximum(np.arange(start, len(series)) - len(model.series), 0)
        factors = model.noise_ahead(int(steps.max(initial=0)) + 1)[steps]
        return cls(model.units.to_model(series[start - order :]), start - order, factors)


def predict(
    model: BayesianVAR,
    series: Floats,
    known: int,
    draws: int = MOST_DRAWS,
    errors: Floats | None = None,
) -> Prediction:
    """y in the rows of ``series``, ``(n, q)`` with NaN for gaps, after the first ``known``.

    The mean is that of the VAR with the posterior mean coefficients. It is the predictive mean
    for one row with all of x. Far ahead, powers of Student t coefficients have no mean.

    The distribution takes up to ``draws`` draws, and is left out for 0. If some of the cells in
    those rows are estimates, ``errors`` has draws of their errors, ``(draws, n − known, q)``.
    """
    edge, rows = _Edge.of(model, series, known), len(series) - known
    shift, scale = model.units.centres[-1], model.units.scales[-1]
    is_next = known == len(model.series) and len(edge.noise_factors) == 1
    if is_next and errors is None and not np.isnan(series[-1, :-1]).any():
        exact = model.next_distribution(series[-1:, :-1], series[:-1])
        return Prediction(exact.mean, model.y_posterior.noise_cov[0] * scale**2, exact)
    estimate = _not_explosive(_estimate(model), model, edge)
    with np.errstate(over="ignore", invalid="ignore"):
        smoothed = smooth_target(estimate, edge.path[None], edge.first_time, edge.noise_factors)
    mean, noise = (values[0, -rows:] for values in smoothed)
    if not (np.isfinite(mean) & (noise < EXPLODED**2)).all():
        raise InputError("The fit is explosive, and this many rows ahead its predictions overflow.")
    distribution = _over_draws(model, edge, draws, errors)[-rows:] if draws else None
    return Prediction(mean, noise, distribution).rescaled(shift, scale)


def fill(model: BayesianVAR, series: Floats, draws: int) -> tuple[int, Floats]:
    """The row where the edge of ``series`` starts, and the rows from there without their gaps.

    These are ``(1 + draws, rows, q)``: the expected values, and then draws of them.
    """
    edge = _Edge.of(model, series, len(series))
    missing = np.isnan(edge.path)
    if missing.sum() > MAX_FILLED_CELLS:
        raise InputError(
            f"{missing.sum():,} cells are empty after the last complete rows, and the limit "
            f"is {MAX_FILLED_CELLS:,}."
        )
    normals = np.zeros((missing.sum(), 1 + draws))
    normals[:, 1:] = np.random.default_rng(1).standard_normal((len(normals), draws))
    paths = np.tile(edge.path, (1 + draws, 1, 1))
    estimate, factors = _estimate(model), edge.noise_factors
    cells = smooth_cells(estimate, edge.path[None], edge.first_time, factors, normals)[0]
    paths[:, missing] = cells[0].T
    return edge.first_time, model.units.from_model(paths)


def _estimate(model: BayesianVAR) -> VARParameters:
    """The posterior mean, as a single draw."""
    return VARParameters(*(field[None] for field in vars(model.model_parameters).values()))


def _not_explosive(parameters: VARParameters, model: BayesianVAR, edge: _Edge) -> VARParameters:
    """With every root scaled down, if the estimate's largest is explosive, until that is not.

    The intercepts keep the first step as it was, so the latest growth goes on but does not rise.
    """
    if model.settings.is_flat or (excess := model.largest_root / EXPLOSIVE_ROOT) <= 1:
        return parameters
    order, dimension = parameters.order, edge.path.shape[1]
    lags = parameters.lags / excess ** np.repeat(np.arange(1, order + 1), dimension)
    lost = (parameters.lags - lags) @ edge.path[:order][::-1].reshape(-1, 1)
    return replace(parameters, lags=lags, intercepts=parameters.intercepts + lost)


def _over_draws(model: BayesianVAR, edge: _Edge, most: int, errors: Floats | None) -> Mixture:
    """One normal per parameter draw. The seed is fixed, so the same data give the same answer."""
    count, chunk = _draw_plan(edge.path, model.layout.order, most)
    rng, chunks = np.random.default_rng(0), []
    with np.errstate(over="ignore", invalid="ignore"):
        for done in range(0, count, chunk):
            size, paths = min(chunk, count - done), edge.path[None]
            if errors is not None:
                paths = np.repeat(paths, size, axis=0)
                moves = errors[done : done + size, :, model.units.sources] / model.units.scales
                paths[:, -errors.shape[1] :] += moves
            parameters = _not_explosive(model.draw_parameters(rng, size), model, edge)
            chunks.append(smooth_target(parameters, paths, edge.first_time, edge.noise_factors))
        means, variances = (np.vstack(parts).T for parts in zip(*chunks, strict=True))
        is_finite = (np.abs(means) < EXPLODED) & (variances > 0) & (variances < EXPLODED**2)
    return Mixture(
        weights=np.full(means.shape, 1 / count),
        centres=np.where(is_finite, means, 0.0),
        scales=np.sqrt(np.where(is_finite, variances, EXPLODED**2)),
        df=np.full((len(means), 1), np.inf),
    )


def _draw_plan(path: Floats, order: int, most: int) -> tuple[int, int]:
    """How many draws the path's size allows, and how many fit in memory at once."""
    dimension, missing = path.shape[1], np.isnan(path)
    end = max(order, observed_length(missing))
    states = np.convolve(missing.sum(axis=1), np.ones(max(order, 1)))[order:end]
    sizes, ahead = states + dimension, len(path) - end
    work = np.sum(3e3 + 6 * dimension * sizes**2) + 6 * order**2 * dimension**3
    work += ahead * (1e3 + ahead + 20 * (order + 1) * dimension**2)
    if work * FEWEST_DRAWS > MAX_WORK:
        raise InputError(
            f"Intervals for {len(path) - order:,} rows of {dimension} series with this many "
            "unknown cells are past the limit. Predict fewer rows, or use fewer series."
        )
    floats = 3 * states @ states + 8 * (sizes.max(initial=0) ** 2 + order * dimension**2 + ahead)
    count = min(most, max(int(WORK_BUDGET / work), FEWEST_DRAWS))
    return count, 1 + int(CHUNK_FLOATS / floats)

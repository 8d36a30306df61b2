"""The VAR that learns its lag order and shrinkage from the series: the model behind `nowcast`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from depbayes.arrays import Bools, Floats, Ints
from depbayes.errors import InputError
from depbayes.series.model.conjugate import EquationPosterior, Regression
from depbayes.series.model.design import RowLayout, RowSums
from depbayes.series.model.gaps import is_complete
from depbayes.series.model.kalman import VARParameters
from depbayes.series.model.mixture import Mixture
from depbayes.series.model.settings import Settings, complete_runs, usable_counts
from depbayes.series.model.shrinkage import PriorGrid, prior_grid
from depbayes.series.model.units import Units
from depbayes.series.model.volatility import NAMED_SHOCK, VariancePaths, variance_paths
from depbayes.var.process import VARProcess

DEFAULTS = Settings()


class ConstantColumnError(InputError):
    column: int
    reason: str  # words that follow its name


@dataclass(frozen=True)
class BayesianVAR:
    """The posterior. Methods take and return the original units, unless they say otherwise."""

    series: Floats  # in the model's units, (n, q)
    units: Units
    layout: RowLayout
    settings: Settings
    y_paths: VariancePaths
    y_posterior: EquationPosterior
    cell_variances: Floats  # above 0 for the cells that are estimates, in the model's units

    @cached_property
    def x_paths(self) -> VariancePaths:
        return variance_paths(_observed(self.series, self.cell_variances), "x", self.settings)

    @cached_property
    def x_posterior(self) -> EquationPosterior | None:
        """Fitted on demand: the next y, given all of x, does not need it."""
        layout = self.layout
        if layout.dimension == 1:
            return None
        rows, paths = layout.rows(self.series), self.x_paths
        sums = RowSums.of(rows, paths.fitted)
        # Estimates lack the noise that real values have.
        complete = is_complete(rows)
        lacking = np.exp(-paths.fitted[:, complete]) @ self.cell_variances[complete]
        sums.products[:, layout.current, layout.current] += lacking
        return _fit_equation(
            prior_grid(layout, self.settings, "x"), sums, np.ones(layout.width), paths
        )

    def noise_ahead(self, steps: int) -> Floats:
        """The factor on the noise covariance in each of the next rows, ``(steps,)``."""
        factors = self.y_posterior.path_weights @ self.y_paths.ahead(steps)
        if steps > 1 and self.x_posterior:
            factors = (factors + self.x_posterior.path_weights @ self.x_paths.ahead(steps)) / 2
        factors *= np.resize(self._seasonal / self._seasonal[0], steps)
        return factors

    @property
    def _seasonal(self) -> Floats:
        """y's seasonal factors on the variance in the next cycle. x's noise follows them too."""
        return self.y_paths.seasonal ** (1 - self.y_posterior.path_weights[:1])

    @property
    def shock_weights(self) -> Floats:
        """Each row's weight for its own size, ``(n,)``, where the evidence is for discounting."""
        weights = np.ones(len(self.series))
        if self.y_posterior.discounts_shocks:
            weights = 1 / self.y_paths.shocks
        if self.x_posterior and self.x_posterior.discounts_shocks:
            weights = np.minimum(weights, 1 / self.x_paths.shocks)
        return weights

    @property
    def latest_shocks(self) -> Ints:
        """The shocks in y with which the series ends, if the evidence is for discounting them."""
        is_shock = (self.y_paths.shocks >= NAMED_SHOCK) & self.y_posterior.discounts_shocks
        return np.arange(len(is_shock) - is_shock[::-1].argmin(), len(is_shock))

    def predict_next(self, x: Floats, history: Floats | None = None) -> tuple[Floats, Floats]:
        """The next y's mean and deviation, for each alternative row of ``x``, ``(m, q − 1)``.

        The lags are the series' last rows, or those of ``history`` (oldest first).
        """
        mean, deviation = self.y_posterior.moments(self._next_regressors(x, history))
        scale = self.units.scales[-1]
        return self.units.centres[-1] + scale * mean, abs(scale) * deviation

    def next_distribution(self, x: Floats, history: Floats | None = None) -> Mixture:
        """The whole predictive distribution, exactly."""
        mixture = self.y_posterior.predictive(self._next_regressors(x, history))
        return mixture.rescaled(self.units.centres[-1], self.units.scales[-1])

    @property
    def parameters(self) -> VARParameters:
        """The posterior mean coefficients and the noise covariance of the next row."""
        return self.units.to_user(self.model_parameters)

    @cached_property
    def model_parameters(self) -> VARParameters:
        y = self.y_posterior.estimate()
        if self.settings.is_flat:  # Σ̂ has one divisor throughout: that of the equations for x.
            df = self.y_posterior.df
            y = replace(y, noise_cov=y.noise_cov * df / (df + self.layout.dimension - 1))
        return self._join(self.x_posterior.estimate() if self.x_posterior else None, y)

    def draw_parameters(self, rng: np.random.Generator, count: int) -> VARParameters:
        """Posterior draws, in the model's units."""
        x = self.x_posterior.draw(rng, count) if self.x_posterior else None
        return self._join(x, self.y_posterior.draw(rng, count))

    @cached_property
    def largest_root(self) -> float:
        parameters = self.model_parameters
        coefficients = np.hstack([parameters.intercepts[:, :1], parameters.lags])
        return VARProcess(coefficients, parameters.noise_cov).spectral_radius

    def y_equation(self) -> tuple[Floats, Floats]:
        """Posterior mean and deviation of y's coefficients on the seasons, x and the lags."""
        layout, units = self.layout, self.units
        # A coefficient is the prediction at a unit vector of the user's regressors.
        rows = np.zeros((layout.width, layout.width))
        rows[: layout.season] = -layout.spread(units.centres / units.scales, seasonal=0.0)
        rows[: layout.season, : layout.season] = np.eye(layout.season)
        for columns in (layout.current, *layout.lags):
            rows[columns[units.sources], columns] = 1 / units.scales
        shifts = units.centres[-1] * (np.arange(layout.width - 1) < layout.season)
        mean, deviation = self.y_posterior.moments(rows[:-1, :-1], with_noise=False)
        return shifts + units.scales[-1] * mean, abs(units.scales[-1]) * deviation

    @property
    def fitted_rows(self) -> Bools:
        return complete_runs(self.series) > self.layout.order

    def _next_regressors(self, x: Floats, history: Floats | None) -> Floats:
        layout = self.layout
        past = self.series if history is None else self.units.to_model(history)
        lags = past[::-1][: layout.order]
        if len(lags) < layout.order or np.isnan(lags).any():
            raise InputError(f"The last {layout.order} rows must be there, without gaps.")
        rows = np.zeros((len(x), layout.width))
        rows[:, len(self.series) % layout.season] = 1
        rows[:, layout.current] = self.units.to_model(np.column_stack([x, np.zeros(len(x))]))
        rows[:, layout.lags] = lags
        return rows[:, :-1]

    def _join(self, x: Regression | None, y: Regression) -> VARParameters:
        """Substitute the equations for x into the one for y."""
        layout = self.layout
        coefficients, cov = y.coefficients[..., layout.past, :], y.noise_cov
        if x is not None:
            slopes = y.coefficients[..., layout.current[:-1], :]
            x_cov = x.noise_cov * self._seasonal[0]
            through_x, cross = x.coefficients @ slopes, x_cov @ slopes
            coefficients = np.concatenate([x.coefficients, coefficients + through_x], axis=-1)
            cov = np.block([[x_cov, cross], [cross.mT, cov + slopes.mT @ cross]])
        intercepts, lags = np.split(coefficients.mT, [layout.season], axis=-1)
        return VARParameters(intercepts, lags, cov)


def fit_learned(
    series: Floats,
    settings: Settings = DEFAULTS,
    names: Sequence[str] | None = None,
    cell_variances: Floats | float = 0.0,
) -> BayesianVAR:
    """Fit ``series``, ``(n, q)`` with y last and NaN for gaps. ``names`` are for messages.

    ``cell_variances``, ``(n, q)``, is not zero where a predictor's value is an estimate.
    """
    names = names or [str(column) for column in range(series.shape[1])]
    layout = choose_layout(series, settings, names)
    units = Units.of(series)
    rough = units.to_model(series)
    variances = np.broadcast_to(cell_variances, series.shape)[:, units.sources]
    paths = variance_paths(_observed(rough, variances), "y", settings)
    sums = RowSums.of(layout.rows(rough), paths.fitted)
    if not sums.has_every_season(layout):
        raise InputError(f"Some of the {layout.season} seasons have no row free of gaps.")
    scales = sums.noise_scales(layout)
    if np.isinf(scales).any():
        column = int(units.sources[np.flatnonzero(np.isinf(scales))[-1]])
        apart = ", apart from its seasonal pattern" if layout.season > 1 else ""
        reason = f"is constant in the rows that can be fitted{apart}"
        error = ConstantColumnError(f"Column '{names[column]}' {reason}.")
        error.column, error.reason = column, reason
        raise error
    priors, units = prior_grid(layout, settings, "y"), replace(units, scales=units.scales * scales)
    posterior = _fit_equation(priors, sums, layout.spread(scales), paths)
    variances = variances / units.scales**2
    return BayesianVAR(rough / scales, units, layout, settings, paths, posterior, variances)


def choose_layout(series: Floats, settings: Settings, names: Sequence[str]) -> RowLayout:
    """The greatest order that the rows support, or the reason why they support none."""
    length, dimension = series.shape
    settings.check_size(length, dimension)
    usable = usable_counts(series, settings.order_limit)[-1]
    order, needed = settings.least_order, settings.rows_needed(dimension)
    if usable[order] < needed:
        gaps = np.isnan(series).sum(axis=0)
        cause = f" Column '{names[gaps.argmax()]}' has the most gaps: {gaps.max()}."
        raise InputError(
            f"Too few rows: the fit needs {needed} that are complete and follow {order} complete "
            f"row(s), and there are {usable[order]}.{cause if gaps.any() else ''}"
        )
    return RowLayout(dimension, settings.greatest_order(usable), settings.season)


def _observed(series: Floats, cell_variances: Floats) -> Floats:
    """``series`` without its backcasts, after which the first real value would seem a shock."""
    return np.where(cell_variances > 0, np.nan, series)


def _fit_equation(
    priors: PriorGrid, sums: RowSums, scales: Floats, paths: VariancePaths
) -> EquationPosterior:
    posterior = EquationPosterior.fit(priors, sums, scales, paths.expected[:, -1])
    if not posterior.is_sound:
        advice = "Use the learned prior" if priors.is_flat else "Try logarithms"
        raise InputError(f"The series and their lags are collinear to within rounding. {advice}.")
    return posterior

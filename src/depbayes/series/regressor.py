"""The learned VAR as a scikit-learn regressor."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from depbayes.arrays import Floats, Ints
from depbayes.errors import InputError
from depbayes.series.checks import checked_choices
from depbayes.series.diagnostics import describe_fit, fit_warnings, gap_counts
from depbayes.series.fit import SUMMARY, SeriesFit, summary_table
from depbayes.series.options import ModelOptions
from depbayes.series.panel import Panel, checked_numeric
from depbayes.series.timeline import as_times, counts_time, even_grid, is_dated, time_labels

# Infinities are refused later, by column and row.
_NUMBERS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": False}


class VARRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Predict y from the current X and the past of both, with a Bayesian vector autoregression.

    Rows are consecutive periods, oldest first, and NaN is a gap. The rows given to `predict`
    continue those given to `fit`. If the index holds periods, dates, date strings or years, rows
    are placed by their times instead, and a skipped period is a gap. y may then be quarterly or
    annual among faster predictors, and each row gets the prediction for its quarter or year.

    Parameters
    ----------
    lags : int, optional
        The lag order. By default the orders from 0 to `max_lags` are averaged, and a short series
        with no predictors is also averaged with exponential smoothing.
    max_lags : int, optional
        The greatest order. By default 4, or one more than the season; less for a short series.
    prior : {"learned", "flat"}
        Learn the shrinkage from the data, or use none: least squares, which needs `lags`.
    season : int, optional
        The number of periods in a seasonal cycle, or 1 for none. By default the index gives it,
        and whether to use it, a week of hours or a year of days is learned.
    pattern : {"learned", "fixed", "drifting"}
        Whether each season has one intercept, or the seasonal pattern follows the latest cycles.
    log : bool or list of str, optional
        Model the logarithm of every series, of none, or of those named. By default this is
        learned. Predictions are in y's own units. Unnamed series are "x0", "x1", … and "y".
    keep_shocks : bool, default False
        Give outlying periods their full weight.

    Attributes
    ----------
    equation_ : DataFrame
        Posterior mean and standard deviation of y's coefficients on the current X and the lags.
    coefficients_ : DataFrame
        The VAR's posterior mean coefficients, with one column for each series' equation.
    noise_cov_ : DataFrame
        The estimate of Σ for the next period.
    lag_weights_, prior_weights_ : Series
        The weight of each lag order, and of each prior, in y's equation.
    logged_ : list of str
        The series that are modelled in logarithms.
    season_ : int
        The length of the season that is used, or 1.
    shocks_ : Series
        The weight that each shock kept, by time.
    largest_root_ : float
        The modulus of the VAR's largest root. Predictions scale down one above 1.005.
    rows_lost_to_gaps_ : int
        The rows left out of the fit because they or their lags have a gap.
    """

    def __init__(
        self,
        lags: int | None = None,
        *,
        max_lags: int | None = None,
        prior: str = "learned",
        season: int | None = None,
        pattern: str = "learned",
        log: bool | str | Sequence[str] | None = None,
        keep_shocks: bool = False,
    ) -> None:
        self.lags = lags
        self.max_lags = max_lags
        self.prior = prior
        self.season = season
        self.pattern = pattern
        self.log = log
        self.keep_shocks = keep_shocks

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the series.

        Parameters
        ----------
        X : array-like of shape (n, m), or None
            The predictors; None for an autoregression of y alone.
        y : array-like of shape (n,)
            The target.

        Returns
        -------
        VARRegressor
            This estimator.
        """
        options = ModelOptions.checked(self.get_params())
        panel = Panel.of(self._training_frame(X, y), asked=True)
        self._fit = fit = SeriesFit.of(panel, checked_choices(panel, options, allow_leak=True))
        self.equation_ = fit.equation
        self.coefficients_ = fit.coefficients
        self.noise_cov_ = fit.noise_cov
        self.lag_weights_ = fit.lag_weights
        self.prior_weights_ = fit.prior_weights
        self.logged_ = fit.logged
        self.season_ = fit.form.period
        self.shocks_ = fit.shocks
        self.largest_root_ = fit.var.largest_root
        self.rows_lost_to_gaps_ = gap_counts(fit)[1]
        return self

    def predict(self, X: Any) -> Floats:
        """Predict y in the periods after the training rows.

        Parameters
        ----------
        X : array-like of shape (k, m)
            Their predictors, with NaN where one is not known. Every row informs every prediction.

        Returns
        -------
        ndarray of shape (k,)
            The predictive means.
        """
        panel, positions = self._continued(X)
        return self._fit.predict(panel, draws=0).point[positions]

    def predict_interval(self, X: Any, level: float = 0.9) -> pd.DataFrame:
        """As `predict`, with an interval that allows for the uncertainty of the parameters.

        Parameters
        ----------
        X : array-like of shape (k, m)
            The predictors, with NaN where one is not known.
        level : float, default 0.9
            The probability of each interval.

        Returns
        -------
        DataFrame
            ``mean, lower, upper``, with a row for each of ``X``.
        """
        panel, positions = self._continued(X)
        values = self._fit.predict(panel).summary(level)[positions]
        times = panel.zoned_times[panel.known + positions]
        return pd.DataFrame(values, X.index if isinstance(X, pd.DataFrame) else times, SUMMARY)

    def forecast(self, steps: int, level: float = 0.9) -> pd.DataFrame:
        """As `predict_interval`, for the periods after the training rows, with no X known.

        Parameters
        ----------
        steps : int
            The number of y's periods.
        level : float, default 0.9
            The probability of each interval.

        Returns
        -------
        DataFrame
            ``mean, lower, upper``, by time.
        """
        check_is_fitted(self)
        if steps < 1:
            raise InputError(f"steps must be at least 1, not {steps}.")
        panel = self._fit.panel.extended(steps)
        return summary_table(self._fit.predict(panel), panel, level).tail(steps)

    def summary(self) -> str:
        """Describe the fit.

        Returns
        -------
        str
            What was learned, the rows used, the shocks, and any reason for distrust.
        """
        check_is_fitted(self)
        return "\n".join(describe_fit(self._fit) + fit_warnings(self._fit))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _training_frame(self, X: Any, y: Any) -> pd.DataFrame:
        if y is None:
            raise InputError("VARRegressor requires y to be passed, but the target y is None.")
        values = column_or_1d(checked_numeric(y), dtype=np.float64, warn=True)
        X, fewest = (np.empty((len(values), 0)), 0) if X is None else (checked_numeric(X), 1)
        x = validate_data(self, X, ensure_min_samples=2, ensure_min_features=fewest, **_NUMBERS)
        if len(x) != len(values):
            raise InputError(f"X has {len(x)} rows and y has {len(values)}.")
        names = list(getattr(self, "feature_names_in_", [f"x{i}" for i in range(x.shape[1])]))
        if hasattr(self, "feature_names_in_"):
            _warn_of_clocks(names, x)
        target = y.name if isinstance(getattr(y, "name", None), str) else "y"
        target += "_target" * (target in names)
        return pd.DataFrame(np.column_stack([x, values]), _shared_index(X, y), [*names, target])

    def _continued(self, X: Any) -> tuple[Panel, Ints]:
        """The training rows and ``X`` as one panel, and which prediction each row of ``X`` gets."""
        check_is_fitted(self)
        # scikit-learn takes an array with no columns, but fails on such a frame.
        x = X.to_numpy() if isinstance(X, pd.DataFrame) and X.columns.empty else checked_numeric(X)
        x = validate_data(self, x, reset=False, ensure_min_features=0, **_NUMBERS)
        fitted = self._fit.panel
        past, times = fitted.frame, getattr(X, "index", None)
        rows = len(past) + np.arange(len(x))
        grid: pd.Index = pd.RangeIndex(len(past) + len(x))
        if is_dated(past.index) and times is not None and is_dated(times):
            times = as_times(times)
            if fitted.zone and getattr(times, "tz", None):
                times = pd.DatetimeIndex(times).tz_convert(fitted.zone).tz_localize(None)
            _check_follows(times, past.index)
            grid, placed = even_grid(past.index.append(times))
            if placed[len(past) - 1] != len(past) - 1:
                raise InputError("The times of X fall between the periods that were fitted.")
            rows = placed[len(past) :]
        elif is_dated(past.index):
            grid = even_grid(past.index, extra=len(x))[0]
        values = np.full((len(grid), past.shape[1]), np.nan)
        values[: len(past)], values[rows, :-1] = past, x
        panel = Panel.of(pd.DataFrame(values, grid, past.columns), spans=fitted.spans)
        positions = (rows + panel.lead_in) // panel.frequencies.rows - panel.known
        if positions.min() < 0:
            raise InputError(f"X must come after {panel.times[panel.known - 1]}, which was fitted.")
        return panel, positions


def _shared_index(X: Any, y: Any) -> pd.Index | None:
    indexes = [data.index for data in (X, y) if isinstance(data, pd.DataFrame | pd.Series)]
    dated = [as_times(index) for index in indexes if is_dated(index)]
    if len(dated) == 2 and not dated[0].equals(dated[1]):
        raise InputError("X and y have different times in their indexes.")
    return next(iter(dated + indexes), None)


def _check_follows(times: pd.Index, fitted: pd.Index) -> None:
    kinds = {index.dtype.kind.replace("i", "f") for index in (times, fitted)}
    if len(kinds) > 1 or (isinstance(times, pd.PeriodIndex) and times.dtype != fitted.dtype):
        raise InputError(f"The times of X are {times.dtype}, and those fitted {fitted.dtype}.")
    if times.min() <= fitted[-1]:
        raise InputError(
            f"X must come after the fitted rows, which end at {time_labels(fitted)[-1]}. To judge "
            "predictions within the sample, use a backtest or TimeSeriesSplit."
        )


def _warn_of_clocks(names: list[str], x: Floats) -> None:
    for name, values in zip(names, x.T, strict=True):
        if np.isfinite(values).all() and counts_time(name, values):
            message = f"Column '{name}' looks like a time or a counter, and is used as a predictor."
            warnings.warn(message, stacklevel=4)

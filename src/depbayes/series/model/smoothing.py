"""Exponential smoothing of one series, averaged over a grid of gains, drifts and damping."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import special

from depbayes.arrays import Floats
from depbayes.series.model.design import RowLayout
from depbayes.series.model.forms import Choices, Form
from depbayes.series.model.mixture import Mixture
from depbayes.series.model.prediction import Prediction
from depbayes.series.model.seasons import by_cycle, residuals
from depbayes.series.model.selection import calendar_periods
from depbayes.series.model.transforms import Transform, possible_transforms
from depbayes.series.model.volatility import MEMORY, recursive_filter

SMOOTHING_WEIGHT = 0.7
SMOOTHED_ROWS = (300, 500)  # over which that weight falls to 0
MOVED_LEVEL = (2.5, 3.5)  # the mean of the latest errors, in standard errors, over which it returns
MOVE_SPANS = (8, 16, 32, 64, 128, 256)  # the rows in such a mean
IDLE_PREDICTORS = (0.01, 0.05)  # their p-value, over which the weight rises from 0

DAMPING = 0.9  # of the local trend, in each period
CYCLE_DISCOUNT = 0.75  # the weight of a cycle in the seasonal pattern, over that of the next
OPENING_ROWS = 20  # from which the level starts
LATEST_ROWS = 300  # or ten cycles, if that is more
SHRINKAGE = 1.5  # times the share of the pattern's variance that noise explains

_GAINS = (0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 1.0)
# The level's gain; the trend's, as a share of it; the share of the mean change that is a drift;
# and how much of the level's distance from the mean is left a period later.
LEVEL_GAIN, _TREND_SHARE, DRIFT_SHARE, PERSISTENCE = np.transpose(
    [*product(_GAINS, (0, 0.1, 0.3), (0, 1), [1]), *product(_GAINS[3::3], [0], [0], (0, 0.5, 0.8))]
)
TREND_GAIN = LEVEL_GAIN * _TREND_SHARE


@dataclass(frozen=True)
class Smoother:
    transform: Transform
    period: int

    @classmethod
    def of(cls, y: Floats, choices: Choices) -> "Smoother":
        """On the square root of a series that was never negative, unless the user has chosen."""
        transforms, period = possible_transforms(y), calendar_periods(y[:, None], choices)[-1]
        if choices.logged or 0 not in transforms:
            return cls(transforms[0 if choices.logged and choices.logged[-1] else 1], period)
        return cls(replace(transforms[0], power=0.5), period)

    def predict(self, y: Floats, steps: int, weights: Floats | None = None) -> Prediction:
        """The ``steps`` rows after ``y``. ``weights`` below 1 discount its shocks."""
        seen = np.flatnonzero(~np.isnan(y))
        rows = slice(max(seen[0], seen[-1] + 1 - max(LATEST_ROWS, 10 * self.period)), seen[-1] + 1)
        values = self.transform.apply(y[rows])
        weights = ~np.isnan(values) * (1.0 if weights is None else weights[rows])
        count, ahead = len(values), len(y) - rows.stop + steps
        is_relative = self.transform.power == 0.5  # whether the season is a factor
        additive = np.log(values) if is_relative else values
        pattern, leverage = _pattern(additive, self.period, weights)
        pattern = np.resize(pattern, count + ahead)
        offsets, factors = pattern * (not is_relative), np.exp(pattern * is_relative)
        adjusted = _interpolated((values - offsets[:count]) / factors[:count])
        # The median of three removes a spike, and keeps a step.
        padded = np.concatenate([adjusted[:1], adjusted, adjusted[-1:]])
        medians = np.sort([padded[:-2], adjusted, padded[2:]], axis=0)[1]
        mean, noise = _forecast(medians + weights * (adjusted - medians), ahead, weights)
        mean = (offsets[count:] + factors[count:] * mean)[-steps:]
        noise = (factors[count:] ** 2 * noise)[-steps:] * (1 + leverage) / (1 - leverage)
        distribution = Mixture.student(mean, noise, max(count - 2, 1))
        return Prediction(mean, noise, distribution, self.transform)


def smoothing_weight(past: Floats, form: Form, choices: Choices) -> float:
    """The most that smoothing counts: if no x clearly helps, and y is short or its level has moved.

    Both tests take y's errors from its season and two lags.
    """
    short, is_alone = np.interp(len(past), SMOOTHED_ROWS, [not form.annual, 0]), not form.logged
    if choices.settings.lags is not None or not (short or is_alone):
        return 0.0
    layout = RowLayout(len(form.sources), 2, 1)
    rows = layout.rows(form.to_model(past))
    now, before = rows[:, layout.current], rows[:, layout.lags[0, :-1]]
    columns = np.hstack([before, now[:, :-1] - before, now])
    errors = residuals(columns, rows[:, layout.lags[:, -1]], form.period)
    errors /= np.linalg.norm(errors, axis=0) + 1e-9
    y, df = errors[:, -1], len(errors) - form.period - 3
    if is_alone:
        move = max(abs(y[-span:].sum()) * np.sqrt(len(y) / span) for span in MOVE_SPANS)
        return SMOOTHING_WEIGHT * float(np.interp(move, MOVED_LEVEL, [short, 1]))
    # The largest partial correlation of a predictor's value, lag or change, after Bonferroni.
    shares = (y @ errors[:, :-1]) ** 2
    p_value = len(shares) * special.betainc(df / 2, 0.5, 1 - shares.max()) if df > 0 else 0
    return SMOOTHING_WEIGHT * float(np.interp(p_value, IDLE_PREDICTORS, [0, short]))


def _forecast(values: Floats, steps: int, weights: Floats) -> tuple[Floats, Floats]:
    """The mean and variance over the grid, whose models are weighed by their likelihoods."""
    alpha, beta, rho, count = LEVEL_GAIN, TREND_GAIN, PERSISTENCE, len(values)
    times, later = np.arange(count)[:, None], np.arange(1, steps + 1)[:, None]
    drift = DRIFT_SHARE * (values[-1] - values[0]) / (count - 1)
    moves = values[:, None] - drift * times
    discounts = (1 - alpha) ** times[:OPENING_ROWS]
    opening = (discounts * moves[:OPENING_ROWS]).sum(axis=0) / discounts.sum(axis=0)
    start = np.where(rho < 1, values.mean(), opening)
    moves -= start
    # Each model is an ARMA(2, 2), whose errors one linear filter gives.
    filtered = moves.copy()
    filtered[1:] -= (rho + DAMPING) * moves[:-1]
    filtered[2:] += rho * DAMPING * moves[:-2]
    first = DAMPING * (1 - beta) + (1 - alpha) * rho
    errors = recursive_filter(filtered, first, -(1 - alpha) * rho * DAMPING)
    squares = errors**2
    noise = weights @ squares / max(int((weights > 0).sum()) - 2, 1) + 1e-300
    shares = (noise.min() / noise) ** ((count - 1) / 2)
    shares /= shares.sum()
    recency = weights * MEMORY ** times[::-1, 0]
    noise = np.maximum(noise, recency @ squares / recency.sum())
    level = moves[-1] - (1 - alpha) * errors[-1]
    trend = beta * (DAMPING ** times[::-1, 0] @ errors)
    damped = np.cumsum(DAMPING**later, axis=0)
    means = start + drift * (count - 1 + later) + rho**later * level + damped * trend
    responses = np.vstack([np.ones(len(rho)), alpha * rho**later + beta * damped])[:-1]
    # An error in the drift is as large as the mean of the noise's lasting effects.
    lasting = (rho == 1) * (alpha + beta * DAMPING / (1 - DAMPING))
    variances = noise * (np.cumsum(responses**2, axis=0) + (later * lasting) ** 2 / count)
    mean = means @ shares
    return mean, (variances + (means - mean[:, None]) ** 2) @ shares


def _pattern(values: Floats, period: int, weights: Floats) -> tuple[Floats, float]:
    """Each season's deviation from the centred mean of a cycle, and a row's leverage on it."""
    if period == 1 or len(values) <= 2 * period + 1:
        return np.zeros(period), 0.0
    window = np.convolve(np.ones(period) / period, [1] if period % 2 else [0.5, 0.5])
    deviations, half = values - np.convolve(_interpolated(values), window, "same"), period // 2
    deviations[:half] = deviations[-half:] = np.nan
    cycles = by_cycle(np.column_stack([deviations, weights + 0 * deviations]), period)
    cycles, shares = np.where(np.isnan(cycles), 0, cycles).transpose(2, 0, 1)
    shares /= CYCLE_DISCOUNT ** np.arange(len(cycles))[:, None]
    shares /= shares.sum(axis=0) + 1e-300
    pattern, leverage = (shares * cycles).sum(axis=0), min((shares**2).sum() / period, 0.9)
    noise = np.sum(shares * (cycles - pattern) ** 2) / period * leverage / (1 - leverage)
    pattern -= pattern.mean()
    kept = max(1 - SHRINKAGE * noise / (pattern @ pattern / (period - 1) + 1e-300), 0)
    return kept * pattern, kept * leverage


def _interpolated(values: Floats) -> Floats:
    seen = np.flatnonzero(~np.isnan(values))
    return np.interp(np.arange(len(values)), seen, values[seen])

"""The candidate priors, each written as the cross-products of dummy rows.

The density of a row factors into x given the past, and y given x and the past. A
normal-inverse-Wishart prior factors the same way, so each factor (an *equation*) weighs the priors
by its own evidence. All is in units of each series' noise scale; seasons have a flat prior.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from depbayes.arrays import Floats, Ints
from depbayes.series.model.design import RowLayout
from depbayes.series.model.settings import Settings
from depbayes.series.model.volatility import PATH_WEIGHTS, Equation


@dataclass(frozen=True)
class Persistence:
    """The prior mean of each series' own first lag, and how firmly its lags must sum to that."""

    name: str
    own_lag: float
    sum_precision: float = 0.0


@dataclass(frozen=True)
class Tightness:
    """Prior deviations of coefficients, per unit of noise, and a guess at the noise variance."""

    name: str
    lags: float
    current_x: float
    noise: float
    weight: float


PERSISTENCES = (
    Persistence("noise", 0.0),
    Persistence("mean-reverting", 0.6),
    Persistence("random walk", 1.0),
    Persistence("differences", 1.0, sum_precision=50.0),
)
TIGHTNESSES = (
    Tightness("weak x", lags=0.15, current_x=0.25, noise=0.5, weight=0.1),
    Tightness("tight", lags=0.15, current_x=1.5, noise=0.5, weight=0.4),
    Tightness("loose", lags=0.6, current_x=1.5, noise=0.5, weight=0.4),
    Tightness("diffuse", lags=3.0, current_x=20.0, noise=1e-3, weight=0.1),
)
PRIORS = tuple(product(PERSISTENCES, TIGHTNESSES))
PRIOR_DF = 1  # of each series' Student t, before any data

# Past a few series, prior deviations fall with these powers of their number.
FEW_SERIES = 4
LAG_POWER, X_POWER = 1.25, 0.25


@dataclass(frozen=True)
class PriorGrid:
    """c priors at each of o lag orders, for one equation. Its responses are its last columns."""

    columns: Ints  # of the layout, (k,)
    responses: int
    orders: Ints
    n_regressors: Ints  # at each order
    dummies: Floats  # (c, k, k)
    weights: Floats  # prior probabilities, (v, c, o)
    season: int

    @property
    def is_flat(self) -> bool:
        return len(self.dummies) == 1


@lru_cache(maxsize=16)
def prior_grid(layout: RowLayout, settings: Settings, equation: Equation) -> PriorGrid:
    orders = np.arange(0 if settings.lags is None else layout.order, layout.order + 1)
    sizes = layout.season + layout.dimension * orders
    if equation == "y":
        columns, responses, sizes = np.arange(layout.width), 1, sizes + layout.dimension - 1
    else:
        columns, responses = np.append(layout.past, layout.current[:-1]), layout.dimension - 1
    if settings.is_flat:
        dummies, weights = np.zeros((1, len(columns), len(columns))), np.ones((1, 1, 1))
    else:
        rows = (_dummy_rows(layout, equation, *prior) for prior in PRIORS)
        dummies = np.array([r[:, columns].T @ r[:, columns] for r in rows])
        weights = _prior_weights(orders)
    return PriorGrid(columns, responses, orders, sizes, dummies, weights, layout.season)


def _dummy_rows(
    layout: RowLayout, equation: Equation, mean: Persistence, spread: Tightness
) -> Floats:
    unit = np.eye(layout.width)
    now, lags = unit[layout.current], unit[layout.lags]
    relative_width = max(layout.dimension / FEW_SERIES, 1)
    noise = np.full((layout.dimension, 1), np.sqrt(spread.noise))
    tightness = np.full((layout.dimension, 1), relative_width**LAG_POWER / spread.lags)
    if equation == "y":
        noise[:-1] = relative_width**X_POWER / spread.current_x
        tightness[-1] = 1 / spread.lags  # y's own lags do not multiply with the series
    lags[:1] += mean.own_lag * now
    rows = [noise * now, mean.sum_precision * lags.sum(axis=0)]
    rows += [np.sqrt(back) * tightness * lag for back, lag in enumerate(lags, start=1)]
    return np.vstack(rows)


def _prior_weights(orders: Ints) -> Floats:
    """Equal for each order. Order 0 has no lag to persist through."""
    weights = np.array(
        [spread.weight * ((orders > 0) | (mean.own_lag == 0)) for mean, spread in PRIORS]
    )
    return np.asarray(PATH_WEIGHTS[:, None, None] * weights / weights.sum(axis=0) / len(orders))

"""A series as regression rows, and the weighted cross-products that are all a fit needs."""

from dataclasses import dataclass

import numpy as np

from depbayes.arrays import Bools, Floats, Ints, diagonal
from depbayes.series.model.gaps import is_complete

# Below these shares of a column's sum of squares, what is left is mostly rounding error.
LEAST_VARIATION = 1e-13
LEAST_NOISE = 1e-9


@dataclass(frozen=True)
class RowLayout:
    """The columns of a row: seasons, x, lag 1 of all series, …, lag p, and y.

    Each lower order is a leading block, so one Cholesky factor serves them all.
    """

    dimension: int
    order: int
    season: int

    @property
    def width(self) -> int:
        return self.season + self.dimension * (self.order + 1)

    @property
    def current(self) -> Ints:
        return np.append(self.season + np.arange(self.dimension - 1), self.width - 1)

    @property
    def lags(self) -> Ints:
        """``(order, dimension)``."""
        first = self.season + self.dimension - 1
        return np.arange(first, self.width - 1).reshape(self.order, self.dimension)

    @property
    def past(self) -> Ints:
        """z: the columns known before the row's own time."""
        return np.append(np.arange(self.season), self.lags)

    def spread(self, by_series: Floats, seasonal: float = 1.0) -> Floats:
        """One value per series, ``(..., q)``, laid over the columns."""
        columns = np.full((*by_series.shape[:-1], self.width), seasonal)
        columns[..., self.current] = by_series
        columns[..., self.lags] = by_series[..., None, :]
        return columns

    def rows(self, series: Floats) -> Floats:
        """One row per time, ``(n, width)``. Lags from before the start are NaN."""
        rows = np.full((len(series), self.width), np.nan)
        rows[:, : self.season] = np.eye(self.season)[np.arange(len(series)) % self.season]
        rows[:, self.current] = series
        for back, columns in enumerate(self.lags, start=1):
            rows[back:, columns] = series[:-back]
        return rows


@dataclass(frozen=True)
class RowSums:
    """Sums over the complete rows, for each of v variance paths h_t."""

    products: Floats  # Σ r rᵀ / h, (..., v, width, width)
    log_variance: Floats  # Σ log h, (..., v)
    count: Floats  # (...)

    @classmethod
    def of(cls, rows: Floats, log_variances: Floats) -> "RowSums":
        complete = is_complete(rows)
        rows, log_variances = rows[complete], log_variances[:, complete]
        products = (rows.T * np.exp(-log_variances)[:, None, :]) @ rows
        return cls(products, log_variances.sum(axis=1), np.array(float(len(rows))))

    @classmethod
    def stack(cls, parts: list["RowSums"]) -> "RowSums":
        return cls(*map(np.array, zip(*(vars(part).values() for part in parts), strict=True)))

    def __add__(self, other: "RowSums") -> "RowSums":
        return RowSums(*map(np.add, vars(self).values(), vars(other).values()))

    @property
    def typical_log_variance(self) -> Floats:
        return self.log_variance / self.count[..., None]

    def has_every_season(self, layout: RowLayout) -> Bools:
        return np.asarray((diagonal(self.products)[..., 0, : layout.season] > 0).all(axis=-1))

    def noise_scales(self, layout: RowLayout) -> Floats:
        """Each series' residual deviation about its own first lag; infinite if it never varies."""
        centred, seasons = self._centred(layout), layout.season
        now, raw = layout.current, diagonal(self._discounted)
        varies = diagonal(centred) > LEAST_VARIATION * raw
        residual = centred[..., now, now]
        for lag in layout.lags[:1]:
            spread = np.where(varies[..., lag], centred[..., lag, lag], np.inf)
            residual = residual - centred[..., now, lag] ** 2 / spread
        variance = residual / np.maximum(self.count - seasons - 1, 1)[..., None]
        variance = np.maximum(variance, LEAST_NOISE * self._largest_squares(layout))
        return np.where(varies[..., now], np.sqrt(variance), np.inf)

    @property
    def _discounted(self) -> Floats:
        """The products under the second path, which discounts shocks, if there is one."""
        return self.products[..., :2, :, :][..., -1, :, :]

    def _centred(self, layout: RowLayout) -> Floats:
        """About each season's mean."""
        sums = self._discounted[..., : layout.season, :]
        counts = diagonal(self._discounted)[..., : layout.season, None]
        return self._discounted - sums.mT @ (sums / np.where(counts > 0, counts, 1))

    def _largest_squares(self, layout: RowLayout) -> Floats:
        """Per series, over lags and variance paths: a prior far smaller is lost in rounding."""
        squares = diagonal(self.products) * np.exp(self.typical_log_variance)[..., None]
        return np.asarray(squares[..., np.vstack([layout.current, layout.lags])].max(axis=(-3, -2)))

    def standardised(self, column_scales: Floats) -> Floats:
        """The products in units of ``column_scales``, with each h of geometric mean 1.

        That fixes the meaning of Σ, and removes h's Jacobian from the marginal likelihood.
        """
        inverse = 1 / column_scales[..., None, :]
        weight = np.exp(self.typical_log_variance)[..., None, None]
        return self.products * weight * inverse[..., :, None] * inverse[..., None, :]

"""Mixtures of Student t distributions, which is what every prediction here is."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from depbayes.arrays import Floats
from depbayes.errors import InputError

LAST_STEP = 1e-3  # Newton's method leaves an error of about its square
MOST_STEPS = 100
PICKS = np.linspace(0.02, 0.98, 15)
NEGLIGIBLE = 1e-8  # a weight


@dataclass(frozen=True)
class Mixture:
    """m distributions of j components each. An infinite ``df`` makes the components normal."""

    weights: Floats  # (m, j)
    centres: Floats  # (m, j)
    scales: Floats  # (m, j)
    df: Floats  # (m, 1)

    @classmethod
    def student(cls, centres: Floats, squared_scales: Floats, df: Floats | int) -> "Mixture":
        """With one component each."""
        fields = np.broadcast_arrays(1.0, centres, np.sqrt(squared_scales), 1.0 * df)
        return cls(*(field[:, None] for field in fields))

    @property
    def mean(self) -> Floats:
        return np.asarray(np.vecdot(self.weights, self.centres))

    def __getitem__(self, rows: object) -> "Mixture":
        return Mixture(*(field[rows] for field in vars(self).values()))

    def rescaled(self, shift: Floats | float, factor: Floats | float) -> "Mixture":
        """Of ``shift + factor · value``."""
        shift, factor = np.reshape(shift, (-1, 1)), np.reshape(factor, (-1, 1))
        return replace(
            self, centres=shift + factor * self.centres, scales=np.abs(factor) * self.scales
        )

    def cdf(self, values: Floats) -> Floats:
        z = (values[:, None] - self.centres) / self.scales
        if np.isinf(self.df).all():
            return np.asarray(np.vecdot(self.weights, special.ndtr(z)))
        below, counts = np.zeros(z.shape), np.broadcast_to(self.weights > NEGLIGIBLE, z.shape)
        below[counts] = special.stdtr(np.broadcast_to(self.df, z.shape)[counts], z[counts])
        return np.asarray(np.vecdot(self.weights, below))

    def pdf(self, values: Floats) -> Floats:
        z, df = (values[:, None] - self.centres) / self.scales, np.minimum(self.df, 1e7)
        heights = (1 + z**2 / df) ** (-(df + 1) / 2) / (np.sqrt(df) * special.beta(0.5, df / 2))
        return np.asarray(np.vecdot(self.weights, heights / self.scales))

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """The ends of the equal-tailed interval."""
        if not 0 < level < 1:
            raise InputError(f"The level must be between 0 and 1, such as 0.9, not {level}.")
        tail = (1 - level) / 2
        if self.centres.shape[1] == 1:
            margins = (self.scales * special.stdtrit(self.df, tail))[:, 0]
            return self.centres[:, 0] + margins, self.centres[:, 0] - margins
        return self._quantile(tail), -replace(self, centres=-self.centres)._quantile(tail)

    def _quantile(self, tail: float) -> Floats:
        """By Newton's method on the normal quantile of the cdf, which is nearly linear.

        Explosive draws make the range vast, so the steps are on an arcsinh scale.
        """
        own = self.centres + self.scales * special.stdtrit(self.df, tail)
        # The start is the median over a few components, picked by their weights.
        picks = (self.weights.cumsum(axis=1) > PICKS[:, None, None]).argmax(axis=2).T
        start, unit = (np.median(np.take_along_axis(a, picks, 1), 1) for a in (own, self.scales))
        low, high = np.arcsinh((np.array([own.min(axis=1), own.max(axis=1)]) - start) / unit)
        steps, rows = np.zeros(len(start)), np.arange(len(start))
        for _ in range(MOST_STEPS):
            part, now = self[rows], steps[rows]
            values = start[rows] + unit[rows] * np.sinh(now)
            z = special.ndtri(np.clip(part.cdf(values), 1e-300, 1 - 1e-16))
            excess = z - special.ndtri(tail)
            low[rows[excess < 0]], high[rows[excess > 0]] = now[excess < 0], now[excess > 0]
            slopes = part.pdf(values) * unit[rows] * np.cosh(now) * np.sqrt(2 * np.pi)
            newton = now - excess * np.exp(-(z**2) / 2) / np.maximum(slopes, 1e-200)
            is_inside = (low[rows] <= newton) & (newton <= high[rows])
            steps[rows] = np.where(is_inside, newton, (low[rows] + high[rows]) / 2)
            limit = np.where(is_inside & (np.abs(excess) < LAST_STEP), LAST_STEP, 1e-12)
            if not len(rows := rows[np.abs(steps[rows] - now) > limit]):
                break
        return np.asarray(start + unit * np.sinh(steps))

"""The VAR(p) process v_t = A z_t + u_t, with z_t = (1, v_{t−1}, …, v_{t−p}).

Axes: n times, q series with y last, k = 1 + pq regressors. As in Reihanian and Zollanvari,
the presample is zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from depbayes.arrays import Floats, Ints

# Noise below this share of a series' sum of squares keeps under five digits in cross-products.
LEAST_NOISE_SHARE = 1e-11


@dataclass(frozen=True)
class VARProcess:
    """A VAR(p) process of q series, which starts from a zero presample.

    Parameters
    ----------
    coefficients : (..., q, k)
        A = [c, A₁, …, A_p], with k = 1 + pq.
    noise_cov : (q, q)
        Σ.
    tail_freedom : float, optional
        The degrees of freedom of multivariate t noise, scaled so that its covariance is still
        Σ. By default the noise is Gaussian.
    """

    coefficients: Floats
    noise_cov: Floats
    tail_freedom: float | None = None

    @property
    def dimension(self) -> int:
        return len(self.noise_cov)

    @property
    def order(self) -> int:
        return int(self.coefficients.shape[-1] - 1) // self.dimension

    @property
    def companion(self) -> Floats:
        """The matrix that moves (v_{t−1}, …, v_{t−p}) one step on; of one process, not a batch."""
        size = max(self.order, 1) * self.dimension
        matrix = np.eye(size, k=-self.dimension)
        matrix[: self.dimension, : self.order * self.dimension] = self.coefficients[:, 1:]
        return matrix

    @property
    def spectral_radius(self) -> float:
        """Below 1 the process is stationary; above 1 it is explosive."""
        return float(np.abs(np.linalg.eigvals(self.companion)).max())

    def stationary_moments(self) -> tuple[Floats, Floats]:
        """The mean and covariance of v_t, far in time."""
        q, companion = self.dimension, self.companion
        rest = (0, len(companion) - q)
        intercept = np.pad(self.coefficients[:, 0], rest)
        mean = np.linalg.solve(np.eye(len(companion)) - companion, intercept)
        cov = scipy.linalg.solve_discrete_lyapunov(companion, np.pad(self.noise_cov, rest))
        return mean[:q].astype(float), cov[:q, :q]

    def draw_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        """u, ``(*shape, q)``. A longer first axis leaves the earlier draws unchanged."""
        normals = rng.standard_normal((int(np.prod(shape)), self.dimension))
        noise = (np.linalg.cholesky(self.noise_cov) @ normals.T).T.reshape(*shape, -1)
        if self.tail_freedom is not None:
            mixing = rng.spawn(1)[0].chisquare(self.tail_freedom, (*shape, 1))
            noise *= np.sqrt((self.tail_freedom - 2) / mixing)
        return np.asarray(noise)

    def simulate(self, rng: np.random.Generator, length: int, replicates: int) -> Floats:
        """Draw paths. A greater length leaves the earlier times unchanged.

        Parameters
        ----------
        rng : numpy.random.Generator
        length : int
            n, the rows of each path.
        replicates : int
            The number of paths.

        Returns
        -------
        (replicates, n, q) array
        """
        p, q = self.order, self.dimension
        paths = np.zeros((p + length, replicates, q))
        paths[p:] = self.draw_noise(rng, (length, replicates)) + self.coefficients[..., 0]
        lags = [self.coefficients[..., 1 + i * q : 1 + (i + 1) * q].mT.copy() for i in range(p)]
        times = np.vecmat if self.coefficients.ndim > 2 else np.matmul
        for t in range(p, p + length):
            for back, lag in enumerate(lags, start=1):
                paths[t] += times(paths[t - back], lag)
        return paths[p:].swapaxes(0, 1)


def regressors(series: Floats, order: int) -> Floats:
    """z_t as rows, ``(..., n + 1, k)``; the last belongs to the time after the series ends."""
    *batch, length, q = series.shape
    rows = np.zeros((*batch, length + 1, 1 + order * q))
    rows[..., 0] = 1
    for back in range(1, min(order, length) + 1):
        rows[..., back:, 1 + (back - 1) * q : 1 + back * q] = series[..., : length + 1 - back, :]
    return rows


@dataclass(frozen=True)
class CrossProducts:
    """The sufficient statistics of a series: ZZᵀ, ZVᵀ and VVᵀ."""

    zz: Floats  # (..., k, k)
    zv: Floats  # (..., k, q)
    vv: Floats  # (..., q, q)

    @classmethod
    def of(
        cls,
        series: Floats,
        order: int,
        sizes: Sequence[int] | Ints | None = None,
        presample: int = 0,
    ) -> "CrossProducts":
        """Sum the cross-products of a series and its lags.

        Parameters
        ----------
        series : (..., n, q)
            The rows in time order.
        order : int
            p.
        sizes : sequence of int, optional
            Rising numbers of rows. The sums over each many first rows go on a new last batch
            axis.
        presample : int, default 0
            The first rows that serve only as lags, and are not counted in ``sizes``.

        Returns
        -------
        CrossProducts
        """
        q = series.shape[-1]
        # With one more lag, the next time's row is (1, v_t, the lags of v_t).
        rows = regressors(series, order + 1)[..., 1 + presample :, :]
        if sizes is None:
            sums = rows.mT @ rows
        else:
            sums = np.empty((*rows.shape[:-2], len(sizes), rows.shape[-1], rows.shape[-1]))
            total, start = np.zeros(()), 0
            for index, stop in enumerate(sizes):
                part = rows[..., start:stop, :]
                # Against a copy, NumPy takes the general product, twice as fast on tiny matrices.
                sums[..., index, :, :] = total = total + part.mT @ part.copy()
                start = stop
        z, v = np.r_[0, 1 + q : sums.shape[-1]], slice(1, 1 + q)
        return cls(sums[..., z[:, None], z], sums[..., z, v], sums[..., v, v])

    @classmethod
    def stacked(cls, parts: Sequence["CrossProducts"]) -> "CrossProducts":
        """With the parts on a new last batch axis."""
        arrays = zip(*((each.zz, each.zv, each.vv) for each in parts), strict=True)
        return cls(*(np.stack(each, axis=-3) for each in arrays))

    @property
    def size(self) -> Floats:
        return self.zz[..., 0, 0]

    @property
    def sample_mean(self) -> Floats:
        return self.zv[..., 0, :] / self.size[..., None]

    def without_lags(self) -> "CrossProducts":
        return CrossProducts(self.zz[..., :1, :1], self.zv[..., :1, :], self.vv)

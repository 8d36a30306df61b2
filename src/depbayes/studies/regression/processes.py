"""Where the regression study's data come from: a VAR(p), or a user's function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from depbayes.arrays import Floats
from depbayes.montecarlo.blocks import CHUNK, Arrays, Chunk
from depbayes.montecarlo.own import Attempts, unexpected
from depbayes.var.posterior import GaussianPrior
from depbayes.var.process import LEAST_NOISE_SHARE, CrossProducts, VARProcess, regressors
from depbayes.var.rules import Density

Streams = Callable[..., np.random.Generator]


@dataclass(frozen=True)
class TestRows:
    """m rows (x, y) for each replicate and size: a ``centre`` plus ``deviations``.

    The centre is ``(replicates, sizes, q)``, and the deviations ``(replicates, 1 or sizes, m, q)``.
    ``sample`` has the rows' moments, and ``law`` those of the test point itself, if they are known.
    A linear rule's errors need only these, so the deviations are drawn on first use.
    """

    centre: Floats
    deviations: Callable[[], Floats]
    sample: Density
    law: Density | None

    def at(self, point: int) -> tuple[Floats, Floats]:
        """x, ``(replicates, m, q − 1)``, and y, ``(replicates, m)``, for one size."""
        deviations = self.deviations()
        rows = self.centre[:, point, None] + deviations[:, min(point, deviations.shape[1] - 1)]
        return rows[..., :-1], rows[..., -1]


@dataclass(frozen=True)
class VARData:
    """One path a replicate, whose first n rows are the training sample of size n.

    With ``truth_prior``, each replicate draws its coefficients from it.
    """

    streams: Streams
    sizes: Sequence[int]
    test_points: int
    var: VARProcess
    regime: str
    truth_prior: GaussianPrior | None

    def simulate(self, chunk: Chunk, attempts: Attempts) -> Arrays:
        var = self.var
        if self.truth_prior:
            drawn = self.truth_prior.draw(self.streams("truth", chunk.number), CHUNK)
            var = replace(var, coefficients=drawn)
        truth = np.broadcast_to(var.coefficients, (CHUNK, *var.coefficients.shape[-2:]))
        arrays = {"paths": self.paths(var, chunk.number, CHUNK), "truth": truth}
        arrays = {name: np.ascontiguousarray(each[: chunk.size]) for name, each in arrays.items()}
        noise = Density.of_sample(self._test_noise(chunk))
        return arrays | {"noise mean": noise.mean, "noise cov": noise.cov}

    def paths(self, var: VARProcess, number: int, count: int) -> Floats:
        """A path that explodes is NaN from where rounding would drown its noise, and so fails."""
        with np.errstate(over="ignore", invalid="ignore"):
            paths = var.simulate(self.streams("paths", number), self.sizes[-1], count)
            drowned = np.cumsum(paths**2, axis=1) * LEAST_NOISE_SHARE > np.diag(var.noise_cov)
        paths[drowned] = np.nan
        return paths

    def test_set(self, drawn: Arrays, chunk: Chunk) -> TestRows:
        var, truth = self.var, drawn["truth"]
        mean = truth[:, None, :, 0]
        if self.regime == "continuation":
            mean = regressors(drawn["paths"], var.order)[:, self.sizes] @ truth.mT
        elif self.regime == "stationary":
            mean = var.stationary_moments()[0]
        centre = np.broadcast_to(mean, (chunk.size, len(self.sizes), var.dimension))
        sample = Density(centre + drawn["noise mean"], drawn["noise cov"])
        noise = cache(partial(self._test_noise, chunk))
        return TestRows(centre, noise, sample, Density(centre, self.test_cov))

    @cached_property
    def test_cov(self) -> Floats:
        var = self.var
        return var.stationary_moments()[1] if self.regime == "stationary" else var.noise_cov

    def _test_noise(self, chunk: Chunk) -> Floats:
        rng, shape = self.streams("test", chunk.number), (chunk.size, self.test_points)
        return replace(self.var, noise_cov=self.test_cov).draw_noise(rng, shape)[:, None]

    def series(self, drawn: Arrays) -> list[Floats]:
        """The training rows at each size, ``(replicates, n, q)``."""
        return [drawn["paths"][:, :n] for n in self.sizes]

    def cross_products(self, drawn: Arrays, order: int) -> CrossProducts:
        return CrossProducts.of(drawn["paths"], order, self.sizes)


@dataclass(frozen=True)
class OwnData:
    """``function(rng, n, m)`` gives each replicate's rows. Its sizes start from the same seed."""

    streams: Streams
    sizes: Sequence[int]
    test_points: int
    function: Callable[..., Any]
    dimension: int | None

    def simulate(self, chunk: Chunk, attempts: Attempts) -> Arrays:
        q = self.dimension or 0
        drawn = {f"training {n}": np.full((chunk.size, n, q), np.nan) for n in self.sizes}
        drawn["test"] = np.full((chunk.size, len(self.sizes), self.test_points, q), np.nan)
        for row, replicate in enumerate(chunk.replicates):
            for point, n in enumerate(self.sizes):
                if rows := self.attempt(replicate, n, attempts):
                    drawn[f"training {n}"][row], drawn["test"][row, point] = rows
        return drawn

    def attempt(self, replicate: int, n: int, attempts: Attempts) -> tuple[Floats, Floats] | None:
        rng = self.streams("process", replicate)
        return attempts.run(replicate, rng, partial(self._draw, rng, n))

    def test_set(self, drawn: Arrays, chunk: Chunk) -> TestRows:
        centre = drawn["test"].mean(axis=2)
        deviations = drawn["test"] - centre[:, :, None]
        sample = Density(centre, Density.of_sample(deviations).cov)
        return TestRows(centre, lambda: deviations, sample, None)

    def series(self, drawn: Arrays) -> list[Floats]:
        return [drawn[f"training {n}"] for n in self.sizes]

    def cross_products(self, drawn: Arrays, order: int) -> CrossProducts:
        sums = [vars(CrossProducts.of(series, order)) for series in self.series(drawn)]
        return CrossProducts(**{key: np.stack([each[key] for each in sums], 1) for key in sums[0]})

    def _draw(self, rng: np.random.Generator, n: int) -> tuple[Floats, Floats]:
        m, returned = self.test_points, self.function(rng, n, self.test_points)
        columns = self.dimension or "q"
        expected = (
            f"it must return two arrays, of shapes ({n}, {columns}) and ({m}, {columns}): the"
            " training rows and the test rows, with at least one x and then y"
        )
        try:
            training, test = (np.array(rows, dtype=float) for rows in returned)
            q = self.dimension or training.shape[1]
        except (TypeError, ValueError, IndexError):
            raise unexpected(expected, returned) from None
        if q < 2 or (training.shape, test.shape) != ((n, q), (m, q)):
            raise unexpected(expected, returned)
        if not (np.isfinite(training).all() and np.isfinite(test).all()):
            raise ValueError("it returned values that are not finite")
        return training, test

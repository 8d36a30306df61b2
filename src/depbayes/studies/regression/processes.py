"""Where the regression study's data come from: a VAR(p), or a user's function."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache, partial
from typing import Any

import numpy as np

from depbayes.arrays import Floats
from depbayes.errors import InputError
from depbayes.montecarlo.blocks import CHUNK, Arrays, Chunk
from depbayes.montecarlo.calls import Call, Seeds
from depbayes.montecarlo.own import MOST_TRIED, FailureLog, OwnCode
from depbayes.montecarlo.returned import as_arrays, unexpected
from depbayes.var.posterior import GaussianPrior
from depbayes.var.process import LEAST_NOISE_SHARE, CrossProducts, VARProcess, regressors
from depbayes.var.rules import Density

Streams = Callable[..., np.random.Generator]


@dataclass(frozen=True)
class TestRows:
    """m rows (x, y) for each replicate and size.

    A linear rule's errors need only moments, and any other rule only the rows, so each is made on
    first use.

    Attributes
    ----------
    rows
        For a point, the rows, ``(replicates, m, q)``.
    sample
        Their moments, at each replicate and size.
    law
        The moments of the test point itself, if they are known.
    """

    rows: Callable[[int], Floats]
    sample: Callable[[], Density]
    law: Density | None

    def at(self, point: int) -> tuple[Floats, Floats]:
        """x, ``(replicates, m, q − 1)``, and y, ``(replicates, m)``, for one size."""
        rows = self.rows(point)
        return rows[..., :-1], rows[..., -1]


@dataclass(frozen=True)
class _Noise:
    """The test points' noise, drawn on first use. Equal keys give equal noise."""

    key: Hashable
    draw: Callable[[], Floats] = field(compare=False)

    @cached_property
    def rows(self) -> Floats:
        return self.draw()[:, None]

    @cached_property
    def moments(self) -> Density:
        return Density.of_sample(self.rows)


@lru_cache(maxsize=1)
def _last_noise(noise: _Noise) -> _Noise:
    return noise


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

    def simulate(self, chunk: Chunk, log: FailureLog) -> Arrays:
        var = self.var
        if self.truth_prior:
            drawn = self.truth_prior.draw(self.streams("truth", chunk.number), CHUNK)
            var = replace(var, coefficients=drawn)
        truth = np.broadcast_to(var.coefficients, (CHUNK, *var.coefficients.shape[-2:]))
        arrays = {"paths": self.paths(var, chunk.number, CHUNK), "truth": truth}
        arrays = {name: np.ascontiguousarray(each[: chunk.size]) for name, each in arrays.items()}
        noise = self._test_noise(chunk).moments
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
        noise = self._test_noise(chunk)
        law = Density(centre, self.test_cov)
        return TestRows(
            lambda point: centre[:, point, None] + noise.rows[:, 0], lambda: sample, law
        )

    @cached_property
    def test_cov(self) -> Floats:
        var = self.var
        return var.stationary_moments()[1] if self.regime == "stationary" else var.noise_cov

    def _test_noise(self, chunk: Chunk) -> _Noise:
        """Each size is scored apart, one after another, and all have the same noise."""
        rng, shape = self.streams("test", chunk.number), (chunk.size, self.test_points)
        var = replace(self.var, noise_cov=self.test_cov)
        key = repr(rng.bit_generator.state), shape, var.noise_cov.tobytes(), var.tail_freedom
        return _last_noise(_Noise(key, partial(var.draw_noise, rng, shape)))

    def series(self, drawn: Arrays) -> list[Floats]:
        """The training rows at each size, ``(replicates, n, q)``."""
        return [drawn["paths"][:, :n] for n in self.sizes]

    def cross_products(self, drawn: Arrays, order: int) -> CrossProducts:
        return CrossProducts.of(drawn["paths"], order, self.sizes)


@dataclass(frozen=True)
class OwnData:
    """``function(rng, n, m)`` gives each replicate's rows. Its sizes start from the same seed."""

    seeds: Seeds
    sizes: Sequence[int]
    test_points: int
    code: OwnCode
    dimension: int

    def simulate(self, chunk: Chunk, log: FailureLog) -> Arrays:
        drawn, m, q = {}, self.test_points, self.dimension
        for n in self.sizes:
            drawn[f"training {n}"], drawn[f"test {n}"] = self.code.call_each(
                partial(_draw, n, m, q), chunk, self.seeds, log, [(n, q), (m, q)], required=2
            )
        return drawn

    def count_columns(self) -> int:
        """The number of series in the first replicate that the function gives."""
        adapter, log = partial(_columns, self.sizes[0], self.test_points), FailureLog()
        for chunk in (Chunk(0, 1), Chunk(0, MOST_TRIED)):
            (counts,) = self.code.call_each(adapter, chunk, self.seeds, log, [()])
            if np.isfinite(counts).any():
                return int(counts[np.isfinite(counts)][0])
        raise InputError(f"it failed on each of its first {MOST_TRIED} replicates: {log.error}")

    def test_set(self, drawn: Arrays, chunk: Chunk) -> TestRows:
        rows = [drawn[f"test {n}"] for n in self.sizes]

        @cache
        def sample() -> Density:
            stacked = np.stack(rows, axis=1)
            centre = stacked.mean(axis=2)
            return Density(centre, Density.of_sample(stacked - centre[:, :, None]).cov)

        return TestRows(rows.__getitem__, sample, None)

    def series(self, drawn: Arrays) -> list[Floats]:
        return [drawn[f"training {n}"] for n in self.sizes]

    def cross_products(self, drawn: Arrays, order: int) -> CrossProducts:
        return CrossProducts.stacked([CrossProducts.of(each, order) for each in self.series(drawn)])


def _draw(n: int, m: int, q: int | None, call: Call) -> list[Floats]:
    """The training and the test rows. Without ``q``, any number of series from 2 is taken."""
    chunk = {"replicates": call.replicates} if call.replicates else {}
    returned = call(call.rng, n, m, **chunk)
    if type(returned) is tuple and not chunk:  # The usual case, checked quickly.
        shapes = [
            each.shape for each in returned if type(each) is np.ndarray and each.dtype.char == "d"
        ]
        if shapes == [(n, q), (m, q)] and len(returned) == 2:
            return list(returned)
    try:
        columns = q or max(np.shape(returned[0])[-1], 2)
        return as_arrays(returned, [(*call.leading, rows, columns) for rows in (n, m)], "")
    except (TypeError, ValueError, LookupError):
        first, second = (", ".join(map(str, (*call.leading, rows, q or "q"))) for rows in (n, m))
        expected = (
            f"it must return two arrays, of shapes ({first}) and ({second}): the training rows and"
            " the test rows, with at least one x and then y"
        )
        raise unexpected(expected, returned) from None


def _columns(n: int, m: int, call: Call) -> tuple[Any]:
    return (_draw(n, m, None, call)[0].shape[-1],)

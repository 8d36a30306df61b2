"""Where the spatial study's data come from: the separable field, or a user's function."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from depbayes.arrays import Floats, cholesky
from depbayes.montecarlo.blocks import CHUNK, Arrays, Chunk
from depbayes.montecarlo.own import Attempts, unexpected
from depbayes.spatial.field import Field, simulate_field
from depbayes.spatial.network import Kriging, Network, krige
from depbayes.spatial.rules import Discriminant, actual_error

Streams = Callable[..., np.random.Generator]


@dataclass(frozen=True)
class Targets:
    """The locations to classify at, with their covariates and class probabilities."""

    coordinates: Floats
    covariates: Floats
    prior: Floats

    def kriged(self, network: Network) -> Kriging:
        return krige(network, self.coordinates, self.covariates)


@dataclass(frozen=True)
class TestSeries:
    """``(replicates, checks, 2m, T)``: at each location, m of the first class and m of the second.

    ``actual_error`` gives (6) for a linear rule, if the field is known.
    """

    series: Floats
    prior: Floats
    actual_error: Callable[[Discriminant], Floats] | None


@dataclass(frozen=True)
class FieldData:
    streams: Streams
    network: Network
    checks: Targets
    test_points: int
    field: Field

    @cached_property
    def kriging(self) -> Kriging:
        return self.checks.kriged(self.network)

    def simulate(self, chunk: Chunk, attempts: Attempts) -> Arrays:
        rng = self.streams("samples", chunk.number)
        return {"measurements": simulate_field(self.network, self.field, rng, CHUNK)[: chunk.size]}

    def test_set(self, drawn: Arrays, chunk: Chunk) -> TestSeries:
        """Z₀ given M."""
        field, kriging, measurements = self.field, self.kriging, drawn["measurements"]
        means = kriging.class_means(measurements, field.coefficients)[..., None, :]
        shape = (*means.shape[:3], self.test_points, field.times)
        noise = self.streams("test", chunk.number).standard_normal(shape)
        spread = np.sqrt(kriging.variance)[:, None, None, None]
        series = means + spread * (noise @ cholesky(field.temporal_cov).T)
        prior = self.checks.prior
        return TestSeries(
            series.reshape(*shape[:2], -1, field.times),
            prior,
            lambda rule: actual_error(rule, kriging, measurements, field, prior),
        )


@dataclass(frozen=True)
class OwnData:
    """``function(rng, coordinates, labels, locations, times, m)`` gives each replicate's series."""

    streams: Streams
    network: Network
    checks: Targets
    test_points: int
    times: int
    function: Callable[..., Any]

    @property
    def shapes(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        test = len(self.checks.prior), 2, self.test_points, self.times
        return (self.network.size, self.times), test

    def simulate(self, chunk: Chunk, attempts: Attempts) -> Arrays:
        measurements, test = (np.full((chunk.size, *shape), np.nan) for shape in self.shapes)
        for row, replicate in enumerate(chunk.replicates):
            if drawn := self.attempt(replicate, attempts):
                measurements[row], test[row] = drawn
        return {"measurements": measurements, "test": test}

    def attempt(self, replicate: int, attempts: Attempts) -> tuple[Floats, Floats] | None:
        rng = self.streams("process", replicate)
        return attempts.run(replicate, rng, partial(self._draw, rng))

    def test_set(self, drawn: Arrays, chunk: Chunk) -> TestSeries:
        series = drawn["test"].reshape(*drawn["test"].shape[:2], -1, self.times)
        return TestSeries(series, self.checks.prior, None)

    def _draw(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        stations = self.network.coordinates.copy(), self.network.labels + 1
        locations = self.checks.coordinates.copy()
        returned = self.function(rng, *stations, locations, self.times, self.test_points)
        expected = (
            f"it must return two arrays: the stations' series, of shape {self.shapes[0]}, and m"
            f" series of each class at each location, of shape {self.shapes[1]}"
        )
        try:
            training, test = (np.array(series, dtype=float) for series in returned)
        except (TypeError, ValueError):
            raise unexpected(expected, returned) from None
        if (training.shape, test.shape) != self.shapes:
            raise unexpected(expected, returned)
        if not (np.isfinite(training).all() and np.isfinite(test).all()):
            raise ValueError("it returned values that are not finite")
        return training, test

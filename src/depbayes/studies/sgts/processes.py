"""Where the spatial study's data come from: the separable field, or a user's function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from depbayes.arrays import Floats, cholesky
from depbayes.montecarlo.blocks import CHUNK, Arrays, Chunk
from depbayes.montecarlo.calls import Call, Seeds
from depbayes.montecarlo.own import FailureLog, OwnCode
from depbayes.montecarlo.returned import as_arrays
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

    def simulate(self, chunk: Chunk, log: FailureLog) -> Arrays:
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

    seeds: Seeds
    network: Network
    checks: Targets
    test_points: int
    times: int
    code: OwnCode

    def simulate(self, chunk: Chunk, log: FailureLog) -> Arrays:
        network, locations = self.network, self.checks.coordinates
        shapes = [(network.size, self.times), (len(locations), 2, self.test_points, self.times)]
        adapter = partial(_draw, (network.coordinates, network.labels + 1, locations), shapes)
        drawn = self.code.call_each(adapter, chunk, self.seeds, log, shapes, required=2)
        return dict(zip(("measurements", "test"), drawn, strict=True))

    def test_set(self, drawn: Arrays, chunk: Chunk) -> TestSeries:
        series = drawn["test"].reshape(*drawn["test"].shape[:2], -1, self.times)
        return TestSeries(series, self.checks.prior, None)


def _draw(places: Sequence[Any], shapes: Sequence[tuple[int, ...]], call: Call) -> list[Floats]:
    *_, m, times = shapes[1]
    chunk = {"replicates": call.replicates} if call.replicates else {}
    returned = call(call.rng, *(array.copy() for array in places), times, m, **chunk)
    shapes = [call.leading + shape for shape in shapes]
    expected = (
        f"it must return two arrays: the stations' series, of shape {shapes[0]}, and m series of"
        f" each class at each location, of shape {shapes[1]}"
    )
    return as_arrays(returned, shapes, expected)

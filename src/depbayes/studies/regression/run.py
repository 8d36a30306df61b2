"""From a regression scenario to its process and prior, with the checks that span several keys."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from depbayes.arrays import Floats, cholesky
from depbayes.errors import InputError
from depbayes.montecarlo import run as engine
from depbayes.montecarlo.blocks import Arrays, Chunk
from depbayes.montecarlo.config import OwnMethod
from depbayes.montecarlo.contracts import Cost, Rule
from depbayes.montecarlo.own import first_draw, load_function
from depbayes.options import config_key
from depbayes.studies.regression.config import RegressionScenario
from depbayes.studies.regression.measures import MEASURES
from depbayes.studies.regression.methods import METHODS
from depbayes.studies.regression.processes import OwnData, VARData
from depbayes.studies.regression.rules import Sample, adapt
from depbayes.var.posterior import GaussianPrior
from depbayes.var.process import VARProcess

_ROUNDING = 1e-6  # A repeated unit root is computed to about half the digits.


class Run(engine.Run):
    METHODS = METHODS
    MEASURES = MEASURES
    LOSSES = {"risk": "Risk", "mse": "Mean squared error"}
    OFFERS = ("prior",)
    ARGUMENTS = ("sd", "x")

    scenario: RegressionScenario
    columns: int | None = None
    """The number of series that a user's process was seen to return."""

    @classmethod
    def expand(cls, common: dict[str, Any], home: Path) -> list[Self]:
        run = cls(**common)
        run.check_keys(("lags", "noise_cov"), ("lags", "intercept", "tail_freedom", "truth"))
        if run.scenario.process is None:
            return [run]
        run.check_memory("sizes, test_points")
        with config_key("process"):
            process, n = run.process, run.scenario.sizes[0]
            assert isinstance(process, OwnData)
            training, _ = first_draw(lambda replicate, tried: process.attempt(replicate, n, tried))
        return [run.updated(columns=training.shape[1])]

    @cached_property
    def process(self) -> VARData | OwnData:
        scenario = self.scenario
        shared = self.stream, scenario.sizes, scenario.test_points
        if own := scenario.process:
            function = load_function(own.call, own.options, "rng", "n", "m")
            return OwnData(*shared, function, self.columns)
        return VARData(
            *shared, self.var, scenario.regime, self.prior if scenario.truth == "prior" else None
        )

    def sample(self, mode: str, drawn: Arrays, chunk: Chunk) -> Sample:
        return Sample(self, mode, drawn, chunk)

    def adapt(self, name: str, own: OwnMethod) -> Callable[[Any], Rule]:
        return adapt(name, own)

    @property
    def points(self) -> list[int]:
        return self.scenario.sizes

    @property
    def dimension(self) -> int:
        scenario = self.scenario
        if scenario.process:
            return self.columns or 2
        for given in (
            next(iter(scenario.lags or ()), None),
            scenario.intercept,
            scenario.noise_cov,
        ):
            if isinstance(given, list):
                return len(given)
        raise InputError("intercept: without lags, give this so that the number of series is known")

    @property
    def order(self) -> int | None:
        """The order that the methods assume, if the scenario implies one."""
        scenario = self.scenario
        if scenario.order is not None:
            return scenario.order
        if scenario.lags is not None:
            return len(scenario.lags)
        return (len(scenario.prior.mean[0]) - 1) // self.dimension if scenario.prior.mean else None

    @cached_property
    def noise_cov(self) -> Floats:
        assert self.scenario.noise_cov is not None
        return _covariance("noise_cov", self.scenario.noise_cov, [self.dimension])

    @cached_property
    def var(self) -> VARProcess:
        scenario, q = self.scenario, self.dimension
        if q < 2:
            raise InputError("lags: there must be at least two series, one x and y")
        lags = [_shaped(f"lags.{i}", lag, (q, q)) for i, lag in enumerate(scenario.lags or ())]
        given = [0.0] * q if scenario.intercept is None else scenario.intercept
        coefficients = np.column_stack([_shaped("intercept", given, (q,)), *lags])
        return VARProcess(coefficients, self.noise_cov, scenario.tail_freedom)

    @cached_property
    def prior(self) -> GaussianPrior:
        given, q = self.scenario.prior, self.dimension
        k = 1 + (self.order or 0) * q
        if given.mean is None:
            mean = np.pad(self.var.coefficients, ((0, 0), (0, k)))[:, :k]
        else:
            mean = _shaped("prior.mean", given.mean, (q, k))
        cov = _covariance("prior.cov", given.cov, [k, k * q])
        with config_key("prior.cov"):
            return GaussianPrior(mean + given.shift, cov)

    @property
    def has_prior(self) -> bool:
        return self.scenario.process is None or self.scenario.prior.mean is not None

    @property
    def prior_knows_truth(self) -> bool:
        """Whether the prior is centred on the truth, or is the law that the truth is drawn from.

        Only its author knows the truth of a user's process, so there the prior is taken to know it.
        """
        scenario = self.scenario
        if scenario.process or scenario.truth == "prior":
            return True
        given = scenario.prior
        centred = given.mean is None or np.array_equal(self.prior.mean, self.var.coefficients)
        return given.shift == 0 and centred

    @property
    def follows_paper(self) -> bool:
        scenario = self.scenario
        return (
            scenario.lags is not None
            and self.order == len(scenario.lags)
            and self.prior_knows_truth
            and (scenario.truth, scenario.regime) == ("fixed", "innovation")
            and scenario.tail_freedom is None
        )

    def handed(self, method: str, mode: str) -> str:
        parts = []
        if "prior" in self.methods[method].needs and (
            method in self.scenario.own_methods or self.prior_knows_truth
        ):
            parts.append("prior")
        if mode == "known":
            parts.append("Σ")
        return " and ".join(parts)

    def lacks(self, need: str) -> str:
        if need == "order" and self.order is None:
            return "needs a lag order, which your process does not give; set order, or remove it"
        if need == "prior" and not self.has_prior:
            return "needs a prior, which your process does not give; set prior.mean, or remove it"
        return ""

    def describe(self) -> dict[str, str]:
        scenario = self.scenario
        kind = scenario.process.call if scenario.process else f"VAR({self.var.order})"
        return {
            "Process": f"{kind} of {self.dimension} series",
            "Training sizes": " to ".join(
                dict.fromkeys(map(str, (self.points[0], self.points[-1])))
            ),
            "Test points": f"{scenario.test_points:,}, {scenario.regime}",
        }

    @property
    def cost(self) -> Cost:
        scenario, q = self.scenario, self.dimension
        k, length, sizes = 1 + (self.order or 0) * q, scenario.sizes[-1], len(scenario.sizes)
        dense = (
            self.has_prior and isinstance(scenario.prior.cov, list) and len(scenario.prior.cov) > k
        )
        matrices = (q * k) ** 2 if dense else q * k**2
        working = 3 * sizes * (matrices + (k + q) ** 2) + 3 * length * (k + q)
        working += (4 * q + (2 * sizes if self.measure_labels else 0)) * scenario.test_points
        stored = length * q + q * k + sizes * len(self.methods) * (q + 2)
        seconds = 1e-8 * working + 2e-10 * sizes * matrices * k
        seconds += 5e-8 * sizes * scenario.test_points * len(self.methods) * len(scenario.measures)
        if scenario.process:
            stored += (sum(scenario.sizes) + sizes * scenario.test_points) * q
            seconds += 5e-3 * sizes
        return Cost(stored, working, seconds)

    def check(self) -> None:
        super().check()
        scenario = self.scenario
        if "known" in scenario.sigma_modes and scenario.noise_cov is None:
            raise InputError(
                "sigma_modes: 'known' needs Σ, which your process does not give; set noise_cov, or"
                " use [estimated]"
            )
        if scenario.noise_cov is not None:
            _ = self.noise_cov
        if self.has_prior:
            _ = self.prior
        self.check_memory("sizes, test_points, order")
        if isinstance(self.process, VARData):
            self._check_var(self.process)
        self._check_sizes()

    def _check_var(self, process: VARData) -> None:
        scenario, radius = self.scenario, self.var.spectral_radius
        if radius > 1 + _ROUNDING:
            raise InputError(
                f"lags: the process is explosive (its largest root is {radius:.4g}); make the"
                " coefficients smaller"
            )
        if np.isnan(process.paths(self.var, 0, 1)).any():
            raise InputError(
                "intercept, lags: the series grow so far beyond their noise that rounding would"
                " drown it; make these smaller"
            )
        if scenario.regime == "stationary" and (
            radius > 1 - _ROUNDING or scenario.truth == "prior" or scenario.tail_freedom
        ):
            raise InputError(
                "regime: 'stationary' needs a fixed truth, Gaussian noise and no unit root;"
                " choose another regime"
            )
        if scenario.truth == "prior" and self.order != self.var.order:
            raise InputError("order: with 'truth: prior' it must be the true order; remove it")

    def _check_sizes(self) -> None:
        """Σ̂ exists from k + q rows on, but there the risk is too heavy-tailed to average."""
        scenario, k = self.scenario, 1 + (self.order or 0) * self.dimension
        needing = [name for name in scenario.methods if METHODS[name].least_squares]
        if "estimated" in scenario.sigma_modes:
            fewest, use = k + self.dimension + 3, "estimating Σ"
        else:
            fewest, use = (k + 4, needing[0]) if needing else (1, "")
        if scenario.sizes[0] < fewest:
            raise InputError(
                f"sizes: {use} needs at least {fewest} observations here, not {scenario.sizes[0]};"
                " raise the smallest size"
            )


def _shaped(key: str, values: list[Any], shape: tuple[int, ...]) -> Floats:
    if np.array(values, dtype=object).shape != shape:
        wanted = " × ".join(map(str, shape)) if len(shape) > 1 else f"{shape[0]} numbers"
        raise InputError(f"{key}: has the wrong shape; it must be {wanted}")
    return np.array(values, dtype=float)


def _covariance(key: str, given: float | list[Any], sizes: list[int]) -> Floats:
    if not isinstance(given, list):
        return given * np.eye(sizes[0])
    size = len(given) if len(given) in sizes else sizes[0]
    if given and isinstance(given[0], list):
        matrix = _shaped(key, given, (size, size))
    else:
        matrix = np.diag(_shaped(key, given, (size,)))
    if not np.allclose(matrix, matrix.T, rtol=1e-12, atol=0):
        raise InputError(f"{key}: is not symmetric; make each entry equal its mirror image")
    if np.isnan(cholesky(matrix)).any():
        raise InputError(f"{key}: is not positive definite; make the off-diagonal entries smaller")
    return matrix

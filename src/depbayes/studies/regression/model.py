"""From a regression scenario to its process, its prior, and the truth that methods are given."""

from functools import cached_property
from typing import Any

import numpy as np

from depbayes.arrays import Floats, cholesky
from depbayes.errors import InputError
from depbayes.montecarlo import PROCESS, Cost, OwnCode, Run
from depbayes.options import config_key
from depbayes.studies.regression.config import RegressionScenario
from depbayes.studies.regression.processes import OwnData, VARData
from depbayes.var.posterior import GaussianPrior
from depbayes.var.process import VARProcess


class RegressionModel(Run):
    """All of a run but its methods, which are written in terms of this."""

    scenario: RegressionScenario
    columns: int | None = None
    """The number of series in the data, or that a user's process was seen to return."""

    @cached_property
    def process(self) -> VARData | OwnData:
        scenario = self.scenario
        shared = scenario.sizes, scenario.test_points
        if scenario.process:
            code = OwnCode(PROCESS, scenario.process)
            return OwnData(self.seeds("process"), *shared, code, self.dimension)
        truth_prior = self.prior if scenario.truth == "prior" else None
        return VARData(self.stream, *shared, self.var, scenario.regime, truth_prior)

    def learn_from_process(self) -> dict[str, Any]:
        assert isinstance(self.process, OwnData)
        return {"columns": self.process.count_columns()}

    @property
    def unused_keys(self) -> set[str]:
        scenario = self.scenario
        gives_order = scenario.order is None and scenario.lags is None
        is_given = any("prior" in method.needs for method in self.methods.values())
        is_used = is_given or scenario.truth == "prior" or (gives_order and scenario.prior.mean)
        return set() if is_used else {"prior"}

    @property
    def points(self) -> list[int]:
        return self.scenario.sizes

    @property
    def dimension(self) -> int:
        scenario = self.scenario
        if scenario.lags is None:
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
        assert not isinstance(given.cov, str), "a flat prior is no Gaussian"
        cov = _covariance("prior.cov", given.cov, [k, k * q])
        with config_key("prior.cov"):
            return GaussianPrior(mean + given.shift, cov)

    @property
    def has_prior(self) -> bool:
        """Whether there is a Gaussian prior, which a flat one is not."""
        prior = self.scenario.prior
        return not prior.is_flat and (self.scenario.lags is not None or prior.mean is not None)

    @property
    def prior_knows_truth(self) -> bool:
        """Whether the prior is centred on the truth, or is the law that the truth is drawn from.

        Only its author knows the truth of a user's process, so there the prior is taken to know it.
        """
        scenario = self.scenario
        if scenario.prior.is_flat:
            return False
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

    def oracle_inputs(self, method: str, mode: str) -> str:
        parts = []
        if "prior" in self.methods[method].needs and (
            method in self.scenario.own_methods or self.prior_knows_truth
        ):
            parts.append("prior")
        if mode == "known":
            parts.append("Σ")
        return " and ".join(parts)

    def missing_input(self, need: str) -> str:
        source = "real data do" if self.scenario.data else "your process does"
        if need == "order" and self.order is None:
            return f"needs a lag order, which {source} not give; set order, or remove it"
        if need == "prior" and not (self.has_prior or self.scenario.prior.is_flat):
            return (
                f"needs a prior, which {source} not give; set prior.mean, or prior.cov to flat, or"
                " remove it"
            )
        return ""

    def describe(self) -> dict[str, str]:
        scenario = self.scenario
        kind = scenario.process.call if scenario.process else f"VAR({len(scenario.lags or ())})"
        return {
            "Process": f"{kind} of {self.dimension} series",
            "Training sizes": " to ".join(
                dict.fromkeys(map(str, (self.points[0], self.points[-1])))
            ),
            "Test points": f"{scenario.test_points:,}, {scenario.regime}",
        }

    @property
    def longest(self) -> int:
        """The most rows that a method is trained on."""
        return self.points[-1]

    @property
    def cost(self) -> Cost:
        scenario, q = self.scenario, self.dimension
        k, length, sizes = 1 + (self.order or 0) * q, self.longest, len(scenario.sizes)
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
        return Cost(stored, working, seconds)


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

"""From a spatial scenario to its network, its field, and the truth that methods are given."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from depbayes.arrays import Floats, solve_positive
from depbayes.montecarlo import PROCESS, Cost, OwnCode, Run
from depbayes.options import config_key
from depbayes.spatial.correlation import Matern
from depbayes.spatial.field import Field
from depbayes.spatial.layouts import in_region
from depbayes.spatial.network import Network
from depbayes.spatial.priors import class_prior
from depbayes.spatial.temporal import Autoregression
from depbayes.studies.sgts.config import SgtsScenario
from depbayes.studies.sgts.processes import FieldData, OwnData, Targets

_CHECK_FRACTIONS = np.array([[1 / 3, 1 / 2], [1 / 2, 1 / 2], [0.8, 0.2], [0.15, 0.7]])
_USUAL_GRID = 60


class SgtsModel(Run):
    """All of a run but its methods, which are written in terms of this."""

    scenario: SgtsScenario
    coordinates: list[list[float]]
    labels: list[int]
    """From 0, as in the library; tables show 1 and 2."""

    @cached_property
    def process(self) -> FieldData | OwnData:
        scenario = self.scenario
        shared = self.network, self.checks, scenario.test_points
        if scenario.process:
            code = OwnCode(PROCESS, scenario.process)
            return OwnData(self.seeds(self.design, "process"), *shared, scenario.times, code)
        return FieldData(partial(self.stream, self.design), *shared, self.field)

    @property
    def drawn(self) -> str:
        random = {"layout": self.scenario.layout.scatter, "design": self.design == "random"}
        return " and ".join(name for name, is_random in random.items() if is_random)

    @property
    def unused_keys(self) -> set[str]:
        is_scaled = any("scaled range" in method.needs for method in self.methods.values())
        return {"common_prior"} if is_scaled else {"common_prior", "range_factor"}

    @property
    def has_two_losses(self) -> bool:
        return super().has_two_losses and any(each.has_exact_loss for each in self.methods.values())

    @property
    def points(self) -> list[int]:
        return [len(self.labels)] * len(self.scenario.checks or _CHECK_FRACTIONS)

    @property
    def grid(self) -> int:
        """The locations along each side of the map."""
        if self.scenario.grid is None:
            return 0 if self.scenario.process else _USUAL_GRID
        return self.scenario.grid

    @cached_property
    def network(self) -> Network:
        """Where no correlation is given, the stations are taken to be independent."""
        coordinates, given = np.array(self.coordinates), self.scenario.correlation
        correlation = Matern(**given.model_dump()) if given else Matern(range=1, nugget=1)
        return Network(
            coordinates, np.array(self.labels), correlation, self.covariates(coordinates)
        )

    @property
    def scaled_correlation(self) -> Matern:
        true = self.network.correlation
        return replace(true, range=true.range * self.scenario.range_factor)

    @cached_property
    def autoregression(self) -> Autoregression:
        with config_key("ar"):
            return Autoregression.from_coefficients(
                np.array(self.scenario.ar), self.scenario.variance
            )

    @cached_property
    def field(self) -> Field:
        scenario = self.scenario
        cov = self.autoregression.covariance(scenario.times)
        coefficients = np.zeros((2 * (1 + len(scenario.covariates)), scenario.times))
        if scenario.delta is not None:
            unit_separation = np.sqrt(solve_positive(cov, np.ones((scenario.times, 1))).sum())
            coefficients[0] = scenario.delta / unit_separation
        for index, row in enumerate(scenario.coefficients or ()):
            coefficients[index] = row
        return Field(coefficients, cov)

    @cached_property
    def checks(self) -> Targets:
        given = self.scenario.checks
        return self.targets(
            np.array(given) if given else in_region(self.network.coordinates, _CHECK_FRACTIONS)
        )

    def covariates(self, locations: Floats) -> Floats:
        terms = (["xy".index(axis) for axis in term] for term in ("", *self.scenario.covariates))
        return np.column_stack([locations[:, axes].prod(axis=1) for axes in terms])

    def targets(self, locations: Floats, prior: str | float | None = None) -> Targets:
        """Under the scenario's own prior, unless another is given."""
        prior = prior or self.scenario.prior
        if isinstance(prior, str):
            probabilities = class_prior(self.network, locations)
        else:
            probabilities = np.tile([prior, 1 - prior], (len(locations), 1))
        return Targets(locations, self.covariates(locations), probabilities)

    def oracle_inputs(self, method: str, mode: str) -> str:
        needs, parts = self.methods[method].needs, set()
        if "correlation" in needs or ("scaled range" in needs and self.scenario.range_factor == 1):
            parts.add("R")
        if "field" in needs:
            parts |= {"B", "Σ"}
        if mode == "known":
            parts |= {"Σ"} if method in self.METHODS else {"R", "Σ"}
        return " and ".join(sorted(parts))

    def missing_input(self, need: str) -> str:
        if need == "field" and self.scenario.process:
            return "needs the true B and Σ, which your process does not give; remove it"
        if self.scenario.correlation is None:
            return "needs an R, which your process does not give; set correlation, or remove it"
        return ""

    def describe(self) -> dict[str, str]:
        scenario, spatial = self.scenario, self.scenario.correlation
        layout = "lattice" if scenario.layout.lattice else "irregular"
        row = {"Stations": f"{len(self.labels)}, {layout}", "Time": f"T = {scenario.times}"}
        if spatial:
            row["Space"] = (
                f"range {spatial.range:g}, smoothness {spatial.smoothness:g},"
                f" nugget {spatial.nugget:g}"
            )
        if scenario.process:
            return row | {"Process": scenario.process.call}
        means = "B given" if scenario.delta is None else f"Δ = {scenario.delta:g}"
        return row | {
            "Time": f"T = {scenario.times}, AR({len(scenario.ar)})",
            "Means": ", ".join([means, *(f"covariate {name}" for name in scenario.covariates)]),
        }

    @property
    def cost(self) -> Cost:
        scenario, stations, methods = self.scenario, len(self.labels), len(self.methods)
        checks, times = len(self.points), scenario.times
        test = 2 * checks * scenario.test_points * times
        working = 4 * stations * times + 5 * times**2 + 6 * test
        stored = stations * times + methods * checks * (times + 3)
        seconds = 2e-8 * working + 2e-10 * methods * stations**2 * times
        seconds += 1e-9 * stations**3 * sum(each.seconds > 0 for each in self.methods.values())
        if scenario.process:
            stored += test
        return Cost(stored, working, seconds)

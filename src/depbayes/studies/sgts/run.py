"""From a spatial scenario to its network and field, with the checks that span several keys."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from depbayes.arrays import Floats, solve_positive
from depbayes.errors import InputError
from depbayes.montecarlo import run as engine
from depbayes.montecarlo.blocks import Arrays, Chunk
from depbayes.montecarlo.config import OwnMethod
from depbayes.montecarlo.contracts import Cost, Formula, Rule
from depbayes.montecarlo.own import load_function
from depbayes.options import config_key
from depbayes.spatial.correlation import Matern
from depbayes.spatial.field import Field
from depbayes.spatial.layouts import in_region
from depbayes.spatial.network import Network
from depbayes.spatial.priors import class_prior
from depbayes.spatial.temporal import Autoregression
from depbayes.studies.sgts.config import SgtsScenario
from depbayes.studies.sgts.measures import MEASURES
from depbayes.studies.sgts.methods import METHODS
from depbayes.studies.sgts.processes import FieldData, OwnData, Targets
from depbayes.studies.sgts.rules import Sample, adapt

MOST_MAP_ROWS = 1_000_000

_CHECK_FRACTIONS = np.array([[1 / 3, 1 / 2], [1 / 2, 1 / 2], [0.8, 0.2], [0.15, 0.7]])
_USUAL_GRID = 60
_HERE = "depbayes.studies.sgts"


class Run(engine.Run):
    METHODS = METHODS
    MEASURES = MEASURES
    LOSSES = {"error": "Error rate", "test_error": "Error rate on the test series"}
    OFFERS = ("correlation",)
    ARGUMENTS = ("probabilities", "weights")

    scenario: SgtsScenario
    coordinates: list[list[float]]
    labels: list[int]
    """From 0, as in the library; tables show 1 and 2."""

    @classmethod
    def expand(cls, common: dict[str, Any], home: Path) -> list[Self]:
        from depbayes.studies.sgts.stations import designs

        return [cls(**common, **stations) for stations in designs(**common, home=home)]

    def check(self) -> None:
        from depbayes.studies.sgts.checks import check_run

        self.check_keys(("correlation",), ("delta", "coefficients", "variance"))
        super().check()
        check_run(self)

    @classmethod
    def check_together(cls, runs: Sequence[Self]) -> None:
        if (rows := sum(run.grid**2 * len(run.modes) for run in runs)) > MOST_MAP_ROWS:
            raise InputError(
                f"grid: the maps hold {rows:,} locations, past {MOST_MAP_ROWS:,}; lower it, or"
                " split the scenarios over several configs"
            )

    @cached_property
    def process(self) -> FieldData | OwnData:
        scenario = self.scenario
        shared = partial(self.stream, self.design), self.network, self.checks, scenario.test_points
        if own := scenario.process:
            arguments = "rng", "coordinates", "labels", "locations", "times", "m"
            return OwnData(
                *shared, scenario.times, load_function(own.call, own.options, *arguments)
            )
        return FieldData(*shared, self.field)

    def sample(self, mode: str, drawn: Arrays, chunk: Chunk) -> Sample:
        return Sample(self, mode, drawn["measurements"], chunk, self.network)

    def adapt(self, name: str, own: OwnMethod) -> Callable[[Any], Rule]:
        return adapt(name, own)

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

    def handed(self, method: str, mode: str) -> str:
        needs, parts = self.methods[method].needs, set()
        if "correlation" in needs or ("scaled range" in needs and self.scenario.range_factor == 1):
            parts.add("R")
        if "field" in needs:
            parts |= {"B", "Σ"}
        if mode == "known":
            parts |= {"Σ"} if method in METHODS else {"R", "Σ"}
        return " and ".join(sorted(parts))

    def lacks(self, need: str) -> str:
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
            stored, seconds = stored + test, seconds + 5e-3 + 1e-9 * stations**3
        return Cost(stored, working, seconds)

    def formulas(self) -> dict[str, Formula]:
        if self.scenario.process:
            return {}
        bare, formulas = self.without_methods(), {}
        for mode in self.modes:
            seconds = (
                self.grid**2 * (2e-4 + 2e-9 * len(self.labels) ** 2) * (30 if mode == "ar" else 1)
            )
            arguments = {"mode": mode, "grid": self.grid}
            formulas[f"{mode}-rates"] = Formula(
                bare, f"{_HERE}.rates:run_rates", arguments, seconds
            )
        if curves := self.scenario.curves:
            # The curves make their own lattices, and so are the same for every design.
            anywhere = bare.updated(design="", coordinates=[], labels=[])
            function, arguments = f"{_HERE}.curves:curve_arrays", curves.model_dump()
            formulas["curves"] = Formula(anywhere, function, arguments, 3)
        return formulas

    @property
    def search(self) -> Formula | None:
        if self.design != "optimised":
            return None
        return Formula(self.without_methods(), f"{_HERE}.optimised:search_labels", {}, 60)

"""A run: one scenario at one setting of its sweep, with all that is needed to simulate it."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np

from depbayes.montecarlo.blocks import Arrays, Chunk, stream
from depbayes.montecarlo.config import OwnCall, OwnMethod
from depbayes.montecarlo.contracts import NO_MODE, Cost, Measure, Method, Process, Rule
from depbayes.montecarlo.loading import named_arguments
from depbayes.montecarlo.own import OwnCode, Seeds
from depbayes.montecarlo.statements import Statement
from depbayes.options import Model
from depbayes.plotting.names import MONTE_CARLO, SAMPLING


class Run(Model):
    """A study's subclass narrows `scenario`, and fills in what raises NotImplementedError."""

    METHODS: ClassVar[Mapping[str, Method]] = {}
    MEASURES: ClassVar[Mapping[str, Measure]] = {}
    LOSSES: ClassVar[Mapping[str, str]]
    """The name and label of the exact loss, and then of the sampled one."""
    ORACLE_INPUTS: ClassVar[tuple[str, ...]] = ()
    """The true values that an own method may ask for under `needs`."""
    PROCESS_ARGUMENTS: ClassVar[tuple[str, ...]] = ()
    """What an own process is called with."""
    MEASURE_ARGUMENTS: ClassVar[tuple[str, ...]] = ()
    """What a measure may take by name, after y and the predictions."""
    SIZE_KEYS: ClassVar[str] = "sizes"
    """The config keys that make a replicate large, for the message that refuses one."""
    BLOCK_SIZE: ClassVar[int] = 500
    """The replicates of the first job, unless the config or a measurement says otherwise."""
    IS_SERIAL: ClassVar[bool] = False
    """Whether the replicates are consecutive rows of a real series, and so are not independent."""

    study: str
    seed: int
    name: str
    scenario: Any
    design: str = ""
    setting: dict[str, Any] = {}
    inapplicable: dict[str, list[str]] = {}
    """By method, the measures that a trial of users' code showed not to apply to it."""
    notes: list[str] = []
    """What was decided on the user's behalf, for the report and for the end of a run."""
    files: dict[str, str] = {}
    """The checksum of each file that its fields were read from, by its name in the config."""
    replicate_times: list[str] = []
    """The time of each replicate of a real series."""

    @property
    def process(self) -> Process:
        raise NotImplementedError

    def sample(self, mode: str, drawn: Arrays, chunk: Chunk) -> Any:
        """What `Method.fit` takes: a chunk's training data, and what the mode tells of Σ."""
        raise NotImplementedError

    def own_rule(self, name: str, code: OwnCode, sample: Any) -> Rule:
        """The rule of a user's method, which calls ``code`` when it is scored."""
        raise NotImplementedError

    @property
    def points(self) -> list[int]:
        """The training size n at each point."""
        raise NotImplementedError

    @property
    def cost(self) -> Cost:
        """Apart from the methods' own `seconds`."""
        raise NotImplementedError

    def learn_from_process(self) -> dict[str, Any]:
        """The fields of the run that only a call of the user's process can tell."""
        return {}

    def shortened(self) -> Self:
        """The run with fewer points, for a quick trial of users' code."""
        return self

    def oracle_inputs(self, method: str, mode: str) -> str:
        """The true values that a method is given, for the reader of a table."""
        return ""

    def missing_input(self, need: str) -> str:
        """If the scenario cannot give what a method needs, what to do about it."""
        return ""

    def describe(self) -> dict[str, str]:
        """The scenario's columns in the report's table of settings."""
        return {}

    @property
    def drawn(self) -> str:
        """What all its replicates share that is itself one random draw, such as "layout"."""
        return ""

    @property
    def has_two_losses(self) -> bool:
        """False if the exact loss can only repeat the sampled one."""
        return self.scenario.process is None

    @property
    def errors(self) -> str:
        """What its standard errors are called."""
        return SAMPLING if self.IS_SERIAL else MONTE_CARLO

    def stream(self, *names: object) -> np.random.Generator:
        """Settings of a sweep share their scenario's streams, which smooths curves across them."""
        return stream(self.seed, self.study, self.name, *names)

    def seeds(self, *names: object, after: tuple[object, ...] = ()) -> Seeds:
        """For users' code: the `stream` of these names, the replicate, and then ``after``."""
        return Seeds(self.seed, (self.study, self.name, *names), after)

    @cached_property
    def methods(self) -> dict[str, Method]:
        """The built-in ones in the config's order, and then the user's."""
        scenario = self.scenario
        own = {name: self._own_method(name, own) for name, own in scenario.own_methods.items()}
        return {name: self.METHODS[name] for name in scenario.methods} | own

    @property
    def sigma_modes(self) -> list[str]:
        """Those that the scenario asks for."""
        return getattr(self.scenario, "sigma_modes", [NO_MODE])

    @property
    def modes(self) -> list[str]:
        """Those in which some method runs."""
        return [mode for mode in self.sigma_modes if self.methods_in(mode)]

    def methods_in(self, mode: str) -> list[str]:
        if mode not in self.sigma_modes:
            return []
        return [name for name, each in self.methods.items() if mode in (NO_MODE, *each.modes)]

    @property
    def measure_labels(self) -> dict[str, str]:
        """Of the measures that the config asks for, by name."""
        built_in = {name: self.MEASURES[name].label for name in self.scenario.measures}
        return built_in | {name: name for name in self.scenario.own_measures}

    def has_measure(self, method: str, measure: str) -> bool:
        """Whether a loss or a measure applies to a method."""
        if measure in self.inapplicable.get(method, ()):
            return False
        given = set(self.MEASURE_ARGUMENTS) - self.methods[method].lacks
        built_in = self.MEASURES.get(measure)
        return built_in is None or named_arguments(built_in.score, given) is not None

    @property
    def applying_measures(self) -> list[str]:
        """The config's measures that apply to some method."""
        running = {name for mode in self.modes for name in self.methods_in(mode)}
        return [m for m in self.measure_labels if any(self.has_measure(n, m) for n in running)]

    def best(self, measure: str) -> Literal["low", "high"] | float:
        """Which values of a loss or a measure are better: low, high, or near this number."""
        if own := self.scenario.own_measures.get(measure):
            return own.best  # type: ignore[no-any-return]
        ideal = self.MEASURES[measure].ideal if measure in self.MEASURES else None
        return "low" if ideal is None else ideal

    @property
    def statements(self) -> dict[str, Statement]:
        """Those of `compare`, by their text, with every mode filled in."""
        running = [(name, mode) for mode in self.modes for name in self.methods_in(mode)]
        known = running, [*self.LOSSES, *self.measure_labels], self.points
        return {text: Statement.parse(text).resolved(*known) for text in self.scenario.compare}

    @property
    def own_calls(self) -> dict[str, OwnCall]:
        """By their keys in the scenario."""
        scenario = self.scenario
        calls = {"process": scenario.process} if scenario.process else {}
        for kind in ("own_methods", "own_measures"):
            calls |= {f"{kind}.{name}": own for name, own in getattr(scenario, kind).items()}
        return calls

    def changed(self, **keys: Any) -> Self:
        """With these keys of the scenario replaced."""
        return self.updated(scenario=self.scenario.model_copy(update=keys))

    def updated(self, **fields: Any) -> Self:
        """With these fields replaced, and nothing cached."""
        kept = {name: getattr(self, name) for name in type(self).model_fields}
        return cast(Self, type(self).model_construct(**(kept | fields)))

    def without_methods(self) -> Self:
        return self.changed(methods=[], own_methods={}, measures=[], own_measures={})

    def parts(self) -> dict[str, Self]:
        """Runs that are scored apart: the built-in methods under "", and each own method."""
        scenario = self.scenario
        parts = {
            name: self.changed(methods=[], own_methods={name: own})
            for name, own in scenario.own_methods.items()
        }
        return ({"": self.changed(own_methods={})} if scenario.methods else {}) | parts

    def _own_method(self, name: str, own: OwnMethod) -> Method:
        return Method(
            partial(self.own_rule, name, OwnCode(f"The method {name}", own)),
            name,
            tuple(own.sigma_modes),
            frozenset(own.needs),
            has_exact_loss=False,
            fitted_in_batch=False,
        )

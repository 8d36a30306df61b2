"""A run: one scenario at one setting of its sweep, with all that is needed to simulate it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np
from pydantic import Field

from depbayes.errors import InputError
from depbayes.montecarlo.blocks import Arrays, Chunk, stream
from depbayes.montecarlo.calls import Seeds
from depbayes.montecarlo.config import OwnCall, OwnMethod
from depbayes.montecarlo.contracts import (
    EXACT,
    NO_MODE,
    SAMPLED,
    SUCCEEDED,
    Cost,
    Measure,
    Method,
    Outputs,
    Process,
    Rule,
    Summary,
)
from depbayes.montecarlo.loading import named_arguments
from depbayes.montecarlo.own import FailureLog, OwnCode
from depbayes.montecarlo.statements import Pair, Statement, pair_name
from depbayes.options import Model
from depbayes.plotting.names import MONTE_CARLO, SAMPLING


class Run(Model):
    """A study's subclass narrows `scenario`, and fills in what raises NotImplementedError."""

    METHODS: ClassVar[Mapping[str, Method]] = {}
    MEASURES: ClassVar[Mapping[str, Measure]] = {}
    LOSSES: ClassVar[Mapping[str, str]]
    """The name and label of the exact loss, and then of the sampled one.

    A study with none has `OUTPUTS` instead, and publishes no average over its points."""
    OUTPUTS: ClassVar[tuple[str, ...]] = ()
    """What is stored of each replicate, in a study with no loss."""
    STORES_RESULTS: ClassVar[bool] = False
    """Whether what a method returns is stored, and all measures are computed from it afterwards."""
    SPLITS_BY_SIZE: ClassVar[bool] = False
    """Whether the scores at one of the scenario's `sizes` are the same whatever the others are."""
    MAIN_MEASURE: ClassVar[str | None] = None
    """Stands for the main loss in `compare` and `target_se`, in a study with no loss."""
    ORACLE_INPUTS: ClassVar[tuple[str, ...]] = ()
    """The true values that an own method may ask for under `needs`."""
    PROCESS_ARGUMENTS: ClassVar[tuple[str, ...]] = ()
    """What an own process is called with."""
    METHOD_ARGUMENTS: ClassVar[tuple[str, ...]] = ("training",)
    """What an own method is called with, and then what it may take by name."""
    SCORED_PAIR: ClassVar[tuple[str, str]] = ("y", "predicted")
    """What every measure is called with."""
    MEASURE_ARGUMENTS: ClassVar[tuple[str, ...]] = ()
    """What a measure may take by name, after those two."""
    WHY_NO_MEASURE: ClassVar[str] = "gives no distribution"
    """Said of a method to which a measure does not apply."""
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
    point_numbers: list[int] = Field(default=[], exclude=True)
    """If it has only some of its scenario's sizes, the place of each of its points among all."""

    def model_post_init(self, _: Any) -> None:
        """Own code takes the name of a built-in method or measure that is not asked for."""
        scenario, kind = self.scenario, type(self)
        taken = scenario.own_methods.keys() - scenario.methods
        vars(self)["METHODS"] = {name: x for name, x in kind.METHODS.items() if name not in taken}
        taken = scenario.own_measures.keys() - scenario.measures
        vars(self)["MEASURES"] = {
            name: x for name, x in kind.MEASURES.items() if not (x.on_request and name in taken)
        }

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
    def estimands(self) -> list[str]:
        """The name of the estimand at each point, if the study has named ones."""
        return [""] * len(self.points)

    @property
    def cost(self) -> Cost:
        """Apart from the methods' own `seconds`."""
        raise NotImplementedError

    def completed(self, stored: Arrays, log: FailureLog) -> Outputs:
        """With `STORES_RESULTS`: what follows from the stored results of one method."""
        raise NotImplementedError

    @property
    def unused_keys(self) -> set[str]:
        """The keys of the scenario that reach neither its process nor any of its methods."""
        return set(self.METHOD_ARGUMENTS)  # These count only for a method that takes them.

    def learn_from_process(self) -> dict[str, Any]:
        """The fields of the run that only a call of the user's process can tell."""
        return {}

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

    def has_measure(self, method: str, measure: str, estimand: str | None = None) -> bool:
        """Whether a loss or a measure applies to a method, for this estimand or else for any."""
        if {measure, f"{measure} for {estimand}"} & {*self.inapplicable.get(method, ())}:
            return False
        given = set(self.MEASURE_ARGUMENTS) - self.methods[method].lacks
        if (summary := self.summary(measure)) and summary.of_first:
            first, *others = self.methods
            if not others or measure in self.inapplicable.get(first, ()):
                return False
        built_in = self.MEASURES.get(measure)
        return built_in is None or measure_arguments(built_in.score, given) is not None

    @property
    def score_keys(self) -> dict[str, str]:
        """By name, the key in a scores file of each loss and measure."""
        losses = dict(zip(self.LOSSES, (EXACT, SAMPLED), strict=False))
        return losses | {name: f"measure.{name}" for name in self.measure_labels}

    @property
    def replicate_keys(self) -> dict[str, str]:
        """The same for all that one replicate has a value of: outputs too, but no summary."""
        outputs = {name: f"output.{name}" for name in self.OUTPUTS}
        keys = self.score_keys.items()
        return outputs | {name: key for name, key in keys if not self.summary(name)}

    @property
    def success_key(self) -> str:
        """That of an array which is NaN just where the method failed."""
        return EXACT if self.LOSSES else SUCCEEDED

    def summary(self, measure: str) -> Summary | None:
        """None if the measure is a mean over the replicates."""
        score = self.MEASURES[measure].score if measure in self.MEASURES else None
        return score if isinstance(score, Summary) else None

    def applies_to_all(self, measure: str) -> bool:
        """Whether it follows from what every method stores, so that no job computes it."""
        return (summary := self.summary(measure)) is not None and not summary.outputs

    def is_share(self, measure: str) -> bool:
        return measure in self.MEASURES and self.MEASURES[measure].is_share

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

    def ideals(self, measure: str, results: Any, pairs: Sequence[Pair] = ()) -> Any:
        """In place of `best`, if the ideal differs between points: one for each, or NaN.

        It is the one that the ``pairs`` share, by default all the methods.
        """
        return None

    def as_judged(self, results: Any, statement: Statement) -> tuple[Any, str | None, str]:
        """The results and the measure that a statement is judged on, and a note on that."""
        return results, statement.measure, ""

    @property
    def target_errors(self) -> dict[str, float]:
        """The standard errors that `target_se` asks for, by loss or measure."""
        target = self.scenario.target_se or {}
        main = self.MAIN_MEASURE or next(iter(self.LOSSES))
        return target if isinstance(target, dict) else {main: target}

    @property
    def statements(self) -> dict[str, Statement]:
        """Those of `compare`, by their text, with every mode filled in."""
        running = [(name, mode) for mode in self.modes for name in self.methods_in(mode)]
        known = running, [*self.LOSSES, *self.measure_labels], self.points
        parsed = {text: Statement.parse(text, self.MAIN_MEASURE) for text in self.scenario.compare}
        for name in {each.measure for each in parsed.values()} & self.MEASURES.keys() - {*known[1]}:
            raise InputError(f"{name} is not among the measures; add it to `measures`")
        return {text: statement.resolved(*known) for text, statement in parsed.items()}

    @property
    def comparisons(self) -> dict[str, Statement]:
        """The `statements`, and each own method against the first method of its mode."""
        found, main = self.statements, self.MAIN_MEASURE
        for mode in self.modes:
            first, *others = ((name, mode) for name in self.methods_in(mode))
            for pair in (pair for pair in others if pair[0] in self.scenario.own_methods):
                can_be_judged = main is None or all(
                    main in self.measure_labels and self.has_measure(name, main)
                    for name, _ in (pair, first)
                )
                if can_be_judged and Statement(pair, first, main) not in found.values():
                    found[f"{pair_name(*pair)} < {pair_name(*first)}"] = Statement(
                        pair, first, main
                    )
        return found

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

    def at_sizes(self, *sizes: int | None) -> Self:
        """None stands for them all."""
        if None in sizes:
            return self
        numbers = [index for index, n in enumerate(self.points) if n in sizes]
        return self.changed(sizes=sorted({*filter(None, sizes)})).updated(point_numbers=numbers)

    def points_at(self, size: int | None) -> list[int]:
        """The indexes of the points that `at_sizes` keeps."""
        return [index for index, n in enumerate(self.points) if size in (None, n)]

    def with_methods(self, *names: str) -> Self:
        """Own code gets every built-in measure, so that no change of `measures` calls it again."""
        own = {name: each for name, each in self.scenario.own_methods.items() if name in names}
        run = self.changed(methods=[name for name in names if name not in own], own_methods=own)
        wanted = self.MEASURES if run.own_calls else self.scenario.measures
        return run.changed(measures=[name for name in wanted if not self.applies_to_all(name)])

    def _own_method(self, name: str, own: OwnMethod) -> Method:
        return Method(
            partial(self.own_rule, name, OwnCode(f"The method {name}", own)),
            name,
            tuple(own.sigma_modes),
            frozenset(own.needs),
            has_exact_loss=False,
            fitted_in_batch=False,
        )


def measure_arguments(
    score: Callable[..., Any] | Summary, offered: Collection[str]
) -> list[str] | None:
    """Which of the ``offered`` arrays a measure takes by name; None if it needs others."""
    if isinstance(score, Summary):
        return [*score.outputs] if set(score.outputs) <= set(offered) else None
    return named_arguments(score, offered)

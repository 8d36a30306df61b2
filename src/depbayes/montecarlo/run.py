"""A run: one scenario at one setting of its sweep, with all that its jobs need to know."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from depbayes.errors import InputError
from depbayes.montecarlo.blocks import CHUNK, Arrays, Chunk, stream
from depbayes.montecarlo.config import OwnCall, OwnMethod
from depbayes.montecarlo.contracts import Cost, Formula, Measure, Method, Process, Rule
from depbayes.montecarlo.own import (
    describe,
    is_estimator,
    load_callable,
    load_function,
    new_estimator,
    wanted,
)
from depbayes.montecarlo.statements import Statement
from depbayes.options import Model, config_key, unknown

_CHUNK_MB = 500
_OWN_FIT_SECONDS = 0.02


class Run(Model):
    """A study's subclass narrows `scenario`, and fills in what raises NotImplementedError."""

    METHODS: ClassVar[Mapping[str, Method]]
    MEASURES: ClassVar[Mapping[str, Measure]] = {}
    LOSSES: ClassVar[Mapping[str, str]]
    """The name and label of the exact loss, and then of the sampled one."""
    OFFERS: ClassVar[tuple[str, ...]] = ()
    """What an own method may list under `needs`."""
    ARGUMENTS: ClassVar[tuple[str, ...]] = ()
    """What a measure may take by name, after y and the predictions."""

    study: str
    seed: int
    name: str
    scenario: Any
    design: str = ""
    setting: dict[str, Any] = {}

    @classmethod
    def expand(cls, common: dict[str, Any], home: Path) -> list[Self]:
        """The runs of one setting, from the fields that they share. ``home`` holds the config."""
        return [cls(**common)]

    @classmethod
    def check_together(cls, runs: Sequence[Self]) -> None:
        """Refuse a study that is past a limit on all its runs."""

    @property
    def process(self) -> Process:
        raise NotImplementedError

    def sample(self, mode: str, drawn: Arrays, chunk: Chunk) -> Any:
        """What `Method.fit` takes: a chunk's training data, and what the mode tells of Σ."""
        raise NotImplementedError

    def adapt(self, name: str, own: OwnMethod) -> Callable[[Any], Rule]:
        """A user's method, as a `Method.fit`."""
        raise NotImplementedError

    @property
    def points(self) -> list[int]:
        """The training size n at each point."""
        raise NotImplementedError

    @property
    def cost(self) -> Cost:
        """Apart from the methods' own `seconds`."""
        raise NotImplementedError

    def handed(self, method: str, mode: str) -> str:
        """The parts of the truth that a method is given, for the reader of a table."""
        return ""

    def lacks(self, need: str) -> str:
        """If the scenario cannot give what a method needs, what to do about it."""
        return ""

    def describe(self) -> dict[str, str]:
        """The scenario's columns in the report's table of settings."""
        return {}

    def formulas(self) -> dict[str, Formula]:
        return {}

    @property
    def search(self) -> Formula | None:
        """Slow work that all its jobs need first. Its arrays replace the fields of their names."""
        return None

    def stream(self, *names: object) -> np.random.Generator:
        """Settings of a sweep share their scenario's streams, which smooths curves across them."""
        return stream(self.seed, self.study, self.name, *names)

    @cached_property
    def methods(self) -> dict[str, Method]:
        """The built-in ones in the config's order, and then the user's."""
        scenario = self.scenario
        own = {name: self._own_method(name, own) for name, own in scenario.own_methods.items()}
        return {name: self.METHODS[name] for name in scenario.methods} | own

    def methods_in(self, mode: str) -> list[str]:
        if mode not in self.scenario.sigma_modes:
            return []
        return [name for name, method in self.methods.items() if mode in method.modes]

    @property
    def modes(self) -> list[str]:
        return [mode for mode in self.scenario.sigma_modes if self.methods_in(mode)]

    @property
    def measure_labels(self) -> dict[str, str]:
        """Of the measures that the config asks for, by name."""
        built_in = {name: self.MEASURES[name].label for name in self.scenario.measures}
        return built_in | {name: name for name in self.scenario.own_measures}

    @property
    def statements(self) -> dict[str, Statement]:
        """Those of `compare`, by their text, with every mode filled in."""
        running = [(name, mode) for mode in self.modes for name in self.methods_in(mode)]
        known = running, [*self.LOSSES, *self.measure_labels], self.points
        return {text: Statement.parse(text).resolved(*known) for text in self.scenario.compare}

    @property
    def own_calls(self) -> list[OwnCall]:
        scenario = self.scenario
        calls = [scenario.process, *scenario.own_methods.values(), *scenario.own_measures.values()]
        return [call for call in calls if call]

    def changed(self, **keys: Any) -> Self:
        """With these keys of the scenario replaced."""
        return self.updated(scenario=self.scenario.model_copy(update=keys))

    def updated(self, **fields: Any) -> Self:
        """With these fields replaced, and nothing cached."""
        kept = {name: getattr(self, name) for name in type(self).model_fields}
        return type(self)(**(kept | fields))

    def without_methods(self) -> Self:
        return self.changed(methods=[], own_methods={}, measures=[], own_measures={})

    def parts(self) -> dict[str, Self]:
        """Runs that are stored apart: the built-in methods under "", and each own method."""
        scenario = self.scenario
        parts = {
            name: self.changed(methods=[], own_methods={name: own})
            for name, own in scenario.own_methods.items()
        }
        return ({"": self.changed(own_methods={})} if scenario.methods else {}) | parts

    def specification(self) -> str:
        """Canonical JSON of all that can change a replicate, which no order of names can."""
        fields = self.model_dump(
            mode="json", exclude={"setting": True, "scenario": set(self.scenario.PRESENTATION)}
        )
        scenario = fields["scenario"]
        for key in ("methods", "measures", "sigma_modes"):
            scenario[key].sort()
        for key in ("own_methods", "own_measures"):
            scenario[key] = dict(sorted(scenario[key].items()))
        calls = [*scenario["own_methods"].values(), *scenario["own_measures"].values()]
        for call in filter(None, [scenario["process"], *calls]):
            call["options"] = dict(sorted(call["options"].items()))
        return json.dumps(fields, indent=1)

    def check(self) -> None:
        """Refuse what would fail in a job. A subclass adds the checks of its own keys."""
        self._check_names()
        self._check_own_code()
        for name, method in self.methods.items():
            for need in sorted(method.needs):
                if advice := self.lacks(need):
                    key = "methods" if name in self.METHODS else "own_methods"
                    raise InputError(f"{key}: '{name}' {advice}")
        with config_key("compare"):
            _ = self.statements

    def check_keys(self, required: Sequence[str], refused: Sequence[str]) -> None:
        """The study's process needs the ``required`` keys; a user's ignores the ``refused``."""
        scenario = self.scenario
        if scenario.process is None:
            if missing := [key for key in required if getattr(scenario, key) is None]:
                raise InputError(f"{missing[0]}: is missing; add it")
            return
        defaults = type(scenario).model_fields
        if given := [key for key in refused if getattr(scenario, key) != defaults[key].default]:
            raise InputError(
                f"{given[0]}: belongs to the study's process, and yours would not use it; remove"
                " it, or pass it under process.options"
            )

    def check_memory(self, keys: str) -> None:
        needed = 8 * CHUNK * (self.cost.working + 2 * self.cost.stored) // 10**6
        if needed > _CHUNK_MB:
            raise InputError(
                f"{keys}: {CHUNK} replicates would take {needed:,} MB, past the limit of"
                f" {_CHUNK_MB}; make these smaller"
            )

    def _own_method(self, name: str, own: OwnMethod) -> Method:
        def fit(sample: Any) -> Rule:
            return self.adapt(name, own)(sample)  # Loaded only by the job that runs it.

        modes, needs = tuple(own.sigma_modes), frozenset(own.needs)
        return Method(fit, modes, name, needs, closed_form=False, seconds=_OWN_FIT_SECONDS)

    def _check_names(self) -> None:
        scenario = self.scenario
        for kind, known in (("method", self.METHODS), ("measure", self.MEASURES)):
            strangers = [name for name in getattr(scenario, f"{kind}s") if name not in known]
            if strangers:
                raise InputError(f"{kind}s: " + unknown(kind, strangers[0], list(known)))
        for name in scenario.own_measures:
            if name in self.MEASURES or name in self.LOSSES:
                raise InputError(
                    f"own_measures.{name}: a built-in measure has this name; choose another"
                )
        for name, own in scenario.own_methods.items():
            with config_key(f"own_methods.{name}"):
                if name in self.METHODS:
                    raise InputError("a built-in method has this name; choose another")
                if not set(own.sigma_modes) & set(scenario.sigma_modes):
                    raise InputError(f"set its sigma_modes to some of {scenario.sigma_modes}")
                if strangers := sorted(set(own.needs) - set(self.OFFERS)):
                    raise InputError("needs: " + unknown("need", strangers[0], self.OFFERS))
        for mode in scenario.sigma_modes:
            if not self.methods_in(mode):
                raise InputError(f"sigma_modes: no method runs in '{mode}'; remove it")

    def _check_own_code(self) -> None:
        for name, own in self.scenario.own_methods.items():
            with config_key(f"own_methods.{name}"):
                found = load_callable(own.call)
                if not is_estimator(found):
                    load_function(own.call, own.options, "training")
                    continue
                try:
                    new_estimator(found, own.options, self.stream())
                except (TypeError, ValueError, AttributeError) as error:
                    raise InputError(
                        f"cannot be called with its options ({describe(error)})"
                    ) from None
        for name, own in self.scenario.own_measures.items():
            with config_key(f"own_measures.{name}"):
                self.own_measure(own)

    def own_measure(self, own: OwnCall) -> Callable[..., Any]:
        offered = (*self.ARGUMENTS, "rng")
        try:
            asked = wanted(load_callable(own.call), [*offered, *own.options])
        except (TypeError, ValueError):
            asked = None
        if asked is None:
            raise InputError(
                f"must take y and the predictions, then its options and any of {', '.join(offered)}"
            )
        placeholders = dict.fromkeys(set(asked) - own.options.keys())
        load_function(own.call, placeholders | own.options, "y", "predicted")
        return partial(load_callable(own.call), **own.options)

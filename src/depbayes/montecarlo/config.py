"""The config keys that every study has."""

import re
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer

from depbayes.montecarlo.blocks import CHUNK
from depbayes.montecarlo.statements import NAME, STATEMENT
from depbayes.options import FileName, Model, described_as, unknown

FEWEST_REPLICATES, MOST_REPLICATES = 20, 10_000_000

CALL = r"\w+(\.\w+)*:\w+"


def _matching(pattern: str, fix: str) -> AfterValidator:
    def validate(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{text!r} is not allowed; {fix}")
        return text

    return AfterValidator(validate)


def one_of(*known: str) -> AfterValidator:
    """For a list of at least one of these names."""

    def validate(names: list[str]) -> list[str]:
        strangers = [name for name in names if name not in known]
        if strangers or not names:
            raise ValueError(unknown("name", "".join(strangers[:1]), known))
        return names

    return AfterValidator(validate)


def _not_a_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _distinct(values: list[Any]) -> list[Any]:
    for index, value in enumerate(values):
        if value in values[:index]:
            raise ValueError(f"{value!r} is listed twice; remove one")
    return values


Name = Annotated[
    str,
    BeforeValidator(lambda name: str(name) if type(name) is int else name),
    _matching(NAME, "use up to 40 letters, digits, - and _, starting with a letter or digit"),
]
# It comes after the limits, or the JSON Schema loses them.
NotBoolean = BeforeValidator(_not_a_boolean)
Count = Annotated[int, Field(ge=1), NotBoolean]
Positive = Annotated[float, Field(gt=0)]
Replicates = Annotated[int, Field(ge=FEWEST_REPLICATES, le=MOST_REPLICATES), NotBoolean]
BlockSize = Annotated[int, Field(ge=1, multiple_of=CHUNK), NotBoolean]
Distinct = AfterValidator(_distinct)


def _as_pairs(value: Any) -> Any:
    """JSON would turn the keys of an option such as `class_weight: {1: 2}` into text."""
    if isinstance(value, list):
        return list(map(_as_pairs, value))
    if not isinstance(value, dict):
        return value
    items = {key: _as_pairs(each) for key, each in value.items()}
    return items if all(isinstance(key, str) for key in items) else {_PAIRS: list(items.items())}


def _from_pairs(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_from_pairs, value))
    if not isinstance(value, dict):
        return value
    return {key: _from_pairs(each) for key, each in value.get(_PAIRS, value.items())}


_PAIRS = "keys and values"
_IN_JSON = PlainSerializer(_as_pairs, when_used="json")


class OwnCall(Model):
    """A function of your own. A plain `module:function` is short for `{call: module:function}`."""

    call: Annotated[str, _matching(CALL, "write 'module:function'")]
    """`module:name`, installed or beside the config. A method may be a scikit-learn estimator."""
    options: Annotated[dict[str, Any], BeforeValidator(_from_pairs), _IN_JSON] = {}
    """Keyword arguments for it. Each call gets its own copy."""
    inputs: list[FileName] | None = None
    """Files and folders that it reads, relative to the config file, beyond those that it is
    [seen to use](reruns.md)."""
    time_limit: Positive | None = None
    """Seconds. A call that takes longer is stopped, and counts as a failure. The import does not
    count, and a first call that has to compile gets a further minute."""

    def as_call(self) -> "OwnCall":
        """Without the further keys of a method, a measure or a figure."""
        return OwnCall(**{key: value for key, value in self if key in OwnCall.model_fields})


class OwnProcess(OwnCall):
    """A process of your own has this key as well, and so has a method."""

    vectorised: bool = False
    """Whether one call serves up to 100 replicates, which are the first axis of its arrays."""


def _checked_resources(given: dict[str, Any]) -> dict[str, Any]:
    for key, value in given.items():
        is_count = key in ("mem_mb", "threads", "gpu", "runtime")
        if (is_count or key == "seconds") and not (type(value) in (int, float) and value > 0):
            raise ValueError(f"{key} must be a positive number")
        if not (is_count or key in ("seconds", "gres", "gpu_model") or key.startswith("slurm_")):
            known = ["mem_mb", "threads", "gpu", "gpu_model", "gres", "runtime", "seconds"]
            raise ValueError(unknown("resource", key, [*known, "slurm_partition", "slurm_…"]))
    return given


class OwnMethod(OwnProcess):
    """A method of your own has these keys as well."""

    sigma_modes: list[str] = ["estimated"]
    """The modes that it runs in. In `known` it is given true values, and is marked †."""
    needs: Annotated[list[str], Distinct, AfterValidator(sorted)] = []
    """What else to give it, for which it is marked †: `prior` in regression, `correlation` in
    discrimination."""
    keep: Annotated[list[Name], Distinct, AfterValidator(sorted)] = []
    """In `estimation`: further keys of its result to store, for `replicates` and own measures."""
    resources: Annotated[dict[str, int | float | str], AfterValidator(_checked_resources)] = {}
    """What its jobs ask of a [cluster](cluster.md): `mem_mb`, `threads`, `gpu`, `gpu_model`,
    `gres`, `runtime` in minutes, and any `slurm_…` resource. `seconds` is the time of one call, by
    default 1. With any of them, it is not tried where the run is planned."""


class OwnMeasure(OwnCall):
    """A measure of your own has this key as well."""

    best: Annotated[
        Literal["low", "high"] | Annotated[float, NotBoolean],
        described_as("low, high, or the number that is ideal"),
    ] = "low"
    """Which values are better: `low`, `high`, or those nearer to this number."""


def or_its_call(model: type[OwnCall]) -> BeforeValidator:
    return BeforeValidator(
        lambda given: {"call": given} if isinstance(given, str) else given,
        json_schema_input_type=model | str,
    )


class SimulationSettings(Model):
    """Keys that a study sets for all its scenarios, and that a scenario may set for itself."""

    replicates: Replicates = 500
    """Training samples."""
    target_se: Annotated[
        Positive | Annotated[dict[Name, Positive], Field(min_length=1)] | None,
        described_as("a positive number, or one for each of some measures"),
    ] = None
    """Makes `replicates` a pilot, and adds as many as it says that every method needs for this
    standard error of the main loss, at each size or location. To aim at other measures, name them:
    `{coverage: 0.005}`."""
    max_replicates: Replicates = 100_000
    """The most that `target_se` may ask for."""
    block_size: BlockSize | None = None
    """Replicates in the first job; later blocks double. It changes no replicate. By default 500,
    2,000 in the spatial study, and about 30 seconds' worth of a process of your own."""
    methods: Annotated[list[str], Distinct] = []
    """The built-in methods. Differences are from the first."""
    own_methods: dict[Name, Annotated[OwnMethod, or_its_call(OwnMethod)]] = {}
    """Your methods, by name."""
    measures: Annotated[list[str], Distinct] = []
    """Built-in measures, beside the main loss."""
    own_measures: dict[Name, Annotated[OwnMeasure, or_its_call(OwnMeasure)]] = {}
    """Your measures, by name."""


class Scenario(SimulationSettings):
    """The keys of any scenario, in any study."""

    # These cannot change a replicate, so they stay out of its fingerprint.
    PRESENTATION: ClassVar[frozenset[str]] = frozenset(
        {"about", "compare", "sweep", "replicates", "target_se", "max_replicates", "block_size"}
    )
    UNSWEPT: ClassVar[frozenset[str]] = frozenset(
        {"about", "compare", "sweep", "target_se", "max_replicates"}
    )

    about: str = ""
    """A sentence or two for the report."""
    process: Annotated[OwnProcess, or_its_call(OwnProcess)] | None = None
    """A process of your own, in place of the study's."""
    sweep: Annotated[
        dict[str, Annotated[list[Any], Field(min_length=1)]] | list[dict[str, Any]],
        described_as("a list of values for each key, or a list of settings"),
    ] = {}
    """Lists of values for other keys, such as `prior.shift` or the element `lags.0.0.0`. Every
    combination runs, on the same draws, and the first key is the horizontal axis of the figure.
    Any other name is an option of your process. For keys that move together, give a list of
    settings: `[{a: 1, b: 1}, {a: 3, b: 3}]`."""
    compare: list[
        Annotated[
            str,
            _matching(
                STATEMENT,
                "write 'method/mode < method/mode [on MEASURE] [for ESTIMAND] [at n=SIZE]'",
            ),
        ]
    ] = []
    """Statements to judge, such as `obr/known < plugin/known`: the left method is the better one.
    A method that runs in one mode needs no `/mode`. Add `on MEASURE` to compare that measure,
    then `for ESTIMAND` to judge one estimand, and then `at n=20` to judge one training size."""


class StudyConfig(SimulationSettings):
    """A study's section. A subclass narrows `scenarios` to its own kind."""

    scenarios: Annotated[dict[Name, Any], Field(min_length=1)]

    def inherited_by(self, scenario: Any) -> dict[str, Any]:
        """The values of the keys that a scenario does not set for itself."""
        return self.model_dump(exclude={"scenarios", *scenario.model_fields_set})

"""A run as the plan stores it, and the fingerprint that names its results."""

from collections.abc import Callable
from typing import Any

from depbayes.jobs.plan import Location, StoredRun, fingerprint
from depbayes.montecarlo.run import Run

# The fields of a run that cannot change a replicate.
DESCRIPTIVE = ("setting", "inapplicable", "notes", "files", "replicate_times")


def specification(run: Run) -> dict[str, Any]:
    """All that can change a replicate, in a form that no order of names can change."""
    unscored = dict.fromkeys(run.scenario.PRESENTATION, True)
    left_out: Any = dict.fromkeys(DESCRIPTIVE, True)
    left_out["scenario"] = unscored | {"own_measures": {"__all__": {"best"}}}
    fields = run.model_dump(mode="json", exclude=left_out)
    scenario = fields["scenario"]
    for key in scenario.keys() & {"methods", "measures", "sigma_modes"}:
        scenario[key].sort()
    for key in ("own_methods", "own_measures"):
        scenario[key] = dict(sorted(scenario[key].items()))
    calls = [*scenario["own_methods"].values(), *scenario["own_measures"].values()]
    for call in filter(None, [scenario["process"], *calls]):
        call["options"] = dict(sorted(call["options"].items()))
    return fields


def fingerprint_of(run: Run) -> str:
    # As text, since the order of the keys inside an option is the user's to rely on.
    return fingerprint(repr(specification(run)))


def stored(run: Run, searched: Location | None = None, *, whole: bool = False) -> StoredRun:
    """Unless ``whole``, without the keys that change no replicate."""
    fields = run.model_dump(mode="json") if whole else specification(run)
    return StoredRun.model_construct(kind=name_of(type(run)), fields=fields, searched=searched)


def name_of(function: Callable[..., Any]) -> str:
    return f"{function.__module__}:{function.__qualname__}"

"""Which studies there are."""

from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name

from depbayes.errors import InputError
from depbayes.montecarlo.study import Study

BUILT_IN = {
    name: f"{__package__}.{name}.study:STUDY" for name in ("regression", "sgts", "estimation")
}


@cache
def registered() -> dict[str, str]:
    """Where each `Study` is, by its key in a config. Other packages add theirs as entry points."""
    others = {point.name: point.value for point in entry_points(group="depbayes.studies")}
    return BUILT_IN | {name: others[name] for name in sorted(others.keys() - BUILT_IN.keys())}


def load_study(name: str) -> Study:
    study = resolve_name(BUILT_IN.get(name) or registered()[name])
    if not isinstance(study, Study):
        raise InputError(f"The entry point of the study '{name}' must name a `Study` value.")
    return study

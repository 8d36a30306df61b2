"""The figures and tables that the config adds: its slices, and the jobs of the user's functions."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from depbayes.errors import InputError
from depbayes.jobs.paper_config import Paper
from depbayes.jobs.plan import Job
from depbayes.jobs.store.places import Places
from depbayes.jobs.tasks import OwnTask, figure_files
from depbayes.montecarlo.contents import expected_measures
from depbayes.montecarlo.run import Run
from depbayes.options import config_key
from depbayes.plotting.names import Names
from depbayes.plotting.slices import Selection, Slice, View


def own_jobs(paper: Paper, inputs: list[str]) -> Iterator[Job]:
    """One for each function of the user's."""
    for rule, name, own in paper.calls():
        task = OwnTask(
            own=own.model_copy(update={"caption": ""}),
            width=paper.inches,
            style=paper.style if rule == "figure" else None,
            labels=paper.labels,
        )
        files = own_files(rule, name, paper)
        shown = (file for file in files if file.startswith(f"reports/{rule}s/"))
        yield Job(
            rule=rule,
            name=name,
            task=task.model_dump(mode="json"),
            inputs=inputs,
            outputs=files,
            own=[own.as_call()],
            captions=dict.fromkeys(shown, own.caption or f"The {rule} {name}, from {own.call}."),
        )


def own_files(rule: str, name: str, paper: Paper) -> list[str]:
    if rule == "figure":
        return list(figure_files("paper", name, paper.formats).values())
    return [f"reports/tables/{name}.csv", f"reports/paper/{name}.tex"]


def own_views(
    kind: str, paper: Paper, studies: Mapping[str, Sequence[Run]], names: Mapping[str, Names]
) -> dict[str, View]:
    """The config's slices among its `figures` or `tables`.

    Each is tried on the rows that `measures.csv` will have, so that a mistake costs no simulation.
    """
    given = getattr(paper, kind).items()
    views = {name: View(**dict(each)) for name, each in given if isinstance(each, Slice)}
    for name, view in views.items():
        with config_key(f"paper.{kind}.{name}"):
            Selection(view, expected_measures(studies), names, is_plot=kind == "figures")
    return views


def check_calls(paper: Paper, places: Places) -> None:
    """Refuse a mistyped module or function before anything is simulated. It runs no user's code."""
    for rule, name, own in paper.calls():
        key, (module, function) = f"paper.{rule}s.{name}", own.call.split(":")
        package, file = module.partition(".")[0], places.source_file(module)
        if not (places.package(package) or find_spec(package)):
            raise InputError(
                f"{key}: there is no module {package}; it must be installed, or lie beside the"
                " config"
            )
        may_define = rf"\b{function}\b|import \*|__getattr__"
        if file and not re.search(may_define, file.read_text("utf-8", errors="replace")):
            raise InputError(f"{key}: {file.name} has no function {function}")


def check_names(paper: Paper, taken: Collection[str]) -> None:
    """``taken`` are our files. Some file systems ignore case, and a rule's name has _ for -."""
    ours, seen = {Path(file.lower()).with_suffix("") for file in taken}, dict[str, str]()
    for rule in ("figure", "table"):
        for name in getattr(paper, f"{rule}s"):
            key = f"paper.{rule}s.{name}"
            if any(Path(x.lower()).with_suffix("") in ours for x in own_files(rule, name, paper)):
                raise InputError(f"{key}: a built-in {rule} or file has this name; choose another")
            if (other := seen.setdefault(key.lower().replace("-", "_"), key)) != key:
                raise InputError(f"{key}: the name is too like {other}; rename one")

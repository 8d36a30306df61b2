"""The jobs for the user's own figures and tables."""

import re
from collections.abc import Collection, Sequence
from importlib.util import find_spec
from pathlib import Path

from depbayes.errors import InputError
from depbayes.jobs.paper import OwnOutput, Paper
from depbayes.jobs.plan import Job
from depbayes.jobs.store.places import Places
from depbayes.jobs.tasks import OwnTask, figure_files


def own_jobs(paper: Paper, tables: Sequence[Job], taken: Collection[str]) -> list[Job]:
    """One for each figure and table. ``tables`` make the results, and ``taken`` are our files."""
    reads = {"inputs": [file for job in tables for file in job.outputs]}
    jobs = [_own_job("figure", name, own, paper) for name, own in paper.figures.items()]
    jobs += [_own_job("table", name, own, paper) for name, own in paper.tables.items()]
    _check_names(jobs, taken)
    return [job.model_copy(update=reads) for job in jobs]


def check_calls(paper: Paper, places: Places) -> None:
    """Refuse a mistyped module or function before anything is simulated. It runs no user's code."""
    for kind, outputs in (("figures", paper.figures), ("tables", paper.tables)):
        for name, own in outputs.items():
            key, (module, function) = f"paper.{kind}.{name}", own.call.split(":")
            package, file = module.partition(".")[0], places.source_file(module)
            if not (places.package(package) or find_spec(package)):
                raise InputError(
                    f"{key}: there is no module {package}; it must be installed, or lie beside the"
                    " config"
                )
            may_define = rf"\b{function}\b|import \*|__getattr__"
            if file and not re.search(may_define, file.read_text("utf-8", errors="replace")):
                raise InputError(f"{key}: {file.name} has no function {function}")


def _own_job(rule: str, name: str, own: OwnOutput, paper: Paper) -> Job:
    style = paper.style if rule == "figure" else None
    task = OwnTask(own=own.model_copy(update={"caption": ""}), width=paper.inches, style=style)
    if rule == "figure":
        files = list(figure_files("paper", name, paper.formats).values())
    else:
        files = [f"reports/tables/{name}.csv", f"reports/paper/{name}.tex"]
    caption = own.caption or f"The {rule} {name}, from {own.call}."
    shown = (file for file in files if file.startswith(f"reports/{rule}s/"))
    return Job(
        rule=rule,
        name=name,
        task=task.model_dump(mode="json"),
        outputs=files,
        own=[own.as_call()],
        captions=dict.fromkeys(shown, caption),
    )


def _check_names(jobs: Sequence[Job], taken: Collection[str]) -> None:
    """Some file systems ignore case, and the name of a rule has _ for -."""
    ours, seen = {Path(file.lower()).with_suffix("") for file in taken}, dict[str, str]()
    for job in jobs:
        key = f"paper.{job.rule}s.{job.name}"
        if any(Path(file.lower()).with_suffix("") in ours for file in job.outputs):
            raise InputError(f"{key}: a built-in {job.rule} or file has this name; choose another")
        if (other := seen.setdefault(key.lower().replace("-", "_"), key)) != key:
            raise InputError(f"{key}: the name is too like {other}; rename one")

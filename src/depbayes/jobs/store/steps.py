"""The record of a job whose outputs have fixed names, such as the tables and the figures."""

import json
from collections.abc import Iterable
from pathlib import Path

from depbayes.jobs.paths import WORK
from depbayes.jobs.plan import Job, fingerprint
from depbayes.jobs.store.batches import describe
from depbayes.jobs.store.folder import OUR_FOLDERS
from depbayes.jobs.store.places import MISSING, PROGRAM, Dependency, Places, Usage
from depbayes.options import Model

NOT_RUN = "it has not run with this config"
# Own code's caches outlive our records, so `clean` keeps this list of them.
_WRITTEN = "results/written-by-own-code.jsonl"


class Record(Model):
    """The files have their checksums."""

    task: str
    inputs: dict[str, str]
    made: dict[str, str]
    usage: Usage

    @classmethod
    def of(cls, job: Job, folder: Path) -> "Record | None":
        try:
            return cls.model_validate_json((folder / record_file(job)).read_bytes())
        except (OSError, ValueError):
            return None

    def change(self, job: Job, places: Places) -> str:
        """Why its outputs are out of date, or ""."""
        if self.task != task_digest(job):
            return "the config has changed"
        for file, state in (self.inputs | self.made).items():
            if places.state(places.folders["folder"] / file) != state:
                return f"{file} is missing, or has changed"
        return places.change(self.usage, job.own)


def record_file(job: Job) -> str:
    return f"{WORK}/records/{job.id}.json"


def task_digest(job: Job) -> str:
    """The order of a task's keys counts, as it is the order of methods in a legend."""
    return fingerprint(json.dumps(job.task), job.inputs, job.outputs)


def used_by(jobs: Iterable[Job], places: Places) -> set[Dependency]:
    """What these jobs, and those of their samples, found and used, but for each other's results."""
    folder, found = places.folders["folder"], set[Dependency]()
    results = {folder / file for job in places.plan.jobs.values() for file in job.outputs}
    for job in jobs:
        record, batch = Record.of(job, folder), describe(folder / job.outputs[0])
        used = (
            x
            for each in (batch.used if batch else [record.usage] if record else ())
            for x in each.used
            if each.calls or x.anchor != PROGRAM
        )
        found |= {x for x in used if job.rule == "evaluate" or results.isdisjoint(places.locate(x))}
    return {each for each in found if each.state != MISSING}


def ever_written(places: Places) -> set[Path]:
    """What own code has made in any run here, though a later run may only read it."""
    file = places.folders["folder"] / _WRITTEN
    lines = file.read_bytes().splitlines() if file.exists() else ()
    return {path for line in lines for path in places.locate(Dependency(*json.loads(line)))}


def note_written(paths: Iterable[Path], places: Places) -> None:
    """Add those that lie in the study's folders to `ever_written`."""
    file = (folder := places.folders["folder"]) / _WRITTEN
    for path in filter(Path.exists, set(paths) - ever_written(places)):
        made = places.dependency(path, "")
        # A job makes folders for its outputs, and hidden drafts of them.
        is_ours = path.is_dir() and any(path.is_relative_to(folder / x) for x in OUR_FOLDERS)
        if made.anchor in ("config", "folder") and not (is_ours or "/." in made.name):
            file.parent.mkdir(exist_ok=True)
            with file.open("a") as stream:
                stream.write(json.dumps(made) + "\n")

"""Which of the user's files a study needs, from its config and the records of its jobs."""

import json
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import takewhile
from pathlib import Path
from typing import Any

from depbayes.jobs.manuscripts import MANUSCRIPT_READS, by_pdf
from depbayes.jobs.plan import Plan
from depbayes.jobs.publishing import REPORTS
from depbayes.jobs.store.folder import normal, with_contents
from depbayes.jobs.store.places import MODULE, Dependency, Places
from depbayes.jobs.store.steps import ever_written
from depbayes.montecarlo.loading import is_installed
from depbayes.options import Written
from depbayes.publish.manuscript import Manuscript

Keys = tuple[Any, ...]


class Inventory:
    """The files behind a ``config``, of which the jobs recorded these ``uses``.

    Every path is absolute. ``home`` holds the config, and the workflow ran in ``folder``.

    Attributes
    ----------
    needed
        Each of the user's files and folders, with why an archive leaves it out, or else "".
    used
        Those of them that a job read or listed.
    named
        Those that the config names, each with its text and keys.
    copies
        The published files that the manuscript reads, by the places where it looks for them.
    module_path
        Where own modules are, other than beside the config.
    others
        By anchor, the installed packages, the programs and the variables that were used.
    """

    def __init__(self, places: Places, config: dict[str, Any], uses: Iterable[Dependency]) -> None:
        self.home, self.folder, self.config = places.home, places.folders["folder"], config
        self.used, self.others = dict[Path, Dependency](), defaultdict[str, set[str]](set)
        plan, texts = places.plan, list[tuple[Written, Keys]]()
        rewritten(config, lambda *each: texts.append(each))
        called = {re.split("[.:]", text)[0] for text, _ in texts if ":" in text}
        allowed, roots = {self.home, self.folder}, {}
        for use in uses:
            path = max(map(normal, places.locate(use)), key=Path.exists, default=None)
            package = use.name.partition("/")[0]
            if not (path and _is_the_users(path, plan)):
                self.others[use.anchor].add(package)
                continue
            self.used[path] = use
            if use.anchor == MODULE:
                roots[path] = path.parents[use.name.count("/")]
                allowed |= {path} if package in called else set()
        self.named = [(path, *each) for each in texts if (path := self.named_by(*each))]
        self.written = ever_written(places)

        names = by_pdf(plan.source.get("manuscript")).values()
        manuscript = Manuscript(names, self.home, self.folder)
        reads = {*manuscript.named}  # Without latexmk, they stand for the files that it reads.
        if plan.jobs_of("manuscript") and (listed := self.folder / MANUSCRIPT_READS).exists():
            reads = {normal(self.home / name) for name in json.loads(listed.read_bytes())}
        self.copies = {x: manuscript.results[x] for x in sorted(reads) if x in manuscript.results}

        named = {path for path, *_ in self.named}
        allowed |= {x for path in named for x in with_contents(path)}
        allowed |= {x for x in reads if manuscript.folders.intersection(x.parents)}
        inputs = {path for path, _, keys in self.named if keys[-1] == "inputs"}
        needed = sorted(reads.difference(self.copies).union(self.used, named))
        self.needed = {path: self._reason(path, inputs, allowed) for path in needed}
        searched = {roots[path] for path in roots if not self.needed[path]} - {self.home}
        self.module_path = [path for path in map(normal, plan.search_path) if path in searched]

    def named_by(self, text: Written, keys: Keys) -> Path | None:
        """The file or folder that this text of the config names."""
        path = normal(self.home / text.folder / text)
        if "options" in keys:  # Its text may mean anything.
            is_read = any(used.is_relative_to(path) for used in self.used)
            return path if is_read and not self.home.is_relative_to(path) else None
        return path if keys[-1] == "inputs" or os.path.isfile(path) else None  # noqa: PTH113

    def _reason(self, path: Path, inputs: set[Path], allowed: set[Path]) -> str:
        """`inputs` answers for what it names, but not for a hidden file or a cache within that."""
        line = [path, *path.parents]
        for each in takewhile(lambda x: not (x in inputs or self.home.is_relative_to(x)), line):
            if each.name.startswith("."):
                return "hidden"
            if each in self.written:
                return "your code wrote it"
        return "outside the study's folder" * allowed.isdisjoint(line)


def rewritten(value: Any, rewrite: Callable[[Written, Keys], Any], keys: Keys = ()) -> Any:
    """A config, with each text that is a value passed through ``rewrite``."""
    if isinstance(value, dict):
        return {key: rewritten(each, rewrite, (*keys, key)) for key, each in value.items()}
    if isinstance(value, list):
        return [rewritten(each, rewrite, keys) for each in value]
    return rewrite(value, keys) if isinstance(value, Written) else value


def _is_the_users(path: Path, plan: Plan) -> bool:
    """As opposed to what comes with depbayes, with another package or with the machine."""
    project, home = Path(plan.project), Path(plan.home)
    if path.is_relative_to(project / "config"):  # An installed package holds our example configs.
        return True
    theirs = [project / REPORTS / "templates", project / "notebooks", Path(sys.prefix)]
    theirs += [Path.home() / ".cache", Path.home() / ".matplotlib"]
    return not is_installed(path) and not any(
        path.is_relative_to(folder) and not home.is_relative_to(folder) for folder in theirs
    )

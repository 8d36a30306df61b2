"""The whole config, and reading it from YAML with messages that name the key."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, create_model

from depbayes.cases.config import Cases
from depbayes.errors import InputError
from depbayes.jobs.paper_config import Paper
from depbayes.jobs.plan import Plan
from depbayes.jobs.yaml import parse_yaml, read_yaml
from depbayes.montecarlo.config import CALL, StudyConfig
from depbayes.options import Model, Written
from depbayes.studies.registry import load_study, registered


class Config(Model):
    """A run of the workflow. A study that is left out does not run."""

    seed: Annotated[int, Field(ge=0)] = 1
    """With the scenario's name, it fixes every draw."""
    notebooks: bool = False
    """Whether to execute the tutorial notebooks into HTML."""
    paper: Paper = Paper()
    """Figures and tables for a journal."""
    cases: Cases = Cases()
    """Real data."""

    @property
    def studies(self) -> dict[str, StudyConfig]:
        return {name: section for name, section in self if isinstance(section, StudyConfig)}


@cache
def config_model(used: frozenset[str] | None = None) -> type[Config]:
    """`Config`, with a key for each study. If ``used`` names some, only they are loaded."""
    sections: dict[str, Any] = {}
    for name in registered():
        section = load_study(name).config if used is None or name in used else StudyConfig
        sections[name] = section | None, Field(None, description=section.__doc__)
    return create_model("Config", __base__=Config, __doc__=Config.__doc__, **sections)


@dataclass(frozen=True)
class Source:
    """Config files and `KEY=VALUE` overrides. Each replaces the keys that it names.

    Under a Snakemake module there are no files: the config is ``given``, and its paths start at
    ``folder``.
    """

    files: Sequence[Path]
    overrides: Sequence[str] = ()
    given: Mapping[str, Any] | None = None
    folder: Path = Path()

    @classmethod
    def of(cls, plan: Plan) -> "Source":
        """The one that the plan was made from."""
        files, given = list(map(Path, plan.source["files"])), plan.source.get("given")
        return cls(files, plan.source["overrides"], given, Path(plan.home))

    @property
    def home(self) -> Path:
        return self.files[0].resolve().parent if self.files else self.folder.resolve()

    @cached_property
    def _merged(self) -> dict[str, Any]:
        given = _written_in(self.given or {}, ".")
        for file in self.files:
            folder = os.path.relpath(file.resolve().parent, self.home)
            given = _merged(given, _written_in(read_yaml(file), folder))
        for override in self.overrides:
            given = _merged(given, _written_in(_read_override(override), "."))
        return dict(given)

    def merged(self) -> dict[str, Any]:
        return dict(self._merged)

    def read(self) -> Config:
        given = self.merged()
        used = frozenset(key for key, section in given.items() if section is not None)
        config = config_model(used).checked(given)
        if not (config.studies or config.cases.by_name):
            studies = " or ".join(registered())
            raise InputError(f"there is nothing to run; add a scenario under {studies}")
        return config

    def named_files(self) -> list[str]:
        """The files that any value of the config names, relative to `home`."""
        names = {os.path.normpath(Path(text.folder, text)) for text in _texts(self.merged())}
        return sorted(name for name in names if os.path.isfile(self.home / name))  # noqa: PTH113

    def module_folders(self) -> list[Path]:
        """Where users' modules are looked for: beside the file that names one, then the first."""
        chosen: dict[str, Path] = {}
        named = [text for text in _texts(self.merged()) if re.fullmatch(CALL, text)]
        folders = [(self.home / text.folder).resolve() for text in named]
        for text, folder in zip(named, folders, strict=True):
            package = re.split(r"[.:]", text)[0]
            if _holds(folder, package) and chosen.setdefault(package, folder) != folder:
                raise InputError(
                    f"{chosen[package]} and {folder} each have a module {package}; rename one"
                )

        def shadows(folder: Path) -> bool:
            return any(_holds(folder, name) and own != folder for name, own in chosen.items())

        return sorted(dict.fromkeys([*folders, self.home]), key=shadows) if named else []


def _read_override(text: str) -> dict[str, Any]:
    """Snakemake would hand over every nested value as text, so we read what was typed."""
    key, _, value = text.partition("=")
    return {key.strip(): parse_yaml(value, f"--config {key}")}


def _merged(base: Mapping[str, Any], update: Mapping[str, Any]) -> dict[str, Any]:
    """Snakemake's `update_config` would not let `curves: {}` replace `curves: null`."""
    result = dict(base)
    for key, value in update.items():
        both = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = _merged(base[key], value) if both else value
    return result


def _written_in(value: Any, folder: str) -> Any:
    """Texts learn their folder. The key `null`, which YAML reads as None, becomes that word."""
    if isinstance(value, Mapping):
        named = {"null" if key is None else key: each for key, each in value.items()}
        return {key: _written_in(each, folder) for key, each in named.items()}
    if isinstance(value, list):
        return [_written_in(each, folder) for each in value]
    if isinstance(value, str):
        value = Written(value)
        value.folder = folder
    return value


def _texts(value: Any) -> Iterator[Written]:
    if isinstance(value, Written):
        yield value
    elif isinstance(value, Mapping | list):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(each)


def _holds(folder: Path, package: str) -> bool:
    return (folder / f"{package}.py").is_file() or (folder / package).is_dir()

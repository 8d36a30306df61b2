"""The versions of the software behind a study."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, packages_distributions, requires, version
from pathlib import Path
from platform import python_version

import depbayes
from depbayes.files.ledger import checksum
from depbayes.jobs.plan import fingerprint

PYTHON = "python"
# Between two releases, the version number does not tell two copies of depbayes apart.
SOURCE = "depbayes source"

_ABSENT = "not installed"


def versions_for(packages: Collection[str], *, cases: bool) -> dict[str, str]:
    """The versions of Python, depbayes, its requirements, and the providers of ``packages``."""
    other_extra = "extra == .(?!cases|gis)" if cases else "extra =="
    needed = (x for x in requires("depbayes") or () if not re.search(other_extra, x))
    names = ["depbayes", *(re.split(r"[^\w.-]", each)[0] for each in needed)]
    names += [x for key, its in packages_distributions().items() if key in packages for x in its]
    canonical = sorted({re.sub(r"[_.]", "-", name).lower() for name in names})
    return {x: here for x in (PYTHON, SOURCE, *canonical) if (here := _version(x)) != _ABSENT}


def requirements(versions: Mapping[str, str]) -> str:
    pins = (f"{name}=={versions[name]}\n" for name in versions if name not in (PYTHON, SOURCE))
    return f"# For Python {versions[PYTHON]}\n{''.join(pins)}"


def differences(archived: Mapping[str, str]) -> list[str]:
    both = ((name, archived[name], _version(name)) for name in archived)
    return [f"{name}: {old} in the archive, {here} here" for name, old, here in both if old != here]


def _version(name: str) -> str:
    if name == PYTHON:
        return python_version()
    if name == SOURCE:
        library = Path(depbayes.__file__).parent
        files = (path for path in library.rglob("*.py") if library / "project" not in path.parents)
        return fingerprint(sorted(map(checksum, files)))
    with suppress(PackageNotFoundError, ValueError):
        return version(name)
    return _ABSENT

"""The versions of the software behind a study."""

import re
from collections.abc import Collection, Iterable, Mapping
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
    names = {"depbayes"}
    for requirement in requires("depbayes") or ():
        extra = re.search(r"extra == .(\w+)", requirement)
        if not extra or (cases and extra[1] in ("cases", "gis")):
            names.add(re.split(r"[^\w.-]", requirement)[0])
    if others := set(packages) - {"depbayes"}:
        providers = packages_distributions()
        names |= {name for package in others for name in providers.get(package, ())}
    canonical = {re.sub(r"[_.]", "-", name).lower() for name in names}
    found = _installed([PYTHON, SOURCE, *sorted(canonical)])
    return {name: number for name, number in found.items() if number != _ABSENT}


def requirements(versions: Mapping[str, str]) -> str:
    pins = (f"{name}=={versions[name]}\n" for name in versions if name not in (PYTHON, SOURCE))
    return f"# For Python {versions[PYTHON]}\n{''.join(pins)}"


def differences(archived: Mapping[str, str]) -> list[str]:
    return [
        f"{name}: {archived[name]} in the archive, {here} here"
        for name, here in _installed(archived).items()
        if here != archived[name]
    ]


def is_other_depbayes(archived: Mapping[str, str]) -> bool:
    return any(archived[name] != _version(name) for name in archived.keys() & {"depbayes", SOURCE})


def _installed(names: Iterable[str]) -> dict[str, str]:
    return {name: _version(name) for name in names}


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

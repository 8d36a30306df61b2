"""Fingerprints of code, so that a result's path changes whenever the code behind it does."""

import ast
import hashlib
import json
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import ModuleType

LIBRARY = Path(__file__).parents[2]


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def file_fingerprint(files: Iterable[Path]) -> str:
    return fingerprint(sorted(hashlib.sha256(file.read_bytes()).hexdigest() for file in files))


def code_fingerprint(
    files: Iterable[Path], root: Path = LIBRARY, package: str | None = "depbayes"
) -> str:
    """Of ``files`` and all that they import, however indirectly, from ``package`` in ``root``.

    Without a package, every module in ``root`` counts.
    """
    reached, waiting = set(), list(files)
    while waiting:
        if (file := waiting.pop()) not in reached:
            reached.add(file)
            for name in _imported_names(file, root):
                if package in (None, name[0]):
                    waiting += _module_files(root.joinpath(*name))
    return file_fingerprint(reached)


def module_fingerprint(module: ModuleType) -> str:
    """Of a user's module and its neighbours that it imports; of an installed one, its version."""
    location = getattr(module, "__file__", None)
    file = Path(location) if location else None
    if file is None or "site-packages" in file.parts:
        package = sys.modules[module.__name__.split(".")[0]]
        source = file_fingerprint([file] if file else [])
        return fingerprint(source, str(getattr(package, "__version__", "")))
    root = file.parents[module.__name__.count(".") + (file.stem == "__init__")]
    return code_fingerprint([file], root, package=None)


def _module_files(stem: Path) -> list[Path]:
    return [file for file in (stem.with_suffix(".py"), stem / "__init__.py") if file.is_file()]


@cache
def _imported_names(file: Path, root: Path) -> list[tuple[str, ...]]:
    return list(_walk_imports(file, root)) if file.suffix == ".py" else []


def _walk_imports(file: Path, root: Path) -> Iterator[tuple[str, ...]]:
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = file.parents[node.level - 1].relative_to(root).parts if node.level else ()
            module = (*above, *(node.module.split(".") if node.module else ()))
            if module:
                yield module
            yield from ((*module, alias.name) for alias in node.names)

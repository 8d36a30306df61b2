"""Importing a user's `module:function`, and checking that it takes what it will be given."""

import os
import pickle
import random
import sys
import sysconfig
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, chdir, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from importlib.machinery import SourceFileLoader
from inspect import Parameter, Signature, signature
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from depbayes.errors import InputError, describe

LIBRARY = Path(__file__).parents[1]
# Under Homebrew, Python's prefix is a link, and its modules load from where that leads.
_STANDARD = tuple(
    f"{x}/"
    for top in (sysconfig.get_path("stdlib"), Path(os.__file__).parent)
    for x in (top, Path(top).resolve())
)

_chosen_folders: dict[str, Path] = {}


class Watcher:
    """Told when users' code runs. A job puts one in `watchers`, to record what that code uses."""

    def watching(self) -> AbstractContextManager[None]:
        """Around an import, or around some calls."""
        return nullcontext()

    def paused(self) -> AbstractContextManager[None]:
        """Around work of ours, within `watching`."""
        return nullcontext()

    def after_first_call(self) -> None:
        """Watching is slow, so it may stop here."""


watchers = [Watcher()]  # The last one counts.


@dataclass(frozen=True)
class Described:
    """Stands for a user's function outside the child: it has its parameters, and its place."""

    __signature__: Signature
    is_estimator: bool
    place: str

    def __call__(self) -> None:
        raise NotImplementedError


class Given:
    """Functions that were handed over as objects, by the names that stand for them in a config."""

    pickled = pickle.dumps({})
    loaded: dict[str, Any] | None = None


def load_callable(call: str) -> Any:
    """The function or estimator that ``module:name`` names."""
    module, name = call.split(":")
    try:
        if Given.loaded is None:
            with running_own_code():
                Given.loaded = pickle.loads(Given.pickled)
        if call not in Given.loaded and module not in sys.modules:
            _import(module)
        found = Given.loaded[call] if call in Given.loaded else getattr(sys.modules[module], name)
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        if place := place_of(error):
            raise InputError(f"cannot load {call}: {place}: {describe(error)}") from None
        raise InputError(
            f"cannot load {call} ({describe(error)}); the module must be installed, or lie beside"
            " the config"
        ) from None
    if not (callable(found) or is_estimator(found)):
        raise InputError(f"{call} is neither a function nor an estimator")
    return found


def describe_callable(call: str) -> Described:
    """Defaults and annotations are left out, as they may be objects of the user's."""
    found = load_callable(call)
    parameters = [
        Parameter("any", Parameter.VAR_POSITIONAL),
        Parameter("named", Parameter.VAR_KEYWORD),
    ]
    with suppress(TypeError, ValueError):  # Compiled code may not tell.
        parameters = [
            Parameter(x.name, x.kind, default=x.empty if x.default is x.empty else "…")
            for x in signature(found).parameters.values()
        ]
    code = getattr(getattr(found, "func", found), "__code__", None)
    place = f"{Path(_file(code)).name}, line {code.co_firstlineno}" if code else call
    return Described(Signature(parameters), is_estimator(found), place)


def place_of(error: BaseException) -> str:
    """The last line of the user's code on the way to the error."""
    lines = [(_file(frame.f_code), line) for frame, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        lines.append((error.filename, error.lineno or 0))
    own = [(file, line) for file, line in lines if not (is_installed(file) or "<frozen" in file)]
    return f"{Path(own[-1][0]).name}, line {own[-1][1]}" if own else ""


def _file(code: CodeType) -> str:
    """cloudpickle may drop a function's file, and its name must then do."""
    return code.co_name if code.co_filename == "<dynamic-code>" else code.co_filename


def working_folder(call: str) -> Path:
    """Where a loaded function runs: here, unless its module changed folder when it was imported."""
    return _chosen_folders.get(call.partition(":")[0]) or Path.cwd()


def forget_users_modules(folders: Collection[Path] = (Path("/"),)) -> None:
    """Make `load_callable` import those below ``folders`` again. Installed packages stay."""
    _chosen_folders.clear()
    Given.loaded = None
    tops = tuple(f"{folder.resolve()}/".replace("//", "/") for folder in folders)
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        is_below = str(file).startswith(tops) and str(file).endswith(".py")
        if is_below and name != "__main__" and not is_installed(str(file)):
            del sys.modules[name]


def named_arguments(
    function: Callable[..., Any], offered: Collection[str], after: int = 2
) -> list[str] | None:
    """Which of ``offered`` it takes by name, ``after`` its first few; None if it needs more."""
    rest = _parameters(function)[after:]
    named = [each for each in rest if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    if any(each.default is Parameter.empty and each.name not in offered for each in named):
        return None
    return [each.name for each in named if each.name in offered]


def is_estimator(candidate: Any) -> bool:
    return hasattr(candidate, "fit") and hasattr(candidate, "predict")


def is_installed(path: Path | str) -> bool:
    """Whether the file is Python's, ours or an installed package's, and so not the user's."""
    return _in_site_packages(path) or str(path).startswith((*_STANDARD, f"{LIBRARY}/"))


def is_standard(path: Path) -> bool:
    return str(path).startswith(_STANDARD) and not _in_site_packages(path)


@contextmanager
def running_own_code() -> Iterator[None]:
    """Watch it, and import without bytecode, which misses an edit within the same second."""
    usual = SourceFileLoader.path_stats

    def path_stats(loader: SourceFileLoader, path: str) -> Mapping[str, Any]:
        if is_installed(path):
            return usual(loader, path)
        raise OSError  # The loader's sign to neither read nor write bytecode.

    SourceFileLoader.path_stats = path_stats  # type: ignore[method-assign,assignment]
    try:
        with watchers[-1].watching():
            yield
    finally:
        SourceFileLoader.path_stats = usual  # type: ignore[method-assign]


def seed_global_generators(seed: int) -> None:
    """So that code which ignores the generator that it is given is reproducible too."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


@lru_cache(maxsize=64)
def _parameters(function: Callable[..., Any]) -> list[Parameter]:
    return list(signature(function).parameters.values())


def _import(module: str) -> None:
    seed_global_generators(0)
    with chdir(here := Path.cwd()), running_own_code():
        before = set(sys.modules)
        import_module(module)
        if Path.cwd() != here:
            _chosen_folders.update(dict.fromkeys(sys.modules.keys() - before, Path.cwd()))


def _in_site_packages(path: Path | str) -> bool:
    return "/site-packages/" in f"{path}/" or "/dist-packages/" in f"{path}/"

"""Loading a user's `module:function`, and calling it so that a failure is counted, not fatal."""

import logging
import random
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from inspect import Parameter, signature
from typing import Any, TypeVar

import numpy as np

from depbayes.errors import InputError
from depbayes.jobs.provenance.usage import from_source

T = TypeVar("T")

_TRIALS = 20
_logged: set[str] = set()


def load_callable(call: str) -> Any:
    """The function or estimator that ``module:name`` names."""
    module, name = call.split(":")
    try:
        with from_source():
            found = getattr(import_module(module), name)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"cannot load {call} ({describe(error)}); the module must be installed, or lie beside"
            " the config"
        ) from None
    if not (callable(found) or is_estimator(found)):
        raise InputError(f"{call} is neither a function nor an estimator")
    return found


def load_function(call: str, options: Mapping[str, Any], *arguments: str) -> Callable[..., Any]:
    """With its options bound, once it is known to take them after these ``arguments``."""
    found = load_callable(call)
    try:
        signature(found).bind(*arguments, **options)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"cannot be called with its options, after ({', '.join(arguments)}): {describe(error)}"
        ) from None
    return partial(found, **options)


def is_estimator(candidate: Any) -> bool:
    return hasattr(candidate, "fit") and hasattr(candidate, "predict")


def new_estimator(model: Any, options: dict[str, Any], rng: np.random.Generator) -> Any:
    """From a scikit-learn class or instance; unset random states come from the replicate's seed."""
    from sklearn.base import clone

    estimator = model(**options) if isinstance(model, type) else clone(model).set_params(**options)
    unset = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return estimator.set_params(**{name: int(rng.integers(2**31)) for name in unset})


def wanted(function: Callable[..., Any], offered: Collection[str]) -> list[str] | None:
    """Which of ``offered`` a measure takes by name, after its first two; None if it needs more."""
    rest = list(signature(function).parameters.values())[2:]
    named = [each for each in rest if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    if any(each.default is Parameter.empty and each.name not in offered for each in named):
        return None
    bound = function.keywords if isinstance(function, partial) else {}
    return [each.name for each in named if each.name in offered and each.name not in bound]


def as_numbers(value: Any, size: int, expected: str) -> Any:
    """What a user's function returned, as ``size`` floats, or an error that says what it should."""
    try:
        numbers = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        numbers = None
    if value is None or numbers is None or numbers.size != size or numbers.squeeze().ndim > 1:
        raise unexpected(expected, value)
    return numbers.reshape(size)


def unexpected(expected: str, value: Any) -> InputError:
    return InputError(f"{expected}, not {_described(value)}")


@dataclass
class Attempts:
    """Calls one method, process or measure for a chunk's replicates, and keeps what went wrong."""

    name: str
    logs: bool = True
    error: str = ""
    warning: str = ""
    warned: set[int] = field(default_factory=set)

    def run(self, replicate: int, rng: np.random.Generator, work: Callable[[], T]) -> T | None:
        """The result of ``work``, or None if it raises."""
        # Code that ignores its generator for the global ones stays reproducible.
        seed = int(rng.integers(2**31))
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        result = None
        with warnings.catch_warnings(record=True) as caught, from_source():
            warnings.simplefilter("always")
            try:
                result = work()
            except (Exception, SystemExit) as error:
                self.error = self.error or describe(error)
                self._log_once("raised; later failures are only counted", error)
        if caught:
            self.warned.add(replicate)
            self.warning = self.warning or describe(caught[0].message)
            self._log_once("warned; later warnings are only counted", caught[0].message)
        return result

    def _log_once(self, event: str, problem: BaseException | str) -> None:
        if self.logs and (message := f"{self.name} {event}") not in _logged:
            _logged.add(message)
            logging.error(message, exc_info=problem if isinstance(problem, BaseException) else None)


def first_draw(attempt: Callable[[int, Attempts], tuple[Any, ...] | None]) -> tuple[Any, ...]:
    """The first replicate that a user's process gives, once it is known to give it again."""
    attempts = Attempts("", logs=False)
    for replicate in range(_TRIALS):
        if (drawn := attempt(replicate, attempts)) is not None:
            again = attempt(replicate, attempts)
            if again is None or not all(map(np.array_equal, drawn, again)):
                raise InputError(
                    "it gives other draws from the same seed, so methods would not see the same"
                    " data; draw from the rng that it is handed"
                )
            return drawn
    raise InputError(f"it failed on each of its first {_TRIALS} replicates: {attempts.error}")


def describe(problem: BaseException | str) -> str:
    text = problem if isinstance(problem, InputError) else f"{type(problem).__name__}: {problem}"
    return " ".join(str(text).split())[:200]


def _described(value: Any) -> str:
    if hasattr(value, "shape"):
        return f"an array of shape {value.shape}"
    if isinstance(value, tuple) and len(value) <= 3:
        return "(" + ", ".join(map(_described, value)) + ")"
    if isinstance(value, list | tuple):
        return f"a {type(value).__name__} of length {len(value)}"
    return "None" if value is None else f"a {type(value).__name__}"

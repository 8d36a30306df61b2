"""Loading a user's `module:function`, and calling it so that a failure is counted, not fatal."""

import logging
import random
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from depbayes.arrays import Floats
from depbayes.errors import InputError


def load_callable(call: str, home: str) -> Any:
    """The object that ``module:name`` names, looked for in the folder ``home`` first."""
    module, name = call.split(":")
    if home not in sys.path:
        sys.path.insert(0, home)
    # Cached bytecode would miss an edit that keeps the size and falls within the second.
    caching, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        found = getattr(import_module(module), name)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"cannot load {call} ({describe(error)}); the module must be installed or in {home}"
        ) from None
    finally:
        sys.dont_write_bytecode = caching
    if not (callable(found) or is_estimator(found)):
        raise InputError(f"{call} is neither a function nor an estimator")
    return found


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


class Attempts:
    """Runs methods one replicate at a time, and remembers the first exception of each."""

    def __init__(self) -> None:
        self.errors: dict[str, str] = {}

    def run(
        self, method: str, work: Callable[[], Any], rng: np.random.Generator, shape: tuple[int, ...]
    ) -> Floats:
        """The result of ``work`` in this shape, or NaN if it raises or has another size."""
        # A method that ignores its generator for the global ones stays reproducible.
        seed = int(rng.integers(2**31))
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        try:
            return np.asarray(work(), dtype=float).reshape(shape)
        except (Exception, SystemExit) as error:
            if method not in self.errors:
                logging.exception(
                    "%s raised; later failures in this block are only counted", method
                )
                self.errors[method] = describe(error)
            return np.full(shape, np.nan)


def describe(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:200]

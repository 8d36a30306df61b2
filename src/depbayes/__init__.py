"""Bayes rules for training data that are not independent."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from depbayes.errors import InputError
    from depbayes.estimators.sgts_classifier import SGTSClassifier
    from depbayes.estimators.var_regressor import VARRegressor

__all__ = ["InputError", "SGTSClassifier", "VARRegressor"]

# Loaded on first use: scikit-learn takes seconds to import, and most jobs never need it.
_HOMES = {
    "InputError": "depbayes.errors",
    "SGTSClassifier": "depbayes.estimators.sgts_classifier",
    "VARRegressor": "depbayes.estimators.var_regressor",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'depbayes' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__

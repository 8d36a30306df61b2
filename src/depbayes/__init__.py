"""Bayes rules for training data that are not independent."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from depbayes.errors import InputError as InputError
    from depbayes.estimators.backtest import backtest as backtest
    from depbayes.estimators.error_check import check_error_model as check_error_model
    from depbayes.estimators.error_map import error_map as error_map
    from depbayes.estimators.error_model import ErrorModel as ErrorModel
    from depbayes.estimators.network_design import add_stations as add_stations
    from depbayes.estimators.network_design import remove_stations as remove_stations
    from depbayes.estimators.nowcast import nowcast as nowcast
    from depbayes.estimators.scores import score_backtest as score_backtest
    from depbayes.estimators.sgts_classifier import SGTSClassifier as SGTSClassifier
    from depbayes.estimators.station_comparison import compare_classifiers as compare_classifiers
    from depbayes.estimators.var_regressor import VARRegressor as VARRegressor
    from depbayes.tables.stations import read_stations as read_stations
    from depbayes.var.posterior import GaussianPrior as GaussianPrior
    from depbayes.var.rules import optimal_bayesian_regression as optimal_bayesian_regression

# Loaded on first use: scikit-learn takes seconds to import, and most jobs never need it.
_HOMES = {
    "ErrorModel": "estimators.error_model",
    "GaussianPrior": "var.posterior",
    "InputError": "errors",
    "SGTSClassifier": "estimators.sgts_classifier",
    "VARRegressor": "estimators.var_regressor",
    "add_stations": "estimators.network_design",
    "backtest": "estimators.backtest",
    "check_error_model": "estimators.error_check",
    "compare_classifiers": "estimators.station_comparison",
    "error_map": "estimators.error_map",
    "nowcast": "estimators.nowcast",
    "optimal_bayesian_regression": "var.rules",
    "read_stations": "tables.stations",
    "remove_stations": "estimators.network_design",
    "score_backtest": "estimators.scores",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'depbayes' has no attribute {name!r}")
    return getattr(import_module(f"depbayes.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

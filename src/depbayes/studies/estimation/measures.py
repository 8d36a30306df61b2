"""The measures of Morris, White and Crowther, "Using simulation studies to evaluate statistical
methods". The spread of an estimate is that of its error, since the truth may vary.
"""

from functools import partial
from typing import Any

import numpy as np

from depbayes.montecarlo import Measure, Summary, Term, delta
from depbayes.montecarlo.contracts import SECONDS, Derived
from depbayes.studies.estimation.power import adjusted_power


def _bias(result: Any, truth: Any, error: Any) -> Any:
    return error


def _empirical_se(error: Term) -> Any:
    return error.variance**0.5


def _mse(result: Any, truth: Any, error: Any) -> Any:
    return error**2


def _root_mean_square(term: Term) -> Any:
    return term.mean_square**0.5


def _se_error(error: Term, se: Term) -> Any:
    return 100 * (_root_mean_square(se) / _empirical_se(error) - 1)


def _coverage(result: Any, truth: Any, lower: Any, upper: Any) -> Any:
    return np.where(np.isnan(lower), np.nan, (lower <= truth) & (truth <= upper))


def _width(result: Any, truth: Any, width: Any) -> Any:
    return width


def _rejection(result: Any, truth: Any, rejected: Any) -> Any:
    return rejected


def _relative_precision(error: Term, error_of_first: Term) -> Any:
    return 100 * (error_of_first.variance / error.variance - 1)


def _median_bias(results: Any, pair: Any, others: Any) -> Any:
    return delta.at_each_point(delta.median, results.whole(pair, "output.error", others))


def _median_absolute_error(results: Any, pair: Any, others: Any) -> Any:
    return delta.at_each_point(delta.median, abs(results.whole(pair, "output.error", others)))


_Spread = partial(Measure, median="median_absolute_error")

MEASURES = {
    "bias": Measure(_bias, "Bias", ideal=0, median="median_bias"),
    "empirical_se": _Spread(Summary(_empirical_se, ("error",)), "Empirical SE"),
    "mse": _Spread(_mse, "Mean squared error"),
    "model_se": Measure(Summary(_root_mean_square, ("se",)), "Model SE"),
    "se_error": Measure(Summary(_se_error, ("error", "se")), "Error in the model SE, %", ideal=0),
    "coverage": Measure(_coverage, "Coverage", is_share=True),
    "width": Measure(_width, "Interval width"),
    "rejection": Measure(_rejection, "Rejection rate", is_share=True),
    "relative_precision": _Spread(
        Summary(_relative_precision, ("error",), of_first=("error",)),
        "Precision gained on the first method, %",
    ),
    "rmse": _Spread(
        Summary(_root_mean_square, ("error",)), "Root mean squared error", on_request=True
    ),
    "median_bias": Measure(
        Derived(_median_bias, ("error",)), "Median bias", ideal=0, on_request=True
    ),
    "median_absolute_error": Measure(
        Derived(_median_absolute_error, ("error",)), "Median absolute error", on_request=True
    ),
    "adjusted_power": Measure(
        Derived(adjusted_power, ("rejected",)),
        "Size-adjusted power",
        is_share=True,
        on_request=True,
    ),
    "seconds": SECONDS,
}

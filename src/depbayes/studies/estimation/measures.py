"""The measures of Morris, White and Crowther, "Using simulation studies to evaluate statistical
methods". The spread of an estimate is that of its error, since the truth may vary.
"""

from typing import Any

import numpy as np

from depbayes.montecarlo import Measure, Summary, Term


def _bias(result: Any, truth: Any, error: Any) -> Any:
    return error


def _empirical_se(error: Term) -> Any:
    return error.variance**0.5


def _mse(result: Any, truth: Any, error: Any) -> Any:
    return error**2


def _model_se(se: Term) -> Any:
    return se.mean_square**0.5


def _se_error(error: Term, se: Term) -> Any:
    return 100 * (_model_se(se) / _empirical_se(error) - 1)


def _coverage(result: Any, truth: Any, lower: Any, upper: Any) -> Any:
    return np.where(np.isnan(lower), np.nan, (lower <= truth) & (truth <= upper))


def _width(result: Any, truth: Any, width: Any) -> Any:
    return width


def _rejection(result: Any, truth: Any, rejected: Any) -> Any:
    return rejected


def _relative_precision(error: Term, error_of_first: Term) -> Any:
    return 100 * (error_of_first.variance / error.variance - 1)


MEASURES = {
    "bias": Measure(_bias, "Bias", ideal=0),
    "empirical_se": Measure(Summary(_empirical_se, ("error",)), "Empirical SE"),
    "mse": Measure(_mse, "Mean squared error"),
    "model_se": Measure(Summary(_model_se, ("se",)), "Model SE"),
    "se_error": Measure(Summary(_se_error, ("error", "se")), "Error in the model SE, %", ideal=0),
    "coverage": Measure(_coverage, "Coverage", is_share=True),
    "width": Measure(_width, "Interval width"),
    "rejection": Measure(_rejection, "Rejection rate", is_share=True),
    "relative_precision": Measure(
        Summary(_relative_precision, ("error",), of_first=("error",)),
        "Precision gained on the first method, %",
    ),
}

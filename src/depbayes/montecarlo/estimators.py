"""scikit-learn estimators, as methods of a study."""

from typing import Any

import numpy as np


def new_estimator(model: Any, options: dict[str, Any], rng: np.random.Generator) -> Any:
    """From a class or an instance. Random states that are not set come from ``rng``."""
    from sklearn.base import clone

    estimator = model(**options) if isinstance(model, type) else clone(model).set_params(**options)
    unset = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return estimator.set_params(**{name: int(rng.integers(2**31)) for name in unset})


def chosen(fitted: Any) -> Any:
    """The estimator that a search over parameters chose, or else the estimator itself."""
    return getattr(fitted, "best_estimator_", fitted)


def last_step(fitted: Any) -> Any:
    """The estimator at the end of a pipeline, or else the estimator itself."""
    while hasattr(fitted, "steps"):
        fitted = fitted.steps[-1][1]
    return fitted

"""How well the model and the rules fit a set of stations."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from depbayes.plotting.style import BLUE, GREY, VERMILION, panels, styled


@styled
def correlation_plot(correlogram: pd.DataFrame, *, lonlat: bool) -> Figure:
    """Plot the fitted and the empirical correlation against distance.

    Parameters
    ----------
    correlogram : DataFrame
        From `SGTSClassifier.correlogram`. A point's area follows its number of pairs.
    lonlat : bool
        Whether the distances are in km, as they are with longitude and latitude.

    Returns
    -------
    Figure
    """
    figure, (axes,) = panels(height=3.0)
    areas = 8 + 70 * correlogram["pairs"] / correlogram["pairs"].max()
    label = "Empirical: one minus the semivariance (larger points have more pairs)"
    axes.scatter(correlogram["distance"], correlogram["empirical"], areas, BLUE, lw=0, label=label)
    axes.plot(
        correlogram["distance"], correlogram["fitted"], color=VERMILION, label="Matérn, by REML"
    )
    axes.set(
        xlabel="Distance (km)" if lonlat else "Distance", ylabel="Correlation of the residuals"
    )
    axes.set_xlim(left=0)
    figure.legend(loc="outside lower center", ncols=2)
    return figure


@styled
def comparison_plot(scores: pd.DataFrame) -> Figure:
    """Plot each method's error rate, the one that it predicts for itself, and its Brier score.

    Parameters
    ----------
    scores : DataFrame
        The ``scores`` of a `Comparison`.

    Returns
    -------
    Figure
    """
    figure, (errors, brier) = panels(2, height=0.6 + 0.32 * len(scores), sharey=True)
    rows = np.arange(len(scores))
    errors.barh(
        rows, scores["errors"] / scores["stations"], 0.6, color=BLUE, label="Cross-validated"
    )
    errors.plot(
        scores["predicted_error"],
        rows,
        "D",
        color=VERMILION,
        ms=5,
        clip_on=False,
        label="Predicted by its own probabilities",
    )
    errors.set_yticks(rows, scores["method"])
    errors.set(xlabel="Error rate", ylim=(len(scores) - 0.5, -0.5), xlim=(0, None))
    brier.barh(rows, scores["brier"], 0.6, color=GREY)
    brier.set(xlabel="Brier score (lower is better)", xlim=(0, None))
    for axes in (errors, brier):
        axes.locator_params("x", nbins=5)
    figure.legend(loc="outside lower center", ncols=2)
    return figure

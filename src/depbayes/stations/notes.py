"""A fit and a comparison, as plain sentences for the summary."""

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from depbayes.errors import quoted
from depbayes.spatial.correlation import Matern
from depbayes.stations.classifier import SGTSClassifier
from depbayes.stations.comparison import Comparison
from depbayes.stations.model.intervals import error_interval

_BOUNDS = {
    ("range", "lower"): "the stations show no spatial correlation",
    ("range", "upper"): "the field drifts across the whole region, so the range is not identified",
    ("smoothness", "lower"): "the field is as rough as can be fitted",
    ("smoothness", "upper"): "the field is as smooth as can be fitted",
    ("nugget", "lower"): "there is no sign of noise at a single station",
    ("nugget", "upper"): "the stations show no spatial correlation",
}


def describe_fit(classifier: SGTSClassifier) -> list[str]:
    """Describe the data that were used, the fitted correlation, and any parameter on a bound."""
    model = classifier.model_
    counts = zip(classifier.classes_, np.bincount(model.network.labels), strict=True)
    shares = ", ".join(f"{count} '{name}'" for name, count in counts)
    lines = [
        f"Fitted to {model.network.size} stations ({shares}) at {len(classifier.series_)} times."
    ]
    lines += _irregularities(classifier)
    lines.append(describe_correlation(classifier.correlation_, classifier.columns_.lonlat))
    lines += [
        f"The {name} ended on its {side} bound: {_BOUNDS[name, side]}."
        for name, side in classifier.bounds_.items()
    ]
    papers = classifier.rule == "plugin" and classifier.plugs_in_unstructured_
    lines.append(f"Temporal covariance: {'unstructured' if papers else model.temporal}.")
    if classifier.rule == "plugin":
        lines += describe_plugin(classifier)
    if classifier.rule == "blend":
        weights = ", ".join(f"{name} {weight:.2f}" for name, weight in classifier.weights_.items())
        lines.append(f"Weights of the evidence: {weights}.")
    return lines


def describe_plugin(classifier: SGTSClassifier) -> list[str]:
    """Give a caveat if the plug-in rule is not quite the paper's."""
    if classifier.plugs_in_unstructured_:
        return []
    caveat = "The plug-in rule uses this covariance in place of the paper's unstructured one"
    if classifier.temporal == "auto":
        caveat += ": these stations are too few, or their times too alike, to estimate that"
    return [f"{caveat}."]


def describe_targets(classifier: SGTSClassifier, targets: pd.DataFrame) -> list[str]:
    """Name the stations that were classified with gaps, or with no measurement."""
    gaps = targets[classifier.series_].isna()
    kinds = (
        (gaps.any(axis=1) & ~gaps.all(axis=1), "Classified from the times that they have"),
        (gaps.all(axis=1), "Classified with no measurement at all"),
    )
    return [f"{what}: {quoted(list(targets.index[rows]))}." for rows, what in kinds if rows.any()]


def describe_error(comparison: Comparison, method: str) -> str:
    """State a method's cross-validated error, with its 90% interval."""
    errors, stations = int(comparison.mistakes(method).sum()), len(comparison.labels)
    low, high = error_interval(errors, stations)
    return (
        f"Cross-validated error of {method} ({comparison.folds.name}): {errors} of {stations}"
        f" stations, or {errors / stations:.3f} (90% interval {low:.3f} to {high:.3f})."
    )


def describe_comparison(comparison: Comparison) -> list[str]:
    """State the default rule's error, and how it stands against the best other method."""
    wrong = {method: comparison.mistakes(method) for method in comparison.probabilities}
    ours = wrong.pop("depbayes")
    rival = min(wrong, key=lambda method: wrong[method].sum())
    won, lost = int((wrong[rival] & ~ours).sum()), int((ours & ~wrong[rival]).sum())
    if won == lost:
        verdict = f"depbayes ties with {rival}."
    else:
        winner, loser = ("depbayes", rival) if won > lost else (rival, "depbayes")
        chance = binomtest(won, won + lost).pvalue
        verdict = (
            f"{winner} beats {loser}, with {abs(won - lost)} fewer wrong;"
            f" that {'could be' if chance > 0.05 else 'is unlikely to be'} chance"
            f" (McNemar's p = {chance:.2g})."
        )
    return [describe_error(comparison, "depbayes"), verdict]


def describe_correlation(matern: Matern, lonlat: bool) -> str:
    return (
        f"Matérn correlation: range {matern.range:.4g}{' km' if lonlat else ''},"
        f" smoothness {matern.smoothness:.3g}, nugget {matern.nugget:.3g}."
    )


def _irregularities(classifier: SGTSClassifier) -> list[str]:
    missing, lines = classifier.model_.missing, []
    if missing.any():
        lines.append(
            f"Training stations with gaps: {missing.any(axis=1).sum()}, with {missing.sum()} values"
            " missing in all. They are used, by EM."
        )
    for names, what in (
        (
            classifier.skipped_times_,
            "Times left out as constant in each class, made of others, or too rarely observed",
        ),
        (classifier.copies_, "Stations left out as exact copies of another"),
        (classifier.shared_places_, "Stations that share a place, told apart by the nugget"),
    ):
        if names:
            lines.append(f"{what}: {quoted(names)}.")
    return lines

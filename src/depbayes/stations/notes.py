"""A fit and a comparison, as plain sentences for the summary."""

from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from depbayes.arrays import Ints
from depbayes.errors import quoted
from depbayes.spatial.correlation import Matern
from depbayes.stations.classifier import SGTSClassifier
from depbayes.stations.comparison import Comparison

_BOUNDS = {
    ("range", "lower"): "the stations show no spatial correlation",
    ("range", "upper"): "the field drifts across the whole region, so the range is not identified",
    ("smoothness", "lower"): "the field is as rough as can be fitted",
    ("smoothness", "upper"): "the field is as smooth as can be fitted",
    ("nugget", "lower"): "there is no sign of noise at a single station",
    ("nugget", "upper"): "the stations show no spatial correlation",
}
_REMARKS = {
    "skipped_times_": (
        "Times left out as constant in each class, made of others, or too rarely observed"
    ),
    "copies_": "Stations left out as exact copies of another",
    "shared_places_": "Stations that share a place, told apart by the nugget",
}


def describe_fit(classifier: SGTSClassifier) -> list[str]:
    """Describe the data that were used, the fitted correlation, and any parameter on a bound."""
    model, patches = classifier.model_, classifier.patches_
    counts = pd.Series(np.bincount(model.network.labels), classifier.classes_)
    what = "stations" if patches.are_single else "patches"
    lines = [
        f"Fitted to {counts.sum()} {what} ({_listed(counts, '{1} {0!r}')}) at"
        f" {len(classifier.series_)} times."
    ]
    if not patches.are_single:
        lines.append(
            f"The {len(patches.numbers):,} labelled stations form these patches, with up to"
            f" {patches.sizes.max():,} in each. A patch counts once, and is held out whole."
            " --group names the patches."
        )
    if (missing := model.missing).any():
        lines.append(
            f"Training {what} with gaps: {missing.any(axis=1).sum()}, with {missing.sum()} values"
            " missing in all. They are used, with the gaps estimated."
        )
    lines += [
        f"{remark}: {quoted(names)}."
        for attribute, remark in _REMARKS.items()
        if (names := getattr(classifier, attribute))
    ]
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
        prior = pd.Series(classifier.class_prior_, classifier.classes_)
        lines += [
            f"Weights of the evidence: {_listed(classifier.weights_, '{} {:.2f}')}.",
            "Class shares assumed, those of the labelled stations:"
            f" {_listed(prior, '{!r} {:.3f}')}.",
        ]
    else:
        lines.append("Class shares assumed: at each place, those of the inverse distances.")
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
    low, high = comparison.error_interval(method)
    patches, folds = comparison.patches, comparison.folds.name
    whole = "" if patches.are_single else f", {len(patches.sizes):,} patches kept whole"
    where = "in a region with no labels" if "blocks" in folds else "among the labelled ones"
    return (
        f"Cross-validated error of {method} ({folds}{whole}), for new stations {where}: {errors} of"
        f" {stations} stations, or {errors / stations:.3f} (90% interval {low:.3f} to {high:.3f})."
    )


def describe_baseline(classifier: SGTSClassifier) -> str:
    """State the error that any rule should beat."""
    prior = classifier.class_prior_
    name = classifier.classes_[prior.argmax()]
    return f"Error of always naming the commonest class, '{name}': {1 - prior.max():.3f}."


def describe_classes(comparison: Comparison, method: str) -> list[str]:
    """State each class's held-out recall and precision, and warn of those seldom found."""
    scores = comparison.class_scores.query("method == @method").to_dict("records")
    lines = [
        f"Class '{row['class']}': recall {row['recall']:.2f} ({row['found']} of {row['stations']}"
        " found), "
        + (
            f"precision {row['precision']:.2f} ({row['found']} of {row['given']} right)."
            if row["given"]
            else "and no precision, since it is never given."
        )
        for row in scores
    ]
    return lines + [
        f"WARNING: the class '{row['class']}' is {'seldom' if row['found'] else 'never'} found:"
        f" {row['found']} of its {row['stations']} held-out stations."
        for row in scores
        if row["recall"] < 0.5
    ]


def describe_novelty(classes: pd.DataFrame) -> str:
    """Count the novel series in the table of `SGTSClassifier.classify`."""
    novel = list(classes.index[classes["novel"]])
    count = f"Series unlike every class (the column novel): {len(novel):,} of {len(classes):,}"
    caveat = f": {quoted(novel)}. Their probabilities assume one of the labelled classes"
    return f"{count}{caveat if novel else ''}."


def describe_comparison(comparison: Comparison) -> list[str]:
    """Say how the default rule stands against the best other method, and state its error."""
    wrong = {method: comparison.mistakes(method) for method in comparison.probabilities}
    ours = wrong.pop("depbayes")
    rival = min(wrong, key=lambda method: wrong[method].sum())
    leads = np.bincount(comparison.patches.numbers, wrong[rival] * 1.0 - ours).astype(np.int64)
    if lead := int(leads.sum()):
        winner, loser = ("depbayes", rival) if lead > 0 else (rival, "depbayes")
        chance = _sign_flip_test(leads)
        test = "McNemar's" if comparison.patches.are_single else "over the patches,"
        verdict = (
            f"{winner} beats {loser}, with {abs(lead)} fewer wrong;"
            f" that {'could be' if chance > 0.05 else 'is unlikely to be'} chance"
            f" ({test} p = {chance:.2g})."
        )
    else:
        verdict = f"depbayes ties with {rival}."
    return [verdict, describe_error(comparison, "depbayes")]


def _sign_flip_test(leads: Ints) -> float:
    """The exact chance of so large a sum under random signs; for leads of ±1, McNemar's test."""
    sizes = np.abs(leads)
    law = np.ones(1)  # of the sum of the sizes that get a plus sign
    for size in sizes[sizes > 0]:
        law = (np.pad(law, (0, size)) + np.pad(law, (size, 0))) / 2
    return float(min(2 * law[: (sizes.sum() - abs(leads.sum())) // 2 + 1].sum(), 1))


def describe_correlation(matern: Matern, lonlat: bool) -> str:
    return (
        f"Matérn correlation: range {matern.range:.4g}{' km' if lonlat else ''},"
        f" smoothness {matern.smoothness:.3g}, nugget {matern.nugget:.3g}."
    )


def _listed(values: "pd.Series[Any]", template: str) -> str:
    return ", ".join(starmap(template.format, values.items()))

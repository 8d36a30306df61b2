"""Cross-validation of the rules and their baselines, with everything refitted in every fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.metrics import brier_score_loss, confusion_matrix
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_consistent_length
from tqdm import tqdm

from depbayes.arrays import Bools, Floats, Ints
from depbayes.errors import InputError, quoted
from depbayes.stations.baselines import BASELINES, Split
from depbayes.stations.checks import encode_classes, encode_groups, patches_of
from depbayes.stations.classifier import THREADS_PAY_FROM, Rule, SGTSClassifier
from depbayes.stations.columns import StationColumns, read_numbers
from depbayes.stations.folds import Folds, deal_folds
from depbayes.stations.model.fitting import Sites
from depbayes.stations.model.intervals import error_interval
from depbayes.stations.model.patches import Patches

RULES: dict[str, Rule] = {"depbayes": "blend", "predictive": "predictive", "plugin": "plugin"}
METHODS = ("depbayes", "plugin", *BASELINES)


@dataclass(frozen=True)
class Comparison:
    """What each method said of each station while it was held out.

    Attributes
    ----------
    stations : Index
        The ids.
    classes : (K,)
        The classes, sorted.
    labels : (n,)
        Each station's true class, as a position among them.
    patches : Patches
        Each is held out whole.
    folds : Folds
    probabilities : dict
        Each method's class probabilities, ``(n, K)``.
    """

    stations: pd.Index
    classes: NDArray[Any]
    labels: Ints
    patches: Patches
    folds: Folds
    probabilities: dict[str, Floats]

    def mistakes(self, method: str) -> Bools:
        """Find the stations that a method got wrong, ``(n,)``."""
        return np.asarray(self.probabilities[method].argmax(axis=1) != self.labels)

    def error_interval(self, method: str) -> tuple[float, float]:
        """Compute the 90% interval of a method's error rate, in which a patch counts once."""
        size = self.patches.effective_size
        return error_interval(size * self.mistakes(method).mean(), size)

    def confusion(self, method: str) -> pd.DataFrame:
        """Count the stations of each actual class (a row) by the class given to them (a column)."""
        given = self.probabilities[method].argmax(axis=1)
        counts = confusion_matrix(self.labels, given, labels=range(len(self.classes)))
        return pd.DataFrame(counts, pd.Index(self.classes, name="actual"), self.classes)

    @property
    def class_scores(self) -> pd.DataFrame:
        """``method, class, stations, given, found, recall, precision``, by method and class."""
        tables = [
            {
                "method": method,
                "class": self.classes,
                "stations": counts.sum(axis=1),
                "given": counts.sum(axis=0),
                "found": counts.diagonal(),
            }
            for method in self.probabilities
            for counts in [self.confusion(method).to_numpy()]
        ]
        table = pd.concat(map(pd.DataFrame, tables), ignore_index=True)
        return table.assign(
            recall=table.found / table.stations, precision=table.found / table.given
        )

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each method: ``method, errors, stations, brier, predicted_error``."""
        return pd.DataFrame(
            {
                "method": method,
                "errors": self.mistakes(method).sum(),
                "stations": len(self.labels),
                "brier": brier_score_loss(self.labels, probabilities),
                "predicted_error": 1 - probabilities.max(axis=1).mean(),
            }
            for method, probabilities in self.probabilities.items()
        )

    @property
    def predictions(self) -> pd.DataFrame:
        """``id, fold, method, actual, class, probability``, for each station and method."""
        tables = [
            {
                "id": self.stations,
                "fold": self.folds.numbers + 1,
                "method": method,
                "actual": self.classes[self.labels],
                "class": self.classes[probabilities.argmax(axis=1)],
                "probability": probabilities.max(axis=1),
            }
            for method, probabilities in self.probabilities.items()
        ]
        return pd.concat(map(pd.DataFrame, tables), ignore_index=True)


def compare_classifiers(
    classifier: SGTSClassifier,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    methods: Sequence[str] = METHODS,
    folds: str | int = "auto",
    seed: int = 0,
    n_jobs: int | None = 1,
    progress: bool = False,
) -> Comparison:
    """Cross-validate some methods, with nothing learned from the held-out stations.

    Parameters
    ----------
    classifier : SGTSClassifier
        Names the columns and the model's settings. It is cloned, and need not be fitted.
    X : DataFrame or array, (n, columns)
        The stations, as for `SGTSClassifier.fit`.
    y : (n,)
        Their classes.
    groups : (n,), optional
        As for `SGTSClassifier.fit`.
    methods : sequence of str
        Any of "depbayes" (the blend), "predictive", "plugin", "lda", "neighbours" and "forest".
    folds : str or int
        "loo", a number, "blocks" or "blocks:N". "auto" is leave-one-out up to 20 places, and 10
        folds above. Rows at one place, or in one patch or group, are held out together.
    seed : int
        For the folds and the forest.
    n_jobs : int or None
        Folds to run at once, in processes; None decides by the size of the work.
    progress : bool
        Whether to show a progress bar on a terminal.

    Returns
    -------
    Comparison
    """
    if unknown := set(methods) - {*RULES, *BASELINES}:
        raise InputError(
            f"No method is called '{min(unknown)}': try {', '.join(RULES | BASELINES)}."
        )
    frame = pd.DataFrame(X)
    classes, labels = encode_classes(y)
    check_consistent_length(frame, labels)
    columns = StationColumns.of(frame, classifier.coords, classifier.lonlat, classifier.covariates)
    groups = None if groups is None else encode_groups(groups, len(frame))
    coordinates = columns.coordinates(frame)
    series = read_numbers(frame, columns.series_in(frame), gaps=True)
    patches = patches_of(Sites(coordinates, series), labels, groups)
    dealt = deal_folds(
        folds, coordinates, labels, seed, patches.numbers if groups is None else groups
    )
    run, splits = delayed(partial(_run_fold, classifier, methods, classes)), dealt.splits()
    results = Parallel(n_jobs or _workers(len(splits), len(patches.sizes)), return_as="generator")(
        run(
            Split(columns, frame.iloc[train], labels[train], patches[train], frame.iloc[test], seed)
        )
        for train, test in splits
    )
    found = np.empty((len(methods), len(frame), len(classes)))
    bar = tqdm(splits, "Cross-validating", leave=False, disable=not progress or None)
    for (_, test), result in zip(bar, results, strict=True):
        found[:, test] = result
    probabilities = dict(zip(methods, found, strict=True))
    return Comparison(frame.index, classes, labels, patches, dealt, probabilities)


def _workers(folds: int, stations: int) -> int:
    """A process takes seconds to start. A large fit uses all the cores, and much memory, alone."""
    if stations >= THREADS_PAY_FROM:
        return 1
    work = folds * max(stations // 200, 1)
    return int(np.clip(work // 20, 1, min(cpu_count(), 8)))


def _run_fold(
    classifier: SGTSClassifier, methods: Sequence[str], classes: NDArray[Any], split: Split
) -> Floats:
    """``(methods, L, K)``. A class that is wholly held out gets probability 0."""
    present, labels = np.unique(split.labels, return_inverse=True)
    probabilities = np.zeros((len(methods), len(split.test), len(classes)))
    if len(present) == 1:
        probabilities[..., present] = 1
        return probabilities
    split = replace(split, labels=labels)
    if set(methods) & set(RULES):
        # The rules share one model; the blend is built on it only if it is asked for.
        classifier = clone(classifier).set_params(rule="plugin")
        try:
            classifier.fit(split.train, classes[present][labels], split.patches.numbers)
        except InputError as error:
            held_out = quoted(list(split.test.index))
            raise InputError(
                f"The model cannot be fitted with {held_out} held out. {error}"
            ) from None
    for result, method in zip(probabilities, methods, strict=True):
        if method in RULES:
            result[:, present] = classifier.predict_proba_by(RULES[method], split.test)
        else:
            result[:, present] = BASELINES[method](split)
    return probabilities

"""Simple classifiers to compare with. Each returns a fold's class probabilities, ``(L, K)``."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from depbayes.arrays import Floats, Ints
from depbayes.spatial.priors import inverse_distance_prior
from depbayes.stations.columns import StationColumns, read_numbers
from depbayes.stations.model.patches import Patches


@dataclass(frozen=True)
class Split:
    """One fold: training stations with their ``labels`` 0, …, K − 1, and L ``test`` stations."""

    columns: StationColumns
    train: pd.DataFrame
    labels: Ints
    patches: Patches
    test: pd.DataFrame
    seed: int

    def values(self, frame: pd.DataFrame) -> Floats:
        """Read the series and covariates of ``train`` or ``test``, with NaN in the gaps."""
        names = self.columns.series_in(frame) + self.columns.covariates
        return read_numbers(frame, names, gaps=True)


def lda(split: Split) -> Floats:
    """Classify by linear discriminant analysis of the series and covariates, gaps at the mean."""
    model = make_pipeline(SimpleImputer(keep_empty_features=True), LinearDiscriminantAnalysis())
    model.fit(split.values(split.train), split.labels)
    return np.asarray(model.predict_proba(split.values(split.test)))


def neighbours(split: Split) -> Floats:
    """Classify by the classes' shares of the inverse squared distances, without the series."""
    centres = split.patches.means(split.columns.coordinates(split.train))
    distances, labels = cdist(split.columns.coordinates(split.test), centres), split.labels
    return inverse_distance_prior(distances, labels[split.patches.first], labels.max() + 1, power=2)


def forest(split: Split) -> Floats:
    """Classify by scikit-learn's default random forest, on coordinates, series and covariates."""
    train, test = (
        np.hstack([split.columns.coordinates(frame), split.values(frame)])
        for frame in (split.train, split.test)
    )
    model = RandomForestClassifier(random_state=split.seed).fit(train, split.labels)
    return np.asarray(model.predict_proba(test))


BASELINES: dict[str, Callable[[Split], Floats]] = {
    "lda": lda,
    "neighbours": neighbours,
    "forest": forest,
}

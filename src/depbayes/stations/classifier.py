"""The scikit-learn classifier for stations with a short series each."""

from collections.abc import Hashable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache, partial
from itertools import compress
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)
from threadpoolctl import ThreadpoolController

from depbayes.arrays import Floats, Ints
from depbayes.errors import InputError
from depbayes.spatial.reml import Known
from depbayes.stations import checks
from depbayes.stations.columns import Names, StationColumns, read_numbers
from depbayes.stations.model.blend import SOURCES, Blend
from depbayes.stations.model.correlogram import correlogram
from depbayes.stations.model.fitting import Sites, fit_model
from depbayes.stations.model.novelty import novelty
from depbayes.stations.model.posterior import plugin_probabilities, predictive_probabilities
from depbayes.stations.model.screening import first_copies
from depbayes.stations.model.shrinkage import Structure, is_invertible

Rule = Literal["blend", "predictive", "plugin"]

THREADS_PAY_FROM = 1000  # stations; on smaller matrices BLAS threads only add overhead


class SGTSClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classify spatial Gaussian time series: one row a station, one column a time.

    Every column of X that is not a coordinate or a covariate is part of the series, in order.
    NaN in a series is a gap. Columns are named by their labels, or by position in an array.

    Labelled stations that form patches, such as the pixels of a field, count as one station each.

    It works with ``clone``, pipelines and cross-validation. It passes scikit-learn's estimator
    checks, except ten whose data it refuses: they have no column besides the two coordinates, or
    NaN in a coordinate.

    Parameters
    ----------
    coords, lonlat : pair of column names
        Give exactly one: planar x and y in one unit, or longitude and latitude in degrees.
    covariates : list of column names, optional
        Spatial covariates, with their own coefficients in each class and at each time.
    rule : {"blend", "predictive", "plugin"}
        The blend learns how far to trust kriging and the neighbours' classes. The predictive
        rule integrates the model's parameters out. The plug-in rule is the paper's.
    temporal : {"auto", "unstructured", "ar", "shrunk"}
        The temporal covariance Σ. Under "auto" the data choose, except that the plug-in rule
        takes the paper's unstructured estimate whenever there are enough stations for it.
    range, smoothness, nugget : float, optional
        Matérn parameters to hold fixed; REML fits the others. With ``lonlat`` the range is in km.

    Attributes
    ----------
    classes_ : ndarray
    class_prior_ : ndarray
        Each class's share of the labelled stations, which the blend assumes for new ones too.
    correlation_ : Matern
    bounds_ : dict
        Each fitted Matérn parameter that ended on a bound, and "lower" or "upper".
    temporal_cov_ : DataFrame
    weights_ : Series
        The blend's weight on each source of evidence. Only with ``rule="blend"``.
    series_, skipped_times_ : list
        The columns used as the series, and those left out: constant in each class, a combination
        of earlier ones, or too rarely observed.
    copies_, shared_places_ : list
        Stations left out as exact copies of another, and stations at the same place as another.
    kept_ : ndarray of bool
        The rows of X that are not such copies.
    patches_ : Patches
        Its ``numbers`` give the patch of each of those rows; in a scattered network, its own.
    model_ : FittedModel
        Of the patches' means.

    Examples
    --------
    >>> classifier = SGTSClassifier(lonlat=("lon", "lat")).fit(known, classes)  # doctest: +SKIP
    >>> classifier.predict_proba(unknown)  # doctest: +SKIP
    """

    def __init__(
        self,
        *,
        coords: Names | None = None,
        lonlat: Names | None = None,
        covariates: Names | None = None,
        rule: Rule = "blend",
        temporal: Structure = "auto",
        range: float | None = None,
        smoothness: float | None = None,
        nugget: float | None = None,
    ) -> None:
        self.coords = coords
        self.lonlat = lonlat
        self.covariates = covariates
        self.rule = rule
        self.temporal = temporal
        self.range = range
        self.smoothness = smoothness
        self.nugget = nugget

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit the model to stations whose classes are known.

        Parameters
        ----------
        X : DataFrame or array, (n, columns)
            The coordinates, any covariates, and the series.
        y : (n,)
            The classes.
        groups : (n,), optional
            The patch of each station, such as a pixel's field. By default patches are found.

        Returns
        -------
        SGTSClassifier
            Itself.
        """
        _check_choice("rule", self.rule, Rule)
        _check_choice("temporal", self.temporal, Structure)
        known = Known(self.range, self.smoothness, self.nugget)
        y = column_or_1d(y, warn=True)
        frame = self._frame(X, reset=True)
        check_consistent_length(frame, y)
        self.classes_, labels = checks.encode_classes(y)
        check_classification_targets(y)
        self.columns_ = StationColumns.of(frame, self.coords, self.lonlat, self.covariates)
        sites, labels = self._screen(frame, labels, groups)
        self._means = sites.averaged(self.patches_)
        patches, sample = self.patches_, self.patches_.sample(sites.coordinates)
        # A patch counts once in the fit, but a class is as common as its stations are.
        self.class_prior_ = np.bincount(labels) / len(labels)
        odds = self.class_prior_ / np.bincount(labels[patches.first])
        self._members = sites[sample], patches.numbers[sample], odds
        with threads_for(len(patches.sizes)):
            within_cov = patches.within_cov(sites.coordinates, sites.series)
            self.model_ = fit_model(
                self._means, labels[patches.first], known, self.temporal, within_cov
            )
            self._blend = Blend(self.model_, *self._members) if self.rule == "blend" else None
        self.correlation_, self.bounds_ = self.model_.network.correlation, self.model_.bounds
        self.temporal_cov_ = pd.DataFrame(self.model_.temporal_cov, self.series_, self.series_)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each station its most probable class.

        Parameters
        ----------
        X : DataFrame or array, (L, columns)
            Stations with the columns that `fit` saw.

        Returns
        -------
        (L,)
        """
        winners = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def predict_proba(self, X: Any) -> Floats:
        """Compute the class probabilities, from the times that each station has.

        Parameters
        ----------
        X : DataFrame or array, (L, columns)
            Stations with the columns that `fit` saw.

        Returns
        -------
        (L, K)
            In the order of ``classes_``.
        """
        return self.predict_proba_by(self.rule, X)

    def predict_proba_by(self, rule: Rule, X: Any) -> Floats:
        """As `predict_proba`, under any ``rule``, from the same fitted model."""
        _check_choice("rule", rule, Rule)
        sites, model = self.sites_of(X), self.model_
        with threads_for(model.network.size):
            if rule == "blend":
                classify = (self._blend or Blend(model, *self._members)).probabilities
            elif rule == "predictive":
                classify = partial(predictive_probabilities, model)
            else:
                papers = model.scatter / model.network.size
                cov = papers if self.plugs_in_unstructured_ else model.temporal_cov
                classify = partial(plugin_probabilities, model, temporal_cov=cov)
            return np.vstack([classify(sites[rows]) for rows in sites.batches(model.network.size)])

    def classify(self, X: Any) -> pd.DataFrame:
        """Tabulate the classes and their probabilities.

        Parameters
        ----------
        X : DataFrame or array, (L, columns)
            Stations with the columns that `fit` saw.

        Returns
        -------
        DataFrame
            ``class``, its ``probability``, and ``p_<class>`` for every class, indexed as X is.
            Then ``novelty``, the distance from the series to the most similar labelled one, in
            units of the usual such distance; and ``novel``, whether it seems to be of none of the
            classes. That flag compares the rows of X with one another, so pass them all at once.
        """
        probabilities = self.predict_proba(X)
        index = X.index if isinstance(X, pd.DataFrame) else None
        table = pd.DataFrame(probabilities, index, [f"p_{name}" for name in self.classes_])
        table.insert(0, "class", self.classes_[probabilities.argmax(axis=1)])
        table.insert(1, "probability", probabilities.max(axis=1))
        ratios, novel = novelty(self._means, self.sites_of(X))
        return table.assign(novelty=ratios, novel=novel)

    def correlogram(self) -> pd.DataFrame:
        """Set the spatial correlation of the residuals beside the fitted one.

        Returns
        -------
        DataFrame
            For each band of distance: its mean ``distance``, its ``pairs`` of stations, and the
            ``empirical`` and ``fitted`` correlations.
        """
        check_is_fitted(self)
        bands = correlogram(self.model_)
        return pd.DataFrame(bands).assign(fitted=self.correlation_.between(bands["distance"]))

    @property
    def weights_(self) -> "pd.Series[float]":
        """The blend's weight on each source of evidence."""
        if self._blend is None:
            raise AttributeError("Only the blend has weights.")
        return pd.Series(self._blend.weights, list(SOURCES))

    @property
    def plugs_in_unstructured_(self) -> bool:
        """Whether the plug-in rule has the paper's Σ̂, and not an AR(p) or a shrunk one."""
        possible = is_invertible(self.model_.scatter, self.model_.network.freedom)
        return bool(possible) and self.temporal in ("auto", "unstructured")

    def sites_of(self, X: Any) -> Sites:
        """Read stations, with the columns that `fit` saw, as the fitted model needs them."""
        check_is_fitted(self)
        return self._sites(self._frame(X, reset=False), self.series_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame):  # Kept whole, so that errors can name the station.
            validate_data(self, X, reset=reset, skip_check_array=True)
            if X.empty:
                raise InputError("There are no stations.")
            frame = X
        else:
            fewest = 3 if reset else 1
            array = validate_data(
                self, X, reset=reset, ensure_all_finite=False, ensure_min_features=fewest
            )
            frame = pd.DataFrame(array)
        if reset:
            self._names = frame.columns
        return frame.set_axis(self._names, axis=1)

    def _sites(self, frame: pd.DataFrame, series: list[Hashable]) -> Sites:
        values = read_numbers(frame, series, gaps=True)
        return Sites(self.columns_.coordinates(frame), values, self.columns_.covariate_rows(frame))

    def _screen(self, frame: pd.DataFrame, labels: Ints, groups: Any) -> tuple[Sites, Ints]:
        """The stations and times that the model can learn from; the others are recorded."""
        names = self.columns_.series_in(frame)
        checks.check_size(times=len(names), classes=len(self.classes_))
        sites = self._sites(frame, names)
        copies = first_copies(read_numbers(frame, list(frame.columns), gaps=True))
        checks.check_copies(frame.index, copies, labels)
        self.kept_ = copies == np.arange(len(frame))
        sites, labels = sites[self.kept_], labels[self.kept_]
        self.copies_ = list(frame.index[~self.kept_])
        groups = None if groups is None else checks.encode_groups(groups, len(frame))[self.kept_]
        self.patches_ = patches = checks.patches_of(sites, labels, groups)
        means, ids = sites.averaged(patches), frame.index[self.kept_][patches.first]
        self.shared_places_ = checks.shared_places(ids, means.coordinates, self.nugget)
        checks.check_covariates(
            means.covariates, labels[patches.first], self.columns_, self.classes_
        )
        useful = checks.useful_times(means, labels[patches.first], names)
        self.series_ = list(compress(names, useful))
        self.skipped_times_ = list(compress(names, ~useful))
        return replace(sites, series=sites.series[:, useful]), labels


def _check_choice(name: str, value: str, choices: Any) -> None:
    if value not in get_args(choices):
        raise InputError(f"The {name} is one of {', '.join(get_args(choices))}; not {value!r}.")


def threads_for(stations: int) -> AbstractContextManager[Any]:
    """Keep BLAS to one thread, unless the network has many ``stations``."""
    return _thread_pools().limit(limits=1) if stations < THREADS_PAY_FROM else nullcontext()


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()  # Finding the pools takes longer than a small fit.

"""The errors that a classifier really makes, checked against stations that were held out."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from depbayes.arrays import Bools, Floats, Ints
from depbayes.errors import InputError, quoted
from depbayes.stations.classifier import SGTSClassifier
from depbayes.stations.comparison import RULES, Comparison, compare_classifiers
from depbayes.stations.error.contract import (
    BaseErrorModel,
    DesignRequest,
    Validation,
    check_count,
)
from depbayes.stations.error.empirical.calibration import Calibration, HeldOut, SiteErrors
from depbayes.stations.error.empirical.risk import risk_of
from depbayes.stations.error.empirical.siting import NearestStationDistance, spacing_power
from depbayes.stations.error.plugin.model import ErrorModel
from depbayes.stations.error.results import Design, ErrorMap, MeanError
from depbayes.stations.model.patches import Patches
from depbayes.stations.notes import describe_error, describe_fit

_NOTABLY_REMOTE = 0.25  # a share of the points; among the stations themselves it is 0.1
_METHODS = {rule: method for method, rule in RULES.items()}
_RULE_NAMES = {
    "blend": "the default rule",
    "predictive": "the predictive rule",
    "plugin": "the paper's plug-in rule",
}
_THEORY = "are the paper's theory for its plug-in rule; --rule plugin describes and checks it."


@dataclass(frozen=True)
class EmpiricalErrorModel(BaseErrorModel):
    """The error of a classifier's own rule, for any number of classes. Make one with `fit`.

    The blend's probabilities give the risk of a mistake for a series, and a place has the risks of
    the stations around it. The mistakes at held-out stations then correct these risks.

    Attributes
    ----------
    stations, labels, patches, classes, columns
        The stations' rows, class numbers and patches; the sorted classes; and the columns' roles.
    classifier : SGTSClassifier
        Fitted to all the stations.
    comparison : Comparison
        The cross-validation with the folds that were asked for.
    blocks : Comparison or None
        That with spatial blocks, or None if the network is too small to be fitted without one.
    """

    classifier: SGTSClassifier
    comparison: Comparison
    blocks: Comparison | None

    @classmethod
    def fit(
        cls,
        classifier: SGTSClassifier,
        X: Any,
        y: Any,
        *,
        groups: Any = None,
        folds: str | int = "auto",
        seed: int = 0,
        n_jobs: int | None = 1,
        progress: bool = False,
    ) -> "EmpiricalErrorModel":
        """Fit a classifier, and cross-validate it both near the stations and far from them.

        Parameters
        ----------
        classifier : SGTSClassifier
            Names the columns, the rule and the model's settings. It is cloned.
        X : DataFrame or array, (n, columns)
            The stations, as for `SGTSClassifier.fit`.
        y : (n,)
            Their classes.
        groups : (n,), optional
            As for `SGTSClassifier.fit`.
        folds : str or int
            As for `compare_classifiers`; five spatial blocks are always run as well. The model
            cannot do without folds, so "none" means "auto".
        seed : int
            For the folds.
        n_jobs : int or None
            Folds to run at once, in processes; None decides by the size of the work.
        progress : bool
            Whether to show a progress bar on a terminal.

        Returns
        -------
        EmpiricalErrorModel
        """
        fitted = clone(classifier).fit(X, y, groups)
        stations, classes = pd.DataFrame(X)[fitted.kept_], np.ravel(y)[fitted.kept_]
        methods = list(dict.fromkeys([_METHODS[fitted.rule], "depbayes"]))
        patches = fitted.patches_
        validate = partial(
            compare_classifiers,
            fitted,
            stations,
            classes,
            groups=patches.numbers if groups is None else np.asarray(groups)[fitted.kept_],
            methods=methods,
            seed=seed,
            n_jobs=n_jobs,
            progress=progress,
        )
        folds = str(folds).strip().lower()
        comparison = validate(folds="auto" if folds == "none" else folds)
        try:
            blocks = comparison if folds == "blocks" else validate(folds="blocks")
        except InputError:
            blocks = None
        labels = comparison.labels
        return cls(
            stations, labels, patches, fitted.classes_, fitted.columns_, fitted, comparison, blocks
        )

    def expected_error(self, X: Any, *, risks: Floats | None = None) -> MeanError:
        """Predict the share of some stations that the classifier gets wrong.

        Parameters
        ----------
        X : DataFrame or array, (L, columns)
            The stations to classify, as for `SGTSClassifier.predict`.
        risks : (L,), optional
            One minus the blend's probability of each given class, if it is computed already.

        Returns
        -------
        MeanError
            Its interval is for the share of these very stations, so it allows for chance too.
        """
        sites = self.classifier.sites_of(X)
        errors = self._calibration.errors(
            sites.coordinates, self._risks(X) if risks is None else risks
        )
        count = len(errors.rates)
        if not self.patches.are_single:  # Then these may be in patches too, which err together.
            found = Patches.find(sites.coordinates, np.zeros(count, np.int64), sites.series)
            count = round(found.effective_size)
        return MeanError.spanning(errors.rates.mean(), errors.share_interval(count))

    def errors_at(self, points: pd.DataFrame) -> SiteErrors:
        """Predict the error for new stations whose series are yet to be measured."""
        return self._calibration.errors(self.columns.coordinates(points))

    def prior(self, points: pd.DataFrame) -> Floats:
        return self.classifier.predict_proba_by("blend", self._with_series(points))

    def map(self, points: pd.DataFrame, seed: int, progress: bool) -> ErrorMap:
        errors = self.errors_at(points)
        lower, upper = errors.intervals()
        table = points[self.columns.place].assign(
            error=errors.rates, error_lower=lower, error_upper=upper
        )
        if self.plugin:
            table = _beside(table, self.plugin.map(points, seed, progress).table)
        return ErrorMap(table, _mean(errors), "error")

    def choose(self, request: DesignRequest) -> Ints:
        count, candidates = request.count, request.candidates
        distance = self._distance(request.region)
        if candidates is None:
            labels = self.labels[self.patches.first]
            fewest = len(self.columns.covariates) + 2  # one more than a class's coefficients
            removable = np.maximum(np.bincount(labels) - fewest, 0).sum()
            check_count(count, removable, "remove", f"each class needs {fewest}")
            return distance.removals(labels, fewest, count)
        risks, measured = self.errors_at(candidates).rates, self._have_series(candidates)
        if not measured.any():
            return distance.additions(self.columns.coordinates(candidates), risks, count)
        risks[measured] = self._risks(self._with_series(candidates[measured]))
        return np.argsort(-risks, kind="stable")[:count]

    def design(self, request: DesignRequest, chosen: Ints) -> Design:
        region, added, series = request.region, request.candidates, 0.0
        errors, distance = self.errors_at(region), self._distance(region)
        sites = self._site_table(request, chosen)
        if added is None:
            places = np.delete(distance.stations, chosen, axis=0)
        else:
            added, series = added.iloc[chosen], self._have_series(added)[chosen].mean()
            places = np.vstack([distance.stations, self.columns.coordinates(added)])
            request = replace(request, candidates=added, labels=request.labels[chosen])
            chosen = np.arange(request.count)
        chance = 1 - self.classifier.class_prior_.max()
        skill = 1 - self.comparison.mistakes(self.method).mean() / chance
        power = spacing_power(
            len(distance.stations), skill, adding=added is not None, series=series
        )
        rates = distance.errors_with(places, power, chance)
        before, after = _mean(errors), _mean(replace(errors, rates=rates))
        gain = before.value - after.value
        margin = distance.gain_margin(gain, request.count)
        change = MeanError(gain, gain - margin, min(gain + margin, before.upper))
        table = region[self.columns.place].assign(error_before=errors.rates, error_after=rates)
        assumes = False
        if self.plugin and (added is not None or request.count <= self.plugin.removable):
            papers = self.plugin.design(request, chosen)
            table, assumes = _beside(table, papers.table), papers.assumes_separation
        return Design(sites, table, before, after, change, "error", assumes, bool(series))

    def describe_map(self, rates: ErrorMap, validation: Validation) -> list[str]:
        table, errors = rates.table, rates.table["error"]
        return [
            f"{self._mean_over(table)}: {rates.mean.rounded()}.",
            f"From point to point it runs from {errors.min():.3f} to {errors.max():.3f}.",
            *self._describe_validation(table, "the points"),
            *describe_fit(self.classifier),
            *([f"The columns from bayes on {_THEORY}"] if "eer" in table else []),
        ]

    def describe_design(self, design: Design, validation: Validation) -> list[str]:
        table, gain, change = design.table, design.gain, "Gain"
        if gain.value < 0:
            gain, change = MeanError(-gain.value, -gain.upper, -gain.lower), "Rise"
        lines = [
            f"{self._mean_over(table)}, before: {design.before.rounded(4)}.",
            f"Mean error after: {design.after.rounded(4)}.",
            f"{change} to expect: {gain.rounded(4)}. This is the usual effect of such a change in"
            " spacing; the interval also covers the chance variation of these particular sites.",
        ]
        if not self.patches.are_single:
            lines.append("Each site stands for a whole patch, like those that are labelled now.")
        if design.uses_series:
            lines.append(
                "The candidates' series were used, to take those of the least certain class."
            )
        lines += self._describe_validation(table, "the points") + describe_fit(self.classifier)
        if "eer_before" in table:
            lines.append(f"The columns eer_before and eer_after {_THEORY}")
        return lines

    def describe_expected_error(
        self, targets: pd.DataFrame, risks: Floats | None = None
    ) -> list[str]:
        """State the error to expect at the stations to classify, and what it rests on."""
        expected, count = self.expected_error(targets, risks=risks), len(targets)
        fewest, most = round(count * expected.lower), round(count * expected.upper)
        return [
            f"Error to expect at the stations classified: {expected.rounded()}, or about"
            f" {count * expected.value:,.1f} of {count:,} ({fewest:,} to {most:,}).",
            *self._describe_validation(targets, "these stations"),
        ]

    @property
    def method(self) -> str:
        """The name of the classifier's rule among the methods of `comparison`."""
        return _METHODS[self.classifier.rule]

    @cached_property
    def plugin(self) -> ErrorModel | None:
        """The model of the paper's error rates, or None where they are not defined."""
        try:
            return ErrorModel.of(self.classifier, self.stations)
        except InputError:
            return None

    @cached_property
    def _calibration(self) -> Calibration:
        network, far = self.classifier.model_.network, self.blocks or self.comparison
        return Calibration(
            network.coordinates, network.labels, *map(self._held_out, (self.comparison, far))
        )

    def _held_out(self, found: Comparison) -> HeldOut:
        risks = risk_of(found.probabilities[self.method], found.probabilities["depbayes"])
        return HeldOut(*self.patches.means(np.column_stack([risks, found.mistakes(self.method)])).T)

    def _risks(self, X: Any) -> Floats:
        """The rule's risk at each station, before cross-validation corrects it."""
        classifier = self.classifier
        return risk_of(classifier.predict_proba(X), classifier.predict_proba_by("blend", X))

    def _with_series(self, points: pd.DataFrame) -> pd.DataFrame:
        """The points with the stations' columns; a series that they lack is all gaps."""
        return points.reindex(columns=self.stations.columns)

    def _have_series(self, candidates: pd.DataFrame) -> Bools:
        names = self.classifier.series_
        lacking = [name for name in names if name not in candidates.columns]
        if 0 < len(lacking) < len(names):
            raise InputError(
                f"The candidates have some of the stations' series, but not {quoted(lacking)}."
                " Give all of these columns, or none."
            )
        return candidates.reindex(columns=names).notna().any(axis=1).to_numpy()

    def _distance(self, region: pd.DataFrame) -> NearestStationDistance:
        stations, errors = self.classifier.model_.network.coordinates, self.errors_at(region)
        return NearestStationDistance(stations, self.columns.coordinates(region), errors.rates)

    def _mean_over(self, table: pd.DataFrame) -> str:
        return f"Mean error of {_RULE_NAMES[self.classifier.rule]} over {len(table):,} points"

    def _describe_validation(self, points: pd.DataFrame, what: str) -> list[str]:
        """The cross-validated error, and also that of spatial blocks if many points are remote."""
        lines = [describe_error(self.comparison, self.method)]
        remote = np.mean(self._calibration.spacing.remoteness(self.columns.coordinates(points)) > 1)
        if remote < _NOTABLY_REMOTE or self.blocks is self.comparison:
            return lines
        lines.append(
            f"But {remote:.0%} of {what} lie further from the network than its usual spacing. The"
            " error to expect allows for that."
        )
        return lines + ([describe_error(self.blocks, self.method)] if self.blocks else [])


def _mean(errors: SiteErrors) -> MeanError:
    return MeanError.spanning(errors.rates.mean(), errors.mean_interval())


def _beside(ours: pd.DataFrame, papers: pd.DataFrame) -> pd.DataFrame:
    """Our table, and the columns of the paper's rates after its coordinates."""
    return pd.concat([ours, papers.iloc[:, 2:]], axis=1)

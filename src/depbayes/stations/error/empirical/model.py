"""The errors that a classifier really makes, checked against stations that were held out."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sklearn.base import clone

from depbayes.arrays import Bools, Floats, Ints
from depbayes.errors import InputError, quoted
from depbayes.stations.classifier import SGTSClassifier, threads_for
from depbayes.stations.columns import read_numbers
from depbayes.stations.comparison import RULES, Comparison, compare_classifiers
from depbayes.stations.error.contract import (
    BaseErrorModel,
    DesignRequest,
    Validation,
    check_count,
    in_batches,
)
from depbayes.stations.error.empirical.calibration import Calibration, HeldOut, SiteErrors
from depbayes.stations.error.empirical.risk import Risk, risk_of
from depbayes.stations.error.empirical.siting import NearestStationDistance, spacing_power
from depbayes.stations.error.plugin.model import ErrorModel
from depbayes.stations.error.results import Design, ErrorMap, MeanError
from depbayes.stations.model.fitting import Sites
from depbayes.stations.model.patches import Patches
from depbayes.stations.notes import describe_error, describe_fit

_POINTS_AT_ONCE = 500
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

    The blend's probabilities give the risk of a mistake at a site. Cross-validation then corrects
    it, by the mistakes made at held-out stations that were as far from the network as that site.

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
        settings: dict[str, Any] = {"seed": seed, "n_jobs": n_jobs, "progress": progress}
        patches = fitted.patches_
        settings["groups"] = patches.numbers if groups is None else np.asarray(groups)[fitted.kept_]
        validate = partial(
            compare_classifiers, fitted, stations, classes, methods=methods, **settings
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
        with threads_for(len(self.patches.sizes)):
            risks = self._risk.given_series(sites) if risks is None else risks
        errors, count = self._corrected(risks, sites.coordinates), float(len(risks))
        if not self.patches.are_single:  # Then these may be in patches too, which err together.
            count = Patches.find(sites.coordinates, np.zeros(len(risks), np.int64)).effective_size
        return MeanError.spanning(errors.rates.mean(), errors.share_interval(round(count)))

    def errors_at(self, points: pd.DataFrame, *, progress: bool = False) -> SiteErrors:
        """Predict the error for new stations whose series are yet to be measured."""
        with threads_for(len(self.patches.sizes)):
            batches = in_batches(points, _POINTS_AT_ONCE, progress)
            risks = [self._risk.given_place(self._sites(batch)) for batch in batches]
        return self._corrected(np.concatenate(risks), self.columns.coordinates(points))

    def map(self, points: pd.DataFrame, seed: int, progress: bool) -> ErrorMap:
        errors = self.errors_at(points, progress=progress)
        lower, upper = errors.intervals()
        columns = {"error": errors.rates, "error_lower": lower, "error_upper": upper}
        if self.plugin:
            rates = self.plugin.map(points, seed, progress).table
            columns |= {name: rates[name].to_numpy() for name in rates.columns[2:]}
        return ErrorMap(points[self.columns.place].assign(**columns), _mean(errors), "error")

    def add(self, request: DesignRequest, candidates: pd.DataFrame, labels: Ints) -> Design:
        count, region, seed = request.count, request.region, request.seed
        measured, sites = self._have_series(candidates), self._sites(candidates)
        errors, risks = self.errors_at(region), np.empty(len(candidates))
        with threads_for(len(self.patches.sizes)):
            for rows, risk in ((measured, Risk.given_series), (~measured, Risk.given_place)):
                if rows.any():
                    risks[rows] = risk(self._risk, sites[rows])
        distance = self._distance(region, errors)
        chosen = distance.additions(sites.coordinates, risks, count)
        places = np.vstack([distance.stations, sites.coordinates[chosen]])
        series = float(measured[chosen].mean())
        power = spacing_power(len(distance.stations), self._skill, adding=True, series=series)
        added, class_probs = candidates.iloc[chosen], self._risk.blend.probabilities(sites[chosen])
        table = self._site_table(added, labels[chosen], class_probs)
        design = self._design(table, region, errors, places, power)
        design = replace(design, uses_series=bool(measured.any()))
        if not self.plugin:
            return design
        designer = self.plugin.designer(region, added, labels[chosen])
        return _with_eer(design, designer.design(np.arange(count), table, seed))

    def remove(self, request: DesignRequest) -> Design:
        count, region, seed = request.count, request.region, request.seed
        labels = self.classifier.model_.network.labels
        fewest = len(self.columns.covariates) + 2  # one more than a class's coefficients
        removable = int(np.maximum(np.bincount(labels) - fewest, 0).sum())
        check_count(count, removable, "remove", f"each class needs {fewest}")
        errors = self.errors_at(region)
        distance = self._distance(region, errors)
        chosen = distance.removals(labels, fewest, count)
        places = np.delete(distance.stations, chosen, axis=0)
        power = spacing_power(len(labels), self._skill, adding=False)
        design = self._design(self._station_table(chosen), region, errors, places, power)
        if not self.plugin or count > self.plugin.removable:
            return design
        return _with_eer(design, self.plugin.designer(region).design(chosen, design.sites, seed))

    def describe_map(self, rates: ErrorMap, validation: Validation) -> list[str]:
        table, errors, rule = rates.table, rates.table["error"], _RULE_NAMES[self.classifier.rule]
        return [
            f"Mean error of {rule} over {len(table):,} points: {rates.mean.rounded()}.",
            f"From point to point it runs from {errors.min():.3f} to {errors.max():.3f}.",
            *self._describe_validation(table, "the points"),
            *describe_fit(self.classifier),
            *([f"The columns from bayes on {_THEORY}"] if "eer" in table else []),
        ]

    def describe_design(self, design: Design, validation: Validation) -> list[str]:
        table, gain, change = design.table, design.gain, "Gain"
        rule = _RULE_NAMES[self.classifier.rule]
        if gain.value < 0:
            gain, change = MeanError(-gain.value, -gain.upper, -gain.lower), "Rise"
        lines = [
            f"Mean error of {rule} over {len(table):,} points, before: {design.before.rounded(4)}.",
            f"Mean error after: {design.after.rounded(4)}.",
            f"{change} to expect: {gain.rounded(4)}. This is the usual effect of such a change in"
            " spacing; the interval also covers the chance variation of these particular sites.",
        ]
        if not self.patches.are_single:
            lines.append("Each site stands for a whole patch, like those that are labelled now.")
        if design.uses_series:
            lines.append("The candidates' series were used, to prefer those of uncertain class.")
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
    def _risk(self) -> Risk:
        """The rule's risk, before cross-validation corrects it."""
        rule = self.classifier.rule
        other = None if rule == "blend" else self.classifier.rule_named(rule)
        return Risk(self.classifier.blend_, other)

    @cached_property
    def _calibration(self) -> Calibration:
        near, far = self.comparison, self.blocks or self.comparison
        return Calibration(near=self._held_out(near), far=self._held_out(far))

    @property
    def _chance(self) -> float:
        """The error of always naming the commonest class."""
        return float(1 - np.bincount(self.labels).max() / len(self.labels))

    @property
    def _skill(self) -> float:
        """The share of that error which the rule avoids."""
        return float(1 - self.comparison.mistakes(self.method).mean() / self._chance)

    def _held_out(self, found: Comparison) -> HeldOut:
        places, numbers = self.columns.coordinates(self.stations), self.patches.numbers
        centres, distances = self.classifier.model_.network.coordinates, np.empty(len(places))
        for train, test in found.folds.splits():
            distances[test] = KDTree(centres[np.unique(numbers[train])]).query(places[test])[0]
        rows = self.patches.sample(places)
        return HeldOut(
            risk_of(found.probabilities[self.method], found.probabilities["depbayes"])[rows],
            found.mistakes(self.method)[rows],
            np.maximum(distances[rows] / self._risk.blend.spacing.usual, 1),
            1 / np.bincount(numbers[rows])[numbers[rows]],
        )

    def _corrected(self, risks: Floats, places: Floats) -> SiteErrors:
        spacing = self._risk.blend.spacing
        return self._calibration.errors(
            risks, spacing.remoteness(places), spacing.neighbours(places)
        )

    def _sites(self, points: pd.DataFrame) -> Sites:
        """The points as the model reads them; a series that they lack is all gaps."""
        names = self.classifier.series_
        series = read_numbers(points.reindex(columns=names), names, gaps=True)
        return Sites(self.columns.coordinates(points), series, self.columns.covariate_rows(points))

    def _have_series(self, candidates: pd.DataFrame) -> Bools:
        names = self.classifier.series_
        lacking = [name for name in names if name not in candidates.columns]
        if 0 < len(lacking) < len(names):
            raise InputError(
                f"The candidates have some of the stations' series, but not {quoted(lacking)}."
                " Give all of these columns, or none."
            )
        return np.asarray(candidates.reindex(columns=names).notna().any(axis=1))

    def _distance(self, region: pd.DataFrame, errors: SiteErrors) -> NearestStationDistance:
        stations = self.classifier.model_.network.coordinates
        return NearestStationDistance(stations, self.columns.coordinates(region), errors.rates)

    def _design(
        self,
        sites: pd.DataFrame,
        region: pd.DataFrame,
        errors: SiteErrors,
        places: Floats,
        power: float,
    ) -> Design:
        """The design that changes the stations to those at ``places``."""
        distance = self._distance(region, errors)
        rates = distance.errors_with(places, power, self._chance)
        before, after = _mean(errors), _mean(replace(errors, rates=rates))
        gain = before.value - after.value
        margin = distance.gain_margin(gain, abs(len(places) - len(distance.stations)))
        table = region[self.columns.place].assign(error_before=errors.rates, error_after=rates)
        change = MeanError(gain, gain - margin, min(gain + margin, before.upper))
        return Design(sites, table, before, after, change, "error")

    def _describe_validation(self, points: pd.DataFrame, what: str) -> list[str]:
        """The cross-validated error, and also that of spatial blocks if many points are remote."""
        lines, places = [describe_error(self.comparison, self.method)], self.columns.coordinates
        remote = np.mean(self._risk.blend.spacing.remoteness(places(points)) > 1)
        if remote < _NOTABLY_REMOTE or self.blocks is self.comparison:
            return lines
        lines.append(
            f"That is for stations among the others, and {remote:.0%} of {what} lie further from"
            " the network than its usual spacing. The error to expect allows for that."
        )
        return lines + ([describe_error(self.blocks, self.method)] if self.blocks else [])


def _mean(errors: SiteErrors) -> MeanError:
    return MeanError.spanning(errors.rates.mean(), errors.mean_interval())


def _with_eer(design: Design, plugin: Design) -> Design:
    eer = {name: plugin.table[name].to_numpy() for name in ("eer_before", "eer_after")}
    return replace(
        design, table=design.table.assign(**eer), assumes_separation=plugin.assumes_separation
    )

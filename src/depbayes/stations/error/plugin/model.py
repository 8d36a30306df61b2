"""A two-class network with all that its error rates depend on: fitted from data, or planned."""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.validation import check_consistent_length
from tqdm import tqdm

from depbayes.arrays import Floats, Ints
from depbayes.errors import InputError, quoted
from depbayes.spatial.correlation import Matern
from depbayes.spatial.error_rates import CovarianceNoise, Geometry
from depbayes.spatial.expected_error import ErrorDraws, expected_error
from depbayes.spatial.network import Kriging, Network, krige
from depbayes.spatial.priors import class_prior
from depbayes.spatial.rates import plugin_error_rates
from depbayes.stations import checks
from depbayes.stations.classifier import SGTSClassifier
from depbayes.stations.columns import Names, StationColumns
from depbayes.stations.comparison import compare_classifiers
from depbayes.stations.error.contract import (
    BaseErrorModel,
    DesignRequest,
    Validation,
    check_count,
)
from depbayes.stations.error.plugin.design_error import DesignProblem, rescore
from depbayes.stations.error.plugin.design_search import search_design
from depbayes.stations.error.plugin.moves import Moves
from depbayes.stations.error.plugin.separation import estimate_separation, separation_df
from depbayes.stations.error.results import Design, ErrorCheck, ErrorMap, MeanError
from depbayes.stations.model.patches import Patches
from depbayes.stations.notes import describe_correlation, describe_fit

_POINTS_AT_ONCE = 2000
_POINTS_SEARCHED = 1200
_DELTAS = ["delta", "delta_lower", "delta_upper"]
_bar = partial(tqdm, leave=False, delay=1)


@dataclass(frozen=True)
class ErrorModel(BaseErrorModel):
    """The setting of the paper's plug-in rule, for two classes. Make one with `fit` or `plan`.

    Attributes
    ----------
    stations, labels, patches, classes, columns
        The stations' rows, class numbers and patches; the sorted classes; and the columns' roles.
    network : Network
        The places, classes and spatial correlation.
    times : int
        T, the length of a series.
    classifier : SGTSClassifier or None
        The fit from which Δ is estimated; None for a plan.
    planned_delta : float
        A plan's Δ.
    """

    network: Network
    times: int
    classifier: SGTSClassifier | None = None
    planned_delta: float = np.nan

    @classmethod
    def fit(cls, classifier: SGTSClassifier, X: Any, y: Any, *, groups: Any = None) -> "ErrorModel":
        """Fit the model to measurements.

        Parameters
        ----------
        classifier : SGTSClassifier
            Names the columns and any fixed Matérn parameters. It is cloned, and its rule is
            ignored.
        X : DataFrame or array, (n, columns)
            The stations, as for `SGTSClassifier.fit`.
        y : (n,)
            Their classes.
        groups : (n,), optional
            As for `SGTSClassifier.fit`.

        Returns
        -------
        ErrorModel
        """
        _check_two(checks.encode_classes(y)[0])
        fitted = clone(classifier).set_params(rule="plugin").fit(X, y, groups)
        return cls.of(fitted, pd.DataFrame(X)[fitted.kept_])

    @classmethod
    def of(cls, fitted: SGTSClassifier, stations: pd.DataFrame) -> "ErrorModel":
        """Take the model from a ``fitted`` classifier, and the rows of its X that it kept."""
        _check_two(fitted.classes_)
        if fitted.temporal not in ("auto", "unstructured"):
            raise InputError("The paper's error rates are for an unstructured temporal covariance.")
        separation_df(fitted.model_)
        network, patches = fitted.model_.network, fitted.patches_
        return cls(
            stations,
            network.labels[patches.numbers],
            patches,
            fitted.classes_,
            fitted.columns_,
            network,
            len(fitted.series_),
            fitted,
        )

    @classmethod
    def plan(
        cls,
        X: Any,
        y: Any,
        *,
        coords: Names | None = None,
        lonlat: Names | None = None,
        covariates: Names | None = None,
        times: int,
        delta: float,
        range: float,
        smoothness: float = 0.5,
        nugget: float = 0.0,
    ) -> "ErrorModel":
        """Plan a network from places and classes alone.

        Parameters
        ----------
        X : DataFrame or array, (n, columns)
            The stations' coordinates and any covariates.
        y : (n,)
            Their classes.
        coords, lonlat, covariates : column names
            As for `SGTSClassifier`.
        times : int
            T, the length of a series.
        delta : float
            Δ, the Mahalanobis distance between the classes' mean series.
        range, smoothness, nugget : float
            The Matérn correlation. With ``lonlat`` the range is in km.

        Returns
        -------
        ErrorModel
        """
        stations = pd.DataFrame(X)
        checks.check_size(len(stations))
        classes, labels = checks.encode_classes(y)
        check_consistent_length(stations, labels)
        _check_two(classes)
        columns = StationColumns.of(stations, coords, lonlat, covariates)
        coordinates, rows = columns.coordinates(stations), columns.covariate_rows(stations)
        checks.check_covariates(rows, labels, columns, classes)
        checks.shared_places(stations.index, coordinates, nugget)
        network = Network(coordinates, labels, Matern(range, smoothness, nugget), rows)
        _check_plan(network, times, delta)
        singles = Patches(np.arange(len(labels)))
        return cls(
            stations, labels, singles, classes, columns, network, times, planned_delta=float(delta)
        )

    def map(self, points: pd.DataFrame, seed: int, progress: bool) -> ErrorMap:
        network, rng = self.network, np.random.default_rng(seed)
        draws = ErrorDraws.draw(rng, self.times, network.freedom, network.size)
        noise = CovarianceNoise.unstructured(self.times, network.freedom)
        tables, estimates = [], []
        starts = range(0, len(points), _POINTS_AT_ONCE)
        for start in _bar(starts, "Mapping", disable=not progress or None):
            batch = points.iloc[start : start + _POINTS_AT_ONCE]
            kriging = self.krige(batch)
            delta = self.separation(kriging)
            rates = plugin_error_rates(
                Geometry.of(kriging), delta, self.prior(batch), self.times, noise, draws
            )
            columns = {name: column[0] for name, column in rates.columns().items()} | {
                "eer_lower": rates.eer.value.min(axis=0),
                "eer_upper": rates.eer.value.max(axis=0),
                **dict(zip(_DELTAS, delta, strict=True)),
            }
            tables.append(batch[self.columns.place].assign(**columns))
            estimates.append(rates.eer.estimates)
        return ErrorMap(pd.concat(tables), MeanError.of(np.concatenate(estimates, axis=1)), "eer")

    def choose(self, request: DesignRequest) -> Ints:
        if request.candidates is None:
            reason = f"the plug-in rule needs the rest for {self.times} times"
            check_count(request.count, self.removable, "remove", reason)
        rng = np.random.default_rng([request.seed, 1])
        region = request.region.iloc[rng.permutation(len(request.region))[:_POINTS_SEARCHED]]
        problem = self._problems(replace(request, region=region))[0][0]
        if not problem.separation.any():
            raise InputError(
                "With Δ = 0 the series say nothing of the class, so no design is better."
            )
        bar = partial(_bar, desc="Searching", disable=not request.progress or None)
        return search_design(problem, rng, bar)

    def design(self, request: DesignRequest, chosen: Ints) -> Design:
        problems, assumes = self._problems(request)
        if self.classifier is None:
            problems = problems[:1]  # A plan's Δ has no interval.
        # The draws are those of every Δ, and not those of the search.
        before, after = (
            np.array([rescore(problem, moves, [request.seed, 2]) for problem in problems])
            for moves in (chosen[:0], chosen)
        )
        table = request.region[self.columns.place].assign(
            eer_before=before[0].mean(axis=-1), eer_after=after[0].mean(axis=-1)
        )
        before_mean, after_mean, gain = map(MeanError.of, (before, after, before - after))
        sites = self._site_table(request, chosen)
        return Design(sites, table, before_mean, after_mean, gain, "eer", assumes)

    def describe_map(self, rates: ErrorMap, validation: Validation) -> list[str]:
        table, lines = rates.table, self._describe(validation)
        lines.append(f"Mean expected error rate (EER) over {len(table):,} points: {rates.mean}.")
        delta, lower, upper = table[_DELTAS].mean()
        if lower < upper:
            lines.append(
                f"Mean separation (delta), corrected for bias: {delta:.2f}"
                f" (90% interval {lower:.2f} to {upper:.2f})."
            )
        if table["aer"].isna().any():
            lines.append("The paper's approximation (aer) is left empty where delta is 0.")
        if (gap := (table["aer"] - table["eer"]).abs().max()) > 0.05:
            lines.append(
                f"The paper's approximation (aer) is off by up to {gap:.2f} here; use eer."
            )
        return lines

    def describe_design(self, design: Design, validation: Validation) -> list[str]:
        lines = [
            *self._describe(validation),
            f"Mean EER over {len(design.table):,} points, before: {design.before}.",
            f"Mean EER after: {design.after}.",
        ]
        if design.assumes_separation:
            lines.append(
                "Where the data show no separation of the classes, the EER sets delta to half the"
                " top of its interval. If it is truly 0, no design helps the plug-in rule."
            )
        return lines

    def check(self, **validation: Any) -> ErrorCheck:
        if self.classifier is None:
            raise InputError("A planned network has no measurements to cross-validate.")
        if validation.get("folds") == "auto" and self.removable < self.network.size / 10 + 3:
            validation["folds"] = "loo"  # Ten folds would leave too few stations.
        found = compare_classifiers(
            self.classifier,
            self.stations,
            self.y,
            groups=self.patches.numbers,
            methods=["plugin"],
            **validation,
        )
        deltas = self.separation(self.krige(self.stations))
        rng = np.random.default_rng(validation.get("seed", 0))

        @cache
        def draws(size: int) -> ErrorDraws:
            return ErrorDraws.draw(rng, self.times, size - self.network.design.shape[1], size)

        try:
            estimates = [
                self._held_out_eer(train, test, deltas[:, test], draws(len(train)))
                for rows, test in found.folds.splits()
                for train in [np.unique(self.patches.numbers[rows])]
            ]
        except InputError as error:
            raise InputError(
                f"With {found.folds.name}, a fold leaves too few stations for the plug-in rule."
                f" {error} Use more folds."
            ) from None
        expected = MeanError.of(np.concatenate(estimates, axis=1))
        errors, interval = int(found.mistakes("plugin").sum()), found.error_interval("plugin")
        return ErrorCheck(errors, len(self.stations), found.folds.name, expected, interval)

    @property
    def removable(self) -> int:
        """How many stations can go before Σ̂ is singular."""
        return self.network.freedom - self.times

    def _problems(self, request: DesignRequest) -> tuple[list[DesignProblem], bool]:
        """The problem at Δ's estimate and at its interval's ends, and whether Δ was assumed."""
        region, candidates = request.region, request.candidates
        kriging = self.krige(region)
        if candidates is None:
            moves = Moves.removals(kriging)
        else:
            places = self.columns.coordinates(region), self.columns.coordinates(candidates)
            class_probs = self._class_probs(candidates, request.labels)
            moves = Moves.additions(kriging, self.krige(candidates), places, class_probs)
        deltas, prior = self.separation(kriging), self.prior(region)
        assumed = deltas[0] == 0  # No station would help, so half the upper end is used instead.
        deltas[0, assumed] = deltas[2, assumed] / 2
        return [
            DesignProblem(moves, request.count, delta, prior, self.times, self.network.size)
            for delta in deltas
        ], bool(assumed.any())

    def krige(self, points: pd.DataFrame) -> Kriging:
        """Krige some points from the network."""
        columns = self.columns
        return krige(self.network, columns.coordinates(points), columns.covariate_rows(points))

    def prior(self, points: pd.DataFrame) -> Floats:
        """Compute the paper's inverse-distance class probabilities, ``(L, 2)``."""
        return class_prior(self.network, self.columns.coordinates(points))

    def separation(self, kriging: Kriging) -> Floats:
        """Give Δ at the kriged points and its 90% interval, ``(3, L)``; a plan has one value."""
        if self.classifier is None:
            return np.full((3, len(kriging.variance)), self.planned_delta)
        return estimate_separation(self.classifier.model_, kriging)

    def _held_out_eer(self, train: Ints, test: Ints, deltas: Floats, draws: ErrorDraws) -> Floats:
        """The EER at the stations ``test``, of the network that has only the patches ``train``."""
        whole = self.network
        rows = None if whole.covariates is None else whole.covariates[train]
        network = Network(whole.coordinates[train], whole.labels[train], whole.correlation, rows)
        smaller, held_out = replace(self, network=network), self.stations.iloc[test]
        geometry = Geometry.of(smaller.krige(held_out))
        return expected_error(geometry, deltas, smaller.prior(held_out), draws).estimates

    def _describe(self, validation: Validation) -> list[str]:
        """Caveats for the paper's rates, with a warning first if cross-validation disagrees."""
        lines = ["These are error rates of the paper's plug-in rule, not of the default rule."]
        if self.classifier is None:
            return [
                *lines,
                f"Planned for {self.network.size} stations, {self.times} times and"
                f" delta = {self.planned_delta:g}.",
                describe_correlation(self.network.correlation, self.columns.lonlat),
            ]
        if validation is None:
            lines.append("They are not checked by cross-validation.")
        else:
            check = self.check(**validation)
            lines.insert(0 if check.contradicts else 1, check.verdict)
        lines += describe_fit(self.classifier)
        lines.append("Intervals cover the uncertainty in delta, and take the correlation as known.")
        if not self.patches.are_single:
            lines.append("The rates are for the mean series of a new patch, not for one station.")
        if self.classifier.model_.missing.any():
            lines.append("The gaps widen them, but the EER is that of a network with no gaps.")
        return lines


def _check_two(classes: NDArray[Any]) -> None:
    if len(classes) != 2:
        raise InputError(
            f"The paper's error rates are for two classes, and there are {len(classes)}:"
            f" {quoted(classes.tolist())}. Merge some."
        )


def _check_plan(network: Network, times: int, delta: float) -> None:
    if not (times >= 1 and times == int(times) and 0 <= delta < np.inf):
        raise InputError("The times are a whole number from 1, and Δ is finite and not negative.")
    if network.freedom < times:
        raise InputError(
            f"Too few stations for the paper's plug-in rule. It estimates every covariance among"
            f" the {times} times, which needs {network.size - network.freedom + times} stations,"
            f" and there are {network.size}."
        )

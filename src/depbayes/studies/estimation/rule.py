"""A method's results on a chunk, completed with the intervals and tests that they imply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from depbayes.arrays import Floats
from depbayes.errors import InputError
from depbayes.montecarlo import Arrays, Chunk, FailureLog, Outputs, OwnCode
from depbayes.montecarlo.loading import named_arguments
from depbayes.montecarlo.own import sessions
from depbayes.studies.estimation.results import FIELDS, StoredResult, call_method

if TYPE_CHECKING:  # The child imports this module, and would load pydantic for nothing.
    from depbayes.studies.estimation.model import EstimationModel

_LARGEST = 1e150  # Its square still is a float.
_FURTHER = "further"  # the pickle of a result's keys beyond the `FIELDS`


@dataclass(frozen=True)
class Estimator:
    """A user's method, which is called when it is scored."""

    run: "EstimationModel"
    name: str
    code: OwnCode
    drawn: Arrays
    chunk: Chunk

    def score(self, test: None, log: FailureLog) -> Outputs:
        """Just what it returned. The rest is `completed` afterwards, whatever the level then is."""
        sizes = self.run.scenario.sizes
        numbers, further = map(_by_point, zip(*(self._call(n, log) for n in sizes), strict=True))
        truth = _by_point([self.drawn[f"truth {n}"] for n in sizes])
        bits = np.nan_to_num(numbers[..., -1]).astype(int)
        given = {field: bits >> index & 1 == 1 for index, field in enumerate(FIELDS)}
        fields = {field: numbers[..., index] for index, field in enumerate(FIELDS)}
        failed = np.isnan(numbers[..., -1])
        with np.errstate(all="ignore"):
            for message, fault in _faults(fields, given, truth).items():
                log.error = log.error or (f"returned {message}" if fault.any() else "")
                failed |= fault
        values = {key: np.where(failed, np.nan, fields[key]) for key in FIELDS if given[key].any()}
        self._check_settings(given)
        for index, key in enumerate(self._keep, start=len(FIELDS)):
            values[key] = np.where(failed, np.nan, numbers[..., index])
        values |= {"truth": truth} | ({_FURTHER: further} if further.any() else {})
        return Outputs(values, failed, lambda point: {})

    @property
    def _keep(self) -> list[str]:
        return self.run.scenario.own_methods[self.name].keep

    @cached_property
    def _settings(self) -> dict[str, Any]:
        """Those of the scenario that it takes by name."""
        scenario, options = self.run.scenario, self.code.own.options
        offered = {"rng": None, "level": scenario.level, "null": scenario.null}
        asked = named_arguments(self.code.function, [*offered, *options], after=1) or []
        return {key: offered[key] for key in asked if key not in options}

    def _check_settings(self, given: Mapping[str, Any]) -> None:
        """A method's own p-value or interval must be for the scenario's null or level."""
        unusual = {"null": np.array(self.run.nulls) != 0, "level": self.run.scenario.level != 0.95}
        for key, field, what in (
            ("null", "p_value", "a p_value"),
            ("level", "lower", "an interval"),
        ):
            if key in self._settings or given[field].any():
                sessions[-1].noted.add(("takes", key))
            is_told = key in self._settings or key in self.code.own.options
            if not is_told and (given[field] & unusual[key]).any():
                raise InputError(
                    f"own_methods.{self.name}: it returns {what}, but is not told that {key} is"
                    f" {getattr(self.run.scenario, key)}. Give it the argument `{key}`, and use it."
                )

    def _call(self, n: int, log: FailureLog) -> list[Any]:
        """The numbers of `call_method`, ``(replicates, estimands, ...)``, and its pickles."""
        run, scenario, count = self.run, self.run.scenario, len(self.run.names)
        rows = (
            [np.arange(self.chunk.size)] if scenario.process and scenario.process.vectorised else []
        )
        numbers, lists = self.code.call_each(
            partial(call_method, run.names, self._settings, self._keep),
            self.chunk,
            run.seeds("method", self.name, after=(n,)),
            log,
            [(count, len(FIELDS) + len(self._keep) + 1), None],
            inputs=[self.drawn[f"data {n}"], *rows],
            skipped=np.isnan(self.drawn[f"truth {n}"][:, 0]),  # The process has failed there.
            required=0,
        )
        further = np.full((self.chunk.size, count), b"", object)
        for row in np.flatnonzero(lists):
            further[row] = lists[row]
        return [numbers, further]


def completed(run: "EstimationModel", stored: Arrays, log: FailureLog) -> Outputs:
    """A method's stored results, with the errors, intervals and tests that they imply."""
    truth, failed = stored["output.truth"], np.isnan(stored[run.success_key])
    fields = {field: stored.get(f"output.{field}", np.nan * truth) for field in FIELDS}
    values = _completed(fields, truth, run.alpha, np.array(run.nulls))
    implied = _implied({field: ~np.isnan(each) for field, each in fields.items()})
    implied["width"] = np.isfinite(values["width"])  # Not if one-sided.
    # At each point, whether some replicate gave it for that estimand, at any size.
    has = {
        key: each.any(axis=0)
        .reshape(len(run.names), -1)
        .any(axis=1)
        .repeat(len(run.scenario.sizes))
        for key, each in implied.items()
    }
    if (left_out := has["truth"] & ~implied["truth"] & ~failed).any():
        log.error = "left out an estimand that it gave in other replicates"
    further = stored.get(f"output.{_FURTHER}", np.full(truth.shape, b""))

    def at(point: int) -> Mapping[str, Any]:
        found = {key: each[:, point] for key, each in values.items() if has[key][point]}
        columns = [each[:, point] for each in (further, *fields.values())]
        results = np.frompyfunc(StoredResult, 7, 1)(*columns) if run.scenario.own_measures else None
        return found and found | {"result": results}

    return Outputs({key: values[key] for key in run.OUTPUTS}, failed | left_out, at)


def _by_point(by_size: Sequence[Any]) -> Any:
    """From ``(replicates, estimands, ...)`` at each size to ``(replicates, points, ...)``."""
    stacked = np.stack(by_size, axis=2)
    return stacked.reshape(len(stacked), -1, *stacked.shape[3:])


def _faults(fields: Mapping[str, Floats], given: Mapping[str, Any], truth: Floats) -> Arrays:
    """Where a result cannot be used, by what is wrong with it."""
    estimate, se, df, lower, upper, p_value = fields.values()
    return {f"NaN as its {field}": given[field] & np.isnan(fields[field]) for field in FIELDS} | {
        "an estimate that is infinite, or too large to square": abs(estimate - truth) > _LARGEST,
        "an se that is infinite, or too large to square": se > _LARGEST,
        "a negative se": se < 0,
        "a df that is not positive": df <= 0,
        "a lower end above the upper one": (lower > upper) | (lower == np.inf) | (upper == -np.inf),
        "a p_value outside 0 to 1": (p_value < 0) | (p_value > 1),
    }


def _implied(given: Mapping[str, Any]) -> Arrays:
    """Where each of the `_completed` values can be had. The truth comes with any result."""
    interval = given["lower"] | (given["estimate"] & given["se"])
    return dict(given) | {
        "truth": given["estimate"] | interval | given["p_value"],
        "error": given["estimate"],
        "lower": interval,
        "upper": interval,
        "rejected": interval | given["p_value"],
    }


def _completed(fields: Mapping[str, Floats], truth: Floats, alpha: float, null: Floats) -> Arrays:
    """The method's own interval and p-value come first. Otherwise the se gives the interval,
    and the interval the test.
    """
    estimate, se, df, lower, upper, p_value = fields.values()
    half = se * _quantile(1 - alpha / 2, df)
    lower = np.where(np.isnan(lower), estimate - half, lower)
    upper = np.where(np.isnan(upper), estimate + half, upper)
    outside = np.where(np.isnan(lower), np.nan, (null < lower) | (upper < null))
    return dict(fields) | {
        "truth": truth,
        "error": estimate - truth,
        "lower": lower,
        "upper": upper,
        "width": upper - lower,
        "rejected": np.where(np.isnan(p_value), outside, p_value <= alpha),
    }


def _quantile(probability: float, df: Floats) -> Floats:
    """Student's, or the normal one where ``df`` is NaN."""
    quantile = np.full(df.shape, NormalDist().inv_cdf(probability))
    if (finite := np.isfinite(df)).any():
        from scipy.special import stdtrit  # Slow to load, and many methods can do without.

        distinct, places = np.unique(df[finite], return_inverse=True)
        quantile[finite] = stdtrit(distinct, probability)[places]
    return quantile

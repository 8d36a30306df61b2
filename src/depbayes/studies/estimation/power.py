"""Whether a rate of rejections is a size or a power, and power adjusted for size."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from depbayes.arrays import Floats
from depbayes.montecarlo import Results, delta
from depbayes.montecarlo.blocks import Block
from depbayes.montecarlo.contrasts import each_point
from depbayes.montecarlo.scores import Scores
from depbayes.montecarlo.statements import Pair, Statement

_REJECTION = "measure.rejection"


def is_null(truth: Any, null: Any) -> Any:
    """To within the rounding of a truth that was computed."""
    return np.isclose(truth, null, rtol=1e-12, atol=1e-15)


def ideal_rates(results: Results[Any], pair: Pair) -> Floats:
    """At each point: α at the null, 0 inside the null of a one-sided interval, and 1 for a power.

    NaN if that differs between replicates.
    """
    run, ends = results.run, []
    streams = (results.stream(*pair, f"output.{name}") for name in ("truth", "lower", "upper"))
    for truth, *bounds in zip(*streams, strict=True):
        open_below, open_above = (np.isinf(x).any(0) & ~np.isfinite(x).any(0) for x in bounds)
        inside = np.where(truth < run.nulls, open_above, open_below)
        cases = [np.isnan(truth), is_null(truth, run.nulls), inside]
        rates = np.select(cases, [np.nan, run.alpha, 0], 1)
        ends += [np.fmin.reduce(rates), np.fmax.reduce(rates)]
    least = np.fmin.reduce(ends)
    return np.where(least == np.fmax.reduce(ends), least, np.nan)


def adjusted_power(results: Results[Any], pair: Pair, others: Sequence[Pair] = ()) -> Floats:
    """Pseudo-values; NaN where no setting has the truth at the null and differs in one key."""
    run, own = results.run, _p_values(results, pair, others)
    under_null = np.full(own.shape, np.nan)
    # The last that is written counts: its own setting, or else the first of the sweep.
    for other in reversed([results, *results.settings]):
        changes = sum(other.run.setting[key] != value for key, value in run.setting.items())
        layouts = [(x.pages, x.pairs, x.run.points, x.run.estimands) for x in (results, other)]
        if changes <= 1 and layouts[0] == layouts[1]:
            at_null = ideal_rates(other, pair) == other.run.alpha
            if at_null.any():
                under_null = np.where(at_null, _p_values(other, pair, others), under_null)
    return delta.at_each_point(partial(delta.adjusted_power, run.alpha), own, under_null)


def with_adjusted_power(results: Results[Any], statement: Statement) -> tuple[Results[Any], str]:
    """With `adjusted_power` in place of each rate of rejections that is a power, and a note."""
    run, pairs = results.run, (statement.left, statement.right)
    chosen = np.any([*each_point(run, statement.size, statement.estimand).values()], axis=0)
    chosen &= results.applies(*pairs[0], _REJECTION) & results.applies(*pairs[1], _REJECTION)
    if not (is_power := chosen & (run.ideals("rejection", results, pairs) == 1)).any():
        return results, ""
    powers = {pair: adjusted_power(results, pair, pairs) for pair in pairs}
    if not np.isfinite(powers[pairs[0]][:, is_power]).any(axis=0).all():
        return results, "power is not adjusted for size, as no setting has the null true"

    def read(pair: Pair, page: Block) -> Scores:
        scores = results.read(pair, page)
        rates = np.where(is_power, powers[pair][page.start : page.stop], scores.arrays[_REJECTION])
        return scores | Scores({_REJECTION: rates}, {})

    return Results(run, results.pages, read), "power is adjusted for size"


def _p_values(results: Results[Any], pair: Pair, others: Sequence[Pair]) -> Floats:
    """Or, for a method that gives none, how far inside its interval the null lies.

    Only their order counts. An open interval is measured from the estimate, if there is one.
    """
    p_value, estimate, lower, upper = (
        results.whole(pair, f"output.{name}") for name in ("p_value", "estimate", "lower", "upper")
    )
    null, width = results.run.nulls, upper - lower
    with np.errstate(all="ignore"):
        width = np.where(np.isinf(width), np.minimum(estimate - lower, upper - estimate), width)
        depth = np.minimum(null - lower, upper - null) / np.where(width > 0, width, 1)
    failed = np.isnan(results.whole(pair, results.run.success_key, others))
    return np.where(failed, np.nan, np.where(np.isnan(p_value), depth, p_value))

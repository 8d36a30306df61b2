"""A run's scores as tables: means over the replicates, with their Monte Carlo errors."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from depbayes.arrays import Floats
from depbayes.montecarlo.contracts import RELATIVE_MSE, Row
from depbayes.montecarlo.results import EXACT, SAMPLED, Results, linked, weighted_sum
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.statements import Pair
from depbayes.montecarlo.sweeps import setting_label, value_label
from depbayes.serial import ratio_interval

OVERALL = -1  # the point that stands for the average over points, within each replicate
KEYS = ("study", "scenario", "setting", "design", "sigma_mode", "method")
_FIXED_COLUMNS = {*KEYS, "n", "estimand", "measure", "value", "value_se"}
_FIXED_COLUMNS |= {"replicate", "replicates", "failures", "errors", "time"}
_ENDS = ["value_lower", "value_upper"]


def summary(results: Results[Any], mode: str) -> pd.DataFrame:
    """A row for each method and ``point``, `OVERALL` included.

    ``difference`` is the loss minus that of the first method, on their shared successes.
    """
    methods = results.run.methods_in(mode)
    frames = []
    for method in methods:
        common, counts = (
            results.common_key([method, methods[0]]),
            results.failure_counts(method, mode),
        )
        assert counts is not None
        streams = [results.stream(method, mode, key) for key in (EXACT, SAMPLED)]
        total = results.moments(
            _with_average(np.stack([exact, sampled, weighted_sum([own, -first])], axis=1))
            for exact, sampled, first in zip(
                *streams, results.stream(methods[0], mode, common), strict=True
            )
            for own in [exact if common == EXACT else sampled]
        )
        columns: dict[str, Any] = {"method": method}
        columns["point"] = [*range(len(results.run.points)), OVERALL]
        columns |= {"replicates": total.count[0], "failures": counts.attempts - total.count[0]}
        for index, name in enumerate((EXACT, SAMPLED, "difference")):
            columns |= {name: total.mean[index], f"{name}_se": total.standard_error[index]}
            columns |= _df_column(results, name, total.df[index])
        columns |= {"pairs": total.count[2], "against": methods[0]}
        columns |= {
            "first_error": counts.first_error,
            "handed": results.run.oracle_inputs(method, mode),
        }
        frames.append(pd.DataFrame(columns))
    return labelled(pd.concat(frames, ignore_index=True), results, mode)


def with_warnings(rows: pd.DataFrame, results: Results[Any]) -> pd.DataFrame:
    """The last columns of a table of methods: warnings, and whether it failed too often."""
    all_counts = [
        results.failure_counts(*pair)
        for pair in zip(rows["method"], rows["sigma_mode"], strict=True)
    ]
    return rows.assign(
        warnings=[each.warnings for each in all_counts if each],
        first_warning=[each.first_warning for each in all_counts if each],
        unreliable=[each.is_unreliable for each in all_counts if each],
    )


def with_draws(table: pd.DataFrame, everything: Sequence[Results[Any]]) -> pd.DataFrame:
    """A table of designs gets the column `drawn`: what in its row is one random draw."""
    if "design" not in table or "drawn" in table:
        return table
    drawn = {tuple(each.identity.values()): each.run.drawn for each in everything}
    runs = zip(table["scenario"], table["setting"], table["design"], strict=True)
    return table.assign(drawn=[drawn.get(run, "") for run in runs])


def with_errors(table: pd.DataFrame, everything: Sequence[Results[Any]]) -> pd.DataFrame:
    """If some scenario is a real series, the column `errors` says which kind each row has."""
    if "scenario" not in table or not any(each.run.IS_SERIAL for each in everything):
        return table
    errors = {each.run.name: each.run.errors for each in everything}
    return table.assign(errors=table["scenario"].map(errors))


def labelled(rows: pd.DataFrame, results: Results[Any], mode: str) -> pd.DataFrame:
    leading = {**results.identity, "sigma_mode": mode}
    return rows.assign(**leading)[[*leading, *rows.columns]]


def at_points(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of a `summary` for each point."""
    return rows[rows["point"] != OVERALL]


def averages(rows: pd.DataFrame, results: Results[Any]) -> pd.DataFrame:
    """The rows of a `summary` that average over the points, with the sweep's first key apart."""
    (swept, value), *rest = results.run.setting.items() or [("", "")]
    table = rows[rows["point"] == OVERALL].drop(columns=["point", *rows.filter(like=SAMPLED)])
    table = table.rename(columns=lambda column: column.replace(EXACT, "loss"))
    table = table.assign(swept=swept, value=value_label(value), rest=setting_label(dict(rest)))
    return with_warnings(table, results)


def cells(run: Run) -> dict[tuple[int, str], list[int]]:
    """The points of each training size and estimand."""
    found: dict[tuple[int, str], list[int]] = {}
    for point, cell in enumerate(zip(run.points, run.estimands, strict=True)):
        found.setdefault(cell, []).append(point)
    return found


def by_cell(run: Run, values: Floats) -> Floats:
    """``(replicates, cells)``: the points of each of the `cells` are averaged."""
    if len(groups := cells(run).values()) == len(run.points):
        return values
    return np.column_stack([values[:, points].mean(axis=1) for points in groups])


def key_columns(run: Run, mode: str, method: str) -> dict[str, str]:
    values = (run.study, run.name, setting_label(run.setting), run.design, mode, method)
    return dict(zip(KEYS, values, strict=True))


def swept_columns(run: Run) -> dict[str, Any]:
    """A column for each swept key; `swept.KEY` if a fixed column has its name."""
    return {
        f"swept.{key}" if key in _FIXED_COLUMNS else key: (
            value if isinstance(value, int | float | str) else value_label(value)
        )
        for key, value in run.setting.items()
    }


def measures(everything: Sequence[Results[Any]]) -> pd.DataFrame:
    """The tidy table of every loss and measure, at each training size and estimand."""
    rows, swept = [], dict[str, Any]()
    for results in linked(everything):
        run = results.run
        swept |= swept_columns(run)
        for method, mode in results.pairs:
            for name, key in results.keys.items():
                if (counts := results.failure_counts(method, mode, key)) is None:
                    continue
                total = results.moments(
                    by_cell(run, part) for part in results.stream(method, mode, key)
                )
                applies = results.applies(method, mode, key)
                found = cells(run).items(), total.mean, total.standard_error, total.df, total.count
                rows += [
                    key_columns(results.run, mode, method)
                    | {"n": n, "estimand": estimand, "measure": name, "value": mean, "value_se": se}
                    | _df_column(results, "value", df)
                    | _ratio_interval(results, (method, mode), name, points[0])
                    | swept_columns(run)
                    | {"replicates": count, "failures": counts.attempts - count}
                    for ((n, estimand), points), mean, se, df, count in zip(*found, strict=True)
                    if applies[points].any()
                ]
    order = [*KEYS, "n", "estimand", "measure", "value", "value_se"]
    order += [*swept, "replicates", "failures"]
    order += _ENDS if any(_ENDS[0] in row for row in rows) else []
    return pd.DataFrame(rows, columns=_with_df(order, "value", everything), dtype=object)


def measure_averages(everything: Sequence[Results[Any]]) -> pd.DataFrame:
    """Each further measure, averaged over the points within each replicate."""
    columns = [*KEYS, "measure", "mean", "mean_se", "replicates", "failures", "unreliable"]
    columns += ["handed", "swept", "value", "rest"]
    return pd.DataFrame(
        _measure_averages(everything), columns=_with_df(columns, "mean", everything)
    )


def _measure_averages(everything: Sequence[Results[Any]]) -> Iterator[Row]:
    for results in everything:
        run = results.run
        (swept, value), *rest = run.setting.items() or [("", "")]
        for method, mode in results.pairs:
            for name in run.measure_labels:
                if (counts := results.failure_counts(method, mode, results.keys[name])) is None:
                    continue
                parts = results.stream(method, mode, results.keys[name])
                total = results.moments(part.mean(axis=1) for part in parts)
                yield key_columns(results.run, mode, method) | {
                    "measure": name,
                    "mean": float(total.mean),
                    "mean_se": float(total.standard_error),
                    **_df_column(results, "mean", float(total.df)),
                    "replicates": int(total.count),
                    "failures": counts.failures,
                    "unreliable": counts.is_unreliable,
                    "handed": run.oracle_inputs(method, mode),
                    "swept": swept,
                    "value": value_label(value),
                    "rest": setting_label(dict(rest)),
                }


def failure_rows(everything: Sequence[Results[Any]]) -> Iterator[Row]:
    """A row for each method that failed or warned, and for each measure that did on its own."""
    for results in linked(everything):
        for method, mode in results.pairs:
            main = results.failure_counts(method, mode)
            assert main is not None
            keys = key_columns(results.run, mode, method)
            if main.failures or main.warnings:
                yield keys | {"measure": ""} | asdict(main) | {"unreliable": main.is_unreliable}
            for name in results.run.measure_labels:
                own = results.failure_counts(method, mode, results.keys[name])
                if own and own.failures > main.failures and not own.first_error:
                    own = replace(own, first_error="the method left out a value that it needs")
                if own and (own.failures > main.failures or own.warnings):
                    yield keys | {"measure": name} | asdict(own) | {"unreliable": own.is_unreliable}


def _ratio_interval(results: Results[Any], pair: Pair, name: str, point: int) -> Row:
    """On real data, that of `relative_mse`, whose standard error would give one below 0."""
    run = results.run
    if not (run.IS_SERIAL and name == RELATIVE_MSE and run.summary(name)):
        return {}
    own, first = (results.whole(each, SAMPLED)[:, point] for each in (pair, results.pairs[0]))
    return dict(zip(_ENDS, ratio_interval(own, first, run.scenario.horizon), strict=True))


def _df_column(results: Results[Any], name: str, df: Any) -> dict[str, Any]:
    """The degrees of freedom of a sampling error, which the number of replicates does not tell."""
    return {f"{name}_df": df} if results.run.IS_SERIAL else {}


def _with_df(columns: list[str], name: str, everything: Sequence[Results[Any]]) -> list[str]:
    place = columns.index(f"{name}_se") + 1
    added = [f"{name}_df"] if any(each.run.IS_SERIAL for each in everything) else []
    return [*columns[:place], *added, *columns[place:]]


def _with_average(values: Floats) -> Floats:
    return np.concatenate([values, values.mean(axis=-1, keepdims=True)], axis=-1)

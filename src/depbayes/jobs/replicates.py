"""The scores of each replicate, for a user's own analysis."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from depbayes.errors import InputError
from depbayes.files.ledger import checksum
from depbayes.jobs.plan import FORMAT, Plan
from depbayes.jobs.results import Reader, out_of_date
from depbayes.montecarlo.results import Results
from depbayes.montecarlo.summaries import KEYS, by_cell, cells, key_columns, swept_columns
from depbayes.options import unknown


def replicates(folder: str | os.PathLike[str] = ".", **wanted: Any) -> pd.DataFrame:
    """Load the value of each loss and measure in each replicate of a finished study.

    Parameters
    ----------
    folder : path
        Where the workflow ran. The rows are those of the config that it last ran.
    **wanted
        A value, or a list of values, for any column but `replicate` and `value`, such as
        ``method="obr"`` or ``n=[20, 100]``. Only the matching scores are read. Pass a swept key
        with dots as ``**{"prior.shift": 0.2}``.

    Returns
    -------
    pandas.DataFrame
        The columns `study`, `scenario`, `setting`, `design`, `sigma_mode`, `method`, `n`,
        `measure`, `replicate` (from 0) and `value`, and one for each swept key. A failure is NaN.
        The means of `value` are those of `reports/tables/measures.csv`. A study of estimators
        adds the column `estimand`, and has each `estimate`, `se` and `truth` under `measure`.
        Replicates of real data also have their `time`, as text.

    Raises
    ------
    InputError
        If the config, or code or data of yours, has changed since the run, or nothing matches.
    """
    return select_replicates(Reader(last_run(Path(folder)), Path(folder)).results(), wanted)


def last_run(folder: Path) -> Plan:
    """The plan of the folder's last run. Refuses if its config has changed."""
    plan = Plan.read(folder).moved_to(folder)
    data = (each for entry in plan.entries for each in entry.run.fields.get("files", {}).items())
    files = plan.source["files"] | {str(Path(plan.home, name)): digest for name, digest in data}
    for name, expected in files.items() if plan.format == FORMAT else ():
        if Path(name).is_file() and checksum(Path(name)) != expected:
            raise out_of_date(folder, f"{name} has changed")
    return plan


def select_replicates(everything: Sequence[Results[Any]], wanted: dict[str, Any]) -> pd.DataFrame:
    swept = list({key: None for each in everything for key in swept_columns(each.run)})
    has_estimands = any(each.run.OUTPUTS or any(each.run.estimands) for each in everything)
    columns = [*KEYS, "n", *["estimand"] * has_estimands, "measure", "replicate", "value", *swept]
    allowed = [column for column in columns if column not in ("replicate", "value")]
    if strangers := [key for key in wanted if key not in allowed]:
        raise InputError(unknown("column", strangers[0], allowed))
    choice = {key: list(each) if _is_several(each) else [each] for key, each in wanted.items()}
    frames = [
        _with_times(frame, results.run.replicate_times)
        for results in everything
        for frame in _frames(results, choice)
    ]
    if not frames:
        raise InputError(f"No scores match {wanted}. See reports/tables/measures.csv.")
    table = pd.concat(frames, ignore_index=True)
    return table.reindex(columns=[*columns, *({"time"} & set(table) - set(columns))])


def _frames(results: Results[Any], choice: dict[str, list[Any]]) -> Iterator[pd.DataFrame]:
    run = results.run
    sizes, estimands = map(np.array, zip(*cells(run), strict=True))
    chosen = np.isin(sizes, choice.get("n", sizes))
    chosen &= np.isin(estimands, choice.get("estimand", estimands))
    for method, mode in results.pairs:
        kept = getattr(run.scenario.own_methods.get(method), "keep", ())
        # An own measure may have the name of a kept number, and then stands in its place.
        stored = run.replicate_keys | {x: f"output.{x}" for x in kept} | run.replicate_keys
        for measure, key in stored.items():
            row = key_columns(results.run, mode, method) | {"measure": measure} | swept_columns(run)
            keys = choice.keys() - {"n", "estimand"}
            if not (all(row.get(name) in choice[name] for name in keys) and chosen.any()):
                continue
            shown = chosen & (by_cell(run, results.applies(method, mode, key)[None])[0] > 0)
            if not shown.any():
                continue
            parts = results.stream(method, mode, key)
            values = np.vstack([by_cell(run, part)[:, shown] for part in parts])
            cell, number = np.divmod(np.arange(values.size), len(values))
            row |= {"n": sizes[shown][cell], "estimand": estimands[shown][cell]}
            numbers = np.hstack([np.arange(page.start, page.stop) for page in results.pages])
            yield pd.DataFrame(row | {"replicate": numbers[number], "value": values.T.ravel()})


def _with_times(frame: pd.DataFrame, times: list[str]) -> pd.DataFrame:
    return frame.assign(time=np.array(times)[frame["replicate"]]) if times else frame


def _is_several(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str)

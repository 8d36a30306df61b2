"""The result tables of the spatial study."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from depbayes.spatial.expected_error import ExpectedError
from depbayes.studies.blocks import load_arrays
from depbayes.studies.jobs import read_text
from depbayes.studies.plan import Entry, Plan
from depbayes.studies.sgts.run import SgtsRun
from depbayes.studies.summaries import averages, labelled, summary

_NAMES = {
    "exact": "error",
    "exact_se": "error_se",
    "sampled": "test_error",
    "sampled_se": "test_error_se",
}


def tables(plan: Plan) -> dict[str, pd.DataFrame]:
    entries = plan.of("sgts")
    runs = [(entry, mode) for entry in entries for mode in entry.modes]
    parts = {
        "sgts_designs": list(map(_stations, entries)),
        "sgts_error_rates": [rates(entry, mode, "map") for entry, mode in runs],
        "sgts_ranking": [row for entry, mode in runs for row in _mean_errors(entry, mode)],
        "sgts_methods": [_methods(entry, mode) for entry, mode in runs],
        "sgts_averages": [averages(entries)],
        "sgts_curves": [_curves(plan, name) for name in plan.curves],
    }
    return {name: pd.concat(frames) for name, frames in parts.items() if frames}


def rates(entry: Entry, mode: str, where: str) -> pd.DataFrame:
    """The rates on the ``map``, or at the ``checks``, which also stand in if there is no map."""
    assert isinstance(entry.run, SgtsRun)
    arrays, scenario = load_arrays(entry.rates(mode)), entry.run.scenario
    prefix = f"{where}/" if scenario.grid else "checks/"
    columns = {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
    frame = pd.DataFrame({"range": scenario.correlation.range, "times": scenario.times, **columns})
    return labelled(frame, entry, mode)


def specified(entry: Entry) -> SgtsRun:
    """The run with its final labels, which for an optimised design the plan does not have."""
    return SgtsRun.model_validate_json(read_text(entry.specification))


def _stations(entry: Entry) -> pd.DataFrame:
    run = specified(entry)
    x, y = np.transpose(run.coordinates)
    return pd.DataFrame({**entry.identity, "x": x, "y": y, "label": np.add(run.labels, 1)})


def _mean_errors(entry: Entry, mode: str) -> Iterator[pd.DataFrame]:
    for key, estimates in load_arrays(entry.rates(mode)).items():
        if key.startswith("mean/"):
            mean = ExpectedError(estimates[None])
            row = {"prior": key[5:], "mean_eer": mean.value, "mean_eer_se": mean.standard_error}
            yield labelled(pd.DataFrame(row), entry, mode)


def _methods(entry: Entry, mode: str) -> pd.DataFrame:
    """Brute-force errors at the checks, beside what the formulas give there for `plugin`."""
    formulas = rates(entry, mode, "checks")[["x", "y", "bayes", "aer", "eer", "eer_se"]]
    rows = summary(entry, mode).rename(columns=_NAMES).join(formulas, on="point")
    rows.loc[rows["method"] != "plugin", ["aer", "eer", "eer_se"]] = np.nan
    return rows.drop(columns="point")


def _curves(plan: Plan, name: str) -> pd.DataFrame:
    table = pd.read_parquet(plan.curve_file(name)).drop(columns="estimates")
    return table.assign(scenario=name)[["scenario", *table.columns]]

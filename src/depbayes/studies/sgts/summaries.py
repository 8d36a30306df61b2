"""The result tables of the spatial study, and the report's sentences about them."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from depbayes.montecarlo.blocks import Arrays
from depbayes.montecarlo.results import Results
from depbayes.montecarlo.summaries import at_points, averages, labelled, summary, with_warnings
from depbayes.spatial.expected_error import ExpectedError
from depbayes.studies.sgts.contents import TEXTS
from depbayes.studies.sgts.labels import AER_MARGIN
from depbayes.studies.sgts.methods import described_by
from depbayes.studies.sgts.run import Run
from depbayes.studies.sgts.verdicts import with_curves

_NAMES = {
    "exact": "error",
    "exact_se": "error_se",
    "sampled": "test_error",
    "sampled_se": "test_error_se",
}
_FORMULAS = ["bayes", "aer", "eer", "eer_se"]


def tables(results: Sequence[Results[Run]]) -> dict[str, pd.DataFrame]:
    runs = [(each, mode) for each in results for mode in each.run.modes]
    summaries = [(summary(each, mode), each, mode) for each, mode in runs]
    mapped = [(each, mode) for each, mode in runs if each.formulas]
    parts = {
        "sgts_designs": list(map(_stations, results)),
        "sgts_error_rates": [_rates(each, mode) for each, mode in mapped],
        "sgts_ranking": [row for each, mode in mapped for row in _mean_errors(each, mode)],
        "sgts_methods": [_methods(*triple) for triple in summaries],
        "sgts_averages": [averages(rows, each) for rows, each, _ in summaries],
        "sgts_curves": list(map(_curves, with_curves(results))),
        "sgts_theorem": list(map(_theorem, with_curves(results))),
    }
    return {name: pd.concat(frames) for name, frames in parts.items() if frames}


def remarks(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    rows = tables["sgts_methods"]
    scores = (
        (rows["error"] - rows["eer"]).abs() / np.hypot(rows["error_se"], rows["eer_se"])
    ).dropna()
    if len(scores):
        inside = int((scores <= 1.96).sum())
        yield TEXTS["brute_force"].format(count=len(scores), inside=inside, worst=scores.max())


def headline(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    """How far the AER is from the EER on a scenario's own lattice, at the T nearest to its own."""
    for _, rows in tables["sgts_curves"].groupby("scenario") if "sgts_curves" in tables else ():
        own_times = rows.query("curve == 'n'")["times"].max()
        estimated = rows.query("sigma_mode == 'estimated'").dropna(subset="aer")
        if len(near := estimated.query("curve == 'times'")):
            cells = estimated.query("curve == 'validity'")
            yield TEXTS["validity"].format(
                **near.loc[(near["times"] - own_times).abs().idxmin()],
                count=len(cells),
                close=((cells["aer"] - cells["eer"]).abs() <= AER_MARGIN).sum(),
                margin=AER_MARGIN,
            )


def _part(arrays: Arrays, name: str) -> Arrays:
    return {key.split("/")[1]: arrays[key] for key in arrays if key.startswith(f"{name}/")}


def _rates(results: Results[Run], mode: str) -> pd.DataFrame:
    """The rates on the map, or at the checks if there is no map."""
    run = results.run
    columns = _part(results.formula(f"{mode}-rates"), "map" if run.grid else "checks")
    leading = {"range": run.network.correlation.range, "times": run.scenario.times}
    return labelled(pd.DataFrame(leading | columns), results, mode)


def _stations(results: Results[Run]) -> pd.DataFrame:
    x, y = np.transpose(results.run.coordinates)
    return pd.DataFrame(
        {**results.identity, "x": x, "y": y, "label": np.add(results.run.labels, 1)}
    )


def _mean_errors(results: Results[Run], mode: str) -> Iterator[pd.DataFrame]:
    for prior, estimates in _part(results.formula(f"{mode}-rates"), "mean").items():
        mean = ExpectedError(estimates[None])
        row = {"prior": prior, "mean_eer": mean.value, "mean_eer_se": mean.standard_error}
        yield labelled(pd.DataFrame(row), results, mode)


def _methods(rows: pd.DataFrame, results: Results[Run], mode: str) -> pd.DataFrame:
    """Brute-force errors at the checks, beside what the formulas give there."""
    formulas = _part(results.formula(f"{mode}-rates"), "checks") if results.formulas else {}
    places = pd.DataFrame(results.run.checks.coordinates, columns=["x", "y"])
    places = places.assign(**{name: formulas.get(name, np.nan) for name in _FORMULAS})
    rows = at_points(rows).rename(columns=_NAMES).join(places, on="point")
    rows.loc[rows["method"] != described_by("eer"), ["aer", "eer", "eer_se"]] = np.nan
    return with_warnings(rows.drop(columns="point"), results)


def _curves(results: Results[Run]) -> pd.DataFrame:
    return pd.DataFrame(
        {"scenario": results.run.name, **_part(results.formula("curves"), "curves")}
    )


def _theorem(results: Results[Run]) -> pd.DataFrame:
    columns = _part(results.formula("curves"), "theorem")
    ratio = ExpectedError(columns.pop("ratios"))
    limits = {"ratio": ratio.value, "ratio_se": ratio.standard_error}
    return pd.DataFrame({"scenario": results.run.name, **columns, **limits})

"""Series to classify that are in other units than those of the labelled stations.

A change of units moves a series' level (kelvins for °C) or its size (inches for mm). So does a
change of climate, but seldom far beyond the range that a whole network shows.
"""

from typing import Any

import numpy as np
import pandas as pd

from depbayes.errors import quoted

_FEWEST = 8  # labelled stations, to say what is usual
_RARE = 0.02  # the share of the labelled stations, at each end, that are not typical
# How far an odd series lies beyond the typical ones: in standard deviations, or as a factor.
_LEAST_SHIFT, _LEAST_FACTOR = 2.0, 2.2
_ALONE = 3.0  # how much further one station must go to be named on its own


def other_units(targets: pd.DataFrame, stations: pd.DataFrame) -> str:
    """Compare the series of one variable: ``(L, T)`` and ``(n, T)``, with NaN for gaps."""
    targets, stations = targets.dropna(how="all"), stations.dropna(how="all")
    if len(stations) < _FEWEST or targets.empty:
        return ""
    for summary in (_log_size, _level):
        found, typical = summary(targets, stations), summary(stations, stations)
        excess = found - found.clip(*typical.quantile([_RARE, 1 - _RARE]))
        odd = max(excess > 1, excess < -1, key=sum)
        if odd.sum() < max(3, len(odd) / 4):
            odd = excess.abs() > _ALONE
        if odd.any():
            columns = " to ".join(dict.fromkeys(f"'{name}'" for name in targets.columns[[0, -1]]))
            return (
                f"The series of {odd.sum()} of the {len(odd)} stations to classify seem to be in"
                f" other units: most of their values in {columns} are from {_span(targets[odd])},"
                f" and those of the labelled stations from {_span(stations)}. They are"
                f" {quoted(list(targets.index[odd]))}."
            )
    return ""


def _level(series: pd.DataFrame, stations: pd.DataFrame) -> Any:
    return (series - stations.median()).mean(axis=1) / (_LEAST_SHIFT * np.nanstd(stations))


def _log_size(series: pd.DataFrame, stations: pd.DataFrame) -> Any:
    """The log of the root mean square, relative to the stations' at the same times."""
    expected = (series.notna() * (stations**2).mean()).sum(axis=1)
    ratio = (series**2).sum(axis=1) / expected.where(expected > 0)
    # Zero is zero in every unit, as at a station that had no rain.
    return np.log(ratio.where(ratio > 0)) / np.log(_LEAST_FACTOR**2)


def _span(values: pd.DataFrame) -> str:
    return "{:.3g} to {:.3g}".format(*np.nanquantile(values, [0.1, 0.9]))

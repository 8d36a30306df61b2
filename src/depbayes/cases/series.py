"""A case study of time series: the results of `nowcast` and `backtest`, as a report's sections."""

from pathlib import Path

from depbayes.cases.series_config import SeriesCase
from depbayes.macrodata import CREDIT, MACRODATA, write_macrodata
from depbayes.plotting.page import Listing, Picture, Section, shown
from depbayes.plotting.result import File, Result
from depbayes.series.commands import run_backtest, run_nowcast
from depbayes.series.options import BacktestOptions, NowcastOptions


def run_series_case(case: SeriesCase, out: Path) -> list[Section]:
    """Write the tables and figures into the folder ``out``, and return the report's sections."""
    given, about = dict(case), [case.about] if case.about else []
    if case.data == MACRODATA:
        given["data"] = write_macrodata(out)
        about.append(CREDIT)
    nowcast = run_nowcast(
        NowcastOptions.checked({key: given[key] for key in NowcastOptions.model_fields}),
        withhold=case.withhold,
    )
    backtest = run_backtest(
        BacktestOptions.checked({key: given[key] for key in BacktestOptions.model_fields})
    )
    about += [line for line in nowcast.summary if line in backtest.summary]
    return [
        Section("The data", about),
        _section("The nowcast", nowcast, about, out),
        _section("The backtest", backtest, about, out),
    ]


def _section(heading: str, result: Result, said: list[str], out: Path) -> Section:
    """What is not ``said`` yet, and each part with a caption. The other parts are only written."""
    parts: list[str | Listing | Picture] = [line for line in result.summary if line not in said]
    for part in result.parts:
        if isinstance(part, File) or not part.caption:
            part.write(out)
        else:
            parts.append(shown(part, out))
    return Section(heading, parts)

"""`nowcast` and `backtest`, from a file to the tables, figures and sentences of a result."""

import math

import pandas as pd

from depbayes.files.names import name_key
from depbayes.options import config_key
from depbayes.plotting.result import Chart, Result, ResultTable
from depbayes.series.backtesting import plan_replay, replay
from depbayes.series.diagnostics import describe_replay
from depbayes.series.figures import backtest_chart, changes_chart, fan_chart
from depbayes.series.nowcasting import predict_edge
from depbayes.series.options import BacktestOptions, NowcastOptions, TableOptions
from depbayes.series.panel import Panel
from depbayes.series.reading import read_series
from depbayes.series.scores import score_backtest, verdicts

FAN_CAPTION = "The latest values and the nowcast."
EQUATION_CAPTION = "The target's coefficients on the current predictors and lags (L1 is one back)."
CHANGES_CAPTION = "The change in the first period's nowcast, by series."


def run_nowcast(options: NowcastOptions, *, withhold: int = 0) -> Result:
    """Predict the target's unpublished periods; if there are none, hide its last ``withhold``."""
    panel, notes = _read(options)
    hidden = withhold if panel.known == len(panel.times) and not options.horizon else 0
    result = predict_edge(panel.hiding(hidden), options, _previous(options, panel.names))
    predictions, caption = result.predictions, f"The intervals are {100 * options.level:g}%."
    if hidden:
        predictions = predictions.assign(actual=panel.target.to_numpy()[-len(predictions) :])
        caption += " The actual values were hidden from the model."
    target = panel.names[-1]
    parts: list[ResultTable | Chart] = [
        ResultTable("predictions", predictions, caption),
        Chart("fan_chart", fan_chart(result.history, result.fan, target), FAN_CAPTION),
        ResultTable("equation", result.equation, EQUATION_CAPTION),
    ]
    if result.changes is not None:
        parts.append(ResultTable("changes", result.changes, "What moved the nowcast."))
        parts.append(Chart("changes", changes_chart(result.changes, target), CHANGES_CAPTION))
    width = (predictions["upper"] - predictions["lower"]).min()  # It is shown to four digits.
    decimals = max(0, 3 - math.floor(math.log10(width))) if 0 < width < math.inf else 4
    shown = predictions.astype({"time": str})
    preview = shown.to_string(index=False, float_format=f"{{:.{decimals}f}}".format, na_rep="")
    return Result([*notes, *result.notes, caption], parts, preview)


def run_backtest(options: BacktestOptions) -> Result:
    """Predict the target's past values, and score the predictions beside the baselines'."""
    panel, notes = _read(options)
    predictions, level = replay(panel, options, progress=True), options.level
    scores, task = score_backtest(predictions, level), plan_replay(panel, options)
    rows_asked = panel.target.iloc[task.origins].count()
    chart = backtest_chart(predictions, scores, panel.names[-1], level)
    return Result(
        [*notes, *describe_replay(panel, task), *verdicts(scores, level, rows_asked)],
        [
            ResultTable("scores", scores, f"The periods after the first {options.start} rows."),
            Chart("backtest", chart, "The predictions, their errors and the scores."),
            ResultTable("backtest", predictions),
        ],
        scores.to_string(index=False, float_format="{:.4g}".format, na_rep=""),
    )


def _read(options: TableOptions) -> tuple[Panel, list[str]]:
    """The file's series, and notes on how they were read."""
    table = read_series(options.data, options.target, options.time, options.columns, options)
    asked = options.columns is not None
    return Panel.of(table.frame, table.places, asked=asked, zone=table.zone), table.notes


def _previous(options: NowcastOptions, names: list[str]) -> pd.DataFrame | None:
    """The previous file's series, spelled as in ``names``."""
    if options.previous is None:
        return None
    with config_key(f"The previous file, {options.previous}"):
        old = read_series(options.previous, options.target, options.time, options.columns, options)
    spelling = {name_key(name): name for name in names}
    return old.frame.rename(columns=lambda name: spelling.get(name_key(name), name))

"""Each printed statistic against an independent value, and each verdict against its numbers."""

import numpy as np
import pandas as pd
import pytest

from depbayes import InputError
from depbayes.serial import serial_mean
from depbayes.series.scores import score_backtest, verdicts


def test_scores_by_hand():
    ours = {"time": [1, 2, 3], "method": "depbayes", "actual": 0.0, "mean": [1.0, -2, 2]}
    theirs = {"time": [2, 3], "method": "ols", "actual": 0.0, "mean": [1.0, 1]}
    rows = pd.concat(map(pd.DataFrame, (ours, theirs)))
    scores = score_backtest(rows.assign(lower=rows["mean"] - 1.5, upper=rows["mean"] + 1.5), 0.8)
    np.testing.assert_allclose(scores["rmse"], [np.sqrt(3), 1])
    np.testing.assert_allclose(scores["coverage"], [1 / 3, 1])
    np.testing.assert_allclose(scores["interval_score"], [3 + 10 / 3, 3])
    np.testing.assert_allclose(scores["rmse_ratio"], [1, 0.5])
    said = " ".join(verdicts(scores, 0.8, rows_asked=3))
    assert "The baseline ols wins: its RMSE is 0.500 times" in said
    assert "ols predicted 2 of the 3 rows" in said


def overlapping(rng, shape, step):
    return np.lib.stride_tricks.sliding_window_view(rng.normal(size=shape), step, axis=-1).sum(-1)


def p_values(ours, theirs, step):
    table = {"time": range(len(ours)), "actual": 0.0, "lower": -1.0, "upper": 1.0, "step": step}
    rows = [table | {"method": "depbayes", "mean": ours}, table | {"method": "ols", "mean": theirs}]
    return score_backtest(pd.concat(map(pd.DataFrame, rows)))["dm_p_value"]


@pytest.mark.parametrize("step", [1, 4])
def test_the_p_value_is_that_of_the_studies_on_real_data(step):
    ours, theirs = overlapping(np.random.default_rng(0), (2, 205), 4) * [[1], [1.3]]
    expected = serial_mean(theirs**2 - ours**2, step).p_value
    assert 0 < expected < 1
    np.testing.assert_allclose(p_values(ours, theirs, step), [np.nan, expected])
    assert p_values(ours[:30], theirs[:30], step).isna().all()


@pytest.mark.parametrize("step", [1, 4])
def test_the_p_value_holds_its_size_and_has_power(step):
    errors = overlapping(np.random.default_rng(0), (150, 2, 200), step)
    null = np.array([p_values(ours, theirs, step)[1] for ours, theirs in errors])
    assert np.mean(null < 0.05) < 0.05 + 3 * np.sqrt(0.05 * 0.95 / 150)
    assert np.median([p_values(ours, 2 * theirs, step)[1] for ours, theirs in errors[:20]]) < 0.05


def said(held=90, ratio=1.2, p_value=0.5, interval_score=1.0, **more):
    scores = {
        "method": ["depbayes", "last_value", "ols", "ardl"],
        "coverage": held / 100,
        "interval_score": [1.0, 9, 9, interval_score],
        "dm_p_value": [np.nan, 0.001, 0.001, p_value],
        "rmse_ratio": [1.0, 3, 2, ratio],
        "rows": 100,
    }
    return " ".join(verdicts(pd.DataFrame(scores | more), 0.9))


# Of 100 trials at 0.9, the exact two-sided test at 5% accepts 84 to 95 successes.
@pytest.mark.parametrize(
    ("held", "words"),
    [(83, "too narrow"), (85, "within chance"), (95, "within chance"), (97, "too wide")],
)
def test_the_verdict_on_coverage(held, words):
    assert f"held {held} of 100 values ({held}%)" in said(held)
    assert words in said(held)


def test_overlapping_forecasts_count_as_fewer_trials():
    assert "within chance" in said(83, step=4)
    assert "too narrow" in said(60, step=4)


@pytest.mark.parametrize(
    ("ratio", "p_value", "words"),
    [
        (1.2, 0.04, "That of ardl, the best baseline, is 1.200 times as large, more than chance"),
        (1.2, 0.06, "lowest RMSE. That of ardl, the best baseline, is 1.200 times as large, which"),
        (0.9, 0.04, "The baseline ardl wins: its RMSE is 0.900 times that of depbayes, more than"),
        (0.9, np.nan, "0.900 times that of depbayes, on too few rows for a test"),
    ],
)
def test_the_verdict_on_errors(ratio, p_value, words):
    assert words in said(ratio=ratio, p_value=p_value)
    assert ("wins" in said(ratio=ratio)) == (ratio < 1)


def test_a_baseline_with_clearly_better_intervals_is_named():
    assert "The intervals of ardl score better: 0.500 times" in said(interval_score=0.5)
    assert "score better" not in said(interval_score=2)


def test_verdicts_on_some_of_the_methods():
    rows = {"time": [1, 2], "actual": 0.0, "mean": 1.0, "lower": -1.0, "upper": 3.0}
    ours, theirs = (pd.DataFrame(rows | {"method": name}) for name in ("depbayes", "ols"))
    assert "ardl" not in " ".join(verdicts(score_backtest(pd.concat([ours, theirs]))))
    with pytest.raises(InputError, match="no row for depbayes"):
        verdicts(score_backtest(theirs))

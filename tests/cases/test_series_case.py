import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from depbayes.cases.series import run_series_case
from depbayes.cases.series_config import SeriesCase
from depbayes.plotting.page import Picture
from depbayes.series.options import BacktestOptions, NowcastOptions
from tests.reference.lutkepohl import west_german_levels


def test_macrodata_hides_and_nowcasts_its_last_quarters(tmp_path):
    case = SeriesCase(**SeriesCase(data="macrodata", start=190).model_dump())
    sections = run_series_case(case, tmp_path)
    predictions = pd.read_csv(tmp_path / "predictions.csv")
    assert list(predictions["time"]) == ["2009Q1", "2009Q2", "2009Q3"]
    assert list(predictions["actual"]) == [9209.2, 9189.0, 9256.0]
    assert pd.read_csv(tmp_path / "scores.csv")["rows"].eq(13).all()
    parts = [part for section in sections for part in section.parts]
    assert [part.png.exists() for part in parts if isinstance(part, Picture)] == [True, True]


def test_a_file_is_predicted_where_its_target_is_empty(tmp_path):
    frame = west_german_levels()
    frame.iloc[-1, -1] = np.nan
    frame.to_csv(tmp_path / "own.csv")
    run_series_case(
        SeriesCase(data=str(tmp_path / "own.csv"), target="cons", horizon=1, start=88), tmp_path
    )
    assert list(pd.read_csv(tmp_path / "predictions.csv")["time"]) == ["1982Q4", "1983Q1"]


def test_a_case_takes_every_option_of_its_commands():
    assert {*NowcastOptions.model_fields, *BacktestOptions.model_fields} < {
        *SeriesCase.model_fields
    }


def test_a_file_needs_its_target():
    with pytest.raises(ValidationError, match="needs its target"):
        SeriesCase(data="own.csv")

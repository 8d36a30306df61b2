"""Checks of the whole default run, in the folder that DEPBAYES_REPORTS names. CI sets it."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from depbayes.publish.archive.comparison import Change, compare_all
from tests.workflow.running import published, reproduce

REPORTS = Path(os.environ.get("DEPBAYES_REPORTS", ""))

pytestmark = pytest.mark.skipif(not REPORTS.name, reason="needs the reports of `make reproduce`")


def test_the_papers_claims_hold():
    assert list(pd.read_csv(REPORTS / "tables" / "claims.csv")["verdict"]) == 6 * ["holds"]


def test_the_simulated_numbers_are_those_of_version_0_1():
    regression, sgts = (
        pd.read_csv(REPORTS / "tables" / f"{s}_averages.csv") for s in ("regression", "sgts")
    )
    assert [regression["loss"].sum(), sgts["loss"].sum()] == pytest.approx(
        [2.23205520653, 4.66314593498], rel=1e-9
    )


def test_an_older_processor_gives_the_same_tables_to_rounding(tmp_path, monkeypatch):
    features = np.show_config(mode="dicts")["SIMD Extensions"]["found"]
    monkeypatch.setenv("NPY_DISABLE_CPU_FEATURES", " ".join(features))
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Nehalem")
    tables = published(REPORTS.parent, ["tables"])
    reproduce(tmp_path, None, *(f"reports/tables/{name}" for name in tables))
    found = compare_all(tables, published(tmp_path, ["tables"]))
    assert found["sgts_error_rates.csv"] or not features, "the processor was not changed"
    assert not [each for table in found.values() for each in table if each.change > Change.ROUNDING]


def test_the_tutorials_keep_their_figures():
    for name in ("regression", "sgts"):
        assert "data:image/png" in (REPORTS / "notebooks" / f"{name}.html").read_text()

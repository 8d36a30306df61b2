"""Folders in which versions 0.2.0 and 0.3.0 ran: own code that draws, a sweep and a pilot.

The later one also has real data and the estimation study. Of the reports, only tables are kept.
"""

from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

import depbayes
from tests.publish.archive.helpers import invoke
from tests.workflow.running import reproduce

KEYS = ["study", "scenario", "setting", "design", "method", "n", "estimand", "measure"]
TABLE = "reports/tables/measures.csv"


@pytest.fixture(params=["0.2.0", "0.3.0"])
def folder(request, tmp_path):
    ZipFile(Path(__file__).with_name(f"folder-of-{request.param}.zip")).extractall(tmp_path)
    return tmp_path


def by_keys(table):
    return (
        table.assign(**table.reindex(columns=KEYS).astype(object).fillna("").astype(str))
        .set_index(KEYS)
        .sort_index()
    )


def numbers(table):
    """Without what has changed since on real data: its errors, and a further measure."""
    table = table.query("measure != 'relative_mse'")
    errors = table["value_se"].mask(table.reindex(columns=["value_df"])["value_df"].notna())
    return by_keys(table.assign(value_se=errors))[["value", "value_se", "replicates"]]


def measures(folder):
    return numbers(pd.read_csv(folder / TABLE))


def test_its_scores_load_whole_with_nothing_computed(folder):
    before, expected = set(folder.rglob("*")), measures(folder)
    results = depbayes.read_results(folder)
    found = by_keys(results.replicates()).groupby(KEYS)["value"].agg(["mean", "count"])
    means = expected.query("not measure.str.contains('_se|se_|precision')")
    np.testing.assert_allclose(found.loc[means.index], means[["value", "replicates"]], atol=1e-15)
    again = numbers(depbayes.read_results(folder, partial=True).measures)
    pd.testing.assert_frame_equal(again, expected, rtol=1e-12)
    assert set(folder.rglob("*")) == before and found["count"].max() == 200


def test_it_can_be_compared_and_cleaned(folder):
    assert "Nothing differs" in invoke("diff", folder, folder).output
    assert invoke("clean", folder).exit_code == 0
    assert not [*folder.rglob("*.npz")] and (folder / TABLE).exists()


def test_a_new_run_there_gives_the_same_numbers_and_keeps_the_old_scores(folder):
    old, scores = measures(folder), {file: file.read_bytes() for file in folder.rglob("*.npz")}
    reproduce(folder, None, TABLE)
    pd.testing.assert_frame_equal(measures(folder), old, rtol=1e-9)
    assert all(file.read_bytes() == content for file, content in scores.items())
    assert not (folder / "reports/.depbayes/reproduce-studies.json").exists()

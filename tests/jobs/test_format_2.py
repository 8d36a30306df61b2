"""A folder in which version 0.2.0 ran: own code that draws, a sweep, a pilot and both studies.

Of its reports, only `measures.csv` and the ledger are kept.
"""

from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

import depbayes
from tests.workflow.running import reproduce

KEYS = ["study", "scenario", "setting", "design", "method", "n", "measure"]
TABLE = "reports/tables/measures.csv"


@pytest.fixture
def folder(tmp_path):
    ZipFile(Path(__file__).with_name("folder-of-0.2.0.zip")).extractall(tmp_path)
    return tmp_path


def measures(folder):
    table = pd.read_csv(folder / TABLE).fillna({"setting": "", "design": ""})
    return table.set_index(KEYS).sort_index()[["value", "value_se", "replicates"]]


def test_its_scores_load_whole_with_nothing_computed(folder):
    before = set(folder.rglob("*"))
    found = depbayes.replicates(folder).groupby(KEYS)["value"].agg(["mean", "sem", "count"])
    np.testing.assert_allclose(found, measures(folder), atol=1e-15)
    assert set(folder.rglob("*")) == before and found["count"].max() == 200

    (folder / "mine.py").write_text((folder / "mine.py").read_text().replace("0.1", "0.2"))
    with pytest.raises(depbayes.InputError, match=r"mine\.py has changed"):
        depbayes.replicates(folder, method="mean")


def test_a_new_run_there_gives_the_same_numbers_and_keeps_the_old_scores(folder):
    old, scores = measures(folder), {file: file.read_bytes() for file in folder.rglob("*.npz")}
    reproduce(folder, None, TABLE)
    pd.testing.assert_frame_equal(measures(folder), old, rtol=1e-9)
    assert all(file.read_bytes() == content for file, content in scores.items())
    assert not (folder / "reports/.depbayes/reproduce-studies.json").exists()

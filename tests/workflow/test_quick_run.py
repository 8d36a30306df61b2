import numpy as np
import pandas as pd

import depbayes
from tests.workflow.running import QUICK, reproduce


def test_quick_config_end_to_end(tmp_path):
    out = tmp_path / "with a space"
    reproduce(out, QUICK, "--cores", "8")
    tables = {file.stem: pd.read_csv(file) for file in (out / "reports" / "tables").iterdir()}

    mse = tables["regression_mse"]
    assert len(mse) == 2 * 5 * 3
    assert set(mse.query("sigma_mode == 'known'")["method"]) == {"obr", "plugin"}
    assert (mse["replicates"] == 200).all() and (mse["risk"] > 0.2).all()
    assert ((mse["mse"] - mse["risk"]).abs() < 4 * mse["mse_se"]).all()

    rates, checks = tables["sgts_error_rates"], tables["sgts_methods"].query("method == 'plugin'")
    assert len(rates) == 2 * 2 * 12**2
    assert (rates["bayes"] <= rates["eer"]).all()
    np.testing.assert_allclose(rates["delta"], 1)
    assert ((checks["error"] - checks["eer"]).abs() < 4 * checks["error_se"]).all()
    assert (tables["sgts_designs"].groupby(["design", "label"]).size() == 8).all()

    claims = tables["claims"].set_index("claim")["verdict"]
    assert len(claims) == 6 and claims["obr_beats_plugin"] == claims["theorem"] == "holds"
    page = (out / "reports" / "report.html").read_text()
    assert page.count("<img") == len(list(out.glob("reports/figures/*.pdf"))) == 10
    assert '="http' not in page
    assert not list(out.glob("results/**/*.pickle"))

    keys = ["study", "scenario", "design", "sigma_mode", "method", "n", "measure"]
    values = depbayes.replicates(out).groupby(keys)["value"]
    measures = tables["measures"].fillna({"design": ""}).set_index(keys).sort_index()
    # The Bayes rule's exact error is a constant, whose standard error is rounding alone.
    expected = values.agg(["mean", "sem"])
    np.testing.assert_allclose(measures[["value", "value_se"]], expected, atol=1e-15)
    chosen = depbayes.replicates(out, scenario="b", method=["obr", "iid"], n=60, measure="risk")
    assert len(chosen) == 3 * 200 and list(chosen["replicate"][:2]) == [0, 1]

    first, *verdicts, last = reproduce(out, QUICK, "--brief").splitlines()
    assert first.startswith("Nothing to be done") and last == f"Report: {out}/reports/report.html"
    assert sum(" Verdict: " in line for line in verdicts) == 6

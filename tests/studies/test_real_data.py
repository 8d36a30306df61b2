import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from statsmodels.tools.numdiff import approx_fprime
from statsmodels.tsa.vector_ar.var_model import VARProcess
from statsmodels.tsa.vector_ar.var_model import forecast as forecast_var

import depbayes
from depbayes.errors import InputError
from depbayes.jobs.ending import closing_lines
from depbayes.montecarlo.findings import findings_table
from depbayes.montecarlo.own import sessions
from depbayes.montecarlo.summaries import measures
from depbayes.plotting.methods import half_widths
from depbayes.var.forecast import forecast
from depbayes.var.posterior import FlatPosterior, GaussianPrior, posterior
from depbayes.var.process import CrossProducts, regressors
from tests.planned import (
    PROCESS,
    due,
    losses,
    plan_in,
    results_of,
    run_jobs,
    run_of,
    scores_of,
    state_of,
)

ALL = {"order": 2, "prior": {"cov": "flat"}, "methods": ["obr", "var_ols", "plugin", "iid"]}
MINE = f"{__name__}:"


def series(rows=80, seed=0):
    """Levels far from zero, with y last."""
    steps = np.random.default_rng(seed).normal(size=(rows, 3)) @ np.triu(np.ones((3, 3)))
    months = pd.period_range("2001-01", periods=rows, freq="M").astype(str)
    return pd.DataFrame(500 + steps.cumsum(axis=0), pd.Index(months, name="month"), [*"aby"])


def scenario(folder, table, **keys):
    table.to_csv(folder / "data.csv")
    return {"data": "data.csv", "target": "y", "sizes": [20, 30]} | keys


def run_on(folder, table, **keys):
    return run_of("regression", scenario(folder, table, **keys), folder)


def runs_of(folder, section):
    (folder / "config.yaml").write_text(json.dumps({"regression": section}))
    return [entry.run.load() for entry in plan_in(folder, folder / "config.yaml").entries]


def last_value(training):
    return lambda x: training.y[..., -1:] + 0 * x[..., 0]


def next_replicates_last_value(training):
    """In a whole chunk, that would be the answer."""
    return lambda x: (np.roll(training.y[:, -1:], -1, axis=0), 1.0)


def prediction(y, predicted):
    return predicted[0]


@pytest.fixture(autouse=True)
def _no_children_left():
    yield
    sessions[-1].close()


def test_each_row_is_predicted_from_the_n_rows_before_it(tmp_path):
    table = series()
    run = run_on(
        tmp_path, table, **ALL, own_methods={"last": MINE + "last_value"}, measures=["width"]
    )
    scores, found = scores_of(run, "estimated"), losses(run, "estimated")
    assert run.replicate_times == list(table.index[30:])
    np.testing.assert_allclose(found["last"].T, [table["y"].diff()[30:] ** 2] * 2)
    lagged = sm.add_constant(pd.concat([table.shift(1), table.shift(2)], axis=1)).to_numpy()
    x, y = table[["a", "b"]].to_numpy(), table["y"].to_numpy()
    for point, n in enumerate(run.points):
        for row in (30, 55, 79):
            designs = {"iid": (sm.add_constant(x), 0), "var_ols": (np.c_[x, lagged], 2)}
            for method, (design, lags) in designs.items():
                fit = sm.OLS(y[row - n + lags : row], design[row - n + lags : row]).fit()
                error = y[row] - design[row] @ fit.params
                assert found[method][row - 30, point] == pytest.approx(error**2, rel=1e-6)
            past = lagged[row - n + 2 : row]
            leverage = np.sum((lagged[row] @ np.linalg.pinv(past)) ** 2)
            sd = np.sqrt(fit.ssr / (len(past) - 7) * (1 + leverage))
            assert scores["measure.width"][row - 30, 0, point] == pytest.approx(3.289707 * sd)
    np.testing.assert_allclose(found["obr"], found["var_ols"], rtol=1e-6)


def test_a_gaussian_prior_is_in_the_units_of_the_data(tmp_path):
    walks = {"mean": np.c_[np.zeros(3), np.eye(3)].tolist(), "cov": 1e-16}
    table = series()
    run = run_on(tmp_path, table, prior=walks)
    assert list(run.methods) == ["obr", "var_ols", "learned", "iid"]
    assert run.oracle_inputs("obr", "estimated") == ""
    window, step = table.to_numpy()[10:30], table.diff().to_numpy()[30]
    cov = sm.tsa.VAR(window).fit(1).sigma_u
    error = step[2] - step[:2] @ np.linalg.solve(cov[:2, :2], cov[:2, 2])
    found = losses(run.changed(methods=["obr"]), "estimated")["obr"]
    assert found[0, 0] == pytest.approx(error**2, rel=1e-4)


def test_units_and_origins_change_nothing(tmp_path):
    keys = ALL | {"methods": [*ALL["methods"], "learned"], "measures": ["coverage"]}
    table = series(36)
    plain = scores_of(run_on(tmp_path, table, **keys), "estimated")
    moved = scores_of(run_on(tmp_path, table * [1e-6, 1, 1e3] + [0, 1e8, 1e9], **keys), "estimated")
    np.testing.assert_allclose(moved["sampled"], 1e6 * plain["sampled"], rtol=1e-3)
    np.testing.assert_array_equal(moved["measure.coverage"], plain["measure.coverage"])


def test_a_later_row_cannot_change_a_prediction(tmp_path):
    peeking = {"call": MINE + "next_replicates_last_value", "vectorised": True}
    keys = ALL | {
        "methods": [*ALL["methods"], "learned"],
        "own_methods": {"peeking": peeking, "ridge": "sklearn.linear_model:BayesianRidge"},
        "own_measures": {"prediction": MINE + "prediction"},
    }
    table = series(40).assign(total=lambda t: t["a"] + t["b"])
    edited = table.copy()
    edited.iloc[35:] += series(5, seed=1).assign(total=0).to_numpy() / 100
    edited.iloc[34, 2] += 3  # A row's own target is later than its prediction, too.
    before, after = (
        scores_of(run_on(tmp_path, each, **keys), "estimated")["measure.prediction"]
        for each in (table, edited)
    )
    assert np.isfinite(before).all()
    np.testing.assert_array_equal(before[:5], after[:5])
    assert (before[5] != after[5]).all()
    np.testing.assert_array_equal(before[:, 5, 0], table["y"][29:-1])


def predictions(folder, table, **keys):
    run = run_on(folder, table, own_measures={"prediction": MINE + "prediction"}, **keys)
    scores = scores_of(run, "estimated")
    return run, dict(zip(run.methods, scores["measure.prediction"].swapaxes(0, 1), strict=True))


@pytest.mark.parametrize("window", ["rolling", "expanding"])
@pytest.mark.parametrize("horizon", [0, 1, 3])
def test_each_method_forecasts_as_statsmodels_does(tmp_path, window, horizon):
    table, n = series(45), 24
    keys = ALL | {"methods": ["mean", "last", "iid", "var_ols", "obr"], "sizes": [n]}
    run, found = predictions(tmp_path, table, horizon=horizon, window=window, **keys)
    first = n + max(2 * horizon - 1, 0)
    assert run.replicate_times == list(table.index[first:])
    x, y = sm.add_constant(table[["a", "b"]].shift(horizon)), table["y"]
    for row in (first, 37, 44):
        stop = row + 1 - max(horizon, 1)
        known = slice(stop - n if window == "rolling" else horizon, stop)
        expected = {"mean": y[known].mean(), "last": y.iloc[stop - 1]}
        expected["iid"] = sm.OLS(y[known], x[known]).fit().params @ x.iloc[row]
        if horizon:
            past = table.to_numpy()[stop - n if window == "rolling" else 0 : stop]
            ahead = sm.tsa.VAR(past).fit(2).forecast(past, horizon)[-1, -1]
            expected |= {"var_ols": ahead, "obr": ahead}
        assert {m: found[m][row - first, 0] for m in expected} == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("window", ["rolling", "expanding"])
@pytest.mark.parametrize("horizon", [1, 3])
def test_no_row_after_the_origin_can_change_a_forecast(tmp_path, window, horizon):
    peeking = {"call": MINE + "next_replicates_last_value", "vectorised": True}
    keys = ALL | {"methods": [*ALL["methods"], "learned", "mean", "last"], "sizes": [25]}
    keys |= {"own_methods": {"peeking": peeking, "ridge": "sklearn.linear_model:BayesianRidge"}}
    table = series(38)
    edited = table.copy()
    edited.iloc[32:] += 1
    (run, before), (_, after) = (
        predictions(tmp_path, each, horizon=horizon, window=window, **keys)
        for each in (table, edited)
    )
    unchanged = 32 + horizon - run.first
    for method in run.methods:
        assert np.isfinite(before[method]).all()
        np.testing.assert_array_equal(before[method][:unchanged], after[method][:unchanged])
        assert before[method][unchanged] != after[method][unchanged]
    assert any(f"knew only the rows up to t − {horizon}" in note for note in run.notes)


@pytest.mark.parametrize("cov", ["flat", 0.5, list(np.linspace(0.1, 1, 21))])
def test_a_forecasts_spread_is_the_noise_plus_that_of_the_coefficients(cov):
    values = series(60).diff()[1:].to_numpy()
    data, z = CrossProducts.of(values, 2, presample=2), regressors(values, 2)[-1]
    fit = sm.tsa.VAR(values).fit(2)
    precision = np.kron(data.zz, np.linalg.inv(fit.sigma_u))
    if cov == "flat":
        belief = FlatPosterior.of(data, fit.sigma_u)
    else:
        matrix = np.diag(cov) if isinstance(cov, list) else cov * np.eye(7)
        belief = posterior(data, GaussianPrior(np.zeros((3, 7)), matrix), fit.sigma_u)
        precision += np.diag(np.ones(21) / cov)

    def process(stacked):
        rows = stacked.reshape(7, 3)
        return VARProcess(rows[1:].reshape(2, 3, 3).mT, rows[:1].T, fit.sigma_u)

    def ahead(stacked):
        return forecast_var(values, process(stacked).coefs, stacked[:3], 4)[-1, -1]

    centre = belief.mean.T.ravel()
    gradient = approx_fprime(centre, ahead, centered=True)
    noise = process(centre).mse(4)[-1, -1, -1]
    sd = np.sqrt(noise + gradient @ np.linalg.solve(precision, gradient))
    assert forecast(belief, fit.sigma_u, z, 4) == pytest.approx((ahead(centre), sd))


def test_each_size_of_an_expanding_window_starts_with_the_first_rows(tmp_path):
    keys = {"window": "expanding", "methods": ["mean", "last"]}
    keys["compare"] = ["last < mean", "last < mean at n=30"]
    runs = runs_of(tmp_path, {"scenarios": {"s": scenario(tmp_path, table := series(), **keys)}})
    assert [len(run.statements) for run in runs] == [1, 2]
    for run, n in zip(runs, (20, 30), strict=True):
        errors = table["y"] - table["y"].expanding().mean().shift()
        np.testing.assert_allclose(losses(run, "estimated")["mean"][:, 0], errors[n:] ** 2)


def test_a_sweep_of_windows_compares_them_on_the_same_rows(tmp_path):
    keys = {"sweep": {"window": ["expanding", "rolling"]}, "methods": ["mean", "last"]}
    keys["compare"] = ["last < mean"]
    everything = results_of("regression", scenario(tmp_path, series(), **keys), tmp_path)
    assert list(findings_table(everything, [])["replicates"]) == [60, 50, 60, 50]


def test_the_relative_mse_has_an_interval_that_agrees_with_the_verdict(tmp_path):
    compare = ["last < mean on relative_mse", "iid < mean", "mean < mean"]
    keys = {"methods": ["mean", "last", "iid"], "horizon": 1, "sizes": [60], "compare": compare}
    table = series(301).diff()[1:].ewm(alpha=0.2).mean()
    everything = results_of("regression", scenario(tmp_path, table, **keys), tmp_path)
    rows = measures(everything).set_index(["measure", "method"])
    ratios, verdicts = rows.loc["relative_mse"], findings_table(everything, [])
    mse = rows.loc["mse", "value"].astype(float)
    np.testing.assert_allclose(ratios["value"].astype(float), mse / mse["mean"])
    assert list(ratios.loc["mean", ["value_se", "value_lower", "value_upper"]]) == [0, 1, 1]
    last, iid = ratios.loc["last"], ratios.loc["iid"]
    assert 0 < last["value_lower"] < last["value"] < last["value_upper"] < 1
    assert (verdicts["verdict"][0], verdicts["verdict"][2]) == ("holds", "equal")
    assert (verdicts["p_value"][1] > 0.05) == (iid["value_lower"] < 1 < iid["value_upper"])


def test_a_file_is_read_as_nowcast_reads_it(tmp_path):
    table = series(40).round(3)
    clean = run_on(tmp_path, table)
    untidy = series(42).round(3).assign(note="text", country=7).rename(columns={"y": "Y"})
    untidy.iloc[40:, 2] = -999
    untidy[::-1].to_csv(tmp_path / "untidy.csv", sep=";", decimal=",")
    keys = {"data": "untidy.csv", "target": "y", "sizes": [20, 30], "decimal": "comma"}
    with pytest.raises(InputError, match=r"s\.data: .*make it a gap with `missing: -999`"):
        run_of("regression", keys, tmp_path)
    run = run_of("regression", keys | {"missing": -999}, tmp_path)
    assert (run.values, run.replicate_times) == (clean.values, clean.replicate_times)
    assert "The last 2 row(s) have no target, and are not used." in run.notes
    assert any("'country' is constant" in note for note in run.notes)


def test_macrodata_needs_no_file():
    frame = sm.datasets.macrodata.load_pandas().data[["realinv", "realgdp", "realcons"]]
    levels = run_of("regression", {"data": "macrodata"})
    growth = run_of("regression", {"data": "macrodata", "transform": "growth"})
    np.testing.assert_allclose(levels.process.values, 100 * np.log(frame))
    np.testing.assert_allclose(growth.process.values, 100 * np.log(frame).diff()[1:])
    assert (levels.replicate_times[0], growth.replicate_times[0]) == ("1984Q1", "1984Q2")


def test_a_series_without_predictors_is_predicted_from_its_past(tmp_path):
    table = series(40)
    keys = ALL | {"columns": [], "methods": ["iid", "obr", "learned"]}
    found = losses(run_on(tmp_path, table, **keys), "estimated")
    errors = table["y"] - table["y"].rolling(20).mean().shift()
    np.testing.assert_allclose(found["iid"][:, 0], errors[30:] ** 2)
    assert np.isfinite([found["obr"], found["learned"]]).all()


def test_a_window_in_which_a_predictor_is_constant_fails_with_the_cause(tmp_path):
    table = series()
    table.iloc[40:65, 0] = table.iloc[40, 0]
    scores = scores_of(run_on(tmp_path, table, methods=["iid"]), "estimated")
    assert np.isnan(scores["sampled"][:, 0]).sum(axis=0).tolist() == [6, 0]
    assert "a series is constant" in scores["errors"][0]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"replicates": 100}, "s.replicates: belongs to a simulation"),
        ({"target_se": 0.1}, "s.target_se: belongs"),
        ({"sweep": {"test_points": [1, 2]}}, "s.test_points: belongs"),
        ({"noise_cov": 1}, "s.noise_cov: belongs"),
        ({"process": "a:b"}, "s.process: belongs"),
        ({"sigma_modes": ["known"]}, "s.sigma_modes: real data have no known Σ"),
        ({"regime": "innovation"}, "s.regime: "),
        ({"methods": ["var_ols"]}, "'var_ols' needs a lag order.*set order"),
        ({"prior": {"cov": "flat"}}, "'obr' needs a lag order"),
        ({"methods": ["obr"], "order": 1}, "'obr' needs a prior.*prior.cov to flat"),
        (
            ALL | {"own_methods": {"m": {"call": MINE + "last_value", "needs": ["prior"]}}},
            "own_methods.m: a flat",
        ),
        (ALL | {"sizes": [14]}, "s.sizes: .* at least 15 observations"),
        ({"sizes": [79]}, "s.sizes: the data have 80 rows"),
        ({"horizon": 30}, "s.sizes: .* lower the largest size or the horizon"),
        ({"horizon": -1}, "s.horizon"),
        ({"window": "growing"}, "s.window"),
        ({"target": None}, "s.target: is missing"),
        ({"target": "z"}, "s.data: .*'z'"),
        ({"data": "other.csv"}, "s.data: there is no file"),
        (PROCESS | {"data": None}, "s.target: says how to read data"),
    ],
)
def test_a_key_that_does_not_suit_real_data_is_refused(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        run_on(tmp_path, series(), **keys)


@pytest.mark.parametrize(
    ("edit", "keys", "message"),
    [
        (lambda t: t.assign(b=t["b"].drop("2002-03")), {}, r"'b', row 16 \(2002-03\) has no value"),
        (lambda t: t.assign(y=t["y"].drop("2007-07")), {}, r"'y', row 80 \(2007-07\) has no value"),
        (lambda t: t.drop("2003-05"), {}, "no row for 2003-05.*`time: none`"),
        (lambda t: t.assign(y=1.5), {}, "'y' is empty or constant"),
        (lambda t: t.assign(a=2 * t["y"]), {"columns": ["a"]}, "are the same series"),
        (lambda t: t - 500, {"transform": "log"}, "has no logarithm"),
    ],
)
def test_a_fault_in_the_data_is_named(tmp_path, edit, keys, message):
    with pytest.raises(InputError, match=message):
        run_on(tmp_path, edit(series()), **keys)


def test_real_data_inherit_only_what_they_can_use(tmp_path):
    told = {"call": MINE + "last_value", "sigma_modes": ["known"]}
    study = {"replicates": 20, "test_points": 5, "target_se": 0.1, "methods": ["obr", "iid"]}
    scenarios = {"real": scenario(tmp_path, series()), "made": PROCESS}
    real, made = runs_of(tmp_path, study | {"own_methods": {"told": told}, "scenarios": scenarios})
    assert (list(real.methods), list(made.methods)) == (["iid"], ["obr", "iid", "told"])
    assert (real.modes, real.scenario.replicates, real.scenario.target_se) == (
        ["estimated"],
        50,
        None,
    )
    with pytest.raises(InputError, match="'obr' needs a lag order"):
        runs_of(tmp_path, study | {"scenarios": {"real": scenarios["real"]}})


def test_a_flat_prior_serves_a_simulation_too():
    keys = PROCESS | ALL | {"order": 1, "replicates": 20, "sizes": [20], "test_points": 5}
    run = run_of("regression", keys)
    found = losses(run, "known")
    np.testing.assert_allclose(found["obr"], found["var_ols"])
    assert (run.oracle_inputs("obr", "estimated"), run.follows_paper) == ("", False)
    with pytest.raises(InputError, match="truth: nothing can be drawn"):
        run_of("regression", keys | {"truth": "prior"})


def test_a_simulation_is_planned_without_the_readers():
    code = (
        "import sys; from depbayes.jobs.config import Source; from pathlib import Path\n"
        "from depbayes.jobs.planner import Planner\n"
        f"given = {{'regression': {{'scenarios': {{'s': {PROCESS}}}}}}}\n"
        "Planner(Source([], given=given), Path(), Path('nowhere')).plan({})\n"
        "assert not {'pandas', 'depbayes.files.reading'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_study_reports_sampling_errors_and_follows_its_file(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def last(training):\n    return lambda x: [training.y[-1]]\n"
    )
    table = series(130)
    study = {"methods": ["iid"], "own_methods": {"last": "mine:last"}, "measures": ["bias"]}
    made = PROCESS | {"replicates": 20, "sizes": [20, 30], "test_points": 1}
    scenarios = {"real": scenario(tmp_path, table), "made": made | {"sigma_modes": ["estimated"]}}
    config = {"regression": study | {"scenarios": scenarios}}
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    run_jobs(state_of(tmp_path), only=("evaluate", "aggregate", "latex"))

    rows = depbayes.replicates(tmp_path, scenario="real", method="last", measure="mse", n=20)
    squares = table["y"].diff()[30:] ** 2
    np.testing.assert_allclose(rows.set_index("time")["value"][squares.index], squares)
    again = depbayes.replay(tmp_path, scenario="real", method="last", replicate=99)
    np.testing.assert_allclose(again["mse"], squares.iloc[99])
    with pytest.raises(InputError, match="replicates 0 to 99 only"):
        depbayes.replay(tmp_path, scenario="real", method="last", replicate=100)

    assert "real: Each of the 100 rows from 2003-07 to 2011-10 is predicted once." in closing_lines(
        tmp_path
    )
    reports = tmp_path / "reports"
    for name, columns in {
        "measures": ["value"],
        "measure_averages": ["mean"],
        "regression_mse": ["risk", "mse", "difference"],
        "regression_averages": ["loss", "difference"],
    }.items():
        found = pd.read_csv(reports / "tables" / f"{name}.csv").query("method == 'last'")
        is_real = found["scenario"] == "real"
        assert found["errors"].eq("sampling").equals(is_real)
        assert all(found[f"{column}_df"].between(3, 14).equals(is_real) for column in columns)
    finding = pd.read_csv(reports / "tables" / "findings.csv").set_index("scenario").loc["real"]
    average = found[is_real].iloc[0]
    assert finding["se"] == pytest.approx(average["difference_se"])
    bar = half_widths(found["difference_se"], found["difference_df"] + 1)[is_real].item()
    assert finding["upper"] - finding["estimate"] > 0.999 * bar
    assert finding["estimate"] - finding["lower"] > 1.3 * bar
    for file in (reports / "paper").glob("*regression.*.tex"):
        assert ("Sampling standard errors" in file.read_text()) == (".real" in file.name)
        assert ("Monte Carlo" in file.read_text()) == (".made" in file.name)

    table.iloc[77, 2] += 0.5
    table.to_csv(tmp_path / "data.csv")
    with pytest.raises(InputError, match=r"data\.csv has changed"):
        depbayes.replicates(tmp_path)
    state = state_of(tmp_path)
    scoring = [job for job in due(state) if job.rule == "evaluate"]
    assert {job.name.split(".")[0].split("-")[0] for job in scoring} == {"regression/real"}
    assert {line.split(": ")[1] for line in state.causes()} == {"data.csv has changed."}

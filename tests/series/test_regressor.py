import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from statsmodels.tsa.api import ARDL, VAR

from depbayes import InputError, VARRegressor
from tests.reference.lutkepohl import west_german_levels

LEVELS = west_german_levels()
GROWTH = np.log(LEVELS).diff()[1:]
EXPECTED_FAILED_CHECKS = {
    "check_methods_sample_order_invariance": "Rows are periods: reordering them changes the lags.",
    "check_methods_subset_invariance": "A row's prediction depends on the rows around it.",
}
TRAIN, TEST = GROWTH[:"1978Q4"], GROWTH["1979Q1":]


def split(frame):
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def fitted(frame=TRAIN, **options):
    return VARRegressor(**options).fit(*split(frame))


@pytest.mark.filterwarnings("ignore:Columns 'x0' and 'y' are the same")
@parametrize_with_checks([VARRegressor()], expected_failed_checks=lambda _: EXPECTED_FAILED_CHECKS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_a_flat_prior_gives_lutkepohls_estimates():
    model = fitted(lags=2, prior="flat")
    published = [0.0129, -0.0024, 0.2248, -0.2640, 0.0339, 0.3549, -0.0222]
    np.testing.assert_allclose(model.coefficients_["cons"], published, atol=5e-5)
    upper = 1e4 * model.noise_cov_.to_numpy()[np.triu_indices(3)]
    np.testing.assert_allclose(upper, [21.2963, 0.7162, 1.2324, 1.3734, 0.6146, 0.8920], atol=5e-5)
    pd.testing.assert_frame_equal(model.coefficients_, VAR(TRAIN).fit(2).params, check_names=False)


@pytest.mark.parametrize("season", [None, 4])
def test_a_flat_prior_gives_ardls_prediction(season):
    (X, y), new = split(TRAIN), split(TEST)[0][:1]
    ardl = ARDL(y, 2, X, 2, seasonal=bool(season)).fit()
    model = fitted(lags=2, prior="flat", season=season)
    assert model.predict(new) == pytest.approx(ardl.forecast(1, exog=new).to_numpy())
    assert model.equation_.loc["L2.income", "mean"] == pytest.approx(ardl.params["income.L2"])


@pytest.mark.parametrize("options", [{"lags": 2, "prior": "flat"}, {"lags": 3}, {}])
def test_forecasts_follow_the_var_recursion(options):
    model, path = fitted(**options), list(TRAIN.to_numpy())
    order = len(model.coefficients_) // 3
    for _ in range(6):
        path.append(np.append(1, path[: -order - 1 : -1]) @ model.coefficients_.to_numpy())
    forecast = model.forecast(6)
    np.testing.assert_allclose(forecast["mean"], np.array(path)[-6:, -1])
    assert forecast.index.equals(TEST.index[:6])


def test_forecast_intervals_add_parameter_uncertainty_to_statsmodels():
    short = TRAIN[:30]
    _, lower, upper = VAR(short).fit(2).forecast_interval(short.to_numpy(), 4, alpha=0.1)
    forecast = fitted(short, lags=2, prior="flat").forecast(4)
    ratios = (forecast["upper"] - forecast["lower"]) / (upper - lower)[:, -1]
    assert ratios.between(1.05, 1.6).all()


def test_it_works_in_pipelines_splits_and_pickles():
    (X, y), new = split(TRAIN), split(TEST)[0]
    model = fitted()
    scaled = make_pipeline(StandardScaler(), clone(model)).fit(X, y)
    np.testing.assert_allclose(scaled.predict(new), model.predict(new))
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict(new), model.predict(new)
    )
    scores = cross_val_score(model, *split(GROWTH), cv=TimeSeriesSplit(3, test_size=8, gap=2))
    assert scores[-1] == pytest.approx(fitted(GROWTH[:-10]).score(*split(GROWTH[-8:])))
    assert list(model.feature_names_in_) == ["invest", "income"]
    assert model.predict_interval(new).index.equals(new.index)
    assert model.lag_weights_.sum() == pytest.approx(1) == model.prior_weights_.sum()


def test_tables_follow_a_change_of_units_and_order():
    plain = fitted()
    moved = fitted((TRAIN * [-50, 1, 1000] + [3, 0, 0])[["income", "invest", "cons"]])
    for term, factor in (("invest", -20), ("L1.income", 1000), ("L2.cons", 1)):
        expected = plain.equation_.loc[term] * [factor, abs(factor)]
        np.testing.assert_allclose(moved.equation_.loc[term], expected)


def test_logs_come_back_in_the_original_units():
    new = split(LEVELS)[0][-3:]
    inside = fitted(LEVELS[:-3], log=True).predict_interval(new)
    outside = np.exp(fitted(np.log(LEVELS[:-3]), log=False).predict_interval(np.log(new)))
    np.testing.assert_allclose(inside[["lower", "upper"]], outside[["lower", "upper"]])
    deviation = np.log(outside["upper"] / outside["lower"]) / (2 * 1.645)
    np.testing.assert_allclose(np.log(inside["mean"] / outside["mean"]), deviation**2 / 2, rtol=0.3)
    assert "log(cons)" in fitted(LEVELS, log=["cons"]).coefficients_


def test_seasons_keep_their_phase():
    pattern = np.tile([0.0, 9, -4, 2, 7, -8, 1, 0, 5, -6, 3, -9], 12)
    y = pattern[:137] + np.random.default_rng(0).normal(0, 0.1, 137)
    seasonal = VARRegressor(season=12).fit(None, y)
    np.testing.assert_allclose(seasonal.forecast(7)["mean"], pattern[137:], atol=0.15)
    assert "season 12" in seasonal.equation_.index


def test_the_largest_root_and_the_deviations_agree_with_statsmodels():
    (X, y), model = split(TRAIN), fitted(lags=2, prior="flat")
    assert model.largest_root_ == pytest.approx(1 / np.abs(VAR(TRAIN).fit(2).roots).min())
    ardl = ARDL(y, 2, X, 2).fit()
    of_student_t = np.sqrt(ardl.df_resid / (ardl.df_resid - 2))
    for ours, theirs in (("const", "const"), ("invest", "invest.L0"), ("L2.cons", "cons.L2")):
        assert model.equation_.loc[ours, "sd"] == pytest.approx(ardl.bse[theirs] * of_student_t)


def test_an_explosive_fit_says_so():
    y = 1.06 ** np.arange(80) + np.random.default_rng(0).normal(0, 0.05, 80)
    assert "explosive" in VARRegressor(log=False).fit(None, y).summary()
    assert "explosive" not in fitted(LEVELS, log=True).summary()


@pytest.mark.parametrize("as_dates", [False, True])
def test_a_skipped_period_is_a_gap_in_any_row_order(as_dates):
    frame = GROWTH.to_timestamp() if as_dates else GROWTH
    holed, new = frame[:-4].copy(), split(frame)[0][-4:].copy()
    holed.iloc[30] = new.iloc[0] = np.nan
    explicit, skipping = fitted(holed), fitted(holed.dropna()[::-1])
    np.testing.assert_allclose(skipping.predict(new[:0:-1]), explicit.predict(new)[:0:-1])
    assert skipping.rows_lost_to_gaps_ == 5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"invest": 1.5}, "'invest' is constant"),
        ({"cons": 0.0}, "'cons' is constant"),
        ({"invest": np.nan}, "'invest' has no values"),
        ({"invest": 3 * TRAIN["income"] + 1}, "'invest' and 'income'"),
        ({"income": -1e-6 * TRAIN["invest"]}, "'invest' and 'income'"),
        ({"income": TRAIN["income"].mask(TRAIN.index == "1970Q2", np.inf)}, "'income', row 1970Q2"),
        ({"cons": TRAIN["cons"].mask(TRAIN.index == "1970Q2", -np.inf)}, "'cons', row 1970Q2"),
        ({"income": TRAIN["income"].astype(object).shift(fill_value="?")}, "'income', row 1960Q2"),
        ({"cons": TRAIN["cons"][::2]}, "'cons' has the most gaps"),
    ],
)
def test_faulty_columns_are_named(change, message):
    with pytest.raises(InputError, match=message):
        fitted(TRAIN.assign(**change))


def test_suspicious_predictors_are_not_used_silently():
    with pytest.warns(UserWarning, match="'yr' looks like a time"):
        fitted(TRAIN.assign(yr=TRAIN.index.year)[["yr", "cons"]])
    with pytest.warns(UserWarning, match="'invest' and 'cons' are the same"):
        fitted(TRAIN.assign(invest=2 * TRAIN["cons"]))


def test_rows_that_do_not_follow_the_training_rows_are_refused():
    with pytest.raises(InputError, match="end at 1978Q4"):
        fitted().predict(split(TRAIN)[0])


def test_a_frame_with_no_columns_gives_the_times_to_predict():
    y = TRAIN.iloc[:, -1]
    slope, intercept = np.polyfit(y[:-1], y[1:], 1)
    expected = intercept + slope * (intercept + slope * y.iloc[-1])
    model = VARRegressor(lags=1, prior="flat").fit(None, y)
    assert model.predict(TEST.iloc[1:2, :0]) == pytest.approx([expected])

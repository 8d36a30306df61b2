import numpy as np
import pytest
from scipy import stats

from depbayes import InputError
from depbayes.series.model.design import RowLayout
from depbayes.series.model.learned import fit_learned
from depbayes.series.model.prediction import predict
from depbayes.series.model.settings import Settings
from depbayes.series.model.shrinkage import PRIORS, prior_grid
from depbayes.var.process import VARProcess

NOISE_COV = np.array([[1.0, 0.3, 0.5], [0.3, 2.0, -0.4], [0.5, -0.4, 1.5]])
FIRST = np.array([[0.5, 0.1, 0.0], [0.0, 0.3, 0.2], [0.3, 0.0, 0.4]])
SECOND = np.array([[-0.3, 0.0, 0.0], [0.0, 0.2, 0.0], [0.0, 0.3, -0.4]])
VAR2 = VARProcess(np.hstack([np.ones((3, 1)), FIRST, SECOND]), NOISE_COV)
WALK = VARProcess(np.hstack([np.full((3, 1), 0.3), np.eye(3)]), NOISE_COV)


def sample(process=VAR2, length=80, seed=0):
    return process.simulate(np.random.default_rng(seed), length, 1)[0]


def ragged(rows):
    new = rows.copy()
    new[:, -1], new[1:, 0], new[2:] = np.nan, np.nan, np.nan
    return new


def predicted(past, new, draws=400):
    return predict(fit_learned(past), np.vstack([past, new]), len(past), draws)


def assert_coverage(held, level=0.9):
    assert abs(np.mean(held) - level) < 3.5 * np.sqrt(level * (1 - level) / len(held))


@pytest.mark.parametrize("process", [VAR2, WALK])
@pytest.mark.parametrize("rows", [1, 4])
@pytest.mark.parametrize("seed", range(2))
def test_units_and_column_order_change_nothing(process, rows, seed):
    series, rng = sample(process, seed=seed), np.random.default_rng(seed)
    series[rng.integers(60), rng.integers(3)] = np.nan
    factors = rng.choice([-1, 1], 3) * 10.0 ** rng.integers(-9, 9, 3)
    shifts = factors * rng.normal(0, 1e3, 3)
    series[-rows:] = ragged(series[-rows:])
    moved = (series * factors + shifts)[:, [1, 0, 2]]
    plain, other = (
        predicted(values[:-rows], values[-rows:]).summary(0.9) for values in (series, moved)
    )
    other = ((other - shifts[-1]) / factors[-1])[:, [0, 1, 2] if factors[-1] > 0 else [0, 2, 1]]
    np.testing.assert_allclose(other, plain, atol=1e-6)


def test_white_noise_gets_order_zero_and_a_var_its_own_order():
    rng = np.random.default_rng(0)
    noise = [fit_learned(rng.normal(size=(200, 3))).y_posterior.weights for _ in range(20)]
    assert np.mean(noise, axis=0).sum(axis=(0, 1)).argmax() == 0
    assert fit_learned(sample(length=2000)).y_posterior.weights.sum(axis=(0, 1)).argmax() == 2


def test_the_prior_tightens_as_the_table_widens():
    def deviation(series):
        layout = RowLayout(series, order=1, season=1)
        lag = layout.lags[0, 0]
        return prior_grid(layout, Settings(), "y").dummies[0, lag, lag] ** -0.5

    assert [deviation(series) for series in (2, 4, 64)] == pytest.approx([0.15, 0.15, 0.15 / 32])


def test_a_long_series_recovers_the_process():
    length = 20_000
    parameters = fit_learned(sample(length=length)).parameters
    error = 5 * np.sqrt(2 / length)
    np.testing.assert_allclose(parameters.lags[:, :6], np.hstack([FIRST, SECOND]), atol=error)
    np.testing.assert_allclose(parameters.noise_cov, NOISE_COV, atol=2 * error)


def test_eight_series_on_twenty_rows_beat_the_last_value_and_cover():
    rng, errors, naive, held = np.random.default_rng(0), [], [], []
    for _ in range(100):
        series = (rng.normal(size=(21, 8)) + rng.normal(size=(21, 1))).cumsum(axis=0)
        prediction = predicted(series[:20], ragged(series[20:]))
        errors.append(series[20, -1] - prediction.mean[0])
        naive.append(series[20, -1] - series[19, -1])
        held.append(0.05 < prediction.distribution.cdf(series[20, -1:])[0] < 0.95)
    assert np.mean(np.square(errors)) < np.mean(np.square(naive))
    assert_coverage(held)


def test_default_intervals_cover_when_coefficients_come_from_the_prior():
    """End to end: scales from the data, tempered weights, and lags that feed back."""
    rng, held = np.random.default_rng(0), []
    for pick in rng.choice(len(PRIORS), 200):
        persistence, tightness = PRIORS[pick]
        spread = min(tightness.lags, 0.3) / (1 + persistence.sum_precision)
        lags = persistence.own_lag * np.eye(3) + rng.normal(0, spread, (3, 3))
        series = VARProcess(np.c_[rng.normal(size=3), lags], NOISE_COV).simulate(rng, 31, 1)[0]
        distribution = predicted(series[:30], ragged(series[30:])).distribution
        held.append(0.05 < distribution.cdf(series[30, -1:])[0] < 0.95)
    assert_coverage(held)


def test_ragged_edges_cover():
    rng, held = np.random.default_rng(0), []
    for series in np.vstack([process.simulate(rng, 64, 50) for process in (VAR2, WALK)]):
        ranks = predicted(series[:60], ragged(series[60:]), 100).distribution.cdf(series[60:, -1])
        held.append(np.abs(ranks - 0.5) < 0.45)
    for row in np.transpose(held):
        assert_coverage(row)


def test_draws_agree_with_the_exact_interval():
    """An empty row after it says nothing about the first, but sends it through the draws."""
    series = sample(length=26)
    past, new = series[:25], ragged(series[25:])
    exact = predicted(past, new).summary(0.9)[0]
    drawn = predicted(past, np.vstack([new, np.full(3, np.nan)]), 4000)
    assert drawn.mean[0] == pytest.approx(exact[0])
    draws = drawn.distribution[:1]
    for end, probability in zip(exact[1:], (0.05, 0.95), strict=True):
        count = draws.weights.size
        assert abs(draws.cdf(np.array([end])) - probability) < 4 * np.sqrt(0.05 * 0.95 / count)


def test_predict_next_is_the_nowcast_and_takes_other_lags():
    series = sample()
    model, x = fit_learned(series), np.array([[0.0, 1.0], [2.0, -1.0]])
    nowcasts = [predicted(series, np.append(row, np.nan)).mean[0] for row in x]
    np.testing.assert_allclose(model.predict_next(x, series[-5:])[0], nowcasts)
    regressors = np.c_[np.ones(2), x, np.tile(series[9:5:-1].ravel(), (2, 1))]
    np.testing.assert_allclose(
        model.predict_next(x, series[:10])[0], regressors @ model.y_equation()[0]
    )
    mean, deviation = model.predict_next(x)
    draws = model.y_posterior.draw(np.random.default_rng(0), 20_000)
    centres = model._next_regressors(x, None) @ draws.coefficients[..., 0].T
    simulated = np.sqrt(centres.var(axis=1) + draws.noise_cov.mean()) * abs(model.units.scales[-1])
    np.testing.assert_allclose(mean, nowcasts)
    np.testing.assert_allclose(deviation, simulated, rtol=0.01)
    with pytest.raises(InputError, match="last 4 rows"):
        model.predict_next(x, series[:3])


@pytest.mark.parametrize("rows", [8, 30, 200])
def test_the_moments_are_those_of_the_mixture_of_student_laws(rows):
    rng = np.random.default_rng(rows)
    model = fit_learned(1e6 + rng.normal(size=(rows, 3)).cumsum(axis=0))
    x = 1e6 + rng.normal(0, 5, (4, 2))
    mixture, (mean, deviation) = model.next_distribution(x), model.predict_next(x)
    parts = stats.t(mixture.df, mixture.centres - mean[:, None], mixture.scales)
    np.testing.assert_allclose((mixture.weights * parts.mean()).sum(axis=1), 0, atol=1e-8)
    np.testing.assert_allclose((mixture.weights * parts.moment(2)).sum(axis=1), deviation**2)


def test_a_gap_in_the_latest_lags_widens_the_interval():
    series = sample()
    holed = series.copy()
    holed[-2, -1] = np.nan
    whole, gappy = (
        predicted(values[:-1], ragged(values[-1:])).summary(0.9)[0] for values in (series, holed)
    )
    assert gappy[2] - gappy[1] > whole[2] - whole[1]


def test_a_close_relation_gets_a_narrow_interval():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(61, 2))
    series = np.c_[x, x.sum(axis=1) + 0.02 * rng.normal(size=61)]
    _, lower, upper = predicted(series[:60], ragged(series[60:])).summary(0.9)[0]
    assert upper - lower < 2 * (2 * 1.645 * 0.02)


def test_intervals_follow_a_rise_in_variance():
    noise = np.random.default_rng(0).normal(size=(200, 1)) * np.repeat([1, 6], [170, 30])[:, None]
    _, lower, upper = predicted(noise, np.full((1, 1), np.nan)).summary(0.9)[0]
    assert upper - lower > 1.5 * (2 * 1.645 * noise.std())


@pytest.mark.parametrize("growth", [0.3, 0.8, 1.3, 3.0])
@pytest.mark.parametrize("length", [12, 30, 100])
def test_a_series_of_any_range_can_be_fitted(growth, length):
    noise = np.random.default_rng(length).normal(0, 0.01, (length + 1, 3))
    series = growth ** np.arange(length + 1.0)[:, None] * np.exp(noise)
    mean, lower, upper = predicted(series[:-1], ragged(series[-1:])).summary(0.9)[0]
    assert lower < mean < upper


def test_long_horizons_survive_explosive_draws():
    summary = predicted(sample(WALK, 12), np.full((150, 3), np.nan)).summary(0.9)
    assert np.isfinite(summary).all()
    assert np.all((summary[:, 1] < summary[:, 0]) & (summary[:, 0] < summary[:, 2]))


@pytest.mark.parametrize(
    ("shape", "settings", "message"),
    [
        ((200, 101), {}, "101 series, and the limit is 100"),
        ((100_001, 1), {}, "100,001 rows"),
        ((900, 50), {"lags": 12}, "651 terms"),
        ((90_000, 50), {}, "rows × terms"),
        ((5, 2), {}, "Too few rows"),
        ((20, 8), {"lags": 2, "prior": "flat"}, "Too few rows"),
        ((20, 2), {"prior": "flat"}, "number of lags"),
    ],
)
def test_refusals(shape, settings, message):
    with pytest.raises(InputError, match=message):
        fit_learned(np.random.default_rng(0).normal(size=shape), Settings(**settings))


def test_the_noise_ahead_averages_both_equations():
    """x has become turbulent and y has not, so only x's variance has far to fall."""
    series = np.random.default_rng(0).normal(size=(200, 2))
    series[170:, 0] *= 3
    model = fit_learned(series)
    x, y = (
        posterior.weights.sum(axis=(1, 2)) @ paths.ahead(20)
        for posterior, paths in (
            (model.x_posterior, model.x_paths),
            (model.y_posterior, model.y_paths),
        )
    )
    assert x[-1] < 0.6 * y[-1]
    np.testing.assert_allclose(model.noise_ahead(20), (x + y) / 2)

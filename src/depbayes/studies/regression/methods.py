"""The built-in methods of the regression study: one function and one line in `METHODS` each."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from depbayes.montecarlo import Method, OwnCode
from depbayes.montecarlo.config import OwnCall
from depbayes.studies.regression.measures import LEVEL, Z
from depbayes.studies.regression.rules import Linear, PerReplicateRule, Predictor, Sample, Training
from depbayes.var.forecast import forecast
from depbayes.var.posterior import FlatPosterior, Posterior, posterior
from depbayes.var.rules import Density, effective_density, least_squares, plugin_rule


def obr(sample: Sample) -> Linear:
    """(28), with the spread of y given x under the effective density."""
    if sample.run.scenario.prior.is_flat:
        belief: Posterior = FlatPosterior.of(sample.data, sample.noise_cov)
    else:
        belief = posterior(sample.data, sample.run.prior, sample.noise_cov)
    if steps := sample.run.scenario.horizon:
        return _ahead(sample, belief, steps)
    density = effective_density(belief, sample.noise_cov, sample.test_regressors)
    return Linear(density.regression(), density.conditional_sd())


def plugin(sample: Sample) -> Linear:
    return Linear(plugin_rule(sample.unlagged, sample.noise_cov))


def iid(sample: Sample) -> Linear:
    """Least squares of y on x, which is (3) with the ordinary sample covariance."""
    return Linear(plugin_rule(sample.unlagged, least_squares(sample.unlagged)[1]))


def var_ols(sample: Sample) -> Linear:
    """The least-squares VAR, with its estimates taken for the truth."""
    if steps := sample.run.scenario.horizon:
        flat = FlatPosterior.of(sample.data, sample.noise_cov)
        return Linear(_ahead(sample, flat, steps).rule)
    centre = np.matvec(sample.ols[0], sample.test_regressors)
    return Linear(Density(centre, sample.noise_cov).regression())


def mean(sample: Sample) -> Linear:
    return Linear.constant(sample, sample.unlagged.sample_mean[..., -1])


def last(sample: Sample) -> Linear:
    return Linear.constant(sample, np.column_stack([rows[:, -1, -1] for rows in sample.series]))


def _ahead(sample: Sample, belief: Posterior, steps: int) -> Linear:
    found = forecast(belief, sample.noise_cov, sample.test_regressors, steps)
    return Linear.constant(sample, *found)


def learned(training: Training) -> Predictor:
    """The model of `nowcast`. Where the test point has no known past, it is given a neutral one."""
    from depbayes.series.model.learned import fit_learned

    model, series = fit_learned(training.series), training.series
    if training.horizon:
        from depbayes.series.model.prediction import FEWEST_DRAWS, predict

        rows = np.pad(series, ((0, training.horizon), (0, 0)), constant_values=np.nan)
        point, lower, upper = predict(model, rows, len(series), FEWEST_DRAWS).summary(LEVEL)[-1]
        return lambda x: ([point], (upper - lower) / (2 * Z))
    history = {
        "continuation": None,
        "innovation": np.zeros_like(series),
        "stationary": np.broadcast_to(series.mean(axis=0), series.shape),
    }[training.regime]
    return lambda x: model.predict_next(x, history)


@dataclass(frozen=True)
class RegressionMethod(Method):
    """A method of the regression study.

    Attributes
    ----------
    estimates_noise
        Whether it inverts an estimate of Σ in the mode `estimated`.
    least_squares
        Whether it uses the VAR's least-squares coefficients even with Σ known.
    uses_lags
        Whether it predicts from the last rows. With a horizon, it is given them as they are.
    variant_of
        A method of the paper that it varies. Beside that one, it is left out of the paper's figure.
    """

    estimates_noise: bool = True
    least_squares: bool = False
    uses_lags: bool = False
    variant_of: str = ""


_BOTH, _ESTIMATED = ("known", "estimated"), ("estimated",)
_ORDER = frozenset({"order"})
_SD = frozenset({"sd"})
_LEARNED = OwnCode("The method learned", OwnCall(call=f"{__name__}:learned"))

METHODS = {
    "obr": RegressionMethod(obr, "VAR-OBR", _BOTH, _ORDER | {"prior"}, uses_lags=True),
    "plugin": RegressionMethod(plugin, "Bayes plug-in", _BOTH, _ORDER, lacks=_SD),
    "iid": RegressionMethod(iid, "Least squares", _ESTIMATED, lacks=_SD, variant_of="plugin"),
    "var_ols": RegressionMethod(
        var_ols, "Least-squares VAR", _BOTH, _ORDER, lacks=_SD, least_squares=True, uses_lags=True
    ),
    "learned": RegressionMethod(
        partial(PerReplicateRule, "learned", _LEARNED),
        "Learned prior",
        _ESTIMATED,
        has_exact_loss=False,
        fitted_in_batch=False,
        seconds=0.01,
        estimates_noise=False,
        uses_lags=True,
    ),
    "mean": RegressionMethod(mean, "Mean", _ESTIMATED, lacks=_SD, estimates_noise=False),
    "last": RegressionMethod(last, "Last value", _ESTIMATED, lacks=_SD, estimates_noise=False),
}

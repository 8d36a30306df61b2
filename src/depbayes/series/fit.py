"""The fitted model with names and times: what the estimator and the commands share."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from depbayes.series.checks import check_cells
from depbayes.series.model.forms import Choices, Form
from depbayes.series.model.learned import BayesianVAR
from depbayes.series.model.nowcaster import Nowcaster
from depbayes.series.model.prediction import MOST_DRAWS, Prediction
from depbayes.series.model.shrinkage import PRIORS
from depbayes.series.model.volatility import NAMED_SHOCK, PATHS
from depbayes.series.panel import Panel

SUMMARY = ["mean", "lower", "upper"]


def summary_table(prediction: Prediction, panel: Panel, level: float) -> pd.DataFrame:
    """``mean, lower, upper``, by time."""
    times = panel.zoned_times[panel.known :]
    return pd.DataFrame(prediction.summary(level), times, SUMMARY)[times.notna()]


@dataclass(frozen=True)
class SeriesFit:
    """The tables are on the model's scale: after logarithms, and less a drifting season."""

    panel: Panel
    choices: Choices
    model: Nowcaster

    @classmethod
    def of(cls, panel: Panel, choices: Choices) -> "SeriesFit":
        """Fit the periods up to the target's last value."""
        model = Nowcaster.fit(panel.values, panel.known, panel.frequencies, choices, panel.names)
        return cls(panel, choices, model)

    def predict(self, panel: Panel, draws: int = MOST_DRAWS) -> Prediction:
        """The periods after the target's last value, in a panel that continues the fitted one."""
        check_cells(panel, self.choices.logged)
        was_positive = ~(self.panel.values <= 0).any(axis=0)
        # A new value without a logarithm puts the learned form in question.
        fit = self.of(panel, self.choices) if (panel.values[:, was_positive] <= 0).any() else self
        return fit.model.predict(panel.values, panel.known, draws)

    @property
    def var(self) -> BayesianVAR:
        return self.model.slow.var

    @property
    def form(self) -> Form:
        return self.model.slow.form

    @property
    def names(self) -> list[str]:
        """Of the series that are used."""
        return list(np.compress(self.model.slow.used, self.panel.names).tolist())

    @property
    def logged(self) -> list[str]:
        logged = [*self.form.logged, self.form.target.power == 0]
        return list(np.compress(logged, self.names).tolist())

    @property
    def coefficients(self) -> pd.DataFrame:
        """Posterior means, with one column for each series' equation."""
        parameters = self.var.parameters
        values = np.hstack([parameters.intercepts, parameters.lags]).T
        return pd.DataFrame(values, self._terms([]), self._series)

    @property
    def noise_cov(self) -> pd.DataFrame:
        return pd.DataFrame(self.var.parameters.noise_cov, self._series, self._series)

    @property
    def equation(self) -> pd.DataFrame:
        """The target given the current predictors and the past."""
        mean, deviation = self.var.y_equation()
        return pd.DataFrame({"mean": mean, "sd": deviation}, self._terms(self._series[:-1]))

    @property
    def lag_weights(self) -> pd.Series:
        posterior = self.var.y_posterior
        orders = pd.Index(posterior.priors.orders, name="lags")
        return pd.Series(posterior.weights.sum(axis=(0, 1)), orders, name="weight")

    @property
    def prior_weights(self) -> pd.Series:
        labels = [(path, mean.name, spread.name) for path, (mean, spread) in product(PATHS, PRIORS)]
        if self.var.settings.is_flat:
            labels = [("constant", "flat", "flat")]
        index = pd.MultiIndex.from_tuples(labels, names=["variance", "persistence", "tightness"])
        return pd.Series(self.var.y_posterior.weights.sum(axis=-1).ravel(), index, name="weight")

    @property
    def shocks(self) -> pd.Series:
        """The weight of each period that got at most half of the usual one for being a shock."""
        weights = pd.Series(self.var.shock_weights, self.panel.times[: self.panel.known])
        return weights[weights <= 1 / NAMED_SHOCK].rename("weight")

    @property
    def _series(self) -> list[str]:
        return self.form.names(self.names)

    def _terms(self, current: list[str]) -> pd.Index:
        layout = self.var.layout
        seasons = [f"season {season}" for season in range(1, layout.season + 1)]
        lags = [f"L{back}.{name}" for back in range(1, layout.order + 1) for name in self._series]
        return pd.Index(
            [*(seasons if layout.season > 1 else ["const"]), *current, *lags], name="term"
        )

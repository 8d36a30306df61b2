"""The study's section of the config, and what a scenario of real data inherits from it."""

from typing import Annotated, Any

from pydantic import Field

from depbayes.errors import InputError
from depbayes.montecarlo.config import Name, StudyConfig
from depbayes.studies.regression.config import DataKeys, RegressionScenario, RegressionSettings
from depbayes.studies.regression.methods import METHODS

_DEFAULTS_ON_DATA = {"sigma_modes": ["estimated"], "regime": "continuation"}
_METHODS_ON_DATA = ["obr", "var_ols", "learned", "iid"]  # by default, those that can run
_SIMULATION_KEYS = (
    *("replicates", "target_se", "max_replicates", "test_points", "process", "lags", "intercept"),
    *("noise_cov", "tail_freedom", "truth"),
)


class Config(RegressionSettings, StudyConfig):
    """Study 1. A scenario may set any of these keys for itself, except `scenarios`."""

    scenarios: Annotated[dict[Name, RegressionScenario], Field(min_length=1)]
    """The scenarios, by name. The name is part of the seed."""

    def inherited_by(self, scenario: RegressionScenario) -> dict[str, Any]:
        """Real data inherit only what they can use. What they set and cannot use is refused."""
        inherited, keys = super().inherited_by(scenario), _keys_set(scenario)
        if "data" not in keys:
            if stray := [key for key in DataKeys.model_fields if key in keys]:
                raise InputError(f"{stray[0]}: says how to read data; set data, or remove it")
            return inherited
        if refused := [key for key in _SIMULATION_KEYS if key in keys]:
            raise InputError(
                f"{refused[0]}: belongs to a simulation, but each row of the data is predicted"
                " once; remove it"
            )
        inherited |= {key: value for key, value in _DEFAULTS_ON_DATA.items() if key not in keys}
        if "methods" not in self.model_fields_set | scenario.model_fields_set:
            inherited["methods"] = [m for m in _METHODS_ON_DATA if self._can_run(m, scenario)]
        elif "methods" in inherited:
            inherited["methods"] = self._usable("methods", scenario)
        if own := inherited.get("own_methods"):
            inherited["own_methods"] = {m: own[m] for m in self._usable("own_methods", scenario)}
        return inherited | {"test_points": 1, "target_se": None}

    def _usable(self, key: str, scenario: RegressionScenario) -> list[str]:
        """Of the study's methods. One that no scenario can run stays, so that it is refused."""
        heirs = [each for each in self.scenarios.values() if key not in each.model_fields_set]
        return [
            name
            for name in getattr(self, key)
            if self._can_run(name, scenario) or not any(self._can_run(name, s) for s in heirs)
        ]

    def _can_run(self, method: str, scenario: RegressionScenario) -> bool:
        keys, has_mean = _keys_set(scenario), scenario.prior.mean is not None
        if "data" not in keys:
            return True
        if own := self.own_methods.get(method):
            return "estimated" in own.sigma_modes and (has_mean or not own.needs)
        needs = METHODS[method].needs if method in METHODS else ()
        if "prior" in needs:  # A scenario that sets a prior means it to be used.
            return "prior" in keys
        return "order" not in needs or "order" in keys or has_mean


def _keys_set(scenario: RegressionScenario) -> set[str]:
    """Those that a scenario gives a value, or sweeps."""
    settings = scenario.sweep if isinstance(scenario.sweep, list) else [scenario.sweep]
    swept = {key.split(".")[0] for setting in settings for key in setting}
    return swept | {key for key in scenario.model_fields_set if getattr(scenario, key) is not None}

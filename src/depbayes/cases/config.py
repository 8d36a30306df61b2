"""The config's section `cases`, and the files that a case reads."""

from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import BeforeValidator, model_validator

from depbayes.cases.series_config import SeriesCase
from depbayes.cases.station_config import US_STATES, StationCase
from depbayes.macrodata import MACRODATA
from depbayes.montecarlo.config import Name
from depbayes.options import Model, from_home

Case = SeriesCase | StationCase

_SHIPPED = (MACRODATA, US_STATES)


def file_options(model: type[Case], given: dict[str, Any]) -> dict[str, Any]:
    """Those of the ``given`` options that name a file."""
    keys = [key for key, field in model.model_fields.items() if Path in get_args(field.annotation)]
    if given.get("data") not in _SHIPPED:
        keys.append("data")
    return {key: given[key] for key in keys if given.get(key)}


def _files_from_home(model: type[Case]) -> BeforeValidator:
    def validate(given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return given | {key: from_home(name) for key, name in file_options(model, given).items()}

    return BeforeValidator(validate)


class Cases(Model):
    """Case studies on real data, for the target `cases`."""

    series: dict[Name, Annotated[SeriesCase, _files_from_home(SeriesCase)]] = {}
    """Nowcasts and backtests, by name."""
    stations: dict[Name, Annotated[StationCase, _files_from_home(StationCase)]] = {}
    """Classifications of stations, by name."""

    @property
    def by_name(self) -> dict[str, tuple[str, Case]]:
        """Each case, with its kind."""
        return {name: (kind, case) for kind, cases in self for name, case in cases.items()}

    @property
    def tutorials(self) -> list[str]:
        """The notebooks that go with these cases."""
        names = ["nowcast"] if self.series else []
        if any(case.data == US_STATES for case in self.stations.values()):
            names.append("stations")
        return names

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        names = [name.lower() for name in (*self.series, *self.stations)]
        if len(set(names)) < len(names):
            raise ValueError("two cases share a name; rename one")
        return self

"""A case study of stations, in the config."""

from typing import Any, TypeVar

from depbayes.stations.options import CompareOptions, DesignOptions, ErrorMapOptions, FitOptions

US_STATES = "us_states"
_US_COLUMNS = {"label": "region", "lonlat": ("lon", "lat"), "id": "state"}
_COLUMN_KEYS = ("label", "coords", "lonlat", "id", "group", "series", "covariates", "time", "value")
_SITES_ADDED = 3

Given = TypeVar("Given", bound=FitOptions)


class StationCase(DesignOptions, ErrorMapOptions, CompareOptions):
    """Cross-validate, classify, map the error and design, for one table of stations."""

    data: str  # type: ignore[assignment]
    """`us_states` (needs the extra `cases`), or the path of a file of stations."""
    label: str | None = None  # type: ignore[assignment]
    """A file's column of classes; empty where unknown."""
    about: str = ""
    """A sentence or two for the report."""

    @property
    def designs(self) -> bool:
        return self.add != 0 or self.remove is not None

    def options_for(self, command: type[Given], **changes: Any) -> Given:
        """The options that this case gives one of its commands."""
        given = dict(self) | (_US_COLUMNS if self.data == US_STATES else {}) | changes
        if self.add is None and self.remove is None:
            given["add"] = _SITES_ADDED
        if self.at and command is ErrorMapOptions:
            given["region"] = None  # The region is then for the design alone.
        return command.checked({key: given[key] for key in command.model_fields})

    def check_together(self) -> None:
        if self.data == US_STATES:
            if any(getattr(self, key) for key in _COLUMN_KEYS):
                raise ValueError(f"{US_STATES} brings its own columns; name none")
        elif not self.label:
            raise ValueError("a file needs its label")
        self.options_for(DesignOptions if self.designs else ErrorMapOptions)

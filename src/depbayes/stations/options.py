"""The options of the four station commands, for the command line, the cases and Python."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from depbayes.files.options import ReadingOptions
from depbayes.options import CommaSeparated, Flag, Names, described_as

_REGION = "A file of the polygons, or the points, over which the error is mapped and averaged."

Pair = Annotated[
    tuple[str, str] | None, described_as("two columns, written as X,Y"), CommaSeparated
]


def _as_names(given: Any) -> Any:
    """A config may give no column as null, and one as a bare name or number."""
    if given is None:
        return []
    return str(given) if isinstance(given, int) else given


_OneOrMore = BeforeValidator(_as_names, json_schema_input_type=str | list[str] | None)


def is_gis_file(path: Path | str) -> bool:
    """Whether the name is that of a GeoPackage, GeoJSON or a shapefile, zipped or not."""
    return Path(path).suffix.lower() in (".gpkg", ".geojson", ".json", ".shp", ".zip")


def _check_folds(text: str) -> str:
    """A typing error is caught here, so that it does not wait for the fit."""
    if not re.fullmatch(r"auto|none|loo|blocks|(blocks:)?[0-9]+", text.lower()):
        raise ValueError(f"write loo, a number, blocks, blocks:N or none; not '{text}'")
    return text.lower()


class StationFileOptions(ReadingOptions):
    """A file of stations, and what its columns mean."""

    data: Annotated[Path, Flag("STATIONS", positional=True)]
    """The file of stations."""
    label: Annotated[str, Flag("COL")]
    """The column of classes; empty where unknown."""
    coords: Annotated[Pair, Flag("X,Y")] = None
    """The columns of planar coordinates, in one unit."""
    lonlat: Annotated[Pair, Flag("LON,LAT")] = None
    """Or those of longitude and latitude, in degrees. A GIS file needs neither."""
    id: Annotated[str | None, Flag("COL")] = None
    """The stations' names; by default a column that looks so."""
    group: Annotated[str | None, Flag("COL")] = None
    """The column that names each station's patch, such as a pixel's field. By default patches are
    found from the places or the series."""
    series: Annotated[Names | None, Flag("A,B,C:F")] = None
    """The series, in order; `C:F` is a run of columns. By default the columns of times."""
    covariates: Annotated[Names, Flag("A,B")] = []
    """Spatial covariates."""
    time: Annotated[str | None, Flag("COL")] = None
    """For a long table, the column of times."""
    value: Annotated[Names, _OneOrMore, Flag("A,B")] = []
    """For a long table, the columns of measurements, such as two bands."""
    variable: Annotated[str | None, Flag("COL")] = None
    """For a long table with a row for each variable too, the column that names the variable."""
    layer: Annotated[Names, Flag("A,B")] = []
    """The layers to read, from GIS files that have several."""
    accept_extremes: bool = False
    """Go on with input that looks like a mistake: a missing-value code, a total, series or points
    in other units, swapped degrees, a station at (0, 0), or times that cannot be matched."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.check_together()
        return self

    def check_together(self) -> None:
        """Raise a ValueError if options that are each valid do not go together."""
        kinds = bool(self.coords) + bool(self.lonlat)
        if kinds == 2 or (kinds == 0 and not is_gis_file(self.data)):
            raise ValueError(
                "Say which kind of coordinates you have: either --coords X,Y or --lonlat LON,LAT."
            )


class FitOptions(StationFileOptions):
    """How the classifier is fitted and cross-validated."""

    range: Annotated[float | None, Flag("R")] = Field(None, gt=0)
    """Fix the Matérn range; in km with longitude and latitude."""
    smoothness: Annotated[float | None, Flag("S")] = Field(None, gt=0, le=50)
    """Fix the smoothness; 0.5 is exponential."""
    nugget: Annotated[float | None, Flag("N")] = Field(None, ge=0, le=1)
    """Fix the nugget's share of the variance."""
    temporal: Literal["auto", "unstructured", "ar", "shrunk"] = "auto"
    """The temporal covariance; `auto` lets the data choose."""
    folds: Annotated[str, AfterValidator(_check_folds), Flag("FOLDS")] = "auto"
    """`loo`, a number, `blocks`, `blocks:N` or `none`; `auto` is `loo` up to 20 stations, and
    then 10."""
    seed: Annotated[int, Flag("N")] = Field(0, ge=0, lt=2**32)
    """For the folds and the random draws."""
    jobs: Annotated[int | None, Flag("N")] = Field(None, ge=1)
    """Folds to run at once; by default the size of the work decides."""

    @property
    def matern(self) -> dict[str, Any]:
        """The Matérn parameters that were given."""
        return self.model_dump(include={"range", "smoothness", "nugget"}, exclude_none=True)

    @property
    def cross_validation(self) -> dict[str, Any]:
        """The keyword arguments of a cross-validation."""
        return {"folds": self.folds, "seed": self.seed, "n_jobs": self.jobs, "progress": True}

    @property
    def validation(self) -> dict[str, Any] | None:
        """The same, or None if the user wants no check."""
        return None if self.folds == "none" else self.cross_validation


class CompareOptions(FitOptions):
    """The options of `depbayes compare`."""

    def check_together(self) -> None:
        super().check_together()
        if self.folds == "none":
            raise ValueError("A comparison needs folds; `none` is for the other commands.")


class ClassifyOptions(FitOptions):
    """The options of `depbayes classify`."""

    rule: Literal["blend", "predictive", "plugin"] = "blend"
    """The rule that classifies; `plugin` is the paper's."""


class RegionOptions(ClassifyOptions):
    """What a map and a design share: a network, fitted or planned, and a region."""

    times: Annotated[int | None, Flag("T")] = Field(None, ge=1)
    """To plan with no measurements: the length of a series."""
    delta: Annotated[float | None, Flag("D")] = Field(None, ge=0, le=1e3)
    """To plan: the Mahalanobis distance between the classes."""
    region: Annotated[Path | None, Flag("FILE")] = Field(None, description=_REGION)

    @property
    def plans(self) -> bool:
        """Whether the network is planned, and so needs no measurements."""
        return self.times is not None or self.delta is not None

    def check_together(self) -> None:
        super().check_together()
        if self.plans and None in (self.times, self.delta, self.range):
            raise ValueError("A plan needs all of --times, --delta and --range.")


class ErrorMapOptions(RegionOptions):
    """The options of `depbayes error-map`."""

    at: Annotated[Path | None, Flag("POINTS")] = None
    """A file of points to map, in place of a region."""

    def check_together(self) -> None:
        super().check_together()
        if self.at and self.region:
            raise ValueError("Give either --at or --region.")


class DesignOptions(RegionOptions):
    """The options of `depbayes design`."""

    region: Annotated[Path | None, Flag("FILE", aliases=("--at",))] = Field(
        None, description=_REGION
    )
    add: Annotated[int | None, Flag("K")] = Field(None, ge=0, le=100)
    """How many new stations to propose. A case proposes 3, unless it removes some; 0 for none."""
    remove: Annotated[int | None, Flag("K")] = Field(None, ge=1, le=100)
    """Or how many to remove: those that would be missed least."""
    candidates: Annotated[Path | None, Flag("FILE")] = None
    """A file of the possible sites, with any known classes and series. By default a grid."""

    def check_together(self) -> None:
        super().check_together()
        if bool(self.add) == bool(self.remove) or (self.remove and self.candidates):
            raise ValueError("Give either --add K, with any --candidates, or --remove K.")

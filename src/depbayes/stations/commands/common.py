"""What the station commands share."""

import sys
from functools import partial

import pandas as pd

from depbayes.plotting.result import File, ResultTable
from depbayes.stations.classifier import Rule, SGTSClassifier
from depbayes.stations.comparison import Comparison
from depbayes.stations.error.contract import BaseErrorModel
from depbayes.stations.error.empirical.model import EmpiricalErrorModel
from depbayes.stations.error.plugin.model import ErrorModel
from depbayes.stations.layers import write_geopackage
from depbayes.stations.options import ClassifyOptions, FitOptions, RegionOptions, is_gis_file
from depbayes.stations.reading.table import StationTable, read_station_file

_SLOW_FROM = 1000  # stations
_ROWS_SHOWN = 30


def new_classifier(options: FitOptions, table: StationTable, rule: Rule) -> SGTSClassifier:
    if len(table.places) >= _SLOW_FROM:
        print("Fitting; thousands of stations or patches take minutes…", file=sys.stderr)
    return SGTSClassifier(**table.roles, **options.matern, rule=rule, temporal=options.temporal)


def read_network(options: RegionOptions) -> StationTable:
    """The stations; for a plan, their places and classes alone."""
    return read_station_file(options.model_copy(update={"series": []} if options.plans else {}))


def error_model(options: RegionOptions, table: StationTable) -> BaseErrorModel:
    """The paper's model for a plan or for its rule, and otherwise the errors that are made."""
    X, y = table.labelled
    if options.times is not None and options.delta is not None:
        return ErrorModel.plan(
            X, y, times=options.times, delta=options.delta, **table.roles, **options.matern
        )
    if options.rule == "plugin":
        return ErrorModel.fit(new_classifier(options, table, "plugin"), X, y, groups=table.groups)
    return empirical_model(options, table)


def empirical_model(options: ClassifyOptions, table: StationTable) -> EmpiricalErrorModel:
    classifier = new_classifier(options, table, options.rule)
    return EmpiricalErrorModel.fit(
        classifier, *table.labelled, groups=table.groups, **options.cross_validation
    )


def class_tables(comparison: Comparison, method: str) -> list[ResultTable]:
    """Each class's scores under every method, and the confusion matrix of one."""
    confusion = comparison.confusion(method).add_prefix("given_").reset_index()
    return [
        ResultTable("class_scores", comparison.class_scores),
        ResultTable(
            "confusion", confusion, "The held-out stations of each class, by the class given."
        ),
    ]


def geopackages(options: FitOptions, table: StationTable, **layers: pd.DataFrame) -> list[File]:
    """A GeoPackage for each table of places, if any input is a GIS file."""
    if not any(map(is_gis_file, options.inputs)):
        return []
    return [
        File(f"{name}.gpkg", partial(write_geopackage, layer, table.coordinates))
        for name, layer in layers.items()
    ]


def preview(table: pd.DataFrame) -> str:
    """The first rows of a table, for the terminal."""
    text = table.head(_ROWS_SHOWN).to_string(index=False, na_rep="", float_format="{:.4f}".format)
    return f"{text}\n… and {len(table) - _ROWS_SHOWN} more." if len(table) > _ROWS_SHOWN else text

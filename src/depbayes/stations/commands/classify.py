"""Classifying the stations whose label is empty."""

from functools import partial

from depbayes.errors import InputError
from depbayes.plotting.result import Chart, File, Result, ResultTable
from depbayes.stations.commands.common import (
    class_tables,
    empirical_model,
    geopackages,
    new_classifier,
    preview,
)
from depbayes.stations.error.empirical.model import EmpiricalErrorModel
from depbayes.stations.figures.fit import correlation_plot
from depbayes.stations.figures.maps import class_map
from depbayes.stations.layers import write_geojson
from depbayes.stations.notes import (
    describe_baseline,
    describe_classes,
    describe_fit,
    describe_novelty,
    describe_targets,
)
from depbayes.stations.options import ClassifyOptions
from depbayes.stations.reading.table import read_station_file


def run(options: ClassifyOptions, fitted: EmpiricalErrorModel | None = None) -> Result:
    """``fitted`` is the model of these options, if the caller has it already."""
    table = read_station_file(options, to_classify=True)
    targets = table.unlabelled
    if targets.empty:
        raise InputError(
            f"Every station has a class in column '{options.label}'. Empty the label of those to"
            " classify, or use `depbayes compare` to cross-validate."
        )
    model = (fitted or empirical_model(options, table)) if options.validation else None
    if model:
        classifier = model.classifier
    else:
        classifier = new_classifier(options, table, options.rule).fit(*table.labelled, table.groups)
    classes, scores = classifier.classify(targets), []
    summary = table.notes + describe_fit(classifier) + describe_targets(classifier, targets)
    summary.append(describe_novelty(classes))
    if model:
        risks = 1 - classes["probability"].to_numpy() if options.rule == "blend" else None
        summary += describe_classes(model.comparison, model.method)
        summary += model.describe_expected_error(targets, risks)
        scores = class_tables(model.comparison, model.method)
    summary.append(describe_baseline(classifier))

    placed = targets[table.place].join(classes)
    title = "The class given to each classified station"
    correlation = correlation_plot(classifier.correlogram(), lonlat=table.lonlat)
    parts: list[ResultTable | Chart | File] = [
        ResultTable("classes", classes.reset_index(), "The probability of each class."),
        Chart("map", class_map(table.places, placed, title, lonlat=table.lonlat), f"{title}."),
        Chart("correlation", correlation, "The fitted and the empirical correlation."),
        *scores,
        *geopackages(options, table, classes=placed.reset_index()),
    ]
    if table.lonlat:
        save = partial(write_geojson, placed.reset_index(), table.place)
        parts.append(File("classes.geojson", save))
    return Result(summary, parts, preview(classes[["class", "probability"]].reset_index()))

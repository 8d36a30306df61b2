"""Cross-validating the classifier beside simple rivals."""

from contextlib import suppress
from functools import partial

from depbayes.errors import InputError
from depbayes.plotting.result import Chart, Result, ResultTable
from depbayes.stations.commands.common import class_tables, new_classifier, preview
from depbayes.stations.comparison import Comparison, compare_classifiers
from depbayes.stations.figures.fit import comparison_plot, correlation_plot
from depbayes.stations.figures.maps import class_map
from depbayes.stations.notes import (
    describe_baseline,
    describe_classes,
    describe_comparison,
    describe_error,
    describe_fit,
    describe_plugin,
)
from depbayes.stations.options import CompareOptions
from depbayes.stations.reading.table import StationTable, read_station_file


def run(options: CompareOptions) -> Result:
    table = read_station_file(options)
    # This fit only describes the data, and finds their faults before the long work.
    classifier = new_classifier(options, table, "blend").fit(*table.labelled, table.groups)
    validate = partial(
        compare_classifiers,
        classifier,
        *table.labelled,
        groups=table.groups,
        **options.cross_validation,
    )
    comparison = validate()
    summary = table.notes + table.ignored + describe_fit(classifier) + describe_plugin(classifier)
    summary += describe_classes(comparison, "depbayes") + describe_comparison(comparison)
    # With no stations to classify, nothing says how far from the labelled ones they will lie.
    if table.unlabelled.empty and "blocks" not in options.folds:
        with suppress(InputError):  # A tiny network cannot be fitted without a block.
            blocks = validate(methods=["depbayes"], folds="blocks")
            summary.append(describe_error(blocks, "depbayes"))
    summary.append(describe_baseline(classifier))
    scores = comparison.scores
    correlation = correlation_plot(classifier.correlogram(), lonlat=table.lonlat)
    parts: tuple[ResultTable | Chart, ...] = (
        ResultTable("scores", scores, "Every method is refitted in every fold."),
        Chart("scores", comparison_plot(scores), "The same scores."),
        *class_tables(comparison, "depbayes"),
        _mistakes(comparison, table),
        Chart("correlation", correlation, "The fitted and the empirical correlation."),
        ResultTable("predictions", comparison.predictions),
    )
    return Result(summary, parts, preview(scores))


def _mistakes(comparison: Comparison, table: StationTable) -> Chart:
    ours = comparison.predictions.query("method == 'depbayes'").set_index("id")
    wrong = table.features[table.place].join(ours[ours["class"] != ours["actual"]], how="inner")
    title = "The class given to each held-out mistake"
    figure = class_map(table.places, wrong, title, lonlat=table.lonlat)
    return Chart("mistakes", figure, "Where the default rule goes wrong.")

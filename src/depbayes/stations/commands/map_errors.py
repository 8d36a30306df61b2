"""Mapping the error to expect over a region."""

from depbayes.plotting.result import Chart, File, Result, ResultTable
from depbayes.stations.commands.area import Area, find_area
from depbayes.stations.commands.common import error_model, geopackages, read_network
from depbayes.stations.error.empirical.model import EmpiricalErrorModel
from depbayes.stations.error.mapping import GRID_POINTS, error_map
from depbayes.stations.figures.maps import error_maps
from depbayes.stations.options import ErrorMapOptions
from depbayes.stations.reading.points import read_points


def run(options: ErrorMapOptions, fitted: EmpiricalErrorModel | None = None) -> Result:
    """``fitted`` is the model of these options, if the caller has it already."""
    table = read_network(options)
    if options.at:
        area = Area.of_points(options.at, read_points(options.at, table, options))
    else:
        area = find_area(options, table, GRID_POINTS)
    model = fitted or error_model(options, table)
    rates = error_map(model, area.points, seed=options.seed, progress=True)
    summary = model.describe_map(rates, options.validation)
    figure = error_maps(
        rates.table, table.places, lonlat=table.lonlat, grid=bool(area.region), outline=area.outline
    )
    parts: list[ResultTable | Chart | File] = [
        ResultTable("error_rates", rates.table),
        Chart("error_rates", figure, "The error rate over the region."),
        *geopackages(options, table, error_rates=rates.table),
    ]
    return Result(summary + area.notes + table.notes + table.ignored, parts)

"""Choosing stations to add or to remove."""

from dataclasses import replace
from typing import Any

from depbayes.plotting.result import Chart, File, Result, ResultTable
from depbayes.stations.commands.area import Area, default_region, describe, find_area
from depbayes.stations.commands.common import error_model, geopackages, preview, read_network
from depbayes.stations.error.contract import grid_table
from depbayes.stations.error.design import GRID_POINTS, add_stations, remove_stations
from depbayes.stations.error.empirical.model import EmpiricalErrorModel
from depbayes.stations.figures.maps import design_maps
from depbayes.stations.options import DesignOptions
from depbayes.stations.reading.points import Points, read_candidates
from depbayes.stations.reading.table import StationTable


def run(options: DesignOptions, fitted: EmpiricalErrorModel | None = None) -> Result:
    """``fitted`` is the model of these options, if the caller has it already."""
    table = read_network(options)
    area = find_area(options, table, GRID_POINTS)
    candidates = _candidates(options, table, area) if options.add else None
    model = fitted or error_model(options, table)
    search: dict[str, Any] = {"region": area.points, "seed": options.seed, "progress": True}
    if candidates and options.add:
        design = add_stations(
            model, options.add, candidates.features, classes=candidates.classes, **search
        )
    else:
        design = remove_stations(model, options.remove or 0, **search)
    summary = model.describe_design(design, options.validation) + area.notes
    summary += (candidates.notes if candidates else []) + table.notes + table.ignored
    chosen = design.sites.reset_index(names="id")
    figure = design_maps(
        design.table,
        table.places,
        design.sites,
        adding=bool(options.add),
        lonlat=table.lonlat,
        grid=bool(area.region),
        outline=area.outline,
    )
    parts: list[ResultTable | Chart | File] = [
        ResultTable("design", chosen, "The chosen sites."),
        ResultTable("error_rates", design.table),
        Chart("design", figure, "The error rate, before and after."),
        *geopackages(options, table, design=chosen, design_error_rates=design.table),
    ]
    return Result(list(dict.fromkeys(summary)), parts, preview(chosen))


def _candidates(options: DesignOptions, table: StationTable, area: Area) -> Points:
    if options.candidates:
        sites = read_candidates(options.candidates, table, options)
        note = f"Candidates: the {len(sites.features):,} sites of {options.candidates.name}."
        return replace(sites, notes=[note, *sites.notes_on(options.candidates)])
    region = area.region or default_region(table)
    where = "the region" if area.region else describe(region)
    # The corners of the region's cells: a station on one of its points would score too well.
    grid = grid_table(region, table.place, table.covariates, GRID_POINTS, corners=True)
    return Points(grid, None, [f"Candidates: a grid of {len(grid):,} points over {where}."])

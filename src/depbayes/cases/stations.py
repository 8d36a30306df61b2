"""A case study of stations: the four commands' results, as the sections of a report."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from depbayes.cases.station_config import US_STATES, StationCase
from depbayes.cases.us_states import CREDIT, us_states
from depbayes.errors import InputError
from depbayes.plotting.page import Listing, Picture, Section, shown
from depbayes.plotting.result import File, Result
from depbayes.stations.commands import classify, compare, design, map_errors
from depbayes.stations.commands.common import empirical_model
from depbayes.stations.options import (
    ClassifyOptions,
    CompareOptions,
    DesignOptions,
    ErrorMapOptions,
)
from depbayes.stations.reading.table import read_station_file


def run_station_case(case: StationCase, out: Path) -> list[Section]:
    """Write the tables and figures into the folder ``out``, and return the report's sections."""
    with TemporaryDirectory() as scratch:
        data, about = Path(case.data), [case.about] if case.about else []
        if case.data == US_STATES:
            data = Path(scratch) / "us_states.csv"
            us_states().to_csv(data)
            about.append(CREDIT)
        page = _Page(out)
        sections = [page.section(*result) for result in _results(case, data)]
    return [Section("The stations", about), *sections] if about else sections


def _results(case: StationCase, data: Path) -> Iterator[tuple[str, Result]]:
    given = {"data": data, "jobs": case.jobs or 1}  # The workflow gives a case one core.
    fitted = None
    if not case.plans:
        options = case.options_for(ClassifyOptions, **given)
        table = read_station_file(options, to_classify=True)
        if case.folds != "none":
            yield "Cross-validation", compare.run(case.options_for(CompareOptions, **given))
        if case.rule != "plugin":  # One cross-validation then serves the other three commands.
            fitted = empirical_model(options, table)
        if not table.unlabelled.empty:
            yield "Stations without a class", _renamed(classify.run(options, fitted), map="classes")
    heading = "The error to expect"
    try:
        yield heading, map_errors.run(case.options_for(ErrorMapOptions, **given), fitted)
    except InputError as error:
        if case.plans or case.region or case.at or case.candidates:
            raise
        # The user asked for no particular map, and a network on a line, for example, has none.
        yield heading, Result([f"There is no error map, and so no design. {error}"], [])
        return
    if case.designs:
        result = design.run(case.options_for(DesignOptions, **given), fitted)
        heading = "Which stations to remove" if case.remove else "Where to add stations"
        yield heading, _renamed(result, error_rates="design_error_rates")


def _renamed(result: Result, **names: str) -> Result:
    parts = [replace(part, name=names.get(part.name, part.name)) for part in result.parts]
    return replace(result, parts=parts)


class _Page:
    """The commands repeat one another on the file and the fit; a page says each thing once."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._seen: set[str] = set()

    def section(self, heading: str, result: Result) -> Section:
        text = " ".join(line for line in result.summary if line not in self._seen)
        self._seen.update(result.summary)
        parts: list[str | Listing | Picture] = [text]
        for part in result.parts:
            if isinstance(part, File) or not part.caption:
                part.write(self._out)
            elif part.caption not in self._seen:
                self._seen.add(part.caption)
                parts.append(shown(part, self._out))
        return Section(heading, parts)

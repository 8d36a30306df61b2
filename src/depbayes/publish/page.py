"""The step `report`. Its prose is in each `texts.yaml`; every number and verdict is computed."""

import re
from collections.abc import Iterator, Mapping
from io import StringIO
from pathlib import Path
from typing import Any

import pandas as pd
from ruamel.yaml import YAML

from depbayes.files.atomic import write_text
from depbayes.jobs.plan import Plan
from depbayes.jobs.tasks import ReportTask
from depbayes.jobs.worker import Context
from depbayes.montecarlo.contents import by_scenario, read_texts
from depbayes.montecarlo.contracts import RELATIVE_MSE
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.sweeps import scenario_notes
from depbayes.plotting.names import one_draw_note, with_errors_named
from depbayes.plotting.page import (
    ROWS_LISTED,
    Link,
    Listing,
    Nested,
    Part,
    Picture,
    Section,
    Verbatim,
    render_page,
)
from depbayes.publish.reading import Tables
from depbayes.publish.slice_tables import Summary, slice_table, table_caption
from depbayes.publish.wording import describe_scenario, verdict_columns
from depbayes.studies.registry import load_study


def write_report(context: Context) -> None:
    templates = Path(context.plan.project, "reports", "templates")
    context.uses(templates / "texts.yaml", templates / "page.html")
    report = Report(context.plan, ReportTask(**context.job.task), context.job.inputs, templates)
    sections = [Section(heading, parts) for heading, parts in report.sections() if parts]
    page = render_page(templates, report.title, sections)
    write_text(context.staging / context.job.outputs[0], page)


class Report:
    """It opens with the user's findings, and with the papers' results if it tests their claims."""

    def __init__(self, plan: Plan, task: ReportTask, inputs: list[str], templates: Path) -> None:
        self.plan, self.task, self.tables = plan, task, Tables(inputs)
        self.texts = read_texts(templates / "texts.yaml")
        self.runs = [entry.run.load() for entry in plan.entries]
        self.studies = {job.task["study"]: Tables(job.outputs) for job in plan.jobs_of("aggregate")}
        self.is_users = len(self.tables["findings"]) or self.tables["claims"].empty
        self.title = task.title or self.texts["title" if self.is_users else "papers_title"]
        self._pictures = {file.stem: file for file in map(Path, inputs) if file.suffix == ".png"}
        self._captions = {
            Path(file).stem: text
            for job in plan.jobs_of("figures", "figure")
            for file, text in job.captions.items()
        }
        self._waiting = [(study, spec) for study in task.figures for spec in task.figures[study]]
        self._said = set[str]()

    def sections(self) -> Iterator[tuple[str, list[Part]]]:
        summaries = {
            (study, name): Summary(runs, self.tables, self.task.names[study])
            for study in self.studies
            for name, runs in by_scenario([x for x in self.runs if x.study == study]).items()
        }
        opening: list[Part] = [self.texts["some_failures"]] * bool(len(self.tables["failures"]))
        for (study, name), summary in summaries.items() if self.is_users else ():
            table = summary.table()
            opening += [f"{summary.title}."] * (len(summaries) > 1)
            opening += [*summary.verdicts(), Nested(table, table_caption(table))]
            opening += self._figures(study, scenario=name, measure=RELATIVE_MSE)
        yield "Findings", opening
        for study, tables in self.studies.items():
            if len(tables["claims"]):
                texts = load_study(study).texts
                yield texts.get("paper_heading", "Claims"), list(self._paper(study, tables))
        yield "For the paper", list(self._own_parts())
        if len(self.tables["claims"]) or len(self.tables["findings"]):
            errors = (run.errors for run in self.runs)
            yield "How verdicts are reached", [with_errors_named(self.texts["verdicts"], errors)]
        checks: list[Any] = [
            part
            for name, tables in self.studies.items()
            for part in (
                *load_study(name).remarks(tables),
                *self._figures(name, kind=f"{name}_check"),
            )
        ]
        for study in self.studies:
            yield load_study(study).texts["heading"], list(self._study(study))
            for (its_study, _), summary in summaries.items():
                if its_study == study:
                    yield summary.title, list(self._scenario(summary))
        yield "Failures and warnings", list(self._failures())
        yield "How this was made", list(self._provenance())
        yield "Our self-check", checks

    def _paper(self, name: str, tables: Mapping[str, pd.DataFrame]) -> Iterator[Part]:
        study, claims = load_study(name), tables["claims"]
        yield from study.texts.get("paper", ())
        yield from study.headline(tables)
        shown = claims[["statement"]].join(verdict_columns(claims)).join(claims["scenarios"])
        text = f"{self.texts['claims']} {one_draw_note(claims)}".strip()
        yield Listing(shown.rename(columns=str.capitalize), text)
        yield Verbatim(
            "What each estimate is", "\n\n".join(claims["statement"] + "\n" + claims["contrast"])
        )
        yield from self._figures(name, 1, kind=study.texts.get("main_figure"))

    def _own_parts(self) -> Iterator[Part]:
        for name in self.task.own_figures:
            yield Picture(self._pictures[name], self._captions[name])
        for view in self.task.tables.values():
            table = slice_table(view, self.tables, self.task.names)
            yield Nested(table, f"{view.caption} {table_caption(table)}")
        for job in self.plan.jobs_of("table"):
            ((file, caption),) = job.captions.items()
            table = pd.read_csv(file, dtype=str, keep_default_na=False, skip_blank_lines=False)
            if len(table) > ROWS_LISTED:
                caption += f" The first {ROWS_LISTED} rows of {Path(file).name}."
            yield Listing(table.head(ROWS_LISTED).map(_as_shown), caption)

    def _study(self, study: str) -> Iterator[Part]:
        runs: list[Run] = [run for run in self.runs if run.study == study]
        yield from load_study(study).texts["introduction"]
        settings = pd.DataFrame(map(describe_scenario, by_scenario(runs).values()))
        yield Listing(settings, "The scenarios." + self.texts["swept"] * ("Swept" in settings))
        label = self.task.names[study].method
        if methods := {x: label(x) for run in runs for x in run.methods if label(x) != x}:
            yield Listing(pd.DataFrame(methods.items(), columns=["Method", "In the figures"]))
        if (rows := self.studies[study].get("precision")) is not None:
            met = (rows["reached_se"] <= rows["target_se"]).map({True: "yes", False: "no"})
            yield Listing(rows.drop(columns="study").assign(met=met), self.texts["precision"])
        yield from self._figures(study, scenario=None)

    def _scenario(self, summary: Summary) -> Iterator[Part]:
        run, rows = summary.runs[0], summary.findings
        notes = scenario_notes([(each.setting, each.notes) for each in summary.runs])
        yield from filter(None, [run.scenario.about, " ".join(notes)])
        yield from self._figures(run.study, scenario=run.name)
        if len(rows):
            keys = [key for key in ("setting", "design") if rows[key].nunique() > 1]
            shown = rows[["statement", *keys]].replace("", "any").join(verdict_columns(rows))
            shown = shown.sort_values("statement", kind="stable").rename(columns=str.capitalize)
            text = f"{self._once(self.texts['findings'])} {one_draw_note(rows)}".strip()
            yield Listing(shown, text, folded=len(shown) > 8)

    def _figures(self, study: str, most: int | None = None, **wanted: str | None) -> list[Picture]:
        """Those of this `kind`, or with these `rows`, that the page has not shown yet."""
        found = []
        for pair in [
            (its_study, spec)
            for its_study, spec in self._waiting
            if its_study == study
            and all((spec.rows | {"kind": spec.kind}).get(key) == wanted[key] for key in wanted)
        ][:most]:
            self._waiting.remove(pair)
            shown = "; ".join(
                f"{key.replace('sigma_mode', 'Σ')} {value}"
                for key, value in pair[1].rows.items()
                if value and key != "study" and pair[1].tag
            )
            parts = self._once(self._captions[pair[1].name]), shown and f"Shown: {shown}."
            found.append(Picture(self._pictures[pair[1].name], " ".join(parts).strip()))
        return found

    def _once(self, text: str) -> str:
        is_new = text not in self._said
        self._said.add(text)
        return text * is_new

    def _failures(self) -> Iterator[Part]:
        rows = self.tables["failures"].drop(columns=["study", "unreliable"])
        if rows.empty:
            yield self.texts["no_failures"]
        else:
            yield Listing(rows.loc[:, (rows != "").any()], self.texts["failures"])

    def _provenance(self) -> Iterator[Part]:
        config, versions = self.task.config, self.task.versions
        software = ", ".join(f"{name} {version}" for name, version in versions.items())
        yield self.texts["provenance"].format(seed=config["seed"], versions=software)
        for file, text in self.task.links.items():
            yield Link(file.removeprefix("reports/"), text)
        yaml, stream = YAML(typ="safe", pure=True), StringIO()
        yaml.representer.sort_base_mapping_type_on_output = False
        yaml.dump(config, stream)
        yield Verbatim("The config", stream.getvalue())


def _as_shown(cell: str) -> str | float:
    """Only a long decimal is rounded, so that a name such as 007 stays as it is."""
    if re.fullmatch(r"-?\d+\.\d{5,}(e[+-]\d+)?", cell):
        return float(cell)
    return re.sub(r"^'(?=\s*[=+@-])", "", cell)  # `write_csv` put it before a seeming formula.

"""The step `report`. Its prose is in each `texts.yaml`; every number and verdict is computed."""

import re
from collections.abc import Iterator, Mapping
from io import StringIO
from itertools import chain, groupby, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd
from ruamel.yaml import YAML

from depbayes.files.atomic import write_text
from depbayes.jobs.paths import VERDICTS
from depbayes.jobs.plan import ALL, Job, Plan
from depbayes.jobs.tasks import FiguresTask, LatexTask, ReportTask
from depbayes.jobs.worker import Context
from depbayes.montecarlo.contents import read_texts
from depbayes.montecarlo.contracts import RELATIVE_MSE
from depbayes.montecarlo.study import FigureSpec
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
from depbayes.publish.slice_tables import Summary, slice_table, summaries_of
from depbayes.publish.wording import claim_sentences, describe_scenario, verdict_columns
from depbayes.studies.registry import load_study


def write_report(context: Context) -> None:
    templates = Path(context.plan.project, "reports", "templates")
    context.uses(templates / "texts.yaml", templates / "page.html")
    report = Report(context.plan, context.job, read_texts(templates / "texts.yaml"))
    sections = [Section(heading, parts) for heading, parts in report.sections() if parts]
    page = render_page(templates, report.title, sections)
    write_text(context.staging / context.job.outputs[0], page)
    write_text(context.staging / VERDICTS, "\n".join(report.verdicts()))


class Report:
    """It opens with the user's findings, and with the papers' results if it tests their claims."""

    def __init__(self, plan: Plan, job: Job, texts: Mapping[str, Any]) -> None:
        self.plan, self.task, self.texts = plan, ReportTask(**job.task), texts
        self.latex, self.tables = LatexTask(**plan.jobs[f"latex/{ALL}"].task), Tables(job.inputs)
        self.studies = {x.task["study"]: Tables(x.outputs) for x in plan.jobs_of("aggregate")}
        self.paper = self.task.config.get("paper", {})
        self.is_users = len(self.tables["findings"]) or self.tables["claims"].empty
        self.title = self.paper.get("title") or texts["title" if self.is_users else "papers_title"]
        self._pictures = {Path(x).stem: Path(x) for x in job.inputs if x.endswith(".png")}
        tasks = [FiguresTask(**x.task) for x in plan.jobs_of("figures")]
        turns = zip_longest(*([(x.study, spec) for spec in x.figures] for x in tasks))
        self._waiting = list(filter(None, chain(*turns)))  # Jobs took the figures in turns.
        self._said = set[str]()
        self.runs = [entry.run.load() for entry in plan.entries]
        self.summaries = summaries_of(self.runs, self.tables, self.latex.names)

    def verdicts(self) -> Iterator[str]:
        for summary in self.summaries:
            name = summary.runs[0].name
            yield from (name + line.removeprefix("Finding") for line in summary.verdicts())
        yield from claim_sentences(self.tables["claims"])

    def sections(self) -> Iterator[tuple[str, list[Any]]]:
        runs, summaries = self.runs, self.summaries
        opening: list[Part] = [self.texts["some_failures"]] * bool(len(self.tables["failures"]))
        for summary in summaries if self.is_users else ():
            opening += summary.parts(is_alone=len(summaries) == 1)
            opening += self._figures(
                summary.runs[0].study, scenario=summary.runs[0].name, measure=RELATIVE_MSE
            )
        yield "Findings", opening
        checks: list[Part] = []
        for name, tables in self.studies.items():
            if len(tables["claims"]):
                yield load_study(name).texts.get("paper_heading", "Claims"), [*self._paper(name)]
            checks += [
                *load_study(name).remarks(tables),
                *self._figures(name, kind=f"{name}_check"),
            ]
        yield "For the paper", list(self._own_parts())
        if len(self.tables["claims"]) or len(self.tables["findings"]):
            errors = (run.errors for run in runs)
            yield "How verdicts are reached", [with_errors_named(self.texts["verdicts"], errors)]
        for study, its in groupby(summaries, lambda summary: summary.runs[0].study):
            own = list(its)
            yield load_study(study).texts["heading"], list(self._study(study, own))
            yield from ((summary.title, list(self._scenario(summary))) for summary in own)
        rows = self.tables["failures"].drop(columns=["study", "unreliable"])
        listed = Listing(rows.loc[:, (rows != "").any()], self.texts["failures"])
        yield "Failures and warnings", [listed if len(rows) else self.texts["no_failures"]]
        yield "How this was made", list(self._provenance())
        yield "Our self-check", checks

    def _paper(self, name: str) -> Iterator[Part]:
        study, claims = load_study(name), self.studies[name]["claims"]
        yield from study.texts.get("paper", ())
        yield from study.headline(self.studies[name])
        shown = claims[["statement"]].join(verdict_columns(claims)).join(claims["scenarios"])
        text = f"{self._once(self.texts['claims'])} {one_draw_note(claims)}".strip()
        yield Listing(shown.rename(columns=str.capitalize), text)
        yield Verbatim(
            "What each estimate is", "\n\n".join(claims["statement"] + "\n" + claims["contrast"])
        )
        yield from self._figures(name, 1, kind=study.texts.get("main_figure"))

    def _own_parts(self) -> Iterator[Part]:
        for job in self.plan.jobs_of("figures", "figure"):
            captions = {Path(file).stem: text for file, text in job.captions.items()}
            for name in filter(self.paper.get("figures", ()).__contains__, captions):
                yield Picture(self._pictures[name], captions[name])
        for view in (view for view in self.latex.tables.values() if not view.matches):
            yield Nested(slice_table(view, self.tables, self.latex.names), view.caption)
        for job in self.plan.jobs_of("table"):
            ((file, caption),) = job.captions.items()
            table = pd.read_csv(file, dtype=str, keep_default_na=False, skip_blank_lines=False)
            if len(table) > ROWS_LISTED:
                caption += f" The first {ROWS_LISTED} rows of {Path(file).name}."
            yield Listing(table.head(ROWS_LISTED).map(_as_shown), caption)

    def _study(self, study: str, summaries: list[Summary]) -> Iterator[Part]:
        yield from load_study(study).texts["introduction"]
        settings = pd.DataFrame(describe_scenario(summary.runs) for summary in summaries)
        yield Listing(settings, "The scenarios." + self.texts["swept"] * ("Swept" in settings))
        label, running = self.latex.names[study].method, self.studies[study]["measures"]["method"]
        if methods := {name: label(name) for name in running if label(name) != name}:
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
        found = [
            spec
            for its_study, spec in self._waiting
            if its_study == study
            and wanted.items() <= ({"scenario": None, "kind": spec.kind} | spec.rows).items()
        ][:most]
        self._waiting = [pair for pair in self._waiting if pair[1] not in found]
        return [
            Picture(self._pictures[x.name], f"{self._once(x.caption)} {_shown(x)}") for x in found
        ]

    def _once(self, text: str) -> str:
        is_new = text not in self._said
        self._said.add(text)
        return text * is_new

    def _provenance(self) -> Iterator[Part]:
        config, versions = self.task.config, self.task.versions
        software = ", ".join(f"{name} {version}" for name, version in versions.items())
        yield self.texts["provenance"].format(seed=config["seed"], versions=software)
        tables = (x.captions.items() for x in self.plan.jobs_of("aggregate", "join", "table"))
        for file, text in chain(self.task.links.items(), *tables):
            if Path(file).stem != "claims" or len(self.tables["claims"]):
                yield Link(file.removeprefix("reports/"), text)
        yaml, stream = YAML(typ="safe", pure=True), StringIO()
        yaml.representer.sort_base_mapping_type_on_output = False
        yaml.dump(config, stream)
        yield Verbatim("The config", stream.getvalue())


def _shown(spec: FigureSpec) -> str:
    """What tells it from the others of its kind."""
    parts = (f"{key} {x}" for key, x in spec.rows.items() if x and key != "study")
    return f"Shown: {'; '.join(parts).replace('sigma_mode', 'Σ')}." * bool(spec.tag)


def _as_shown(cell: str) -> str | float:
    """Only a long decimal is rounded, so that a name such as 007 stays as it is."""
    if re.fullmatch(r"-?\d+\.\d{5,}(e[+-]\d+)?", cell):
        return float(cell)
    return re.sub(r"^'(?=\s*[=+@-])", "", cell)  # `write_csv` put it before a seeming formula.

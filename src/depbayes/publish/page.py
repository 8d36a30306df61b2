"""The step `report`. Its prose is in each `texts.yaml`; every number and verdict is computed."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Any

import pandas as pd
from ruamel.yaml import YAML

from depbayes.files.atomic import write_text
from depbayes.jobs.plan import Plan
from depbayes.jobs.tasks import ReportTask
from depbayes.jobs.worker import Context
from depbayes.montecarlo.contents import by_scenario, caption, read_texts
from depbayes.montecarlo.run import Run
from depbayes.montecarlo.study import FigureSpec, Study
from depbayes.montecarlo.sweeps import scenario_notes, setting_label
from depbayes.plotting.names import Names, one_draw_note, with_errors_named
from depbayes.plotting.page import (
    ROWS_LISTED,
    Link,
    Listing,
    Picture,
    Section,
    Verbatim,
    render_page,
)
from depbayes.publish.reading import Tables, matching
from depbayes.publish.wording import describe_scenario, sentences, verdict_columns, worded_findings
from depbayes.studies.registry import load_study

Part = str | Picture | Listing | Verbatim | Link


def write_report(context: Context) -> None:
    plan, task = context.plan, ReportTask(**context.job.task)
    templates = Path(plan.project, "reports", "templates")
    context.uses(templates / "texts.yaml", templates / "page.html")
    pictures = {file.stem: file for file in map(Path, context.job.inputs) if file.suffix == ".png"}
    texts = read_texts(templates / "texts.yaml")
    report = Report(Tables(context.job.inputs), pictures, texts, task.names)
    runs = [entry.run.load() for entry in plan.entries]
    sections = [Section("Claims", list(report.claims(runs)))]
    if parts := list(_own_parts(plan, pictures, task.links)):
        sections.append(Section("For the paper", parts))
    for name, specs in task.figures.items():
        own = [run for run in runs if run.study == name]
        sections += report.study(load_study(name), own, specs)
    sections.append(Section("Failures and warnings", list(report.failures())))
    provenance = report.provenance(task.config, task.versions)
    sections.append(Section("How this was made", list(provenance)))
    page = render_page(templates, texts["title"], sections)
    write_text(context.staging / context.job.outputs[0], page)


def _own_parts(plan: Plan, pictures: Mapping[str, Path], links: dict[str, str]) -> Iterator[Part]:
    """The manuscript, and the user's own figures and tables."""
    for file, text in links.items():
        yield Link(Path(file).name, text)
    for job in plan.jobs_of("figure"):
        yield Picture(pictures[job.name], *set(job.captions.values()))
    for job in plan.jobs_of("table"):
        ((file, caption),) = job.captions.items()
        table = pd.read_csv(file, dtype=str, keep_default_na=False, skip_blank_lines=False)
        if len(table) > ROWS_LISTED:
            caption += f" The first {ROWS_LISTED} rows of {Path(file).name}."
        yield Listing(table.head(ROWS_LISTED).map(_as_shown), caption)


def _as_shown(cell: str) -> str | float:
    """Only a long decimal is rounded, so that a name such as 007 stays as it is."""
    if re.fullmatch(r"-?\d+\.\d{5,}(e[+-]\d+)?", cell):
        return float(cell)
    return re.sub(r"^'(?=\s*[=+@-])", "", cell)  # `write_csv` put it before a seeming formula.


@dataclass(frozen=True)
class Report:
    tables: Mapping[str, pd.DataFrame]
    pictures: Mapping[str, Path]
    texts: Mapping[str, Any]
    names: Mapping[str, Names]

    def claims(self, runs: list[Run]) -> Iterator[Part]:
        for paragraph in self.texts["opening"]:
            yield with_errors_named(paragraph, (run.errors for run in runs))
        if len(self.tables["failures"]):
            yield self.texts["some_failures"]
        claims = self.tables["claims"]
        if len(claims):
            shown = claims[["statement", "contrast", "scenarios"]].join(verdict_columns(claims))
            order = ["statement", "verdict", *shown.columns.drop(["statement", "verdict"])]
            text = f"{self.texts['claims']} {one_draw_note(claims)}".strip()
            yield Listing(shown[order].rename(columns=str.capitalize), text)
        yield self.texts["untested"]

    def study(self, study: Study, runs: list[Run], specs: list[FigureSpec]) -> Iterator[Section]:
        text, scenarios = study.texts, by_scenario(runs)
        pictures = [
            (spec.rows.get("scenario"), self._picture(spec, caption(text, spec, runs)))
            for spec in specs
            if spec.name in self.pictures
        ]
        settings = pd.DataFrame(map(describe_scenario, scenarios.values()))
        parts: list[Part] = [*text["introduction"], Listing(settings, self.texts["scenarios"])]
        names, running = self.names[runs[0].study], {name for run in runs for name in run.methods}
        methods = [(name, label) for name, label in names.methods.items() if name in running]
        parts.append(Listing(pd.DataFrame(methods, columns=["Method", "In the figures"])))
        parts += self._precision(runs[0].study)
        parts += [picture for scenario, picture in pictures if scenario is None]
        yield Section(text["heading"], [*parts, *study.remarks(self.tables)])
        findings = worded_findings(self.tables, runs[0].study, names)
        for name, (first, *others) in scenarios.items():
            notes = " ".join(scenario_notes([(run.setting, run.notes) for run in (first, *others)]))
            own = [picture for scenario, picture in pictures if scenario == name]
            if parts := [*filter(None, [notes]), *own, *self._findings(findings, [first, *others])]:
                about = first.scenario.about
                yield Section(names.scenarios[name], [about, *parts] if about else parts)

    def failures(self) -> Iterator[Part]:
        rows = self.tables["failures"].drop(columns=["study", "unreliable"])
        if rows.empty:
            yield self.texts["no_failures"]
        else:
            yield Listing(rows.loc[:, (rows != "").any()], self.texts["failures"])

    def provenance(self, config: dict[str, Any], versions: dict[str, str]) -> Iterator[Part]:
        software = ", ".join(f"{name} {version}" for name, version in versions.items())
        yield self.texts["provenance"].format(seed=config["seed"], versions=software)
        yaml, text = YAML(typ="safe", pure=True), StringIO()
        yaml.representer.sort_base_mapping_type_on_output = False
        yaml.dump(config, text)
        yield Verbatim("The config", text.getvalue())

    def _picture(self, spec: FigureSpec, text: str) -> Picture:
        shown = "; ".join(
            f"{key.replace('sigma_mode', 'Σ')} {value}"
            for key, value in spec.rows.items()
            if value and key != "study"
        )
        draws = one_draw_note(matching(self.tables[spec.tables[0]], spec.rows))
        parts = text, shown and f"Shown: {shown}.", draws
        return Picture(self.pictures[spec.name], " ".join(filter(None, parts)))

    def _precision(self, study: str) -> Iterator[Part]:
        if "precision" in self.tables and len(
            rows := matching(self.tables["precision"], {"study": study})
        ):
            met = (rows["reached_se"] <= rows["target_se"]).map({True: "yes", False: "no"})
            yield Listing(rows.drop(columns="study").assign(met=met), self.texts["precision"])

    def _findings(self, findings: pd.DataFrame, runs: list[Run]) -> Iterator[Part]:
        run, names = runs[0], self.names[runs[0].study]
        rows = matching(findings, {"scenario": run.name})
        if len(rows):
            settings = [names.values(setting_label(each.setting)).items() for each in runs]
            partial = [
                str(statement)
                for statement, judged in rows.groupby("statement")["setting"]
                for parts in [[names.values(label).items() for label in judged]]
                if not all(any(part <= whole for part in parts) for whole in settings)
            ]
            labelled = rows.assign(setting=rows["setting"].map(names.setting))
            yield from sentences(labelled, swept=bool(run.setting), partial=partial)
            keys = [key for key in ("setting", "design") if rows[key].nunique() > 1]
            shown = rows[["statement", *keys]].replace("", "any").join(verdict_columns(rows))
            shown = shown.sort_values("statement", kind="stable").rename(columns=str.capitalize)
            text = f"{self.texts['findings']} {one_draw_note(rows)}".strip()
            yield Listing(shown, text, folded=len(shown) > 8)

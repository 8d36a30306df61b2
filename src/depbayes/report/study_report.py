"""The report of a run. Its prose is in `texts.yaml`; every number and verdict is computed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from depbayes.report.contents import Exhibit, exhibits
from depbayes.report.page import Listing, Picture, Section, Verbatim, render_page
from depbayes.report.wording import describe_run, sentences, verdict_columns
from depbayes.studies.plan import Entry, Plan

Part = str | Picture | Listing | Verbatim


@dataclass(frozen=True)
class StudyReport:
    plan: Plan
    tables: dict[str, pd.DataFrame]
    figures: Path
    templates: Path

    @cached_property
    def texts(self) -> Any:
        return YAML(typ="safe").load(self.templates / "texts.yaml")

    def render(self) -> str:
        sections = [Section("Claims", list(self._claims()))]
        for study in self.plan.studies:
            sections += self._study(study)
        sections.append(Section("Failures", list(self._failures())))
        sections.append(Section("How this was made", list(self._provenance())))
        return render_page(self.templates, self.texts["title"], sections)

    def _claims(self) -> Iterator[Part]:
        yield from self.texts["opening"]
        if len(self._failed):
            yield self.texts["some_failures"]
        claims = self.tables["claims"]
        if len(claims):
            shown = claims[["statement", "contrast", "scenarios"]].join(verdict_columns(claims))
            order = ["statement", "verdict", *shown.columns.drop(["statement", "verdict"])]
            yield Listing(shown[order].rename(columns=str.capitalize), self.texts["claims"])
        if len(claims) < 5:
            yield self.texts["untested"]

    def _study(self, study: str) -> Iterator[Section]:
        text, planned = self.texts[study], exhibits(self.plan, study)
        scenarios = self.plan.scenarios(study)
        settings = pd.DataFrame([describe_run(entries) for entries in scenarios.values()])
        parts: list[Part] = [*text["introduction"], Listing(settings, text["scenarios"])]
        parts += [self._picture(each) for each in planned if "scenario" not in each.rows]
        if study == "sgts":
            parts += self._brute_force()
        yield Section(text["heading"], parts)
        for name, entries in scenarios.items():
            own = [self._picture(each) for each in planned if each.rows.get("scenario") == name]
            if parts := [*own, *self._findings(entries)]:
                about = entries[0].run.scenario.about
                yield Section(f"Scenario {name}", [about, *parts] if about else parts)

    def _picture(self, exhibit: Exhibit) -> Picture:
        shown = "; ".join(
            f"{key.replace('sigma_mode', 'Σ')} {value}"
            for key, value in exhibit.rows.items()
            if value
        )
        caption = self.texts["captions"][exhibit.kind] + (f" Shown: {shown}." if shown else "")
        return Picture(self.figures / f"{exhibit.name}.png", caption)

    def _findings(self, entries: list[Entry]) -> Iterator[Part]:
        run, rows = entries[0].run, self.tables["findings"]
        rows = rows[(rows["study"] == run.study) & (rows["scenario"] == run.name)]
        if len(rows):
            yield from sentences(rows)
            keys = [key for key in ("setting", "design") if rows[key].nunique() > 1]
            shown = rows[["statement", *keys]].join(verdict_columns(rows))
            shown = shown.sort_values("statement", kind="stable").rename(columns=str.capitalize)
            yield Listing(shown, self.texts["findings"], folded=len(shown) > 8)

    def _brute_force(self) -> Iterator[Part]:
        rows = self.tables["sgts_methods"].query("method == 'plugin'")
        se = np.hypot(rows["error_se"], rows["eer_se"])
        scores = ((rows["error"] - rows["eer"]).abs() / se).dropna()
        if len(scores):
            inside = int((scores <= 1.96).sum())
            yield self.texts["brute_force"].format(
                count=len(scores), inside=inside, worst=scores.max()
            )

    @cached_property
    def _failed(self) -> pd.DataFrame:
        rows = pd.concat(self.tables[f"{study}_averages"] for study in self.plan.studies)
        return rows[rows["failures"] > 0]

    def _failures(self) -> Iterator[Part]:
        if self._failed.empty:
            yield self.texts["no_failures"]
            return
        keys = ["scenario", "setting", "design", "sigma_mode", "method", "failures", "replicates"]
        shown = self._failed.filter([*keys, "first_error"]).rename(
            columns={"replicates": "successes"}
        )
        yield Listing(shown, self.texts["failures"])

    def _provenance(self) -> Iterator[Part]:
        config = self.plan.config
        versions = ", ".join(f"{name} {version}" for name, version in self.plan.versions.items())
        yield self.texts["provenance"].format(seed=config.seed, versions=versions)
        yaml, text = YAML(typ="safe", pure=True), StringIO()
        yaml.representer.sort_base_mapping_type_on_output = False
        given = config.model_dump(mode="json", exclude={"cases"}, exclude_unset=True)
        yaml.dump({"seed": config.seed} | given, text)
        yield Verbatim("The config", text.getvalue())

"""Which tables and figures a plan yields. The workflow declares its outputs from here."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from depbayes.studies.plan import Entry, Plan
from depbayes.studies.sgts.run import SgtsRun

VERDICT_TABLES = ["claims", "findings"]


@dataclass(frozen=True)
class Exhibit:
    """A figure: its kind, which picks the plot and the caption, and the rows that it shows."""

    kind: str
    tag: str = ""
    rows: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.kind}.{self.tag}" if self.tag else self.kind


def table_names(plan: Plan, study: str) -> list[str]:
    if study == "regression":
        return ["regression_mse", "regression_averages"]
    names = ["sgts_designs", "sgts_error_rates", "sgts_methods", "sgts_averages"]
    names += ["sgts_ranking"] * any(map(_has_map, plan.of(study)))
    return names + ["sgts_curves"] * bool(plan.curves)


def exhibits(plan: Plan, study: str) -> list[Exhibit]:
    return list(_regression(plan) if study == "regression" else _sgts(plan))


def _regression(plan: Plan) -> Iterator[Exhibit]:
    if plain := [entry for entry in plan.of("regression") if not entry.setting]:
        yield Exhibit("regression_mse", rows={"setting": ""})
        if any(len(entry.run.methods(mode)) > 1 for entry in plain for mode in entry.modes):
            yield Exhibit("regression_differences", rows={"setting": ""})
    for name, entries in plan.scenarios("regression").items():
        if entries[0].setting:
            yield Exhibit("regression_sweep", name, {"scenario": name})


def _sgts(plan: Plan) -> Iterator[Exhibit]:
    if any("plugin" in entry.run.scenario.methods for entry in plan.of("sgts")):
        yield Exhibit("sgts_check")
    for name, entries in plan.scenarios("sgts").items():
        first, rows = entries[0], {"scenario": name}
        labels = dict.fromkeys(entry.label for entry in entries if _has_map(entry))
        for number, label in enumerate(labels, start=1):
            tag = f"{name}.{number}" if label else name
            yield from _maps([entry for entry in entries if entry.label == label], tag)
        if name in plan.curves:
            for kind in ("sgts_curves", "sgts_autocorrelation", "sgts_validity"):
                yield Exhibit(kind, name, rows)
        if first.setting:
            yield Exhibit("sgts_sweep", name, rows)
        elif {*first.run.scenario.methods, *first.run.scenario.own_methods} - {"plugin", "bayes"}:
            yield Exhibit("sgts_methods", name, rows)
        if any(entry.run.has("plugin", "ar") for entry in entries):
            yield Exhibit("sgts_approximation", name, rows)


def _maps(designs: list[Entry], tag: str) -> Iterator[Exhibit]:
    rows = {"scenario": designs[0].run.name, "setting": designs[0].label}
    yield Exhibit("sgts_rates", tag, rows | {"design": designs[0].run.design})
    if len(designs) > 1:
        for mode in designs[0].modes:
            yield Exhibit("sgts_maps", f"{tag}.{mode}", rows | {"sigma_mode": mode})
        yield Exhibit("sgts_ranking", tag, rows)


def _has_map(entry: Entry) -> bool:
    return isinstance(entry.run, SgtsRun) and entry.run.scenario.grid > 0

"""The config's section `paper`. No job that computes a number loads it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from depbayes.errors import InputError
from depbayes.montecarlo.config import Distinct, Name, OwnCall, one_of, or_its_call
from depbayes.montecarlo.run import Run
from depbayes.options import FileName, Model, config_key, unknown
from depbayes.plotting.names import Names

_IN_AN_INCH = {"in": 1, "mm": 25.4, "cm": 2.54, "pt": 72.27, "bp": 72}
_NARROWEST, _WIDEST = 2.5, 20  # inches
_LONGEST_LABEL = 120


def _inches(width: Any) -> float:
    match = re.fullmatch(rf"\s*(\d+\.?\d*|\.\d+)\s*({'|'.join(_IN_AN_INCH)})\s*", str(width))
    if not match:
        raise ValueError(
            f"must be a number and a unit, such as 3.5in, 88mm, 8.8cm or 252pt, not {width!r}"
        )
    inches = float(match[1]) / _IN_AN_INCH[match[2]]
    if not _NARROWEST <= inches <= _WIDEST:
        raise ValueError(f"must be between {_NARROWEST}in and {_WIDEST}in, not {width}")
    return inches


def _checked_width(width: Any) -> Any:
    _inches(width)
    return width


def _on_one_line(label: str) -> str:
    label = " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", label).split())
    if not 0 < len(label) <= _LONGEST_LABEL:
        raise ValueError(f"a label has from 1 to {_LONGEST_LABEL} characters")
    return label


Text = Annotated[str, BeforeValidator(lambda x: str(x) if type(x) in (int, float) else x)]
Labelled = dict[Text, Annotated[Text, AfterValidator(_on_one_line)]]


class Labels(Model):
    """What figures and LaTeX tables show in place of a name. `STUDY.NAME`, such as `sgts.plugin`,
    labels it in that study alone. A label is plain text. The CSV files keep the names.
    """

    methods: Labelled = {}
    """By default, the papers' own names."""
    scenarios: Labelled = {}
    """By default, `Scenario NAME`."""
    measures: Labelled = {}
    """The measures, and the losses `risk`, `mse`, `error` and `test_error`."""
    estimands: Labelled = {}
    """The names in the truth that a process returns."""
    swept: Labelled = {}
    """The keys of sweeps, such as `prior.shift`."""


class OwnOutput(OwnCall):
    """A figure or a table of your own has this key as well."""

    caption: str = ""
    """For the report."""


OwnOutputs = dict[Name, Annotated[OwnOutput, or_its_call(OwnOutput)]]


class Paper(Model):
    """The figures, the LaTeX tables and the manuscript. A change here simulates nothing."""

    width: Annotated[str, BeforeValidator(_checked_width)] = "7.2in"
    """Of every figure, from 2.5in to 20in. The units are `in`, `mm`, `cm`, and TeX's `pt` and
    `bp`."""
    style: FileName | None = None
    """A matplotlib style file. The path is relative to the config file."""
    labels: Labels = Labels()
    """Names for the reader."""
    formats: Annotated[list[str], one_of("pdf", "png", "svg", "tiff"), Distinct] = ["pdf", "png"]
    """Any of `pdf`, `png`, `svg` and `tiff`."""
    figures: OwnOutputs = {}
    """Your figures, by name: `function(results, figure)` draws on a Matplotlib figure."""
    tables: OwnOutputs = {}
    """Your tables, by name: `function(results)` returns a DataFrame."""
    manuscript: FileName | list[FileName] | None = None
    """A LaTeX file, which becomes `reports/manuscript.pdf` if latexmk is installed. In a list, each
    further file becomes `reports/NAME.pdf`. Paths are relative to the config file."""

    @property
    def inches(self) -> float:
        return _inches(self.width)

    def check(self, home: Path, *, has_studies: bool) -> None:
        """Refuse files that are not there. ``home`` holds the config."""
        for kind, outputs in (("figures", self.figures), ("tables", self.tables)):
            if outputs and not has_studies:
                raise InputError(
                    f"paper.{kind}: they show a study's results, and there is no study"
                )
            for name, own in outputs.items():
                for path in (home / each for each in own.inputs or ()):
                    if not path.exists():
                        key = f"paper.{kind}.{name}.inputs"
                        raise InputError(f"{key}: there is no file or folder {path}")
        if self.style is not None:
            from depbayes.plotting.style import read_style  # Matplotlib is slow to load.

            with config_key("paper.style"):
                read_style(home / self.style)

    def names(self, studies: Mapping[str, Sequence[Run]]) -> dict[str, Names]:
        """Each study's labels: ours, where the config has none."""
        found = {study: _default_names(runs) for study, runs in studies.items()}
        for kind, given in self.labels:
            usual = {study: getattr(names, kind) for study, names in found.items()}
            plain = [name for labels in usual.values() for name in labels]
            qualified = [f"{study}.{name}" for study, labels in usual.items() for name in labels]
            if strangers := [name for name in given if name not in (*plain, *qualified)]:
                advice = unknown("name", strangers[0], list(dict.fromkeys(plain)))
                raise InputError(
                    f"paper.labels.{kind}: "
                    + (advice if plain else f"the config has no '{strangers[0]}'; remove it")
                )
            for study, labels in usual.items():
                for name in labels:
                    labels[name] = given.get(f"{study}.{name}", given.get(name, labels[name]))
        return found


def _default_names(runs: Sequence[Run]) -> Names:
    """Built-in methods come first, whether they run or not, so that each always looks the same."""
    study = runs[0]
    own_methods = sorted({name for run in runs for name in run.scenario.own_methods})
    measures = {name: measure.label for name, measure in study.MEASURES.items()}
    return Names(
        {name: method.label for name, method in study.METHODS.items()}
        | {name: name for name in own_methods},
        {run.name: f"Scenario {run.name}" for run in runs},
        {**study.LOSSES, **measures}
        | {name: label for run in runs for name, label in run.measure_labels.items()},
        {key: key for run in runs for key in run.setting},
        {name: name for run in runs for name in run.estimands if name},
    )

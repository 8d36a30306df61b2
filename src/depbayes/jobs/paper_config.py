"""The config's section `paper`. No job that computes a number loads it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from depbayes.errors import InputError
from depbayes.montecarlo.config import Distinct, Name, OwnCall, one_of
from depbayes.montecarlo.contents import default_names
from depbayes.montecarlo.run import Run
from depbayes.options import FileName, Model, config_key, unknown
from depbayes.plotting.names import Names, short_keys
from depbayes.plotting.slices import PlotSlice, Slice
from depbayes.studies.registry import load_study

_IN_AN_INCH = {"in": 1, "mm": 25.4, "cm": 2.54, "pt": 72.27, "bp": 72}
_NARROWEST, _WIDEST = 2.5, 20  # inches
_LONGEST_LABEL = 200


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
Label = Annotated[Text, AfterValidator(_on_one_line)]
Labelled = dict[Text, Label]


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
    """The keys of sweeps, such as `prior.shift` or `shift`; and `n`, or another factor."""

    def names(self, studies: Mapping[str, Sequence[Run]]) -> dict[str, Names]:
        """Each study's labels: ours, where the config has none."""
        found = {name: default_names(load_study(name), runs) for name, runs in studies.items()}
        for kind, given in self:
            known = dict[str, None]()
            for study, names in found.items():
                for labels in [getattr(names, kind), *[names.factors] * (kind == "swept")]:
                    for name, short in short_keys(labels).items():
                        ways = f"{study}.{name}", name, short  # The most specific comes first.
                        known |= dict.fromkeys(ways)
                        labels[name] = next(filter(None, map(given.get, ways)), labels[name])
            for stranger in (name for name in given if name not in known):
                plain = [name for name in known if name.partition(".")[0] not in found]
                advice = (
                    unknown("name", stranger, plain)
                    if plain
                    else "the config has none; remove them"
                )
                raise InputError(f"paper.labels.{kind}: {advice}")
        return found


class OwnOutput(OwnCall):
    """A figure or a table of your own has this key as well."""

    caption: str = ""
    """For the report."""


def _call_or(model: type[Slice]) -> BeforeValidator:
    """A function of the user's, or else a slice."""

    def validate(given: Any) -> Any:
        given = {"call": given} if isinstance(given, str) else given
        is_call = isinstance(given, dict) and "call" in given
        return (OwnOutput if is_call else model).model_validate(given)

    return BeforeValidator(validate, json_schema_input_type=model | OwnOutput | str)


class Paper(Model):
    """The figures, the LaTeX tables and the manuscript. A change here simulates nothing."""

    title: Label | None = None
    """Of the report."""
    width: Annotated[str, BeforeValidator(_checked_width)] = "7.2in"
    """Of every figure, from 2.5in to 20in. The units are `in`, `mm`, `cm`, and TeX's `pt` and
    `bp`."""
    style: FileName | None = None
    """A matplotlib style file. The path is relative to the config file."""
    labels: Labels = Labels()
    """Names for the reader."""
    formats: Annotated[list[str], one_of("pdf", "png", "svg", "tiff"), Distinct] = ["pdf", "png"]
    """Any of `pdf`, `png`, `svg` and `tiff`."""
    figures: dict[Name, Annotated[PlotSlice | OwnOutput, _call_or(PlotSlice)]] = {}
    """Your figures, by name: each a slice of the measures, or a `function(results, figure)`."""
    tables: dict[Name, Annotated[Slice | OwnOutput, _call_or(Slice)]] = {}
    """Your tables, by name: each a slice, or a `function(results)` that returns a DataFrame."""
    manuscript: FileName | list[FileName] | None = None
    """A LaTeX file, which becomes `reports/manuscript.pdf` if latexmk is installed. In a list, each
    further file becomes `reports/NAME.pdf`. Paths are relative to the config file."""

    @property
    def inches(self) -> float:
        return _inches(self.width)

    def calls(self) -> Iterator[tuple[str, str, OwnOutput]]:
        """The user's functions, each with its rule and name."""
        for rule, outputs in (("figure", self.figures), ("table", self.tables)):
            yield from ((rule, name, x) for name, x in outputs.items() if isinstance(x, OwnOutput))

    def check(self, home: Path, *, has_studies: bool) -> None:
        """Refuse files that are not there. ``home`` holds the config."""
        if (self.figures or self.tables) and not has_studies:
            raise InputError("paper: figures and tables show a study's results, and there is none")
        for rule, name, own in self.calls():
            for path in (home / each for each in own.inputs or ()):
                if not path.exists():
                    key = f"paper.{rule}s.{name}.inputs"
                    raise InputError(f"{key}: there is no file or folder {path}")
        if self.style is not None:
            from depbayes.plotting.style import read_style  # Matplotlib is slow to load.

            with config_key("paper.style"):
                read_style(home / self.style)

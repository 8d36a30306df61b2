"""Estimates as a reader sees them, and the macro that lets a manuscript quote each by its key."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from depbayes.montecarlo.contracts import Row
from depbayes.plotting.names import SOME_FAILED, UNRELIABLE, Names
from depbayes.plotting.slices import View, matching, tidy
from depbayes.publish.latex import plain, rounded, rounded_interval, superscript
from depbayes.publish.wording import records

_FIELDS = ("estimate", "se", "lower", "upper", "verdict")

_MACRO = r"""% Written by depbayes. Quote a number as \depbayes{KEY}, or as \depbayes[FIELD]{KEY},
% where FIELD is se, lower, upper or verdict. The keys are listed in keys.txt.
\begingroup
\makeatletter
\long\gdef\depbayes@field@estimate#1#2#3#4#5{#1}
\long\gdef\depbayes@field@se#1#2#3#4#5{#2}
\long\gdef\depbayes@field@lower#1#2#3#4#5{#3}
\long\gdef\depbayes@field@upper#1#2#3#4#5{#4}
\long\gdef\depbayes@field@verdict#1#2#3#4#5{#5}
% Reading from the terminal in batch mode ends the run, so that no PDF has a gap in it.
\gdef\depbayes@stop#1{%
  \PackageError{depbayes}{#1}{The keys are listed in keys.txt.}\batchmode\read-1 to\depbayes@end}
\gdef\depbayes@none{\depbayes@stop{The key `\depbayes@key' has no \depbayes@field}}
\protected\gdef\depbayes{\@ifnextchar[\depbayes@quote{\depbayes@quote[estimate]}}
\gdef\depbayes@quote[#1]#2{\begingroup
  \edef\depbayes@key{\detokenize{#2}}\edef\depbayes@field{\detokenize{#1}}%
  \ifcsname depbayes@@\depbayes@key\endcsname\else
    \depbayes@stop{Unknown key `\depbayes@key'}\fi
  \ifcsname depbayes@field@\depbayes@field\endcsname\else\depbayes@none\fi
  \expandafter\let\expandafter\depbayes@row\csname depbayes@@\depbayes@key\endcsname
  \csname depbayes@field@\depbayes@field\expandafter\endcsname\depbayes@row
  \endgroup}
\def\set#1{\expandafter\gdef\csname depbayes@@\detokenize{#1}\endcsname}
"""


@dataclass(frozen=True, repr=False)
class Estimate:
    """A number, which a formula gives if ``se`` is None, with any verdict that rests on it."""

    value: float
    se: float | None
    marks: str = ""
    interval: tuple[float, float] = (math.nan, math.nan)
    verdict: str = ""

    @classmethod
    def of(cls, row: Row) -> "Estimate":
        """From a row of `claims.csv` or `findings.csv`."""
        marks = UNRELIABLE if "failed" in row["withheld"] else SOME_FAILED * bool(row["failures"])
        return cls(row["estimate"], row["se"], marks, (row["lower"], row["upper"]), row["verdict"])

    @cached_property
    def fields(self) -> dict[str, str]:
        """The LaTeX of those of `_FIELDS` that it has."""
        found = {"verdict": self.verdict}
        if not math.isnan(self.value):
            found["estimate"], found["se"] = rounded(self.value, self.se)
            if self.se is not None and all(map(math.isfinite, (self.value, *self.interval))):
                ends = rounded_interval(self.value, self.se, *self.interval)
                found["lower"], found["upper"] = ends
        return {name: text for name, text in found.items() if text}

    @property
    def latex(self) -> str:
        """Without its marks."""
        text = self.fields.get("estimate", "failed" if UNRELIABLE in self.marks else "--")
        return text + (f" ({self.fields['se']})" if "se" in self.fields else "")

    def __float__(self) -> float:
        return float(self.value)

    def __repr__(self) -> str:
        return plain(self.latex) + self.marks


def estimates_in(rows: pd.DataFrame) -> list[Estimate]:
    """Those of a `tidy` table."""
    return list(map(Estimate, rows["value"], rows["value_se"], rows["marks"]))


def keyed(
    tables: Mapping[str, pd.DataFrame],
    names: Mapping[str, Names],
    quoted: Iterable[tuple[str, View]],
) -> Iterator[tuple[str, Estimate]]:
    """Every verdict, and each estimate of the ``quoted`` views, which come with a key's pattern."""
    for row in records(tables["claims"]):
        yield f"claims/{row['claim']}", Estimate.of(row)
    for pattern, view in (pair for pair in quoted if pair[1].table in tables):
        rows = tidy(tables[view.table], view)
        for row, estimate in zip(records(rows), estimates_in(rows), strict=True):
            yield _key(row, *(part.format_map(row) for part in pattern.split("/"))), estimate
    scenarios: Any = tables["findings"].groupby(["study", "scenario"], sort=False)
    for (study, scenario), rows in scenarios:
        # A finding has a key at each setting that it stands for.
        labels = matching(tables["measures"], {"study": study, "scenario": scenario})["setting"]
        settings = {label: names[study].values(label).items() for label in labels.unique()}
        for row in records(rows):
            own = names[study].values(row["setting"]).items()
            for setting in (label for label, whole in settings.items() if own <= whole):
                yield _key(row | {"setting": setting}, row["statement"]), Estimate.of(row)


def quoting_files(estimates: Iterable[tuple[str, Estimate]]) -> dict[str, str]:
    """The text of each file, by its name.

    A key that two estimates share is left out, so that it can never quote the wrong one.
    """
    pairs = [(_tex_key(key), estimate) for key, estimate in estimates]
    counts, definitions, listed = Counter(key for key, _ in pairs), [], []
    for key, estimate in pairs:
        if counts[key] == 1 and (fields := dict(estimate.fields)):
            if UNRELIABLE in estimate.marks and "estimate" in fields:
                fields["estimate"] += superscript(UNRELIABLE)
            texts = (fields.get(name, r"\depbayes@none") for name in _FIELDS)
            definitions.append(rf"\set{{{key}}}{{{{{'}{'.join(texts)}}}}}")
            listed.append(f"{key}\t{estimate}\t{estimate.verdict}".rstrip())
    return {
        "numbers.tex": _MACRO + "\n".join([*definitions, r"\endgroup", ""]),
        "keys.txt": "\n".join([*listed, ""]),
    }


def _key(row: Row, *parts: str) -> str:
    run = row["study"], row["scenario"], row["setting"], row["design"]
    return "/".join(filter(None, (*run, *parts)))


def _tex_key(key: str) -> str:
    """A character that TeX would not pass on as it is becomes its code, such as U+0025 for %."""
    unsafe = r"[^A-Za-z0-9_./=,+<>()\[\]:'\" -]| (?= |$)"
    return re.sub(unsafe, lambda match: f"U+{ord(match[0]):04X}", key)

"""What `depbayes diff` lists, for small archives. `test_round_trip` gives it a real folder."""

import shutil

import pytest

from depbayes.publish.archive.container import Manifest, write_zip
from tests.publish.archive.helpers import invoke

MANIFEST = Manifest(
    config="inputs/study/config.yaml", folder="inputs/study", targets=["all"], versions={}
)
MEASURES = "method,n,value,value_se\nobr,20,{},0.01\nobr,60,{},0.01\niid,20,{},0.01\n"
NUMBERS = "\n".join(
    rf"\set{{{key}}}{{{{%s}}{{0.010}}{{}}{{}}{{}}}}" for key in ("obr/n=20", "obr/n=60", "iid/n=20")
)
FINDINGS = "statement,estimate,se,verdict\nobr < iid,-0.1,0.01,{}\n"
OLD = {
    "manifest.json": MANIFEST.model_dump_json(),
    "inputs/study/config.yaml": "seed: 1\nregression: {sizes: [20, 60], test_points: 10}",
    "inputs/study/mine.py": "open('ran', 'w')",
    "inputs/study/manuscript.tex": "\\input{results} % \\depbayes{iid/n=20}",
    "inputs/study/results.tex": r"\newcommand{\risk}[1]{\depbayes{obr/n=#1}}",
    "reports/tables/measures.csv": MEASURES.format(0.5, 0.4, 0.6),
    "reports/tables/findings.csv": FINDINGS.format("holds"),
    "reports/paper/numbers.tex": NUMBERS % ("0.500", "0.400", "0.600"),
}


@pytest.fixture
def diff(tmp_path, monkeypatch):
    def listed(changes, *options, before=None):
        for name, texts in ("old.zip", OLD | (before or {})), ("new.zip", OLD | changes):
            members = {key: text.encode() for key, text in texts.items() if text is not None}
            write_zip(members, tmp_path / name)
        result = invoke("diff", "old.zip", "new.zip", *options)
        assert result.exit_code == (0 if result.output.startswith("Nothing differs") else 1)
        assert not (tmp_path / "ran").exists()
        return result.output

    monkeypatch.chdir(tmp_path)
    return listed


def test_rounding_and_the_way_a_config_is_typed_are_no_difference(diff):
    changes = {
        "inputs/study/config.yaml": "# a\nregression: {test_points: 10, sizes: [20, 60]}\nseed: 1",
        "reports/tables/measures.csv": MEASURES.format(0.5 + 1e-12, 0.4, 0.6),
    }
    assert diff(changes) == "Nothing differs between old.zip and new.zip.\n"
    shutil.unpack_archive("new.zip", "unzipped")
    assert invoke("diff", "old.zip", "unzipped").exit_code == 0


def test_a_revision_is_listed_with_what_the_manuscript_quotes_first(diff):
    changes = {
        "inputs/study/config.yaml": "seed: 2\nregression: {sizes: [20, 60], replicates: 9}",
        "inputs/study/mine.py": "open('ran', 'a')",
        "inputs/data-1/new.txt": "1",
        "reports/tables/measures.csv": MEASURES.format(0.505, 0.42, 0.7),
        "reports/tables/findings.csv": FINDINGS.format("mixed"),
        "reports/paper/numbers.tex": NUMBERS % ("0.505", "0.420", "0.700"),
    }
    assert diff(changes).splitlines() == [
        "Config:",
        "  seed: 1 → 2",
        "  regression.test_points: 10 → (not set)",
        "  regression.replicates: (not set) → 9",
        "Files:",
        "  mine.py: changed",
        "  new.txt: added",
        "Verdicts:",
        "  findings.csv, row 2 (statement obr < iid): holds → mixed",
        "Quoted in the manuscript:",
        "  obr/n=20: 0.500 → 0.505 (0.50 standard errors)",
        "  obr/n=60: 0.400 → 0.420 (2.00 standard errors)",
        "Estimates that moved by more than their standard error:",
        "  measures.csv:",
        "    row 4 (method iid, n 20), column value: 0.6 → 0.7 (10.00 standard errors)",
        "    row 3 (method obr, n 60), column value: 0.4 → 0.42 (2.00 standard errors)",
        "Other differences in the tables:",
        "  measures.csv: estimates that moved within the error (1)",
    ]


def test_the_config_may_name_the_manuscript_and_a_lost_quotation_is_listed(diff):
    changes = {
        "inputs/study/config.yaml": "paper: {manuscript: tex/paper.tex}",
        "inputs/study/tex/paper.tex": r"\depbayes[se]{iid/n=20} \input{../reports/paper/t}",
        "reports/paper/numbers.tex": "",
        "reports/paper/t.tex": "new",
    }
    quoted = diff(changes).partition("Quoted in the manuscript:\n")[2].splitlines()
    assert quoted == ["  iid/n=20: no longer exists", "  t.tex: the table changed"]


def test_a_number_that_the_authors_package_quotes_is_listed(diff):
    changes = {
        "inputs/study/manuscript.tex": r"\usepackage{booktabs, macros} \headline",
        "inputs/study/macros.sty": r"\newcommand{\headline}{\depbayes{iid/n=20}}",
        "reports/paper/numbers.tex": NUMBERS % ("0.500", "0.400", "0.700"),
    }
    assert "Quoted in the manuscript:\n  iid/n=20: 0.600 → 0.700" in diff(changes)


@pytest.mark.parametrize(
    ("field", "fields", "listed"),
    [
        ("", "{0.913}{0.030}{0.8}{1.0}{holds}", "k: 0.898 → 0.913 (0.50 standard errors)"),
        ("", "{0.899}{0.030}{0.8}{1.0}{holds}", "k: 0.898 → 0.899 (0.03 standard errors)"),
        ("", r"{0.898\ensuremath{^{\ddagger}}}{0.030}{0.8}{1.0}{holds}", "k: 0.898 → 0.898‡"),
        ("", "{0.898}{0.030}{0.8}{1.0}{fails}", "k [verdict]: holds → fails"),
        ("[se]", "{0.913}{0.031}{0.8}{1.0}{holds}", "k [se]: 0.030 → 0.031"),
        ("[lower]", r"{0.898}{0.030}{\ensuremath{-}0.1}{1.1}{holds}", "k [lower]: 0.8 → -0.1"),
    ],
)
def test_every_quoted_number_that_prints_differently_is_listed(diff, field, fields, listed):
    text = {"inputs/study/results.tex": rf"\depbayes{field}{{k}}"}
    old, new = (
        text | {"reports/paper/numbers.tex": rf"\set{{k}}{{{each}}}"}
        for each in ("{0.898}{0.030}{0.8}{1.0}{holds}", fields)
    )
    assert diff(new, before=old).splitlines() == ["Quoted in the manuscript:", f"  {listed}"]


def test_a_supplement_counts_as_the_manuscript(diff):
    both = {
        "inputs/study/config.yaml": "paper: {manuscript: [manuscript.tex, more.tex]}",
        "inputs/study/more.tex": r"\depbayes{iid/n=20}",
    }
    changed = {"reports/paper/numbers.tex": NUMBERS % ("0.500", "0.400", "0.601")}
    assert "iid/n=20: 0.600 → 0.601" in diff(both | changed, before=both)


def test_processor_time_is_no_difference(diff):
    def timed(x, risk=0.5):
        keys = ("m/seconds/n=20", "m/seconds", "s/a < b on seconds")
        numbers = [rf"\set{{{key}}}{{{{{x}}}{{0.01}}{{}}{{}}{{}}}}" for key in keys]
        tidy = f"measure,value,value_se\nseconds,{x},0.01\nrisk,{risk},0.01"
        return {
            "inputs/study/results.tex": r"\depbayes{m/seconds} \input{reports/paper/mine}",
            "reports/tables/measures.csv": tidy,
            "reports/tables/mine.csv": tidy,
            "reports/tables/findings.csv": f"statement,measure,verdict\na < b,seconds,{x}",
            "reports/paper/numbers.tex": "\n".join(numbers),
            **{f"reports/paper/{n}.tex": f"{x}" for n in ("e.s.seconds", "findings.e.s", "mine")},
        }

    assert diff(timed(0.9), before=timed(0.1)).startswith("Nothing differs")
    listed = diff(timed(0.9, risk=0.6), before=timed(0.1))
    assert "row 3 (measure risk), column value: 0.5 → 0.6" in listed and "seconds" not in listed


def test_a_long_list_is_cut_unless_all_is_asked_for(diff):
    old, new = (
        {"reports/tables/t.csv": "n,a,a_se\n" + "".join(f"{n},{n + x},0.1\n" for n in range(25))}
        for x in (0.25, 0.5)
    )
    assert "and 5 more" in diff(new, before=old)
    assert diff(new, "--all", before=old).count("2.50 standard errors") == 25


def test_a_difference_in_the_latex_alone_is_not_hidden(diff):
    assert "t.tex" in diff({"reports/paper/t.tex": "a new table"})


def test_a_folder_that_holds_no_study_gets_a_message(tmp_path):
    result = invoke("diff", tmp_path, tmp_path)
    assert result.exit_code == 1 and "holds no run" in result.output


def test_the_degrees_of_freedom_of_a_sampling_error_are_no_estimate(diff):
    table, name = (
        "method,value,value_se,value_df,n\nobr,{},0.1,{},20\n",
        "reports/tables/measures.csv",
    )
    output = diff({name: table.format(0.9, 3.0)}, before={name: table.format(0.5, 7.0)})
    assert "more than their standard error" in output
    assert "changes in value_df" in output

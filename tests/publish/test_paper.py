"""The section `paper`, and the commands `init`, `figures` and `redraw`."""

import json
import shutil
from contextlib import chdir

import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

from depbayes.cli import main
from depbayes.errors import InputError
from depbayes.jobs.paper_config import Paper
from depbayes.jobs.paths import WORK
from tests.papers import write_config
from tests.planned import LATTICE, PROCESS, due, plan_in, run_jobs, state_of
from tests.plotting.pdfs import width_of

STUDY = {
    "replicates": 20,
    "sizes": [15, 30],
    "test_points": 5,
    "sigma_modes": ["estimated"],
    "scenarios": {"a": PROCESS},
}
PAPER = {"width": "88mm", "style": "journal.mplstyle", "formats": ["pdf"]}
DRAWING = {"figures", "report"}


def call(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def rules_due(folder):
    return {job.rule for job in due(state_of(folder))}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    (folder / "journal.mplstyle").write_text("axes.grid: True\n")
    write_config(folder, {"paper": PAPER, "regression": STUDY})
    run_jobs(state_of(folder))
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "study")


@pytest.mark.parametrize(
    ("width", "inches"),
    [("3.5in", 3.5), ("127mm", 5), ("12.7 cm", 5), ("289.08pt", 4), ("288bp", 4)],
)
def test_widths(width, inches):
    assert Paper.checked({"width": width}).inches == pytest.approx(inches)


@pytest.mark.parametrize(
    ("paper", "style", "message"),
    [
        ({"width": 3.5}, b"", "paper.width: must be a number and a unit"),
        ({"width": "3.5mm"}, b"", "paper.width: must be between 2.5in and 20in"),
        ({"width": "88in"}, b"", "paper.width: must be between"),
        ({"formats": ["pfd"]}, b"", "paper.formats: unknown name 'pfd'; did you mean 'pdf'"),
        ({"style": "absent"}, b"", "paper.style: there is no file"),
        ({"style": "s"}, b"font.size: big", "paper.style: Bad value in file .*, line 1"),
        ({"style": "s"}, b"\nfont.sise: 8", "paper.style: Bad key font.sise in file .*, line 2"),
        ({"style": "s"}, b"font.size = 8", "paper.style: Missing colon"),
        ({"style": "s"}, b"# \xe9", "paper.style: .* is not text in UTF-8"),
        ({"labels": {"methods": {"orb": "A"}}}, b"", "methods: unknown name 'orb'; did you mean"),
        ({"labels": {"scenarios": {"b": "A"}}}, b"", "scenarios: unknown name 'b'; use one of a"),
        ({"labels": {"swept": {"times": "T"}}}, b"", "swept: unknown name 'times'"),
        ({"labels": {"measures": {"mse": " "}}}, b"", "measures.mse: a label has from 1"),
        ({"labels": {"obr": "A"}}, b"", "paper.labels: unknown key 'obr'; use one of methods"),
    ],
)
def test_a_bad_value_is_refused_by_its_key(paper, style, message, tmp_path):
    (tmp_path / "s").write_bytes(style)
    write_config(tmp_path, {"paper": paper, "regression": STUDY})
    with pytest.raises(InputError, match=message):
        plan_in(tmp_path, tmp_path / "config.yaml")


def test_a_label_can_be_one_studys_and_a_style_lies_beside_the_file_that_names_it(tmp_path):
    write_config(tmp_path, {"regression": STUDY, "sgts": {"scenarios": {"a": LATTICE}}})
    (tmp_path / "journal").mkdir()
    (tmp_path / "journal" / "s").write_text("\ufefffont.size: 8\r\n", encoding="utf-8")
    paper = {"style": "s", "labels": {"methods": {"sgts.plugin": "PBDF"}, "scenarios": {"a": 1}}}
    write_config(tmp_path / "journal", {"paper": paper})
    plan = plan_in(tmp_path, tmp_path / "config.yaml", tmp_path / "journal" / "config.yaml")
    assert {job.task["style"] for job in plan.jobs_of("figures")} == {"journal/s"}
    task = plan.jobs_of("latex")[0].task
    assert [(each["methods"]["plugin"], each["scenarios"]) for each in task["names"].values()] == [
        ("Bayes plug-in", {"a": "1"}),
        ("PBDF", {"a": "1"}),
    ]


def test_only_the_formats_asked_for_are_published_and_the_page_has_its_pictures(finished):
    reports = finished / "reports"
    assert {path.suffix for path in (reports / "figures").iterdir()} == {".pdf"}
    assert width_of(reports / "figures" / "regression_mse.pdf") == pytest.approx(88 / 25.4)
    assert (reports / "report.html").read_text().count("data:image/png") == 2
    assert "VAR-OBR" in (reports / "paper" / "regression.a.mse.tex").read_text()
    assert "VAR-OBR" not in (reports / "tables" / "measures.csv").read_text()


def test_a_change_of_look_computes_nothing(folder):
    assert rules_due(folder) == set()
    (folder / "journal.mplstyle").write_text("axes.grid: False\n")
    assert rules_due(folder) == DRAWING
    write_config(folder, {"paper": {"labels": {"methods": {"obr": "A"}}}, "regression": STUDY})
    assert rules_due(folder) == DRAWING | {"latex"}
    for rule in ("evaluate", "aggregate"):
        for receipt in (folder / WORK / rule).rglob("*.json"):
            used = [path for _, path, *_ in json.loads(receipt.read_text())["used"]]
            assert not [
                path for path in used if "plotting/style" in path or "publish/latex" in path
            ]


def test_redraw_draws_one_figure_as_the_config_now_asks(folder):
    listed = [line.split()[0] for line in call("figures", folder).output.splitlines()]
    assert listed == ["regression_differences", "regression_mse"]
    before = contents(folder)
    assert call("redraw", folder, "regression_mse").exit_code == 0
    assert contents(folder) == before  # The same bytes as another process drew.
    write_config(folder, {"paper": {"width": "5in"}, "regression": STUDY})
    assert call("redraw", folder, "regression_mse").exit_code == 0
    changed = {name for name, data in contents(folder).items() if before.get(name) != data}
    figures = {f"reports/figures/regression_mse.{suffix}" for suffix in ("pdf", "png")}
    assert changed == {"config.yaml", "reports/.depbayes/reproduce-figures-studies.json", *figures}
    assert width_of(folder / "reports/figures/regression_mse.pdf") == pytest.approx(5)
    state = state_of(folder)
    state.check_free(
        state.plan.jobs_of("figures")[0]
    )  # The next run knows the new files for its own.


def test_redraw_refuses_a_wrong_name_an_edited_figure_and_outdated_tables(folder):
    def refusal(name):
        before, result = contents(folder), call("redraw", folder, name)
        assert result.exit_code == 1 and contents(folder) == before
        return result.output

    assert "did you mean 'regression_mse'" in refusal("regression_mes")
    (folder / "reports/figures/regression_mse.pdf").write_text("retouched")
    assert "was changed after" in refusal("regression_mse")
    write_config(folder, {"seed": 2, "paper": PAPER, "regression": STUDY})
    assert "not current" in refusal("regression_differences")
    assert "holds no run" in call("figures", folder.parent).output


def test_init_replaces_nothing_and_writes_nothing_if_it_refuses(tmp_path):
    (tmp_path / "config.schema.json").write_text("mine")
    (tmp_path / "manuscript.tex").symlink_to("not-yet-there.tex")
    assert "Kept what was there" in call("init", tmp_path).output
    others = {"mine.py", "results.ipynb"}
    assert contents(tmp_path).keys() == {"config.yaml", "config.schema.json", *others}
    assert (tmp_path / "config.schema.json").read_text() == "mine"
    (tmp_path / "results.ipynb").unlink()
    before = contents(tmp_path)
    assert call("init", tmp_path).exit_code == 1 and contents(tmp_path) == before


def test_the_starters_notebook_loads_a_study(folder, tmp_path, monkeypatch):
    call("init", tmp_path / "new")
    cells = json.loads((tmp_path / "new" / "results.ipynb").read_text())["cells"]
    monkeypatch.setattr("matplotlib.pyplot.subplots", lambda **_: (None, Figure().subplots()))
    variables = {}
    with chdir(folder):
        for cell in (cell for cell in cells if cell["cell_type"] == "code"):
            exec("".join(cell["source"]), variables)
    replicates, first = variables["replicates"], variables["first"]
    mean = replicates.loc[replicates["method"] == first["method"], "value"].mean()
    assert mean == pytest.approx(first["value"]) and len(variables["axes"].lines) == 3

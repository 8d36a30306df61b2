"""Every kind of figure, and the estimates behind the LaTeX, from one awkward study."""

from itertools import combinations

import numpy as np
import pytest
from matplotlib.collections import LineCollection
from matplotlib.text import Text
from scipy import stats

from depbayes.plotting.style import journal_style
from depbayes.publish.figures import drawn
from depbayes.publish.wording import remark, sentences, worded_findings
from depbayes.studies.registry import load_study
from tests.papers import ODD_LABEL, ODD_VALUES, SHIFT, WEIGHT, Awkward
from tests.planned import run_jobs, state_of


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Awkward(tmp_path_factory.mktemp("awkward"))


def draw(study, figure, width=3.5, tables=None):
    name, spec = study.figures[figure]
    with journal_style(width, {}):
        return drawn(spec, {**study.tables, **(tables or {})}, {name: study.names[name]}, width)


def legend(figure):
    return [text.get_text().replace("\n", " ") for text in figure.legends[0].get_texts()]


def crosses(axes):
    return sum(
        np.isfinite(np.array(line.get_ydata(), dtype=float)).sum()
        for line in axes.lines
        if str(line.get_marker()) == "x"
    )


def text_boxes(figure, monkeypatch):
    """Each text that is really drawn, with its box."""
    boxes = []

    def note(text, renderer):
        if text.get_visible() and text.get_text():
            boxes.append((text, text.get_window_extent(renderer)))

    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", note)
        figure.draw_without_rendering()
    return boxes


@pytest.mark.parametrize(
    ("width", "style"),
    [(3.5, {}), (7.2, {"font.size": 13, "legend.fontsize": 4, "axes.titlelocation": "left"})],
)
def test_no_text_is_small_clipped_or_on_another_and_no_panel_is_empty(
    study, width, style, monkeypatch
):
    kinds = {spec.kind: (name, spec) for name, spec in reversed(study.figures.values())}
    captioned = {kind for name in study.names for kind in load_study(name).texts["captions"]}
    assert captioned - kinds.keys() == {"sgts_sweep"}  # It is drawn as `regression_sweep` is.
    for name, spec in study.figures.values() if width < 5 else kinds.values():
        with journal_style(width, style):
            figure = drawn(spec, study.tables, {name: study.names[name]}, width)
            boxes = text_boxes(figure, monkeypatch)
        assert figure.get_figwidth() == width and figure.get_figheight() <= 7 and len(boxes) > 5
        assert all(axes.has_data() for axes in figure.axes)
        for text, box in boxes:
            assert text.get_size() >= 7, (spec.name, text)
            assert all(figure.bbox.contains(*corner) for corner in box.corners()), (spec.name, text)
            others = (axes for axes in figure.axes if text not in axes.texts)
            assert not any(axes.bbox.overlaps(box.padded(-1)) for axes in others), (spec.name, text)
        for (one, first), (other, second) in combinations(boxes, 2):
            assert not first.padded(-1).overlaps(second), (spec.name, one, other)


def test_five_panels_are_titled_by_the_second_key(study):
    grid = draw(study, "regression_sweep.two-keys", 7.2).axes
    titles = [f"Prior variance λ = {value}" for value in (0.1, 1, 2, 5, 10)]
    assert [axes.get_title() for axes in grid] == titles
    assert list(grid[0].lines[0].get_xdata()) == [-1e-5, 0.1]


def test_swept_text_is_shown_as_it_was_typed(study):
    (axes,) = draw(study, "regression_sweep.odd-values", 7.2).axes
    shown = [label.get_text().replace("\n", "") for label in axes.get_xticklabels()]
    assert shown == ODD_VALUES


def test_one_size_has_students_intervals_and_an_own_process_no_floor(study):
    one_size, _, own = draw(study, "regression_mse").axes
    rows = study.tables["regression_mse"].query("scenario == 'one-size' and method == 'obr'")
    bar = next(each for each in one_size.collections if isinstance(each, LineCollection))
    expected = stats.t.interval(0.95, 49, rows["mse"].item(), rows["mse_se"].item())
    assert bar.get_segments()[0][:, 1] == pytest.approx(expected)
    floors = [[line.get_linestyle() for line in axes.lines].count(":") for axes in (one_size, own)]
    assert floors == [1, 0]


@pytest.mark.parametrize(
    "name", ["regression_mse", "regression_differences", "regression_measure.one-size.bias"]
)
def test_a_failing_method_is_marked_even_without_points(study, name):
    figure = draw(study, name, 12)
    marked = {label.removesuffix(" ‡") for label in legend(figure) if label.endswith("‡")}
    assert marked - {"same"} == {ODD_LABEL, "[_broken_]"}
    assert crosses(figure.axes[0]) == 1
    assert "more than 1%" in figure.texts[0].get_text()


def test_differences_from_a_failing_method_are_all_marked(study):
    table = study.tables["regression_mse"].copy()
    table["pairs"] -= 5
    figure = draw(study, "regression_differences", tables={"regression_mse": table})
    assert all(label.endswith("‡") for label in legend(figure)) and crosses(figure.axes[0]) == 3


@pytest.mark.parametrize("kind", ["check", "approximation.net", "methods.net", "measure.net.brier"])
def test_the_spatial_figures_mark_failures(study, kind):
    tables = {
        name: rows.assign(unreliable=fails, failures=5 * fails)
        for name in ("sgts_methods", "sgts_averages", "measure_averages")
        for rows in [study.tables[name]]
        for fails in [rows["method"] == "plugin"]
    }
    figure = draw(study, f"sgts_{kind}", 7.2, tables)
    assert [label[:11] for label in legend(figure) if "‡" in label] == ["Plug-in BDF"]
    assert all(map(crosses, figure.axes))


def test_a_method_keeps_its_look_and_a_measure_shows_its_ideal(study):
    looks = set()
    for name in ("regression_differences", "regression_sweep.odd-values", "regression_mse"):
        figure = draw(study, name, 12)
        handles = dict(zip(legend(figure), figure.legends[0].legend_handles, strict=True))
        iid = handles[45 * "W"]
        looks.add((iid.get_color(), iid.get_marker()))
    assert len(looks) == 1
    grid = draw(study, "regression_measure.two-keys.coverage").axes
    assert all(list(axes.lines[-1].get_ydata()) == [0.9, 0.9] for axes in grid)


def test_every_row_of_the_tables_has_one_key_with_its_own_numbers(study):
    by_key = dict(study.estimates)
    assert len(by_key) == len(study.estimates)
    for row in study.tables["measures"].itertuples():
        parts = row.study, row.scenario, row.setting, row.design, row.method, row.sigma_mode
        found = by_key["/".join(filter(None, parts)) + f"/{row.measure}/n={row.n}"]
        np.testing.assert_equal((found.value, found.se), (row.value, row.value_se))
        assert ("‡" in found.marks) == (row.failures > 0)
    for row in study.tables["claims"].itertuples():
        assert by_key[f"claims/{row.claim}"].verdict == row.verdict
    verdicts = [estimate for _, estimate in study.estimates if estimate.verdict]
    assert (
        len(verdicts) == len(study.tables["claims"]) + len(study.tables["findings"]) + 1
    )  # "listed"
    curve = study.tables["sgts_curves"].query("curve == 'n' and n == 36 and sigma_mode == 'known'")
    assert by_key["sgts/net/curve-n/known/n=36/aer"].value == curve["aer"].item()


def test_tables_mark_failures_in_means_differences_and_findings(study):
    files = study.latex(7.2)
    mark = r"\rlap{\ensuremath{^{\ddagger}}}"
    for name in ("one-size.mse", "one-size.bias", "one-size.risk.difference", "first-fails.risk"):
        text = "".join(files[file] for file in files if file.startswith(f"regression.{name}."))
        assert f"failed{mark}" in text and f"){mark}" in text and "more than 1\\%" in text
    assert all(x in files["findings.regression.one-size.tex"] for x in (mark, "no verdict"))
    assert "ddagger" not in files["regression.own.risk.tex"]
    same = next(e for key, e in study.estimates if key.endswith("same/estimated/risk/difference"))
    assert same.marks == "‡" and same.value == 0


def test_a_swept_scenario_is_drawn_against_n_on_one_axis(study):
    grid = draw(study, "regression_sizes.two-keys", 7.2).axes
    rows = study.tables["regression_mse"].query("scenario == 'two-keys'")
    drawn_values = [value for axes in grid for value in axes.lines[0].get_ydata()]
    assert drawn_values == list(rows["mse"]) and len(grid) == 10
    for panels in (grid, draw(study, "regression_sweep.two-keys", 7.2).axes):
        ((low, high),) = {axes.get_ylim() for axes in panels}
        assert all(low < axes.dataLim.y0 and axes.dataLim.y1 < high for axes in panels)


def test_listed_settings_share_a_panel(study):
    figure = draw(study, "regression_sweep.listed", 7.2)
    (axes,) = figure.axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["0, 0", "1, 30"]
    assert legend(figure)[:3] == ["VAR-OBR †", 45 * "W", "shrunk"]


def test_a_diverging_method_is_marked_at_the_edge(study):
    table = study.tables["measures"].copy()
    table.loc[table["method"] == "plugin", "value"] = 1e200
    figure = draw(study, "regression_mse", 7.2, {"measures": table})
    (arrow,) = (line for line in figure.axes[0].lines if not line.get_clip_on())
    assert list(arrow.get_ydata()) == [figure.axes[0].get_ylim()[1]] < [10]
    assert "beyond the axis" in figure.texts[0].get_text().replace("\n", " ")


def test_an_exact_loss_never_stands_beside_a_sampled_one(study):
    files, by_key = study.latex(7.2), dict(study.estimates)
    assert files["regression.one-size.risk.tex"] == files["regression.one-size.mse.tex"]
    assert "Risk" in files["regression.two-keys.risk.tex"]
    run = f"regression/listed/{WEIGHT}=0, {SHIFT}=0/obr/estimated"
    sampled = (by_key[f"{run}/mse/n=15"].value + by_key[f"{run}/mse/n=30"].value) / 2
    (axes,) = draw(study, "regression_sweep.listed", 7.2).axes
    assert axes.lines[0].get_ydata()[0] == pytest.approx(sampled)
    assert sampled != pytest.approx(by_key[f"{run}/risk"].value)


def test_a_finding_is_typeset_once_and_every_key_stays(study):
    files = study.latex(7.2)
    by_key = dict(study.estimates)
    settings = [f"regression/listed/{WEIGHT}={a}, {SHIFT}={b}" for a, b in ((0, 0), (1, 30))]
    (cell,) = {by_key[f"{setting}/obr < iid at n=15"].latex for setting in settings}
    assert files["findings.regression.listed.tex"].count(cell) == 1
    unasked = by_key[f"{settings[0]}/shrunk/estimated < obr/estimated"]
    assert unasked.verdict and unasked.latex not in files["findings.regression.listed.tex"]
    assert "n = 20" in files["regression.one-size.mse.tex"]
    assert "Sigma} known" in files["curve-n.sgts.net.tex"]


def test_a_finding_says_what_was_compared_and_where(study):
    names = study.names["regression"]
    rows = worded_findings(study.tables, "regression", names).query("scenario == 'listed'")
    one_size, averaged, _ = sentences(
        rows.assign(verdict="holds", replicates_needed=None, holds_at="", fails_at=""), swept=True
    )
    assert one_size.endswith(f"{45 * 'W'} on Risk (lower is better), at n = 15” holds throughout.")
    assert "on Mean squared error (lower is better), averaged over n = 15, 30”" in averaged
    mixed = {"verdict": "mixed", "withheld": "", "holds_at": "n=5; n=9", "fails_at": "n=70"}
    assert remark(mixed) == "holds at n=5, 9, but fails at n=70"
    *_, last = sentences(rows.assign(**mixed, replicates_needed=None).iloc[[0]], swept=False)
    assert last.endswith("” is mixed (holds at n=5, 9, but fails at n=70).")


def test_the_plan_names_each_latex_file_that_is_typeset(study):
    announced = {file for job in study.plan.jobs_of("latex") for file in job.outputs}
    assert not [name for name, text in study.latex(7.2).items() if "has no rows" in text]
    assert "reports/paper/regression.own.mse.tex" not in announced
    for table, scenario, losses in (
        ("regression_mse", "own", ["risk", "mse"]),
        ("sgts_methods", "own-field", ["error", "test_error"]),
    ):
        rows = study.tables[table].query(f"scenario == '{scenario}'")
        np.testing.assert_array_equal(*rows[losses].to_numpy().T)
    run_jobs(state_of(study.folder), only=("latex",))
    written = {f"reports/paper/{file.name}" for file in study.folder.glob("reports/paper/*")}
    assert {file for file in written if not file[-5].isdigit()} == announced < written


def test_one_random_draw_is_named_wherever_it_is_shown(study):
    for name, table in study.tables.items():
        if "design" in table and name != "findings":
            drawn = table.groupby(["scenario", "design"])["drawn"].first()
            assert set(drawn[drawn != ""].items()) <= {
                (("net", "random"), "design"),
                (("own-field", "halves"), "layout"),
            }
    files, note = study.latex(7.2), "one random draw of the design (random)"
    assert all(note in files[f"{name}.tex"] for name in ("ranking.sgts.net", "sgts.net.error"))
    assert "one random draw of the layout." in files["sgts.own-field.error.tex"]
    assert "random draw" not in files["curve-n.sgts.net.tex"] + files["regression.own.risk.tex"]
    assert note in draw(study, "sgts_ranking.net", 12).texts[0].get_text()

"""Every kind of figure, and the estimates behind the LaTeX, from one awkward study."""

from itertools import combinations

import numpy as np
import pytest
from matplotlib.collections import LineCollection
from matplotlib.text import Text
from scipy import stats

from depbayes.montecarlo.contracts import FigureSpec
from depbayes.plotting.sheet import Sheet
from depbayes.plotting.style import journal_style
from depbayes.publish.figures import drawn
from depbayes.publish.typesetting import typeset
from depbayes.studies import regression, sgts
from tests.papers import ODD_LABEL, ODD_VALUES, Awkward


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Awkward(tmp_path_factory.mktemp("awkward"))


def specs(study):
    return {
        FigureSpec(**fields).name: (name, FigureSpec(**fields))
        for name, planned in study.task["figures"].items()
        for fields in planned
    }


def draw(study, figure, width=3.5, tables=None):
    name, spec = specs(study)[figure]
    with journal_style(width, {}):
        return drawn(spec, tables or study.tables, Sheet(width, study.names[name]))


def legend(figure):
    return [text.get_text().replace("\n", " ") for text in figure.legends[0].get_texts()]


def crosses(axes):
    return sum(
        np.isfinite(line.get_ydata()).sum() for line in axes.lines if line.get_marker() == "x"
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
    kinds = {spec.kind: (name, spec) for name, spec in reversed(specs(study).values())}
    captioned = {*regression.TEXTS["captions"], *sgts.TEXTS["captions"]}
    assert captioned - kinds.keys() == {"sgts_sweep"}  # It is drawn as `regression_sweep` is.
    for name, spec in specs(study).values() if width < 5 else kinds.values():
        with journal_style(width, style):
            figure = drawn(spec, study.tables, Sheet(width, study.names[name]))
            boxes = text_boxes(figure, monkeypatch)
        assert figure.get_figwidth() == width and len(boxes) > 5
        assert all(axes.has_data() for axes in figure.axes)
        for text, box in boxes:
            assert text.get_size() >= 7, (spec.name, text)
            assert all(figure.bbox.contains(*corner) for corner in box.corners()), (spec.name, text)
            others = (axes for axes in figure.axes if text not in axes.texts)
            assert not any(axes.bbox.overlaps(box.padded(-1)) for axes in others), (spec.name, text)
        for (one, first), (other, second) in combinations(boxes, 2):
            assert not first.padded(-1).overlaps(second), (spec.name, one, other)


def test_five_panels_leave_no_hole_and_are_titled_by_the_second_key(study):
    grid = draw(study, "regression_sweep.two-keys", 7.2).axes
    titles = [f"Prior variance λ = {value}" for value in (0.1, 1, 2, 5, 10)]
    assert [axes.get_title() for axes in grid] == titles
    assert grid[3].bbox.x0 == pytest.approx(grid[0].bbox.x0)
    assert grid[4].bbox.x1 == pytest.approx(grid[2].bbox.x1)
    assert list(grid[0].lines[-1].get_xdata()) == [-1e-5, 0.1]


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
    marked = {label.split(", Σ est")[0] for label in legend(figure) if label.endswith("‡")}
    assert marked - {"same"} == {ODD_LABEL, "[_broken_]"}
    assert crosses(figure.axes[0]) == 1
    assert "more than 1%" in figure.texts[0].get_text()


def test_differences_from_a_failing_method_are_all_marked(study):
    table = study.tables["regression_mse"].copy()
    table["unreliable"] = table["method"] == "obr"
    axes = draw(study, "regression_differences", tables={"regression_mse": table}).axes[0]
    assert axes.get_ylabel().endswith("VAR-OBR ‡") and crosses(axes) == 3


@pytest.mark.parametrize("kind", ["check", "approximation.net", "methods.net", "measure.net.brier"])
def test_the_spatial_figures_mark_failures(study, kind):
    tables = {
        name: study.tables[name].assign(unreliable=lambda rows: rows["method"] == "plugin")
        for name in specs(study)[f"sgts_{kind}"][1].tables
    }
    figure = draw(study, f"sgts_{kind}", 7.2, tables)
    assert [label[:11] for label in legend(figure) if "‡" in label] == ["Plug-in BDF"]
    assert all(map(crosses, figure.axes))


def test_a_method_keeps_its_look_and_a_measure_shows_its_ideal(study):
    looks = set()
    for name in ("regression_differences", "regression_sweep.odd-values", "regression_mse"):
        figure = draw(study, name, 12)
        handles = dict(zip(legend(figure), figure.legends[0].legend_handles, strict=True))
        iid = handles[45 * "W" + ", Σ estimated"]
        looks.add((iid.get_color(), iid.get_marker()))
    assert len(looks) == 1
    grid = draw(study, "regression_measure.two-keys.coverage").axes
    assert all(list(axes.lines[-1].get_ydata()) == [0.9, 0.9] for axes in grid)


def test_every_row_of_the_tables_has_one_key_with_its_own_numbers(study):
    by_key = {estimate.key: estimate for estimate in study.estimates}
    assert len(by_key) == len(study.estimates)
    for row in study.tables["measures"].itertuples():
        parts = row.study, row.scenario, row.setting, row.design, row.method, row.sigma_mode
        found = by_key["/".join(filter(None, parts)) + f"/{row.measure}/n={row.n}"]
        np.testing.assert_equal((found.value, found.se), (row.value, row.value_se))
        assert ("‡" in found.marks) == (row.failures > 0)
    for row in study.tables["claims"].itertuples():
        assert by_key[f"claims/{row.claim}"].verdict == row.verdict
    verdicts = [estimate for estimate in study.estimates if estimate.verdict]
    assert len(verdicts) == len(study.tables["claims"]) + len(study.tables["findings"])
    curve = study.tables["sgts_curves"].query("curve == 'n' and n == 36 and sigma_mode == 'known'")
    assert by_key["sgts/net/curve-n/known/n=36/aer"].value == curve["aer"].item()


def test_tables_mark_failures_in_means_differences_and_findings(study):
    files = typeset(study.estimates, 7.2)
    mark = r"\ensuremath{^{\ddagger}}"
    for name in ("one-size.mse", "one-size.bias", "one-size.risk.difference", "first-fails.risk"):
        text = "".join(files[file] for file in files if file.startswith(f"regression.{name}."))
        assert f"failed{mark}" in text and f"){mark}" in text and "more than 1\\%" in text
    assert f"{mark} & no verdict" in files["findings.regression.one-size.tex"]
    assert "ddagger" not in files["regression.own.mse.tex"]
    same = next(e for e in study.estimates if e.key.endswith("same/estimated/risk/difference"))
    assert same.marks == "‡" and same.value == 0

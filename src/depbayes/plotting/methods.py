"""Methods on a sheet. Each keeps its look in every figure, and each Σ mode its line.

Colours are places in the style's cycle, so that a journal's style file can change them.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from depbayes.plotting.names import MODES, NOTES, UNRELIABLE, USES_TRUTH, with_mode
from depbayes.plotting.sheet import Sheet
from depbayes.plotting.style import BLACK, GREY, MARKERS

Z95 = 1.96
MODE_LINES = {"known": "--", "estimated": "-", "ar": "-."}

_CROSS: dict[str, Any] = {"marker": "x", "markersize": 7, "color": BLACK, "linestyle": "none"}
_NEARLY_NORMAL = 500  # replicates, from which Student's quantile is within 0.3% of Z95
_NO_LINE = {"linestyle": "none", "markersize": 4.5}
_LONGEST_NAME = 48
_OFF_SCALE = 1e4  # times the median of a panel's values, and at least this large
_WIDEST_LINEAR = 30  # the largest ratio between panels that a shared linear axis can show


def method_look(sheet: Sheet, method: str, mode: str) -> dict[str, Any]:
    place = list(sheet.names.methods).index(method)
    colour = sheet.colour(method, place)
    return {
        "color": colour,
        "marker": MARKERS[(place + place // len(MARKERS)) % len(MARKERS)],
        "linestyle": MODE_LINES.get(mode, "-"),
        "markerfacecolor": "white" if mode == "known" else colour,
        "markerfacecoloralt": "white",
        "fillstyle": "left" if mode == "ar" else "full",
    }


def mode_look(mode: object) -> dict[str, Any]:
    """For a figure of one method, in which colour and marker are free to tell the modes apart."""
    place = list(MODES).index(str(mode))
    return {"color": f"C{place}", "marker": MARKERS[place], "linestyle": "none"}


def marked(sheet: Sheet, label: str, rows: pd.DataFrame) -> str:
    """With ‡ if any of the rows is unreliable, and a note on the sheet that says so."""
    if not rows["unreliable"].any():
        return label
    sheet.notes.append(f"{NOTES[UNRELIABLE]} The points that this affects are crossed, or missing.")
    return f"{label} {UNRELIABLE}"


def list_methods(sheet: Sheet, table: pd.DataFrame) -> None:
    """Put each method and mode of the table in the legend, even one that has no points."""
    for (method, mode), rows in table.groupby(["method", "sigma_mode"], sort=False):
        label = with_mode(sheet.names.method(str(method)), mode, table["sigma_mode"])
        if (rows["handed"] != "").any():
            label += f" {USES_TRUTH}"
            sheet.notes.insert(0, NOTES[USES_TRUTH])
        sheet.key(marked(sheet, label, rows), **method_look(sheet, str(method), str(mode)))


def half_widths(se: pd.Series, replicates: pd.Series) -> pd.Series:
    """Of 95% intervals for means of so many replicates."""
    if (replicates >= _NEARLY_NORMAL).all():
        return Z95 * se
    from scipy.special import stdtrit  # Slow to load, and most studies can do without.

    return se * np.asarray(stdtrit(replicates.to_numpy(float) - 1, 0.975))


def draw_methods(
    sheet: Sheet, axes: Any, rows: pd.DataFrame, x: str, y: str, *, bands: bool = False
) -> None:
    """The column ``y`` of each method against ``x``, with 95% intervals from ``y_se``.

    Numbers are joined by lines. Categories, and a single number, have the methods side by side.
    A method that ``x`` does not change is one level line.
    """
    values = list(rows[x].unique())
    numbers = pd.to_numeric(pd.Series(values), errors="coerce").to_numpy(dtype=float)
    ordered = len(values) > 1 and bool(np.isfinite(numbers).all())
    place = dict(zip(values, numbers if ordered else range(len(values)), strict=True))
    counts = rows["replicates"]
    if f"{y}_df" in rows:  # A sampling error has fewer degrees of freedom than its rows suggest.
        counts = (rows[f"{y}_df"] + 1).fillna(counts)
    rows = rows.assign(at=rows[x].map(place), half=half_widths(rows[f"{y}_se"], counts))
    rows = _on_the_scale(sheet, rows, y)
    curves = rows.sort_values("at", kind="stable").groupby(["method", "sigma_mode"], sort=False)
    for index, ((method, mode), curve) in enumerate(curves):
        look, at = method_look(sheet, str(method), str(mode)), curve["at"].to_numpy(float)
        level = len(curve) == len(values) > 1 and (curve[[y, "half"]].nunique() == 1).all()
        if level:
            look |= {"markevery": [0]}
            at = at if ordered else np.linspace(-0.45, len(at) - 0.55, len(at))
        elif not ordered:
            at = at + 0.7 * ((index + 0.5) / curves.ngroups - 0.5)
            look |= _NO_LINE
        as_band = level or (bands and ordered and curve["half"].notna().all())
        (band if as_band else bars)(axes, at, curve[y], curve["half"], look)
        cross_out(axes, at, curve[y], curve["unreliable"])
    if ordered:
        _number_axis(axes, numbers)
    else:
        sheet.categories(axes, short_names(list(map(str, values))))
    say_if_empty(axes, rows[y])


def _on_the_scale(sheet: Sheet, rows: pd.DataFrame, y: str) -> pd.DataFrame:
    """Without the points of a diverging method, beside which all others would look equal."""
    sizes = rows[y].abs() + rows["half"].fillna(0)
    far = sizes > _OFF_SCALE * np.fmax(sizes[sizes > 0].quantile(interpolation="lower"), 1)
    for method in rows.loc[far, "method"].unique():
        sheet.notes.append(f"{sheet.names.method(method)} has points far off the scale.")
    return rows.assign(**{column: rows[column].mask(far) for column in (y, "half")})


def share_vertical_axis(grid: Sequence[Any]) -> None:
    """One scale for all the panels. It is logarithmic if some would otherwise be flattened."""
    filled = [axes for axes in grid if len(axes.get_yticks())]
    if len(filled) < 2:
        return
    lows, highs = np.transpose([axes.dataLim.intervaly for axes in filled])
    if lows.min() > 0 and highs.max() > _WIDEST_LINEAR * highs.min():
        for axes in filled:
            axes.set_yscale("log")
            axes.yaxis.set(major_locator=LogLocator(numticks=6), minor_locator=NullLocator())
            axes.yaxis.set_major_formatter("{x:g}")
    lows, highs = np.transpose([axes.get_ylim() for axes in filled])
    for axes in filled:
        axes.set_ylim(lows.min(), highs.max())


def setting_titles(sheet: Sheet, settings: Iterable[str]) -> dict[str, str]:
    """The title of each setting's panel."""
    values = {each: ", ".join(sheet.names.values(each).values()) for each in settings}
    short = short_names([*values.values()])
    titles = map(sheet.names.setting, values) if short == [*values.values()] else short
    return dict(zip(values, titles, strict=True))


def _number_axis(axes: Any, numbers: Any) -> None:
    """It spans all the numbers, even those at which every method failed."""
    axes.update_datalim(np.column_stack([numbers, numbers]), updatey=False)
    if numbers.max() >= 12 * numbers.min() > 0:
        axes.set_xscale("log")
        axes.set_xticks(sorted(numbers), [f"{number:g}" for number in sorted(numbers)])
    elif (numbers % 1 == 0).all():
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def band(axes: Any, x: Any, y: Any, half: Any, look: dict[str, Any]) -> None:
    x, y, half = (np.asarray(each, dtype=float) for each in (x, y, half))
    axes.plot(x, y, **look)
    axes.fill_between(x, y - half, y + half, color=look["color"], alpha=0.18, linewidth=0)


def bars(axes: Any, x: Any, y: Any, half: Any, look: dict[str, Any]) -> None:
    x, y, half = (np.asarray(each, dtype=float) for each in (x, y, half))
    axes.vlines(x, y - half, y + half, color=look["color"], linewidth=0.8)
    if look["linestyle"] != "none":  # Methods then share their x, and one bar may hide another.
        axes.plot([*x, *x], [*(y - half), *(y + half)], "_", color=look["color"], mew=0.8, ms=4)
    axes.plot(x, y, **look)


def cross_out(axes: Any, x: Any, y: Any, unreliable: Any) -> None:
    if (chosen := np.asarray(unreliable, dtype=bool)).any():
        axes.plot(np.asarray(x)[chosen], np.asarray(y)[chosen], markeredgewidth=0.6, **_CROSS)


def reference_line(sheet: Sheet, axes: Any, level: float, label: str = "") -> None:
    axes.axhline(level, color=GREY, linestyle=":", zorder=1)
    axes.autoscale(axis="y")  # With a margin beyond the line, which would otherwise hug the axis.
    if label:
        sheet.key(label, color=GREY, linestyle=":")


def say_if_empty(axes: Any, values: pd.Series, reason: str = "All failed") -> None:
    if not np.isfinite(values.to_numpy(float)).any():
        axes.text(0.5, 0.7, reason, ha="center", va="center", transform=axes.transAxes)
        axes.set_yticks([])


def short_names(names: Sequence[str]) -> list[str]:
    """A swept matrix is too long for an axis. It is cut, and numbered in the config's order."""
    if max(map(len, names)) <= _LONGEST_NAME:
        return list(names)
    cut = (name if len(name) <= 20 else f"{name[:20]}…" for name in names)
    return [f"{number}: {name}" for number, name in enumerate(cut, start=1)]

"""Methods on a sheet. Each keeps its look in every figure, and each Σ mode its line.

Colours are places in the style's cycle, so that a journal's style file can change them.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from depbayes.plotting.names import MODES, NOTES, UNRELIABLE
from depbayes.plotting.sheet import Sheet
from depbayes.plotting.style import BLACK, MARKERS

Z95 = 1.96
MODE_LINES = {"known": "--", "estimated": "-", "ar": "-."}

_CROSS: dict[str, Any] = {"marker": "x", "markersize": 7, "color": BLACK, "linestyle": "none"}
_NEARLY_NORMAL = 500  # replicates, from which Student's quantile is within 0.3% of Z95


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


def half_widths(se: pd.Series, replicates: pd.Series) -> pd.Series:
    """Of 95% intervals for means of so many replicates."""
    if (replicates >= _NEARLY_NORMAL).all():
        return Z95 * se
    from scipy.special import stdtrit  # Slow to load, and most studies can do without.

    return se * np.asarray(stdtrit(replicates.to_numpy(float) - 1, 0.975))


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


def say_if_empty(axes: Any, values: pd.Series, reason: str = "All failed") -> None:
    if not np.isfinite(values.to_numpy(float)).any():
        axes.text(0.5, 0.7, reason, ha="center", va="center", transform=axes.transAxes)
        axes.set_yticks([])


def short_names(names: Sequence[str], longest: int = 48) -> list[str]:
    """A swept matrix is too long for an axis. It is cut, and numbered in the config's order."""
    if max(map(len, names)) <= longest:
        return list(names)
    cut = (name if len(name) <= 20 else f"{name[:20]}…" for name in names)
    return [f"{number}: {name}" for number, name in enumerate(cut, start=1)]

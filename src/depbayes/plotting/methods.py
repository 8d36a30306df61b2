"""Methods on a sheet. Each keeps its look in every figure, and each Σ mode its line.

Colours are places in the style's cycle, so that a journal's style file can change them.
"""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.colors import to_hex

from depbayes.plotting.names import MODES, NOTES, UNRELIABLE
from depbayes.plotting.sheet import Sheet
from depbayes.plotting.style import BLACK, MARKERS

Z95 = 1.96
MODE_LINES = {"known": "--", "estimated": "-", "ar": "-."}

_NEARLY_NORMAL = 500  # replicates, from which Student's quantile is within 0.3% of Z95


def method_look(sheet: Sheet, method: str, mode: str) -> dict[str, Any]:
    """If another method on the sheet has its colour, it takes the next free one."""
    place, count = (
        list(sheet.names.methods).index(method),
        len(matplotlib.rcParams["axes.prop_cycle"]),
    )
    free = (
        x % count for x in range(place, place + count) if x % count not in sheet.colours.values()
    )
    colour = to_hex(f"C{sheet.colours.setdefault(method, next(free, place))}")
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


def points(axes: Any, x: Any, y: Any, reach: Any, crossed: pd.Series, look: Any) -> None:
    """With bars that ``reach`` so far down and up, and a cross on the unreliable ones."""
    axes.errorbar(x, y, reach, elinewidth=0.8, capsize=1.5, capthick=0.8, **look)
    if crossed.any():
        axes.plot(x[crossed], y[crossed], "x", color=BLACK, markersize=7, markeredgewidth=0.6)


def say_if_empty(axes: Any, values: pd.Series, reason: str = "No result") -> None:
    if values.isna().all():
        axes.text(0.5, 0.7, reason, ha="center", va="center", transform=axes.transAxes)


def short_names(names: Sequence[str], longest: int = 48) -> list[str]:
    """A swept matrix is too long for an axis. It is cut, and numbered in the config's order."""
    if max(map(len, names)) <= longest:
        return list(names)
    return [f"{number}: {name[:20]}…" for number, name in enumerate(names, start=1)]

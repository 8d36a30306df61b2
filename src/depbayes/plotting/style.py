"""The style of every figure, what a journal's style file may change, and how figures are saved."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, wraps
from importlib import import_module
from logging.handlers import BufferingHandler
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ParamSpec, TypeVar

import matplotlib.style
import numpy as np
from cycler import cycler
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from depbayes.errors import InputError
from depbayes.files.atomic import atomic

# Okabe and Ito's palette, which stays distinct under the common colour-vision deficiencies.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK, GREY = PALETTE = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
    "#000000",
    "#777777",
)
MARKERS = ("o", "^", "s", "D", "v", "P", "X", "*")
PAGE_WIDTH = 7.2  # inches: two journal columns

_STYLE: dict[str, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9,
    "figure.titlesize": 10,
    "figure.labelsize": 9,
    "font.size": 8.5,
    "image.cmap": "viridis",
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "savefig.dpi": 200,
}
# No style file changes these: they keep the width exact, the fonts embedded and the bytes the same.
FIXED: dict[str, Any] = {
    "axes.formatter.use_mathtext": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "pdf.fonttype": 42,
    "pdf.use14corefonts": False,
    "savefig.bbox": "standard",
    "svg.fonttype": "path",
    "svg.hashsalt": "depbayes",
    "svg.image_inline": True,
    "text.parse_math": False,  # A user's `$x_1$` stays text; our own symbols are Unicode.
    "text.usetex": False,
}
# What a `Sheet` counts on when it measures its panels.
_MEASURABLE: dict[str, Any] = {
    "axes.autolimit_mode": "data",
    "axes.formatter.useoffset": False,
    "axes.titley": 1.0,
    "xtick.alignment": "center",
    "xtick.labeltop": False,
    "ytick.labelright": False,
}
_TEXT_SIZES = (
    *("font.size", "axes.labelsize", "axes.titlesize", "legend.fontsize"),
    *("xtick.labelsize", "ytick.labelsize"),
)
SMALLEST_TEXT, LARGEST_TEXT = 7.0, 14.0  # points
_ONE_COLUMN = 5  # inches
_SAVING: dict[str, dict[str, Any]] = {
    "png": {},
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
    "tiff": {"pil_kwargs": {"compression": "tiff_lzw"}},
}

P = ParamSpec("P")
R = TypeVar("R")


def styled(function: Callable[P, R]) -> Callable[P, R]:
    """Run ``function`` in our style, whatever the user's matplotlibrc says."""

    @wraps(function)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> R:
        with matplotlib.style.context(["default", _STYLE, FIXED]):
            return function(*args, **kwargs)

    return in_style


@contextmanager
def journal_style(width: float, chosen: dict[str, Any]) -> Iterator[None]:
    """Our style for figures ``width`` inches wide, changed by the keys of a style file."""
    smaller = {"font.size": 7.5, "axes.titlesize": 8, "lines.linewidth": 1, "lines.markersize": 3}
    ours = _STYLE | smaller if width < _ONE_COLUMN else _STYLE
    if "font.size" in chosen:
        ours = ours | {"axes.titlesize": "medium"}
    with matplotlib.style.context(["default", ours, chosen, FIXED, _MEASURABLE]):
        settings: Any = matplotlib.rcParams
        points = {key: FontProperties(size=settings[key]).get_size() for key in _TEXT_SIZES}
        for key, size in points.items():
            settings[key] = min(max(size, SMALLEST_TEXT), LARGEST_TEXT)
        # The last of these come with matplotlib, and supply any Σ or † that the others lack.
        serif = [] if settings["font.family"] == ["sans-serif"] else ["DejaVu Serif"]
        settings["font.family"] = [*settings["font.family"], *serif, "DejaVu Sans"]
        if settings["savefig.dpi"] != "figure":
            settings["figure.dpi"] = settings["savefig.dpi"]
        yield


def read_style(file: Path) -> dict[str, Any]:
    """The keys of a matplotlib style file. Matplotlib itself would only log a faulty line."""
    if not file.is_file():
        raise InputError(f"there is no file {file}")
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{file} is not text in UTF-8; save it so") from None
    log, complaints = logging.getLogger("matplotlib"), BufferingHandler(100_000)
    complaints.setLevel(logging.WARNING)
    with TemporaryDirectory() as folder:
        copy = Path(folder, "style")  # Without the byte order mark, which matplotlib cannot read.
        copy.write_text(text, encoding="utf-8")
        log.addHandler(complaints)
        try:
            chosen: Any = matplotlib.rc_params_from_file(copy, use_default_template=False)
        finally:
            log.removeHandler(complaints)
    for complaint in (record.getMessage().strip().splitlines()[0] for record in complaints.buffer):
        if not complaint.startswith("Duplicate key"):
            raise InputError(complaint.replace(repr(copy), str(file)).replace(str(copy), str(file)))
    return dict(chosen)


def panels(
    count: int = 1, *, columns: int = 3, height: float = 2.8, **shared: Any
) -> tuple[Figure, list[Any]]:
    """A page-wide figure of ``count`` axes, in rows ``height`` inches tall."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(PAGE_WIDTH, height * rows + 0.4), layout="constrained")
    axes = list(np.ravel(figure.subplots(rows, columns, squeeze=False, **shared)))
    for spare, above in zip(axes[count:], axes[count - columns :], strict=False):
        spare.remove()
        above.tick_params(labelbottom=True)
    return figure, axes[:count]


@styled
def save_figure(figure: Figure, stem: Path) -> None:
    """Write ``stem.png`` and ``stem.pdf``, with the same bytes on every run."""
    if engine := figure.get_layout_engine():  # Once, where each format would do it again.
        engine.execute(figure)
        round_positions(figure)
        figure.set_layout_engine(None)
    save_as(figure, stem, ("png", "pdf"))


def round_positions(figure: Figure) -> None:
    """The last bits of a constrained layout vary with the addresses of its solver's objects.

    The shift keeps a round number, such as 1/128, from lying just where the rounding turns.
    """
    for axes in figure.axes:
        is_in_layout = axes.get_in_layout()
        box = np.round(np.add(axes.get_position(original=True).bounds, 1.234e-7), 6)
        axes.set_position(tuple(box))
        axes.set_in_layout(is_in_layout)


def save_as(figure: Figure, stem: Path, formats: Sequence[str]) -> None:
    """Write a figure that is laid out already, in the style that is in force."""
    if "pdf" in formats:
        _embed_glyphs_alone()
    for suffix in formats:
        with atomic(stem.with_name(f"{stem.name}.{suffix}")) as draft:
            figure.savefig(draft, **_SAVING[suffix])


@cache
def _embed_glyphs_alone() -> None:
    """A PDF places each glyph itself, and cutting a font's layout tables to size is half its cost.

    Matplotlib has no setting for this, so they join the tables that fontTools drops by default.
    """
    subset = import_module("fontTools.subset")
    getattr(subset.Options, "_drop_tables_default", []).extend(["GDEF", "GPOS", "GSUB", "MATH"])

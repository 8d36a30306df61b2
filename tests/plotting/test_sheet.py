import warnings

import matplotlib
import pytest
from matplotlib.figure import Figure

from depbayes.plotting.methods import method_look
from depbayes.plotting.names import Names, wrapped
from depbayes.plotting.sheet import Sheet
from depbayes.plotting.style import PALETTE, journal_style, read_style, round_positions, save_as
from tests.plotting.pdfs import are_fonts_embedded, text_of, text_sizes, width_of

# Each line would break a promise. The font has no Greek, and its numbers want mathtext.
CONTRARY = """
savefig.bbox: tight
figure.figsize: 2, 2
figure.constrained_layout.use: True
text.usetex: True
text.parse_math: True
pdf.fonttype: 3
pdf.use14corefonts: True
font.family: cmr10
font.size: 5
xtick.labelsize: xx-small
axes.formatter.use_mathtext: True
backend: qtagg
"""


def save(stem, style, formats):
    with journal_style(3.5, style):
        sheet = Sheet(3.5, Names())
        (axes,) = sheet.panels()
        axes.plot([-1, 1], [1e-9, 3e-9])
        axes.set(title="Δ of $x$")
        sheet.key("Σ known †", marker="o")
        sheet.notes.append("A note")
        save_as(sheet.finish(), stem, formats)


def test_no_style_file_changes_the_width_the_fonts_or_the_smallest_text(tmp_path):
    (tmp_path / "style").write_text(CONTRARY)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", "Glyph")
        save(tmp_path / "f", read_style(tmp_path / "style"), ["pdf"])
    pdf = tmp_path / "f.pdf"
    assert width_of(pdf) == pytest.approx(3.5, abs=1e-6) and are_fonts_embedded(pdf)
    assert min(text_sizes(pdf)) == pytest.approx(7)
    assert b"Cmr10" in pdf.read_bytes() or b"cmr10" in pdf.read_bytes()
    text = text_of(pdf).replace(" ", "")
    assert "Δof$x$" in text and "Σknown†" in text and "3e−09" in text


def test_every_format_has_the_same_bytes_each_time(tmp_path):
    formats = ["pdf", "png", "svg", "tiff"]
    save(tmp_path / "a", {}, formats)
    save(tmp_path / "b", {}, formats[::-1])
    for suffix in formats:
        assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()


def test_a_word_is_cut_only_if_no_line_holds_it():
    assert wrapped("to be or notwithstanding it", 6, len) == [
        "to be",
        "or",
        "notwit",
        "hstand",
        "ing it",
    ]


def test_a_setting_is_split_at_its_keys_alone():
    names = Names(swept={"a.b": "First", "lags": "Lags"})
    assert names.values("a.b=x, y=1, lags=[1, 2]") == {"a.b": "x, y=1", "lags": "[1, 2]"}
    assert names.values("") == {}


def test_methods_on_one_sheet_never_share_a_colour():
    with journal_style(3.5, {}):
        count = len(matplotlib.rcParams["axes.prop_cycle"])
        sheet = Sheet(3.5, Names(methods={f"m{place}": "" for place in range(count + 1)}))
        for _ in range(2):
            looks = (method_look(sheet, f"m{place}", "") for place in (0, count, 2))
            assert [look["color"].upper() for look in looks] == [*PALETTE[:3]]


def test_the_last_bits_of_a_layout_do_not_reach_the_file():
    positions = set()
    for noise in (-1e-15, 0, 1e-15):
        axes = Figure().add_axes((1 / 128 + noise, 0.1 + noise, 0.5, 0.5))
        round_positions(axes.figure)
        positions.add(axes.get_position().bounds)
    assert len(positions) == 1

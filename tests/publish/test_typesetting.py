import math
import re

import numpy as np
import pandas as pd
import pytest

from depbayes.publish.estimates import Estimate, quoting_files
from depbayes.publish.latex import escaped, rounded, rounded_interval
from depbayes.publish.typesetting import typeset
from tests.plotting.pdfs import rows_in

MINUS = r"\ensuremath{-}"


@pytest.mark.parametrize(
    ("value", "se", "expected"),
    [
        (0.24817, 0.00312, ("0.248", "0.003")),
        (0.24817, 0.00142, ("0.2482", "0.0014")),
        (0.24817, 0.00097, ("0.248", "0.001")),
        (-12.34, 0.5, (MINUS + "12.3", "0.5")),
        (-0.0001, 0.03, ("0.00", "0.03")),
        (12345.6, 420, ("12300", "400")),
        (3.42e10, 7e9, (r"\ensuremath{3.4{\times}10^{10}}", r"\ensuremath{7{\times}10^{9}}")),
        (0.146834, 1e-16, ("0.1468", "0")),
        (12345.678, 0.0, ("12346", "0")),
        (0.0, 0.0, ("0", "0")),
        (0.146834, None, ("0.1468", "")),
        (0.146834, math.nan, ("0.15", "?")),
        (math.inf, math.nan, (r"\ensuremath{\infty}", "?")),
    ],
)
def test_digits_follow_the_standard_error(value, se, expected):
    assert rounded(value, se) == expected


def test_rounding_loses_little_and_never_narrows_an_interval():
    def number(text):
        text = text.replace(MINUS, "-").replace(r"{\times}10^", "e")
        return float(re.sub(r"\\ensuremath|[{}]", "", text))

    rng = np.random.default_rng(1)
    for scale in 10 ** rng.uniform(-30, 30, 500):
        value, se = scale * rng.normal(), scale * 10 ** rng.uniform(-6, 2)
        shown, shown_se = map(number, rounded(value, se))
        assert abs(shown - value) <= 0.53 * se and 0.8 <= shown_se / se <= 1.06 / 0.84
        lower, upper = map(number, rounded_interval(value, se, value - 2.6 * se, value + 2.6 * se))
        assert lower <= value - 2.6 * se and value + 2.6 * se <= upper


def test_text_has_no_command_or_ligature_of_the_users():
    assert escaped(r"5% \x a--b") == r"5\% \ensuremath{\backslash}x a-{}-b"
    assert escaped("é中") == r"\'{e}{[}U+4E2D]"


def test_a_large_table_is_split_with_every_cell_once_under_its_heading():
    cells = {f"M{c}": [Estimate(row + c / 100, 0.03) for row in range(70)] for c in range(9)}
    files, seen = typeset([pd.DataFrame(cells, pd.Index([*range(70)], name="n"))], "t", 3.5), []
    assert {"t.tex", "t.2.tex"} < files.keys()
    for first, *cells in rows_in(*files.values()):
        if first == "n":
            headings = cells
            continue
        assert cells == [f"{first}.0{heading[1]} (0.03)" for heading in headings]
        seen += cells
    assert len(seen) == len(set(seen)) == 70 * 9


def test_a_key_that_is_shared_or_has_no_number_cannot_be_quoted():
    estimates = [(key, Estimate(0.5, 0.02)) for key in ("twice", "twice", "5%")]
    files = quoting_files([*estimates, ("failed", Estimate(math.nan, math.nan, "‡"))])
    assert files["keys.txt"] == "5U+0025\t0.50 (0.02)\n"

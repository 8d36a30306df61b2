"""When two tables are identical, equal to rounding, or different."""

import pytest

from depbayes.publish.archive.comparison import Agreement, compare_all, compare_csv


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("0.25,1e-16", "0.25,3e-17", Agreement.EQUAL_TO_ROUNDING),
        ("2e-15,1e-16", "2e-15,3e-17", Agreement.DIFFERENT),  # a study in small units
        ("1e20,0.5", "1e20,0.6", Agreement.DIFFERENT),
        ("0.25,1000000000", "0.25,1000000001", Agreement.DIFFERENT),
        ("0.25,0.0", "0.25,-0.0", Agreement.EQUAL_TO_ROUNDING),
        ("0.25,0.1", "0.25,", Agreement.DIFFERENT),
        ("0.25,inf", "0.25,1e308", Agreement.DIFFERENT),
        ("0.25,holds", "0.25,fails", Agreement.DIFFERENT),
        ("0.25,no [removed]", "0.25,no /any/file", Agreement.IDENTICAL),
        ("0.25,no [removed]", "0.25,", Agreement.DIFFERENT),
        ("0.25,0.1", "0.25,0.1\n0.25,0.1", Agreement.DIFFERENT),
    ],
)
def test_cells(old, new, expected):
    assert compare_csv(f"a,b\n{old}".encode(), f"a,b\n{new}".encode()).agreement == expected


def test_the_worst_cell_is_the_largest_real_difference():
    finding = compare_csv(b"a,b\n1.0,1e-17\n2.0,3.0\n", b"a,b\n1.01,9e-17\n2.0,3.3\n")
    assert finding.where == "row 3, column b: '3.0' in the archive, '3.3' in the rerun"


def test_a_table_on_one_side_only_and_a_changed_quotation_are_different():
    archived = {"same.csv": b"a\n1", "old.csv": b"a\n1", "numbers.tex": b"0.248"}
    rerun = {"same.csv": b"a\n1", "new.csv": b"a\n1", "numbers.tex": b"0.284"}
    found = compare_all(archived, rerun)
    different = {name for name in found if found[name].agreement == Agreement.DIFFERENT}
    assert different == {"old.csv", "new.csv", "numbers.tex"}


@pytest.mark.parametrize(
    ("quoted", "expected"),
    [
        (b"0.249 (0.003) holds", Agreement.EQUAL_TO_ROUNDING),
        (b"0.250 (0.003) holds", Agreement.DIFFERENT),
        (b"0.248 (0.003) fails", Agreement.DIFFERENT),
    ],
)
def test_rounding_in_a_table_excuses_only_a_last_digit_of_the_latex(quoted, expected):
    archived = {"t.csv": b"a\n0.24849999999999", "t.tex": b"0.248 (0.003) holds"}
    rerun = {"t.csv": b"a\n0.24850000000001", "t.tex": quoted}
    assert compare_all(archived, rerun)["t.tex"].agreement == expected

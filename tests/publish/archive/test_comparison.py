"""How the differences between two sets of tables are found and classed."""

import pytest

from depbayes.publish.archive.comparison import (
    Change,
    Difference,
    compare_all,
    compare_csv,
    quotations,
)
from depbayes.publish.estimates import Estimate, quoting_files


def differences(old, new):
    return list(compare_csv(old.encode(), new.encode()))


def worst(found):
    return max(found, default=Difference())


def summary(old, new):
    return {(each.change, each.place, each.old, each.new) for each in differences(old, new)}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("0.25,1e-16", "0.25,3e-17", Change.ROUNDING),
        ("2e-15,1e-16", "2e-15,3e-17", Change.NUMBER),  # a study in small units
        ("1e20,0.5", "1e20,0.6", Change.NUMBER),
        ("0.25,1000000000", "0.25,1000000001", Change.NUMBER),
        ("0.25,0.0", "0.25,-0.0", Change.ROUNDING),
        ("0.25,0.1", "0.25,", Change.NUMBER),
        ("0.25,inf", "0.25,1e308", Change.WORDING),
        ("0.25,this", "0.25,that", Change.WORDING),
        ("0.25,no [removed]", "0.25,no /any/file", Change.NONE),
        ("0.25,no /any/file", "0.25,no [removed]", Change.NONE),
        ("0.25,no [removed]", "0.25,", Change.WORDING),
        ("0.25,0.1", "0.25,0.1\n0.25,0.1", Change.LAYOUT),
        ("0.25,0.1", "0.25,0.1,7", Change.LAYOUT),
    ],
)
def test_cells(old, new, expected):
    assert worst(differences(f"a,b\n{old}", f"a,b\n{new}")).change == expected


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("0.5004,0.01,0.2", Change.NEGLIGIBLE),
        ("0.5006,0.01,0.2", Change.NUMBER),
        ("0.5,0.0104,0.2", Change.NEGLIGIBLE),
        ("0.5,0.0106,0.2", Change.NUMBER),
        ("0.6,10.0,0.2", Change.NUMBER),  # A wider error bar excuses nothing.
        ("0.5,0.01,0.20001", Change.NUMBER),  # Nor does the error of another column.
    ],
)
def test_an_estimate_may_move_by_a_twentieth_of_its_own_error(new, expected):
    header = "risk,risk_se,floor\n"
    assert worst(differences(f"{header}0.5,0.01,0.2", header + new)).change == expected


@pytest.mark.parametrize(
    ("folder", "new", "expected"),
    [
        ("cases/a", "0.6665914", Change.ROUNDING),
        ("cases/a", "0.6666", Change.NUMBER),
        ("tables", "0.6665914", Change.NUMBER),
    ],
)
def test_a_case_study_is_allowed_the_rounding_of_its_optimiser(folder, new, expected):
    name = f"reports/{folder}/t.csv"
    found = compare_all({name: b"id,p\na,0.6665913"}, {name: f"id,p\na,{new}".encode()})
    assert worst(found[name]).change == expected


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_standard_errors_the_larger_is_the_scale(order):
    """The move is 0.049 of the larger error, and 0.051 of the smaller."""
    tables = ["risk,risk_se\n0.5,0.01", "risk,risk_se\n0.50051,0.0104"][::order]
    moved = next(each for each in differences(*tables) if each.column == "risk")
    assert (moved.change, moved.errors) == (Change.NEGLIGIBLE, pytest.approx(0.00051 / 0.0104))
    latex = [rb"\set{k}{{0.50}{0.01}{}{}{}}", rb"\set{k}{{0.60}{0.04}{}{}{}}"][::order]
    assert worst(compare_all(*({"n.tex": x} for x in latex))["n.tex"]).errors == pytest.approx(2.5)


def test_the_worst_cell_is_the_largest_real_difference():
    found = worst(differences("n,a,b\n1,1.0,1e-17\n2,2.0,3.0", "n,a,b\n1,1.01,9e-17\n2,2.0,3.3"))
    assert (found.place, found.old, found.new) == ("row 3 (n 2), column b", "3.0", "3.3")


def test_rows_and_columns_are_matched_by_name_and_not_by_position():
    old = "method,n,risk,gone\nobr,20,0.1,x\nobr,60,0.2,x\niid,20,0.3,x\niid,60,0.4,x"
    new = (
        "estimand,n,method,risk\nmean,60,iid,0.4\nmean,80,obr,0.9\nmean,20,iid,0.5\nmean,20,obr,0.1"
    )
    assert summary(old, new) == {
        (Change.LAYOUT, "column gone", "present", "absent"),
        (Change.LAYOUT, "column estimand", "absent", "present"),
        (Change.LAYOUT, "row 3 (method obr, n 60)", "present", "absent"),
        (Change.LAYOUT, "row 3 (method obr, n 80)", "absent", "present"),
        (Change.LAYOUT, "the rows or columns", "in order", "reordered"),
        (Change.NUMBER, "row 4 (method iid, n 20), column risk", "0.3", "0.5"),
    }


def test_a_table_of_the_users_own_is_matched_by_its_first_columns():
    old, new = "shift,worst\n0.5,1.0\n1.5,2.0\n2.5,3.0", "shift,worst\n1.5,2.0\n2.5,3.5"
    assert summary(old, new) == {
        (Change.LAYOUT, "row 2 (shift 0.5)", "present", "absent"),
        (Change.NUMBER, "row 4 (shift 2.5), column worst", "3.0", "3.5"),
    }


def test_a_key_that_is_a_result_cannot_hide_a_change():
    old, new = (f"design,delta,x,bayes\nhalves,{d},0.5,0.2\nhalves,{d},1.5,0.3" for d in (1.0, 1.1))
    assert {(each.change, each.column) for each in differences(old, new)} == {
        (Change.NUMBER, "delta")
    }


def test_reworded_statements_find_their_rows():
    header = "scenario,statement,estimate,se,verdict\n"
    old = header + "a,p,0.1,0.01,holds\na,q,0.2,0.01,holds\na,r,0.3,0.01,holds\nb,s,-2.0,0.1,holds"
    new = header + "a,Q,0.2,0.01,mixed\na,R,0.3,0.01,holds\nb,S,2.0,0.1,fails"
    assert {(change, old, new) for change, _, old, new in summary(old, new)} == {
        (Change.LAYOUT, "present", "absent"),
        *((Change.WORDING, text, text.upper()) for text in "qrs"),
        (Change.VERDICT, "holds", "mixed"),
        (Change.VERDICT, "holds", "fails"),
        (Change.VERDICT, "-2.0", "2.0"),
    }


def test_a_table_on_one_side_only_and_changed_latex_are_found():
    archived = {"same.csv": b"a\n1", "old.csv": b"a\n1", "t.tex": b"0.248"}
    rerun = {"same.csv": b"a\n1", "new.csv": b"a\n1", "t.tex": b"0.284"}
    found = compare_all(archived, rerun)
    changed = {name for name in found if worst(found[name]).change == Change.LAYOUT}
    assert changed == {"old.csv", "new.csv", "t.tex"}


@pytest.mark.parametrize(
    ("value", "quoted", "expected"),
    [
        ("0.24850000000001", b"0.249 (0.003) holds", Change.ROUNDING),
        ("0.24850000000001", b"0.250 (0.003) holds", Change.LAYOUT),
        ("0.24850000000001", b"0.248 (0.003) fails", Change.LAYOUT),
        ("0.24849999999999", b"0.249 (0.003) holds", Change.LAYOUT),
    ],
)
def test_rounding_in_a_table_excuses_only_a_last_digit_of_the_latex(value, quoted, expected):
    archived = {"t.csv": b"a\n0.24849999999999", "t.tex": b"0.248 (0.003) holds"}
    rerun = {"t.csv": f"a\n{value}".encode(), "t.tex": quoted}
    assert worst(compare_all(archived, rerun)["t.tex"]).change == expected


def test_quotations_are_read_back_as_they_were_typeset():
    estimates = {
        "a/plain": Estimate(0.24812, 0.003),
        "a/b < c": Estimate(-1.52e-9, 3e-11, interval=(-2e-9, -1e-9), verdict="too close to call"),
        "formula": Estimate(0.154146, None),
        "spoiled": Estimate(12.3, 2.0, marks="‡"),
    }
    assert quotations(quoting_files(estimates.items())["numbers.tex"].encode()) == {
        "a/plain": ["0.248", "0.003", "", "", ""],
        "a/b < c": ["-1.52e-9", "3e-11", "-2.00e-9", "-1.00e-9", "too close to call"],
        "formula": ["0.1541", "", "", "", ""],
        "spoiled": ["12‡", "2", "", "", ""],
    }

"""What the estimation study takes from users' code, and what it says of the rest."""

import re

import numpy as np
import pytest

from depbayes.errors import InputError
from depbayes.montecarlo.blocks import Block
from tests.planned import plan_in, plan_of, run_of, score_block
from tests.studies.estimation.own import call, scenario


def scores(*arguments, replicates=20, **keys):
    return score_block(run_of("estimation", scenario(*arguments, **keys)), "", Block(0, replicates))


@pytest.mark.parametrize("kind", ["frame", "closure", "slots", "text", "bytes", "tiny"])
def test_the_data_may_be_any_object(kind):
    plain = scores("normal", {"m": "mean"})
    found = scores(call("wrapped", kind=kind), {"m": call("unwrapping", kind=kind)})
    np.testing.assert_allclose(found["output.estimate"], plain["output.estimate"])
    assert len(set(found["draws"].ravel())) == 20


def test_each_method_has_its_own_copy_and_a_measure_sees_the_whole_result():
    own = {"steps": "tests.studies.estimation.own:steps"}
    alone = scores("two", {"m": "each"})
    found = scores("two", {"spoiler": "spoiling", "m": "each"}, own_measures=own)
    np.testing.assert_array_equal(found["output.estimate"][:, 1], alone["output.estimate"][:, 0])
    np.testing.assert_array_equal(found["measure.steps"][0], [[7, np.nan], [0, 1]])


@pytest.mark.parametrize("vectorised", [False, True])
def test_vectorised_and_plain_code_mix_freely(vectorised):
    methods = {"plain": "of_pairs", "vectorised": call("of_pairs", True), "again": "of_pairs"}
    own = {"steps": "tests.studies.estimation.own:steps"}
    found = scores(call("pairs", vectorised), methods, own_measures=own, replicates=130)
    failed = np.isnan(found["succeeded"][:, 0, 0])
    assert 3 < failed.sum() < 30 and found["errors"][0] == "The process: returned NaN"
    for key in ("output.estimate", "output.upper", "measure.steps"):
        assert np.isfinite(found[key][~failed, :, 0]).all()
        for other in (1, 2):
            np.testing.assert_allclose(found[key][:, other], found[key][:, 0], atol=1e-14)
    a, b = found["output.estimate"][:, 0].T
    np.testing.assert_allclose(b, 2 * a, atol=1e-14)


def test_a_crash_or_a_hang_costs_one_replicate():
    dying = call("dying") | {"time_limit": 0.5}
    found = scores("normal", {"m": dying}, replicates=100, sizes=[1])
    x = scores("normal", {"m": "median"}, replicates=100, sizes=[1])["output.estimate"].ravel()
    assert (x > 2).any() and (x < -2.2).any()
    np.testing.assert_array_equal(np.isnan(found["succeeded"].ravel()), (x > 2) | (x < -2.2))


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("0.3", "must return a dict with an estimate, with lower and upper, or with a p_value"),
        ({"se": 1}, "not one with the keys ['se']"),
        ({"estimate": [1, 2]}, "its estimate must be a number, not a list of length 2"),
        ({"estimate": 1, "se": 1, "dof": 3}, "did you mean 'df'?"),
        ({"estimate": 1, "lower": 0}, "both lower and upper"),
        ({"estimate": "inf"}, "an estimate that is infinite"),
        ({"estimate": 1, "se": "nan"}, "returned NaN as its se"),
        ({"estimate": 1, "se": -1}, "a negative se"),
        ({"estimate": 1, "se": 1, "df": 0}, "a df that is not positive"),
        ({"lower": 1, "upper": 0}, "a lower end above the upper one"),
        ({"p_value": 5}, "a p_value outside 0 to 1"),
    ],
)
def test_a_result_that_cannot_be_used_is_refused_with_its_cause(value, message):
    with pytest.raises(InputError, match=re.escape(message)):
        scores("normal", {"m": call("returning", value=value)})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"process": None}, "s.process: is missing"),
        ({"own_methods": {}}, "s.own_methods: this study has no built-in methods"),
        ({"process": call("giving", value=1)}, r"must return a pair, \(data, truth\)"),
        ({"process": call("giving", value=[0, [1, 2]])}, "its truth must be a number, or a dict"),
        ({"process": call("giving", value=[0, {"=1": 0}])}, "cannot be named '=1'"),
        ({"process": call("wrapped", kind="generator")}, "cannot be stored.*generator"),
        ({"process": call("growing"), "sizes": [2, 3]}, "the same estimands at every size"),
        ({"process": call("fixed")}, "all its replicates are the same"),
        ({"process": call("normal", True)}, "cannot be called as"),
        ({"own_methods": {"m": call("returning")}}, "must take data, then its options and any of"),
        ({"null": {"c": 1}}, "null: unknown estimand 'c'"),
        ({"level": 95}, "level: should be less than 1"),
        ({"compare": ["m < m on bias for c"]}, "compare: unknown estimand 'c'"),
        ({"compare": ["m < m on bias for b"]}, "m returns too little and so has no bias for b"),
        ({"compare": ["m < m"], "measures": ["bias"]}, "mse is not among the measures"),
        ({"target_se": {"coverge": 1}}, "did you mean 'coverage'"),
        ({"target_se": {"relative_precision": 1}}, "no method has the measure"),
    ],
)
def test_a_bad_scenario_is_refused_before_any_job(changes, message):
    with pytest.raises(InputError, match=message):
        plan_of("estimation", scenario("two", {"m": call("each", only="a")}) | changes)


def test_the_key_null_needs_no_quotes(tmp_path):
    own = "tests.studies.estimation.own"
    (tmp_path / "config.yaml").write_text(
        f"estimation:\n  null: 2\n  own_methods: {{m: '{own}:mean'}}\n  scenarios:\n"
        f"    a: {{process: '{own}:normal'}}\n"
        f"    b: {{process: '{own}:normal', sweep: {{null: [0, 1]}}}}\n"
    )
    entries = plan_in(tmp_path, tmp_path / "config.yaml").entries
    assert [entry.run.load().nulls for entry in entries] == [[2], [0], [1]]


def test_a_mistyped_estimand_is_refused_with_the_known_keys():
    with pytest.raises(InputError, match=r"nothing reads its 'B'. The known keys are a, b, est"):
        scores("two", {"m": call("returning", value={"a": 0.1, "B": 0.2})})


@pytest.mark.parametrize("vectorised", [False, True])
def test_a_masked_result_is_a_failure(vectorised):
    found = scores("normal", {"m": call("masked", vectorised)}, replicates=100)["output.estimate"]
    assert 10 < np.isnan(found).sum() < 45  # 0.84⁸ is a quarter
    assert np.nanmin(found) >= 1


def test_a_vectorised_estimate_must_have_a_number_for_each_replicate():
    with pytest.raises(InputError, match="`axis=`"):
        scores("normal", {"m": call("without_axis", True)})


def test_a_method_that_remembers_its_first_size_is_refused(tmp_path):
    (tmp_path / "mine.py").write_text(
        "FIRST = {}\ndef mean(x): return x.sum() / FIRST.setdefault('n', len(x))"
    )
    given = scenario("normal", {"m": {"call": "mine:mean"}}, sizes=[4, 8])
    with pytest.raises(InputError, match=r"another answer.*state that one call leaves"):
        plan_of("estimation", given, tmp_path)

import sys
import warnings
from itertools import count

import numpy as np
import pytest
from scipy import stats

from depbayes import InputError
from depbayes.montecarlo import summaries
from depbayes.montecarlo.blocks import CHUNK, Block, split
from depbayes.montecarlo.contrasts import contrast
from depbayes.montecarlo.findings import calibrations, comparisons
from depbayes.montecarlo.moments import Moments
from depbayes.montecarlo.precision import replicates_needed
from tests.planned import LATTICE, PROCESS, losses, plan_of, results_of

HERE = "tests.montecarlo.test_summaries"
SMALL = PROCESS | {"sizes": [15, 30], "replicates": 250, "block_size": 100, "test_points": 9}


def fragile(training):
    """Raises on about a third of the samples, and gives NaN on some more."""
    if training.y[0] > 0.5:
        raise ZeroDivisionError("too high")
    training.series[:] = np.nan if training.y[0] < -1 else 0
    return lambda x: training.y[0] + 0 * x[:, 0]


@pytest.mark.parametrize("seed", range(5))
def test_moments_of_blocks_are_those_of_the_whole(seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((200, 3)) < 0.3, np.nan, rng.normal(1e6, 1, (200, 3)))
    total = Moments.gather(np.split(values, np.sort(rng.integers(0, 200, 12))))
    np.testing.assert_allclose(total.mean, np.nanmean(values, axis=0), rtol=1e-14)
    np.testing.assert_allclose(total.standard_error, stats.sem(values, nan_policy="omit"))
    third = stats.moment(values, 3, nan_policy="omit") / total.count**2
    np.testing.assert_allclose(total.skewness, third / total.standard_error**3, atol=1e-8)


def test_huge_values_have_finite_moments():
    values = np.random.default_rng(0).exponential(size=(60, 1)) * np.logspace(-3, 0, 60)[:, None]
    small, huge = (Moments.gather(np.split(scale * values, 3)) for scale in (1, 1e300))
    assert huge.mean == pytest.approx(1e300 * values.mean())
    assert huge.standard_error == pytest.approx(1e300 * stats.sem(values))
    assert huge.skewness == pytest.approx(small.skewness)


@pytest.mark.parametrize(("replicates", "largest"), [(1, 50), (500, 10**6), (12_345, 3_050)])
def test_blocks_tile_the_replicates_and_more_keep_the_full_ones(replicates, largest):
    blocks = list(split(Block(0, replicates), 500, largest))
    assert [i for block in blocks for i in range(block.start, block.stop)] == list(
        range(replicates)
    )
    assert all(block.start % CHUNK == 0 and len(block) <= max(largest, CHUNK) for block in blocks)
    assert list(split(Block(0, 3 * replicates), 500, largest))[: len(blocks) - 1] == blocks[:-1]


def test_failures_are_counted_and_pairs_use_the_shared_successes(tmp_path):
    own = {"own_methods": {"fragile": f"{HERE}:fragile"}}
    (results,) = results_of("regression", SMALL | own, tmp_path)
    errors = losses(results.run, "estimated", "sampled")
    paired = (errors["fragile"] - errors["obr"]).mean(axis=1)
    paired = paired[~np.isnan(paired)]
    table = summaries.summary(results, "estimated").set_index(["method", "point"])
    row = table.loc["fragile", summaries.OVERALL]
    assert 80 < row["failures"] == 250 - len(paired) < 160 and row["pairs"] == len(paired)
    assert row["first_error"] == "ZeroDivisionError: too high"
    assert table.loc["obr", "failures"].sum() == 0
    (finding,) = comparisons(results)
    for found in ((row["difference"], row["difference_se"]), (finding["estimate"], finding["se"])):
        assert found == pytest.approx((paired.mean(), stats.sem(paired)))
    assert (finding["verdict"], finding["failures"]) == ("no verdict", row["failures"])

    known, estimated = (losses(results.run, mode)["obr"] for mode in ("known", "estimated"))
    across = (known - estimated).mean(axis=1)
    found = contrast(results, {("obr", "known"): 1, ("obr", "estimated"): -1})
    assert (found.estimate, found.se) == pytest.approx((across.mean(), stats.sem(across)))


CALLS = count(1)


def least_squares(training, every=0, problem="error"):
    """The built-in `iid`, with a problem on every so many replicates."""
    if every and "try" not in sys.argv and next(CALLS) % every == 0:
        if problem == "error":
            raise RuntimeError("gave up")
        warnings.warn("did not converge", stacklevel=1)
    line = np.polyfit(training.x[:, 0], training.y, 1)
    return lambda x: np.polyval(line, x[:, 0])


def lda(training):
    """The built-in `independent`, for equal priors."""
    groups = [training.series[training.labels == label] for label in (1, 2)]
    first, second = (group.mean(axis=0) for group in groups)
    direction = np.linalg.solve(sum(np.cov(group.T) for group in groups), first - second)
    return lambda location, series, prior: 2 - ((series - (first + second) / 2) @ direction >= 0)


@pytest.mark.parametrize(
    ("options", "verdict", "counts"),
    [
        ({"every": 100}, "fails", (3, 0)),
        ({"every": 75}, "no verdict", (4, 0)),
        ({"every": 1}, "no verdict", (300, 0)),
        ({"every": 2, "problem": "warning"}, "fails", (0, 150)),
    ],
)
def test_more_than_one_failure_in_a_hundred_withholds_the_verdict(
    options, verdict, counts, tmp_path
):
    own = {"mine": {"call": f"{HERE}:least_squares", "options": options}}
    scenario = SMALL | {"sizes": [15], "replicates": 300, "own_methods": own, "test_points": 200}
    scenario["block_size"] = 400  # One job makes all the calls, and counts them.
    scenario |= {"sigma_modes": ["known", "estimated"], "compare": ["mine/estimated < obr/known"]}
    results = results_of("regression", scenario, tmp_path)
    assert next(comparisons(results[0]))["verdict"] == verdict
    (row,) = summaries.failure_rows(results)
    assert (row["failures"], row["warnings"]) == counts
    assert row["first_error"] + row["first_warning"] in (
        "RuntimeError: gave up",
        "UserWarning: did not converge",
    )


@pytest.mark.parametrize(
    ("study", "scenario", "built_in", "copy"),
    [
        ("regression", SMALL, "iid", "least_squares"),
        ("sgts", LATTICE | {"prior": 0.5, "grid": 0}, "independent", "lda"),
    ],
)
def test_a_copy_of_a_built_in_method_does_not_differ(study, scenario, built_in, copy, tmp_path):
    methods = {"methods": [built_in], "own_methods": {"copy": f"{HERE}:{copy}"}}
    protocol = {"sigma_modes": ["estimated"], "replicates": 100}
    (results,) = results_of(study, scenario | methods | protocol, tmp_path)
    (finding,) = comparisons(results)
    assert (finding["estimate"], finding["se"], finding["verdict"]) == (0, 0, "equal")
    assert (summaries.summary(results, "estimated")["difference"] == 0).all()


def test_measures_have_rows_where_they_apply_and_can_be_compared(tmp_path):
    scenario = SMALL | {"measures": ["bias", "coverage"], "sweep": {"prior.shift": [0, 0.5]}}
    with pytest.raises(InputError, match="iid gives no distribution and so has no coverage"):
        plan_of("regression", scenario | {"compare": ["obr/known < iid/estimated on coverage"]})
    scenario["compare"] = ["obr/known < obr/estimated on coverage"]
    results = results_of("regression", scenario, tmp_path)
    table = summaries.measures(results)
    assert list(table.columns[:12]) == [
        *("study", "scenario", "setting", "design", "sigma_mode", "method", "n", "estimand"),
        *("measure", "value", "value_se", "prior.shift"),
    ]
    assert set(table.query("measure == 'coverage'")["method"]) == {"obr"}
    assert set(table.query("measure == 'bias'")["method"]) == {"obr", "plugin", "iid"}

    known, estimated = (
        losses(results[1].run, mode, "measure.coverage")["obr"] for mode in ("known", "estimated")
    )
    rows = table[table["prior.shift"] == 0.5].query(
        "measure == 'coverage' and sigma_mode == 'known'"
    )
    assert list(rows["n"]) == [15, 30]
    assert list(rows["value"]) == pytest.approx(known.mean(axis=0))
    assert list(rows["value_se"]) == pytest.approx(stats.sem(known))
    (paired,) = comparisons(results[1])
    distances = [np.abs(each.mean(axis=0) - 0.9).mean() for each in (known, estimated)]
    assert paired["estimate"] == pytest.approx(distances[0] - distances[1])
    assert next(calibrations(results[1]))["estimate"] == pytest.approx(known.mean())


def test_a_pilot_asks_for_enough_nine_times_in_ten_and_not_many_more():
    pilots = np.random.default_rng(0).normal(0, 2, (1000, 500, 1))
    needed = np.array([replicates_needed(pilot, 0.02) for pilot in pilots])
    assert stats.binomtest(int((needed >= 10_000).sum()), 1000, 0.9).pvalue > 1e-3
    assert np.median(needed) < 11_000


def test_a_pilot_serves_its_noisiest_point():
    pilot = np.random.default_rng(0).normal(0, [0.1, 3, 1], (20_000, 3))
    assert replicates_needed(pilot, 0.03) == pytest.approx((3 / 0.03) ** 2, rel=0.05)
    assert replicates_needed(1e200 * pilot, 3e198) == replicates_needed(pilot, 0.03)


def test_the_tidy_table_averages_the_locations_within_each_replicate(tmp_path):
    results = results_of("sgts", LATTICE | {"grid": 0, "replicates": 50}, tmp_path)
    errors = losses(results[0].run, "known")["plugin"].mean(axis=1)
    table = summaries.measures(results).set_index(["method", "sigma_mode", "measure"])
    row = table.loc["plugin", "known", "error"]
    assert (row["value"], row["value_se"]) == pytest.approx((errors.mean(), stats.sem(errors)))

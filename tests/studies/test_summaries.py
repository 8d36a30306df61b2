import numpy as np
import pytest
from scipy import stats

from depbayes.studies.blocks import CHUNK, save_arrays, schedule
from depbayes.studies.findings import comparisons, contrast
from depbayes.studies.moments import Moments
from depbayes.studies.scores import OVERALL, aggregate
from depbayes.studies.verdicts import FAILS, HOLDS, TOO_CLOSE, Contrast
from tests.studies.planned import block_scores, losses, plan_of
from tests.workflow.running import PROCESS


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


@pytest.mark.parametrize(("replicates", "largest"), [(1, 50), (500, 10**6), (12_345, 3_050)])
def test_blocks_tile_the_replicates_and_more_keep_the_full_ones(replicates, largest):
    blocks = list(schedule(replicates, 500, largest))
    assert [i for block in blocks for i in range(block.start, block.stop)] == list(
        range(replicates)
    )
    assert all(block.start % CHUNK == 0 and len(block) <= max(largest, CHUNK) for block in blocks)
    assert list(schedule(3 * replicates, 500, largest))[: len(blocks) - 1] == blocks[:-1]


def test_failures_are_counted_and_pairs_use_the_shared_successes(tmp_path, monkeypatch):
    scenario = PROCESS | {"sizes": [15, 30], "replicates": 250, "block_size": 100, "test_points": 9}
    own = {"fragile": "tests.studies.test_summaries:fragile"}
    entry = plan_of("regression", scenario | {"own_methods": own}).entries[0]
    monkeypatch.chdir(tmp_path)
    for mode in entry.modes:
        for path, block in zip(entry.scores(mode), entry.run.blocks(), strict=True):
            save_arrays(path, block_scores(entry.run, mode, block))

    risks = {name: each.mean(axis=1) for name, each in losses(entry.run, "estimated").items()}
    worked = ~np.isnan(risks["fragile"])
    paired = (risks["fragile"] - risks["obr"])[worked]
    table = aggregate(entry.scores("estimated")).set_index(["method", "point"])
    row = table.loc["fragile", OVERALL]
    assert 80 < row["failures"] == 250 - worked.sum() < 160 and row["pairs"] == worked.sum()
    assert row["first_error"] == "ZeroDivisionError: too high"
    assert table.loc["obr", "failures"].sum() == 0
    (finding,) = comparisons(entry)
    for found in ((row["difference"], row["difference_se"]), (finding["estimate"], finding["se"])):
        assert found == pytest.approx((paired.mean(), stats.sem(paired)))

    across = losses(entry.run, "known")["obr"].mean(axis=1) - risks["obr"]
    found = contrast(entry, {("obr", "known"): 1, ("obr", "estimated"): -1})
    assert (found.estimate, found.se) == pytest.approx((across.mean(), stats.sem(across)))


@pytest.mark.parametrize(
    ("estimate", "negative", "within"),
    [(-9, HOLDS, FAILS), (-3, HOLDS, TOO_CLOSE), (1, TOO_CLOSE, HOLDS), (3, FAILS, TOO_CLOSE)],
)
def test_verdicts(estimate, negative, within):
    found = Contrast(estimate, 1.0, 500)
    assert (found.is_negative()["verdict"], found.is_within(4)["verdict"]) == (negative, within)


def test_no_successes_settle_nothing():
    verdict = Contrast.of(Moments.of(np.full(9, np.nan))).is_negative()
    assert (verdict["verdict"], verdict["replicates_needed"]) == (TOO_CLOSE, None)


def test_the_advised_replicates_settle_four_in_five():
    needed = Contrast(-0.1, 0.1, 100).is_negative()["replicates_needed"]
    assert stats.norm.cdf(0.1 * np.sqrt(needed) - stats.norm.ppf(0.995)) == pytest.approx(
        0.8, abs=0.02
    )

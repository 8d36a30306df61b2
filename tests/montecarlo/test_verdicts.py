import numpy as np
import pytest
from scipy import stats

from benchmarks.verdicts import most_skewed_losses, share_with_a_verdict
from depbayes.montecarlo.verdicts import (
    FAILS,
    FEWEST_FOR_A_VERDICT,
    HOLDS,
    NO_VERDICT,
    TOO_CLOSE,
    Contrast,
)


@pytest.mark.parametrize(
    ("estimate", "negative", "within"),
    [(-9, HOLDS, FAILS), (-3, HOLDS, TOO_CLOSE), (1, TOO_CLOSE, HOLDS), (3, FAILS, TOO_CLOSE)],
)
def test_verdicts(estimate, negative, within):
    found = Contrast(estimate, 1.0, 500)
    assert (found.is_negative()["verdict"], found.is_within(4)["verdict"]) == (negative, within)


def test_the_interval_is_students_but_for_the_long_tail():
    values = np.random.default_rng(0).exponential(size=200)
    low, high = stats.ttest_1samp(values, 0).confidence_interval(0.99)
    t, skewness = stats.t.ppf(0.995, 199), stats.moment(values, 3) / values.std(ddof=1) ** 3
    stretch = 3 * skewness / np.sqrt(200) * (2 * t**2 + 1) / 6 * stats.sem(values)
    assert Contrast.of(values).interval == pytest.approx((low, high + stretch))
    assert Contrast.of(-values).interval == pytest.approx((-high - stretch, -low))


def test_combined_contrasts_have_the_moments_of_their_sum():
    rng = np.random.default_rng(0)
    first, second = rng.exponential(size=60), rng.exponential(2, size=90)
    pooled = Contrast.combine([Contrast.of(first), Contrast.of(second)], [1, -1])
    welch = stats.ttest_ind(first, second, equal_var=False)
    assert pooled.estimate / pooled.se == pytest.approx(welch.statistic)
    thirds = stats.moment(first, 3) / 60**2 - stats.moment(second, 3) / 90**2
    assert (pooled.third, pooled.replicates) == pytest.approx((thirds, 60))
    mean = Contrast.combine([Contrast.of(first), Contrast.of(second)])
    assert (mean.estimate, mean.se) == pytest.approx(
        ((first.mean() + second.mean()) / 2, pooled.se / 2)
    )


@pytest.mark.parametrize("values", [np.full(99, np.nan), np.linspace(-2, -1, 49)])
def test_too_few_successes_settle_nothing(values):
    verdict = Contrast.of(values).is_negative()
    assert (verdict["verdict"], verdict["replicates_needed"]) == (NO_VERDICT, None)
    pooled = Contrast.combine([Contrast.of(values), Contrast(-9, 1, 500)])
    assert pooled.is_negative()["verdict"] == NO_VERDICT


def test_the_advised_replicates_settle_four_in_five():
    needed = Contrast(-0.1, 0.1, 100).is_negative()["replicates_needed"]
    power = stats.norm.cdf(0.1 * np.sqrt(needed) - stats.norm.ppf(0.995))
    assert power == pytest.approx(0.8, abs=0.02)


def test_a_true_tie_of_the_most_skewed_loss_gets_a_verdict_at_most_twice_in_a_hundred():
    trials = 4000
    losses = most_skewed_losses(series=2, order=0, replicates=FEWEST_FOR_A_VERDICT * trials)
    share = share_with_a_verdict(losses, FEWEST_FOR_A_VERDICT)
    assert stats.binomtest(round(share * trials), trials, 0.02, "greater").pvalue > 0.05

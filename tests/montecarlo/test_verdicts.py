import numpy as np
import pytest
from scipy import stats

from benchmarks.verdicts import (
    most_skewed_losses,
    over_points,
    share_called_mixed,
    share_with_a_verdict,
)
from depbayes.montecarlo.verdicts import (
    FAILS,
    FEWEST_FOR_A_VERDICT,
    HOLDS,
    MIXED,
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
    assert Contrast.of(values).interval() == pytest.approx((low, high + stretch))
    assert Contrast.of(-values).interval() == pytest.approx((-high - stretch, -low))


def test_combined_contrasts_have_the_moments_of_their_sum():
    rng = np.random.default_rng(0)
    first, second = rng.exponential(size=60), rng.exponential(2, size=90)
    pooled = Contrast.of(first) - Contrast.of(second)
    welch = stats.ttest_ind(first, second, equal_var=False)
    assert pooled.estimate / pooled.se == pytest.approx(welch.statistic)
    thirds = stats.moment(first, 3) / 60**2 - stats.moment(second, 3) / 90**2
    assert (pooled.skewness * pooled.se**3, pooled.replicates) == pytest.approx((thirds, 60))
    mean = Contrast.pooled({"a": Contrast.of(first), "b": Contrast.of(second)})
    assert (mean.estimate, mean.se) == pytest.approx(
        ((first.mean() + second.mean()) / 2, pooled.se / 2)
    )


@pytest.mark.parametrize("values", [np.full(99, np.nan), np.linspace(-2, -1, 49)])
def test_too_few_successes_settle_nothing(values):
    verdict = Contrast.of(values).is_negative()
    assert (verdict["verdict"], verdict["replicates_needed"]) == (NO_VERDICT, None)
    pooled = Contrast.pooled({"a": Contrast.of(values), "b": Contrast(-9, 1, 500)})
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


def with_parts(*estimates, se=1.0):
    """The mean of independent parts, named by their place from 1."""
    return Contrast.pooled(
        {str(place): Contrast(each, se, 10_000) for place, each in enumerate(estimates, start=1)}
    )


@pytest.mark.parametrize(
    ("estimates", "verdict", "holds_at", "fails_at"),
    [
        ((-20, -1, 1), HOLDS, "", ""),
        ((-20, -5, 5), MIXED, "1; 2", "3"),
        ((20, -5, 0), MIXED, "2", "1"),
        ((-5, 5), MIXED, "1", "2"),
        ((-2.9,) * 8 + (4,), MIXED, "", "9"),
        ((-2, -2, 4), TOO_CLOSE, "", "3"),
        ((20, 1), FAILS, "", "1"),
        # The two-sided 1% point is 2.81 for two tests, and 2.94 for three.
        ((-20, 2.85), MIXED, "1", "2"),
        ((-20, 2.85, 0), HOLDS, "", ""),
    ],
)
def test_an_average_hides_no_reversal(estimates, verdict, holds_at, fails_at):
    found = with_parts(*estimates).is_negative()
    assert (found["verdict"], found["holds_at"], found["fails_at"]) == (verdict, holds_at, fails_at)
    mirrored = with_parts(*(-each for each in estimates)).is_positive()
    assert (mirrored["verdict"], mirrored["fails_at"]) == (verdict, fails_at)


@pytest.mark.parametrize(
    ("estimates", "verdict", "fails_at"),
    [
        ((0.89, 0.917), HOLDS, ""),  # Three errors inside is enough, however many parts there are.
        ((0.9,) * 20 + (0.9172,), HOLDS, ""),
        ((0.8, 1.0), FAILS, "1; 2"),
        ((0.9, 0.87), FAILS, "2"),
        ((0.9, 0.919), TOO_CLOSE, ""),
        ((0.9, 0.9227), TOO_CLOSE, ""),
        ((0.0, 0.01), FAILS, "1; 2"),
    ],
)
def test_within_must_be_true_of_each_part(estimates, verdict, fails_at):
    found = with_parts(*estimates, se=0.001).is_within(0.02, 0.9)
    assert (found["verdict"], found["fails_at"]) == (verdict, fails_at)


@pytest.mark.parametrize("estimate", [0.885, 0.915])
def test_the_advised_replicates_settle_the_nearer_margin_of_the_hardest_part(estimate):
    parts = {"easy": Contrast(0.9, 0.01, 100), "hard": Contrast(estimate, 0.01, 100)}
    needed = Contrast.pooled(parts).is_within(0.02, 0.9)["replicates_needed"]
    power = stats.norm.cdf(0.005 / 0.1 * np.sqrt(needed) - stats.norm.ppf(0.995))
    assert power == pytest.approx(0.8, abs=0.02)


def test_a_difference_of_scenarios_has_the_parts_that_both_have():
    found = with_parts(-20, 9, 50) - with_parts(5, 1)
    assert {name: part.estimate for name, part in found.parts.items()} == {"1": -25, "2": 8}
    assert found.parts["2"].se == pytest.approx(np.sqrt(2))


def test_a_uniform_win_is_called_mixed_at_most_once_in_a_hundred():
    trials, gaps = 1000, np.array([100.0] + 19 * [1e-9])
    losers = most_skewed_losses(series=2, order=0, replicates=200_000)
    noise = -np.random.default_rng(0).choice(losers, (trials, FEWEST_FOR_A_VERDICT, 20))
    share = share_called_mixed(noise, gaps)
    assert stats.binomtest(round(share * trials), trials, 0.01, "greater").pvalue > 0.05
    assert over_points(noise[0] - [*gaps[:-1], -100]).is_negative()["fails_at"] == "19"


def test_no_number_of_replicates_is_advised_for_an_estimate_on_the_bound():
    assert Contrast(0.1 + 0.2, 0.01, 100).is_between(0, 0.3)["replicates_needed"] is None

"""How often a true tie gets a verdict, with the most skewed loss that a config allows.

That is the plug-in rule's risk at the fewest rows that estimate Σ. Its rival has a constant loss
with the same mean, so nothing cancels the skewness.
"""

import numpy as np
from scipy.stats import ttest_1samp

from depbayes.montecarlo.verdicts import CONFIDENCE, FAILS, HOLDS, Contrast
from depbayes.var.process import CrossProducts, VARProcess
from depbayes.var.rules import Density, least_squares, plugin_rule


def most_skewed_losses(series, order, replicates, seed=0):
    """Centred on their own mean, which is far more precise than that of any one trial."""
    lags = [0.5 * np.eye(series)] * order
    process = VARProcess(np.hstack([np.zeros((series, 1)), *lags]), np.eye(series))
    rows = 1 + order * series + series + 3
    data = CrossProducts.of(process.simulate(np.random.default_rng(seed), rows, replicates), order)
    test = Density(np.zeros(series), np.eye(series))
    risks = plugin_rule(data, least_squares(data)[1]).risk(test)
    return risks - risks.mean()


def share_with_a_verdict(losses, replicates):
    trials = losses.reshape(-1, replicates)
    return np.mean(
        [Contrast.of(each).is_negative()["verdict"] in (HOLDS, FAILS) for each in trials]
    )


if __name__ == "__main__":
    for series, order in ((2, 0), (2, 1), (3, 0), (3, 1)):
        losses = most_skewed_losses(series, order, 1_000_000, seed=1)
        for replicates in (20, 50, 100, 500):
            plain = ttest_1samp(losses.reshape(-1, replicates), 0, axis=1).pvalue < 1 - CONFIDENCE
            print(
                f"q = {series}, p = {order}, {replicates} replicates:"
                f" {share_with_a_verdict(losses, replicates):.1%} of {len(plain):,} ties get a"
                f" verdict; by the plain t interval, {plain.mean():.1%}"
            )

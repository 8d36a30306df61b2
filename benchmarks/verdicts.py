"""How often a verdict is wrong where that is most likely.

The most skewed loss that a config allows is the plug-in rule's risk at the fewest rows that
estimate Σ. Its rival has a constant loss, so nothing cancels the skewness.
"""

from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
from scipy.stats import ttest_1samp

from depbayes.montecarlo.contrasts import difference
from depbayes.montecarlo.moments import Moments
from depbayes.montecarlo.verdicts import CONFIDENCE, FAILS, HOLDS, MIXED, TOO_CLOSE, Contrast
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


def over_points(differences):
    """The contrast of ``(replicates, points)``, with each point as a part."""
    parts = Contrast.of_columns(Moments.of(differences))
    named = {str(point): part for point, part in enumerate(parts)}
    return replace(Contrast.of(differences.mean(axis=1)), parts=named)


def share_called_mixed(noise, gaps):
    """Of ``(trials, replicates, points)``, when the left method wins by ``gaps`` at the points."""
    return np.mean([over_points(each - gaps).is_negative()["verdict"] == MIXED for each in noise])


def share_called_nearer(scores, biases):
    """Of ``(trials, 2 methods, replicates, points)``, when both are as far from the ideal 0."""
    verdicts, pairs = [], [("left", ""), ("right", "")]
    points = {str(point): pick for point, pick in enumerate(np.eye(scores.shape[-1]))}
    for trial in scores + np.reshape(biases, (2, 1, 1)):
        stored = dict(zip(("left", "right"), trial, strict=True))
        results = SimpleNamespace(
            stream=lambda method, mode, key, stored=stored, **_: [stored[method]],
            moments=Moments.gather,
            applies=lambda *_: np.ones(len(points), dtype=bool),
        )
        verdicts.append(difference(results, *pairs, "bias", points, 0).is_negative()["verdict"])
    return np.mean([verdict != TOO_CLOSE for verdict in verdicts])


def ties():
    for series, order in ((2, 0), (2, 1), (3, 0), (3, 1)):
        losses = most_skewed_losses(series, order, 1_000_000, seed=1)
        for replicates in (20, 50, 100, 500):
            plain = ttest_1samp(losses.reshape(-1, replicates), 0, axis=1).pvalue < 1 - CONFIDENCE
            print(
                f"q = {series}, p = {order}, {replicates} replicates:"
                f" {share_with_a_verdict(losses, replicates):.1%} of {len(plain):,} ties get a"
                f" verdict; by the plain t interval, {plain.mean():.1%}"
            )


def uniform_wins(trials=4000):
    """The win is large at one point, and all but a tie at the others."""
    for replicates, points in ((50, 2), (50, 9), (50, 30), (100, 30), (500, 2), (500, 9)):
        shape, gaps = (trials, replicates, points), np.array([100.0] + (points - 1) * [1e-9])
        normal = np.random.default_rng(2).normal(size=shape)
        skewed = np.random.default_rng(2).choice(most_skewed_losses(2, 1, 1_000_000, 2), shape)
        shares = [share_called_mixed(noise, gaps) for noise in (normal, skewed, -skewed)]
        print(
            f"{replicates} replicates, {points} points: of {trials:,} uniform wins, called mixed:"
            " {:.2%} if normal, {:.2%} if the winner is skewed, {:.2%} if the loser is".format(
                *shares
            )
        )


def ties_in_distance(trials=2000, replicates=200):
    """Biases are in standard errors of the first method. The points are independent."""
    for points, spread, bias in product((1, 9), (1, 0.1), (0, 1, 2, 3, 6)):
        noise = np.random.default_rng(3).normal(size=(trials, 2, replicates, points))
        noise[:, 1] *= spread
        share = share_called_nearer(noise, np.array([bias, -bias]) / np.sqrt(replicates))
        print(
            f"{points} points, spreads 1 and {spread}, biases ±{bias}:"
            f" {share:.2%} of {trials:,} ties in distance from the ideal get a verdict"
        )


if __name__ == "__main__":
    ties()
    uniform_wins()
    ties_in_distance()

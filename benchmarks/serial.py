"""How often a true tie gets a verdict, when the replicates are consecutive rows of one series.

Each function gives differences of losses with a mean of zero, ``(rows, trials)``. The constants of
`depbayes.serial` were set on other draws of the first eight kinds, and of the win by a lag.
"""

import numpy as np
from scipy.signal import lfilter
from scipy.stats import ttest_1samp

from depbayes.serial import SIGNIFICANCE, serial_mean

TRIALS, BURN_IN, ROWS = 2000, 300, (50, 100, 200, 1000)


def filtered(noise, ar=(), ma=()):
    return lfilter([1, *ma], [1, *np.negative(ar)], noise, axis=0)


def arma(rng, shape):
    """ARMA(1, 1), 0.85 and −0.4"""
    return filtered(rng.normal(size=shape), [0.85], [-0.4])


def heavy_tails(rng, shape):
    """AR(1), 0.95, with t₃ noise"""
    return filtered(rng.standard_t(3, shape), [0.95])


def random_walk(rng, shape):
    """A random walk"""
    return rng.normal(size=shape).cumsum(axis=0)


def overlapping(rng, shape):
    """Squared sums of 12 overlapping errors, against a constant"""
    return filtered(rng.normal(size=shape), ma=np.ones(11)) ** 2 - 12


def garch(rng, shape):
    """Squared GARCH(1, 1) errors, 0.1 and 0.85, against a constant"""
    squares, variance = rng.normal(size=shape) ** 2, 1.0
    for row in squares:
        row *= variance
        variance = 0.05 + 0.1 * row + 0.85 * variance
    return squares - 1


def two_predictors(rng, shape):
    """Squared errors that each omit one AR(1), 0.9, with t₅ noise"""
    first, second = (filtered(rng.standard_t(5, shape), [0.9]) for _ in range(2))
    noise = rng.normal(size=shape)
    return (first + noise) ** 2 - (second + noise) ** 2


def seasonal(rng, shape):
    """Squared errors that each omit one seasonal AR, 0.9 at lag 12"""
    first, second = (filtered(rng.normal(size=shape), [0] * 11 + [0.9]) for _ in range(2))
    noise = rng.normal(size=shape)
    return (first + noise) ** 2 - (second + noise) ** 2


def faint(rng, shape):
    """Under noise, an AR(1), 0.98, with a fifth of the variance"""
    return filtered(rng.normal(0, 0.1, shape), [0.98]) + rng.normal(size=shape)


def long_memory(rng, shape):
    """Long memory, with d = 0.35, over 300 lags"""
    lags = np.arange(1, BURN_IN)
    return filtered(rng.normal(size=shape), ma=np.cumprod((lags - 0.65) / lags))


def regimes(rng, shape, rows=10):
    """Under noise, a winner that changes every 10 rows on average"""
    switches = (rng.random(shape) < 1 / rows).cumsum(axis=0)
    return (-1.0) ** switches + rng.normal(size=shape)


def slow_regimes(rng, shape):
    """The same, every 50 rows"""
    return regimes(rng, shape, 50)


def p_values(differences):
    return np.array([serial_mean(each).p_value for each in differences.T])


def share_won(differences):
    return np.mean((p_values(differences) < SIGNIFICANCE) & (differences.mean(axis=0) < 0))


def ties():
    print(
        f"Of {TRIALS:,} ties, those with a verdict (withheld; by the plain t interval), at {ROWS}"
    )
    kinds = arma, heavy_tails, random_walk, overlapping, garch, two_predictors, seasonal
    for kind in (*kinds, regimes, slow_regimes, faint, long_memory):
        cells = []
        for rows in ROWS:
            differences = kind(np.random.default_rng(8), (BURN_IN + rows, TRIALS))[BURN_IN:]
            found, plain = p_values(differences), ttest_1samp(differences, 0).pvalue
            shares = found < SIGNIFICANCE, np.isnan(found), plain < SIGNIFICANCE
            cells.append("{:.1%} ({:.0%}; {:.0%})".format(*map(np.mean, shares)))
        print(f"{kind.__doc__}: {' | '.join(cells)}")


def wins():
    """What the caution costs, on independent normal differences and on persistent ones."""
    for rows in ROWS:
        errors = np.random.default_rng(6).normal(size=(BURN_IN + rows, TRIALS))
        share = share_won((errors**2 - filtered(errors, [0.8]) ** 2)[BURN_IN:])
        print(f"{rows} rows: using the lag of an AR(1), 0.8, holds in {share:.0%}")
        noise = np.random.default_rng(5).normal(size=(rows, TRIALS))
        shares = [share_won(noise - gap / np.sqrt(rows)) for gap in (3, 4, 6)]
        print(
            "{} rows: a win by 3, 4 and 6 errors holds in {:.0%}, {:.0%}, {:.0%}".format(
                rows, *shares
            )
        )


if __name__ == "__main__":
    ties()
    wins()

"""The level of every interval that the station commands give."""

from scipy.special import betaincinv

LEVEL = 0.9
TAILS = ((1 - LEVEL) / 2, (1 + LEVEL) / 2)


def error_interval(errors: float, trials: float) -> tuple[float, float]:
    """Return Clopper and Pearson's interval for an error rate. The counts need not be whole."""
    lower = betaincinv(errors, trials - errors + 1, TAILS[0]) if errors > 0 else 0
    upper = betaincinv(errors + 1, trials - errors, TAILS[1]) if errors < trials else 1
    return float(lower), float(upper)

"""The scale on which the target is modelled, and the way back to its own units."""

from dataclasses import dataclass

import numpy as np

from depbayes.arrays import Floats


@dataclass(frozen=True)
class Transform:
    """(y + shift) to a ``power`` of 1 or ½, or its logarithm for a power of 0."""

    power: float = 1.0
    shift: float = 0.0
    lowest: float = -np.inf  # no prediction is below this
    is_whole: bool = False  # whether the ends of an interval are rounded

    def apply(self, values: Floats) -> Floats:
        """NaN for a value that has no logarithm or root."""
        if self.power == 1:
            return values
        shifted = np.where(values + self.shift > 0, values + self.shift, np.nan)
        return np.sqrt(shifted) if self.power else np.log(shifted)

    def invert(self, values: Floats, linear_above: Floats | float = np.inf) -> Floats:
        """Past ``linear_above``, the exponential is replaced by its tangent."""
        if self.power:
            values = values if self.power == 1 else np.maximum(values, 0) ** 2
        else:
            capped = np.minimum(values, linear_above)
            with np.errstate(over="ignore"):
                values = np.exp(capped) * (1 + values - capped)
        return np.maximum(values - self.shift, self.lowest)

    def label(self, name: str) -> str:
        shifted = f"{name} + {self.shift:g}" if self.shift else name
        return name if self.power == 1 else f"{'sqrt' if self.power else 'log'}({shifted})"

    def log_jacobian(self, values: Floats) -> float:
        return float(np.log((self.power or 1) * (values + self.shift) ** (self.power - 1)).sum())


IDENTITY, LOGARITHM = Transform(), Transform(power=0)


def possible_transforms(y: Floats) -> dict[float, Transform]:
    """By power, those that suit the values that ``y`` has taken.

    A count, or a series that has reached zero and never gone below, is kept from going below.
    """
    y = y[~np.isnan(y)]
    positive, is_whole = y[y > 0], bool(np.all(y % 1 == 0))
    zeros = 1 - len(positive) / max(len(y), 1)
    if not len(positive) or y.min() < 0:
        return {1: IDENTITY}
    if not zeros and not is_whole:
        return {1: IDENTITY, 0: LOGARITHM}
    # With one zero this is the least other value, so the logarithm hardly changes elsewhere.
    shift = float(np.quantile(positive, zeros, method="lower")) if zeros else 0.0
    return {p: Transform(p, shift * (p < 1), 0.0, is_whole and zeros > 0) for p in (1, 0, 0.5)}

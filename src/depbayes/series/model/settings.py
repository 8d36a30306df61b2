"""The settings of one VAR, and the sizes it accepts."""

from dataclasses import dataclass

import numpy as np

from depbayes.arrays import Floats, Ints
from depbayes.errors import InputError
from depbayes.series.model.gaps import is_complete

MAX_SERIES = 100
MAX_ROWS = 100_000
MAX_TERMS = 600  # in one equation
MAX_CELLS = 20_000_000  # rows × terms

USUAL_LAGS = 4
ROWS_PER_LAG = 6
KEPT_SHARE = 2 / 3  # of the rows that one lag leaves, for a longer order to be tried
SPARE_ROWS = 4  # beyond the terms that have a flat prior


@dataclass(frozen=True)
class Settings:
    """``lags`` fixes the order. Otherwise the orders from 0 to ``max_lags`` are averaged."""

    lags: int | None = None
    max_lags: int | None = None
    prior: str = "learned"
    season: int = 1  # the number of intercepts
    keep_shocks: bool = False
    calendar: int = 1  # the periods in the calendar's cycle, whether or not it is used as a season
    spread_cycle: int = 1  # the seasons that may each have a variance of their own
    usual_lags: int = USUAL_LAGS  # the greatest order, if neither of the first two is given

    def __post_init__(self) -> None:
        if self.is_flat and self.lags is None:
            raise InputError("A flat prior cannot weigh lag orders. Give the number of lags.")

    @property
    def is_flat(self) -> bool:
        return self.prior == "flat"

    @property
    def aftershock(self) -> float:
        """The share of a shock's log variance that passes to the next row: half in a quarter."""
        return 0.5 if self.calendar <= 4 else 0.8

    @property
    def chosen_order(self) -> int | None:
        return self.max_lags if self.lags is None else self.lags

    @property
    def order_limit(self) -> int:
        return self.usual_lags if self.chosen_order is None else self.chosen_order

    @property
    def least_order(self) -> int:
        """The lags that the data must support. Without any, levels would get false intervals."""
        return 1 if self.chosen_order is None else self.chosen_order

    def rows_needed(self, dimension: int) -> int:
        if self.is_flat:
            return self.season + dimension * (self.least_order + 1)
        return self.season + SPARE_ROWS

    def greatest_order(self, usable: Ints) -> int:
        """The order to fit, given the number of usable rows at each order up to the limit."""
        if self.chosen_order is not None:
            return self.chosen_order
        # All orders are compared on the same rows, so a long one must not lose many to gaps.
        enough = max(KEPT_SHARE * usable[1], self.season + SPARE_ROWS)
        supported = int(np.count_nonzero(usable >= enough)) - 1
        order = max(1, min(supported, int(usable[0]) // ROWS_PER_LAG))
        # Lags that stop short of the season cost rows, and gain little.
        return order if order == self.usual_lags else min(order, USUAL_LAGS)

    def check_size(self, rows: int, dimension: int) -> None:
        terms = self.season + dimension * (self.order_limit + 1)
        for size, limit, what in (
            (dimension, MAX_SERIES, "series"),
            (rows, MAX_ROWS, "rows"),
            (terms, MAX_TERMS, "terms in an equation (seasons + series × (lags + 1))"),
            (rows * terms, MAX_CELLS, "rows × terms in an equation"),
        ):
            if size > limit:
                raise InputError(f"There are {size:,} {what}, and the limit is {limit:,}.")


def usable_counts(series: Floats, order_limit: int) -> Ints:
    """How many of the first t rows are complete along with their p lags, ``(n + 1, orders)``."""
    usable = complete_runs(series)[:, None] > np.arange(order_limit + 1)
    return np.vstack([np.zeros(order_limit + 1, dtype=np.int64), np.cumsum(usable, axis=0)])


def complete_runs(series: Floats) -> Ints:
    """The number of consecutive rows without a gap that end at each row."""
    times = np.arange(len(series))
    last_gap = np.maximum.accumulate(np.where(~is_complete(series), times, -1))
    return times - last_gap

"""Cells that cannot be measurements: codes for a missing value, and slips of units.

Size alone does not tell them from a real shock. A code has a code's digits, and a slip fits its
neighbours once it is moved by a power of ten. The limits here are explained in docs/files.md.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from depbayes.arrays import Bools, Floats, Ints
from depbayes.errors import InputError, quoted

FEWEST_VALUES = 8  # that must differ, for a column to show what is usual in it
MOST_ODD = 0.05  # the share of a column that may stand apart from the rest
MOST_NOTED = 3

# How far a code lies outside the other values, in their ranges, if its digits are a code's or not.
KNOWN_CODE_RANGES = 2
REPEATED_CODE_RANGES = 5
SMALL_CODES = (-1, -9)  # These count only where every other value is far above zero.
# How many times the largest of the others a value must be, and how many times their 90% quantile:
# if the other series are calm in that period, if they are not, and if its column has a heavy tail.
LONE_FACTORS = (30, 200)
SHARED_FACTORS = (200, 1000)
HEAVY_FACTORS = (10_000, np.inf)
# The roughness, in powers of ten, up to which a jump of 10, 100, or 1,000 and more times is a
# slip: if the series jumps back at once, and if not. And up to which it cannot be 0 or negative.
SPIKE_ROUGHNESS = (0.15, 0.5, 0.5)
SHIFT_ROUGHNESS = (0.02, 0.08, 0.4)
SIGN_ROUGHNESS = 0.06
# A shock is a step this many times the 90% quantile of steps. At stations, a distance from the
# median this many times the next.
SHOCK_STEPS = 6
APART = 5
# How many times the 95% quantile of a table of stations a slip is, if the table is skewed or not.
SKEWED_TOP = 20
PLAIN_TOP = 3

_CODE = re.compile(r"-?(99+(\.9+)?|888+|7777+|3276[78]|65535|2147483647|2147483648)|-\d000+|-777")
_LIKE_A_CODE = "looks like a code for a missing value"


@dataclass(frozen=True)
class Fault:
    row: int
    complaint: str
    is_code: bool = False


@dataclass(frozen=True)
class Bulk:
    """Where all but a few values of a table of stations lie, and whether it is skewed."""

    least: float
    most: float
    skewed: bool

    @classmethod
    def of(cls, table: Floats) -> "Bulk":
        cells = pd.Series(table.ravel())
        least, most = cells.quantile(MOST_ODD), cells.abs().quantile(1 - MOST_ODD)
        skewed = 3 * sum(map(_is_skewed, table.T)) > table.shape[1]
        return cls(float(least), float(most), skewed)


def screen_series(frame: pd.DataFrame, places: Sequence[str], *, accept: bool) -> list[str]:
    """Refuse an impossible cell, and return notes that name the real shocks.

    ``frame`` has a row for each period, oldest first, and ``places`` names the rows.
    """
    values = frame.to_numpy(float)
    shocks = np.column_stack([_shock_sizes(column) for column in values.T])
    faults = {}
    for place, column in enumerate(values.T):
        others = np.delete(shocks, place, axis=1)
        calm = np.fmax.reduce(others, axis=1, initial=np.nan) <= SHOCK_STEPS / 2
        rows = _changes(column)
        known = column[rows]
        fault = _code(known) or _jump(known) or _lost_sign(known) or _giant(known, calm[rows])
        if fault:
            faults[place] = Fault(int(rows[fault.row]), fault.complaint, fault.is_code)

    def describe(row: int, column: int) -> str:
        return f"Column '{frame.columns[column]}', {places[row]}"

    return _report(values, faults, describe, accept) or _shock_notes(frame, shocks, places)


def screen_stations(series: pd.DataFrame, covariates: pd.DataFrame, *, accept: bool) -> list[str]:
    """Refuse an impossible cell, and return notes. Both frames have a row for each station."""
    frame = pd.concat([series, covariates], axis=1)
    values = frame.to_numpy(float)
    times = values[:, : series.shape[1]]
    surprises, bulk = _surprises(times), Bulk.of(times)
    faults, apart = {}, []
    for place, column in enumerate(values.T):
        rows = np.flatnonzero(~np.isnan(column))
        known = column[rows]
        if place < series.shape[1]:
            odd = np.union1d(_apart(known), _apart(surprises[rows, place]))
            fault = _code(known, times) or _moved_point(known, odd, bulk) or _giant(known)
            apart += [(int(rows[row]), place) for row in _apart(known)]
        else:  # One station on a mountain is no slip.
            fault = impossible_value(known)
        if fault:
            faults[place] = Fault(int(rows[fault.row]), fault.complaint, fault.is_code)

    def describe(row: int, column: int) -> str:
        return f"Station '{frame.index[row]}', column '{frame.columns[column]}'"

    return _report(values, faults, describe, accept) or [
        f"{describe(*cell)}: {values[cell]:.15g} is far from the other stations, and is kept."
        for cell in apart[:MOST_NOTED]
    ]


def impossible_value(values: Floats) -> Fault | None:
    """A code for a gap, or a value of another order of size, in a column that is no series."""
    return _code(values) or _giant(values)


def _report(
    values: Floats, faults: dict[int, Fault], describe: Callable[[int, int], str], accept: bool
) -> list[str]:
    notes = []
    for column, fault in faults.items():
        value = str(values[fault.row, column]).removesuffix(".0")
        finding = f"{describe(fault.row, column)}: {value} {fault.complaint}."
        if not accept:
            advice = "Leave it empty" if fault.is_code else "Correct it"
            raise InputError(
                f"{finding} {advice}, make it a gap with --missing={value}, or keep it with "
                "--accept-extremes."
            )
        notes.append(f"{finding} It is kept, as --accept-extremes asks.")
    return notes[:MOST_NOTED]


def _changes(column: Floats) -> Ints:
    """The rows with a new value. A rate that is held, or a quarter typed thrice, counts once."""
    rows = np.flatnonzero(~np.isnan(column))
    return np.compress(np.diff(column[rows], prepend=np.nan) != 0, rows)


def _code(values: Floats, table: Floats | None = None) -> Fault | None:
    """A value far outside the others that has a code's digits, or that recurs exactly.

    It may recur anywhere in ``table``.
    """
    distinct = np.unique(values)
    if len(distinct) < 4:
        return None
    ends = {*distinct[:3], *distinct[-3:]}
    coded = [value for value in ends if _CODE.fullmatch(f"{value:.15g}")]
    pool = values if table is None else table
    for value in sorted(ends, key=abs, reverse=True):
        others = distinct[~np.isin(distinct, [value, *coded])]
        if len(others) < 3:
            continue
        outside = max(others[0] - value, value - others[-1]) / np.ptp(others)
        if value in coded:
            impossible = outside > KNOWN_CODE_RANGES or (value < 0 <= others[0])
        elif value in SMALL_CODES and others[0] > -20 * value:
            impossible = True
        else:
            # Small fractions recur by chance, and zeros for good reasons.
            recurs = abs(value) >= 1 and np.count_nonzero(pool == value) > 1
            impossible = recurs and _is_varied(others) and outside > REPEATED_CODE_RANGES
        if impossible:
            return Fault(int(np.argmax(values == value)), _LIKE_A_CODE, is_code=True)
    return None


def _log_steps(values: Floats) -> tuple[Floats, Floats, float]:
    """Each step of a positive series in whole powers of ten, the rest of it, and the roughness.

    The roughness is a bound on ordinary steps: twice their 90% quantile.
    """
    steps = np.diff(np.log10(values))
    powers = np.rint(steps)
    rests = np.abs(steps - powers)
    return powers, rests, 2 * float(np.quantile(rests, 0.9))


def _jump(values: Floats) -> Fault | None:
    """In a smooth series of one sign, a step by a power of ten, or to a code and back."""
    if not _is_varied(values) or not (np.all(values > 0) or np.all(values < 0)):
        return None
    powers, rests, roughness = _log_steps(np.abs(values))
    for step in np.flatnonzero(powers):
        # A real collapse or surge seldom comes and goes with ordinary steps on either side.
        if rests[max(step - 1, 0) : step + 2].max() > roughness:
            continue
        returns = step + 1 < len(powers) and powers[step + 1] == -powers[step]
        limits = SPIKE_ROUGHNESS if returns else SHIFT_ROUGHNESS
        if roughness <= limits[min(int(abs(powers[step])), 3) - 1]:
            row, neighbour = (0, 1) if step == 0 and not returns else (step + 1, step)
            return Fault(int(row), _like_a_slip(values[row], values[neighbour], "its neighbour"))
    return None


def _lost_sign(values: Floats) -> Fault | None:
    """In a smooth positive series, a whole number from 0 down, or a spike with a code's digits."""
    coded = [value for value in values[values >= 99] if _CODE.fullmatch(f"{value:.15g}")]
    suspect = ((values <= 0) & (values % 1 == 0)) | np.isin(values, coded)
    others = values[~suspect]
    if not _is_varied(others) or 2 * len(others) < len(values) or others.min() <= 0:
        return None
    roughness = _log_steps(others)[2]
    for row in np.flatnonzero(suspect):
        before = np.count_nonzero(~suspect[:row])
        near = others[max(before - 2, 0) : before + 2]
        steady = roughness <= SIGN_ROUGHNESS and np.log10(near.max() / near.min()) <= 3 * roughness
        far = values[row] <= 0 or np.abs(np.log10(values[row] / near)).min() > 10 * roughness
        if steady and far:
            return Fault(int(row), _LIKE_A_CODE, is_code=True)
    return None


def _giant(values: Floats, lone: Bools | None = None) -> Fault | None:
    """A value that dwarfs the others, in a column of any shape.

    ``lone`` marks the periods in which the other series are calm.
    """
    sizes = np.abs(values)
    order = np.argsort(-sizes)[: np.count_nonzero(sizes)]
    if not _is_varied(sizes[order]):
        return None
    median, usual = np.quantile(sizes[order], [0.5, 0.9], method="lower")
    heavy = usual > 6 * median or 2 * len(order) < len(values)
    for rank, row in enumerate(order[: _most_odd(len(order))]):
        calm = lone is not None and lone[row]
        factors = HEAVY_FACTORS if heavy else LONE_FACTORS if calm else SHARED_FACTORS
        if sizes[row] > min(factors[0] * sizes[order[rank + 1]], factors[1] * usual):
            return Fault(int(row), _like_a_slip(sizes[row], median, "the column's usual size"))
    return None


def _surprises(table: Floats) -> Floats:
    """How far each cell is from its station's values at the nearest two other times.

    Values are first measured from their column's median, in units of its spread.
    """
    columns = pd.DataFrame(table)
    spreads = columns.quantile(0.9) - columns.quantile(0.1)
    scores = ((columns - columns.median()) / spreads.where(spreads > 0)).to_numpy(float)
    count = table.shape[1]
    if count < 3:
        return np.zeros_like(table)
    before, after = [2, *range(count - 1)], [*range(1, count), count - 3]
    nearest = np.fmin(np.abs(scores - scores[:, before]), np.abs(scores - scores[:, after]))
    return np.asarray(np.nan_to_num(nearest))


def _moved_point(values: Floats, odd: Ints, bulk: Bulk) -> Fault | None:
    """Among the ``odd`` stations, a zero, or a value that fits in if its decimal point is moved."""
    others = np.delete(values, odd)
    if not len(odd):
        return None
    low, high, middle = others.min(), others.max(), np.median(np.abs(others))
    skewed, top = bulk.skewed or _is_skewed(others), max(bulk.most, high)
    for row, value in zip(odd, values[odd], strict=True):
        # Only a quantity that stays well above zero can be too small.
        small = not skewed and bulk.least > bulk.most / 4 and value < min(low, bulk.least) / 3
        large = abs(value) > max(APART * middle, (SKEWED_TOP if skewed else PLAIN_TOP) * top)
        moved = value * 10.0 ** np.arange(-9, 10)
        if small and value <= 0 and value % 1 == 0:
            return Fault(int(row), _LIKE_A_CODE, is_code=True)
        if (small or large) and np.any((low <= moved) & (moved <= high)):
            return Fault(int(row), _like_a_slip(value, middle, "the column's usual size"))
    return None


def _is_skewed(values: Floats) -> bool:
    """As rainfall and counts are, in which one value can well be ten times the rest."""
    if np.isnan(values).all():
        return False
    low, middle, high = np.nanquantile(values, [0.1, 0.5, 0.9])
    return bool(np.nanmin(values) >= 0 and (low <= middle / 4 or high >= 3 * middle))


def _apart(values: Floats) -> Ints:
    """The few rows that are several times as far from the median as any other."""
    if not _is_varied(values):
        return np.array([], dtype=np.int64)
    distances = np.abs(values - np.median(values))
    order = np.argsort(-distances)[: _most_odd(len(values)) + 1]
    breaks = np.flatnonzero(distances[order[:-1]] > APART * distances[order[1:]])
    return order[: breaks[-1] + 1] if len(breaks) else order[:0]


def _is_varied(values: Floats) -> bool:
    return len(np.unique(values)) >= FEWEST_VALUES


def _most_odd(count: int) -> int:
    return max(2, int(MOST_ODD * count))


def _like_a_slip(value: float, usual: float, what: str) -> str:
    ratio = abs(value / usual)
    factor = f"{round(max(ratio, 1 / ratio), 0):,.7g}"
    size = f"{factor} times" if ratio > 1 else f"1/{factor} of"
    return f"is {size} {what}, which looks like a slip of units"


def _shock_sizes(column: Floats) -> Floats:
    """The step into each row, as a multiple of the 90% quantile of steps. NaN for a gap."""
    sizes, rows = np.where(np.isnan(column), np.nan, 0.0), _changes(column)
    if _is_varied(column[rows]):
        values = column[rows]
        steps = np.abs(np.diff(np.log(values) if np.all(values > 0) else values))
        sizes[rows[1:]] = steps / max(np.quantile(steps, 0.9, method="lower"), 1e-300)
    return sizes


def _shock_notes(frame: pd.DataFrame, shocks: Floats, places: Sequence[str]) -> list[str]:
    largest = np.nan_to_num(shocks).max(axis=1)
    rows = sorted(row for row in np.argsort(-largest)[:MOST_NOTED] if largest[row] > SHOCK_STEPS)
    listed = [
        f"{places[row]} in {quoted(list(frame.columns[shocks[row] > SHOCK_STEPS]))}" for row in rows
    ]
    return [f"Extreme moves, kept as real shocks: {'; '.join(listed)}."] if rows else []

"""Times as people write them. A column is read in one form, which all its cells must have."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from depbayes.errors import InputError

PROBES = 6  # A form is tried on a column if one of a few cells, first or spread out, has it.
YEARS_AHEAD = 10  # A year of two digits lies at most this far in the future.

# In English, German, French, Spanish, Italian, Portuguese and Dutch, without accents.
_MONTH_NAMES = (
    "jan january januar janner janv janvier ene enero gen gennaio janeiro januari",
    "feb february februar fev fevr fevrier febrero febbraio fevereiro februari",
    "mar march marz maerz mrz mars marzo marco mrt maart",
    "apr april avr avril abr abril aprile",
    "may mai mayo mag maggio maio mei",
    "jun june juni juin junio giu giugno junho",
    "jul july juli juil juillet julio lug luglio julho",
    "aug august aout ago agosto augustus",
    "sep sept september septembre septiembre set settembre setembro",
    "oct october okt oktober octobre octubre ott ottobre out outubro",
    "nov november novembre noviembre novembro",
    "dec december dez dezember decembre dic diciembre dicembre dezembro",
)
MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_NUMBERS = MONTHS | {"i": 1, "ii": 2, "iii": 3, "iv": 4}

_YEAR = r"1[6-9]\d\d|2[01]\d\d"
# The pieces from which the forms at the end of this file are spelled.
_PIECES = {
    "year": r"(?P<year>\d{4})",
    "yyyy": rf"(?P<year>{_YEAR})",  # where a number could pass for a time
    "yy": r"(?P<year>\d{4}|\d\d)",
    "next": r"(?P<next>\d{4}|\d\d)",
    "half": r"(?P<part>[12])",
    "quarter": r"(?:q|qtr|quarter|quartal|t|trim|trimestre|k)",
    "q": r"0?(?P<part>[1-4])",
    "roman": r"(?P<part>i{1,3}|iv)",
    "mm": r"(?P<part>0[1-9]|1[0-2])",
    "m": r"(?P<part>0?[1-9]|1[0-2])",
    "name": rf"(?P<part>{'|'.join(MONTHS)})\.?",
    "since": rf"(?:{'|'.join(MONTHS)})[ -]+",  # Jan-Mar 2020 stands at its last month.
    "week": r"(?:w|wk|week|kw)",
    "ww": r"(?P<part>[0-4]?\d|5[0-3])",
    "dd": r"(?P<day>[0-3]\d)",
    "d": r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?",
    "_": r"[ ,.:/_'-]*",
    "clock": (
        r"(?:[t ,:]+(?P<hour>\d\d?)(?::?(?P<minute>\d\d)(?P<second>:?\d\d(?:\.\d+)?)?)?"
        r" ?(?:(?P<noon>[ap])\.?m\.?)? ?(?P<zone>z|utc|gmt|[+-]\d\d(?::?\d\d)?)?)?"
    ),
}
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_FLAG = re.compile(r"(?<=\d)(?: ?(?:\*+|\([a-z]\w?\)|\[[^]]*\])| ?[pref])$")


@dataclass(frozen=True)
class TimeFormat:
    """``build`` turns a column for each named group into times, with NaT for no time."""

    frequency: str
    patterns: list[re.Pattern[str]]
    build: Callable[[pd.DataFrame], pd.Index]

    def match(self, cell: str) -> re.Match[str] | None:
        return next(filter(None, (pattern.fullmatch(cell) for pattern in self.patterns)), None)

    def read(self, cells: Sequence[str]) -> pd.Series:
        """The times of the cells that have this form, indexed by position."""
        found = {i: match.groupdict("") for i, match in enumerate(map(self.match, cells)) if match}
        parts = pd.DataFrame(list(found.values()), dtype=object)
        return pd.Series(self.build(parts), list(found)).dropna()


def parse_times(cells: Sequence[str]) -> pd.Index:
    """The times under the form that fits most cells, with NaT for the others."""
    positions, distinct = pd.factorize(np.array(cells, dtype=object))
    probes = list(map(_plain, [*distinct[:PROBES], *distinct[:: 1 + len(distinct) // PROBES]]))
    forms = [form for form in _FORMS if any(map(form.match, probes))]
    plain = list(map(_plain, distinct)) if forms else []
    readings = [(form, form.read(plain)) for form in forms]
    dates = [
        (f, times) for f, times in readings if f.frequency == "days" and len(times) == len(plain)
    ]
    longest = max((times for _, times in readings), key=len, default=pd.Series())
    best = _likeliest_order(list(distinct), dates) if dates else longest
    if best.empty:
        return pd.DatetimeIndex([pd.NaT] * len(cells))
    times: pd.Index = pd.Index(best.reindex(positions))
    return times


def frequency_of(cell: str) -> str | None:
    """What kind of period this cell names: years, quarters, months and so on. None if no time."""
    plain = _plain(cell)
    if re.fullmatch(_YEAR, plain):
        return "years"
    return next((form.frequency for form in _PLAIN_FORMS if form.match(plain)), None)


def utc_offset(cell: str) -> int:
    """In seconds, for a time that ends in an offset such as +01:00. Else 0."""
    found = re.search(r"([+-]\d\d):?(\d\d)?$", cell)
    return 3600 * int(found[1]) + 60 * int(found[1][0] + (found[2] or "0")) if found else 0


def _plain(cell: str) -> str:
    """In lower case, without accents, weekday or flag."""
    text = cell.lower()
    if not text.isascii():
        text = re.sub("[年月]", "-", text).rstrip("-日").replace("–", "-").replace("’", "'")
        text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return _FLAG.sub("", _WEEKDAY.sub("", " ".join(text.split())))


def _likeliest_order(cells: list[str], readings: list[tuple[TimeFormat, pd.Series]]) -> pd.Series:
    """Choose among the day, the month and the year first, or refuse to."""
    usual = [times for form, times in readings if form is not _YEAR_FIRST]
    if not usual or (_in_order(readings[-1][1]) and not any(map(_in_order, usual))):
        return readings[-1][1]
    if len(usual) == 1 or usual[0].equals(usual[1]):
        return usual[0]
    # Years of first-of-the-month dates are months, not the first days of each January.
    monthly = [t for t in usual if t.dt.year.nunique() > 1 and t.dt.strftime("%Y%m").is_unique]
    if len(monthly) == 1:
        return monthly[0]
    example = cells[int((usual[0] != usual[1]).to_numpy().argmax())]
    raise InputError(
        f"'{example}' can be read with the day or the month first. Write dates as 2020-01-31."
    )


def _in_order(times: pd.Series) -> bool:
    return times.is_monotonic_increasing or times.is_monotonic_decreasing


def _years(parts: pd.DataFrame) -> pd.Series:
    """Years of two digits go in the shortest span that holds them all, ending as late as may be."""
    years, short = parts["year"].astype(int), parts["year"].str.len() == 2
    if not short.any():
        return years
    seen = np.unique(years[short])
    gaps = np.diff(seen, append=seen[0] + 100)
    if np.count_nonzero(gaps == gaps.max()) > 1:
        return years.where(~short)  # They fill a century, so nothing shows where it begins.
    horizon = date.today().year + YEARS_AHEAD
    latest = horizon - (horizon - int(seen[gaps.argmax()])) % 100
    return years.where(~short, latest - (latest - years) % 100)


def _part(parts: pd.DataFrame) -> pd.Series:
    return parts["part"].map(lambda part: _NUMBERS.get(part) or int(part))


def _periods(freq: str, per_year: int, length: int = 1) -> Callable[[pd.DataFrame], pd.Index]:
    """For a year of ``per_year`` parts, each ``length`` periods of ``freq`` long."""

    def build(parts: pd.DataFrame) -> pd.Index:
        ordinals = ((_years(parts) - 1970) * per_year + _part(parts) - 1) * length
        periods = pd.PeriodIndex.from_ordinals(ordinals.fillna(0).astype(int), freq=freq)
        return periods.where(ordinals.notna())

    return build


def _named_months(parts: pd.DataFrame) -> pd.Index:
    """Dec-19 is a day without its year, and so no time, if the month seldom changes."""
    changes = np.count_nonzero(np.diff(_part(parts)))
    days = 0 < changes < len(parts) / 5
    days = days and (parts["year"].str.len() == 2).all() and parts["year"].max() <= "31"
    return _periods("M", 12)(parts).where(np.full(len(parts), not days))


def _numbered_quarters(parts: pd.DataFrame) -> pd.Index:
    """2009.3 and 2009-3 are quarters only if the parts run from 1 to 4 and start again."""
    cycles = parts["part"].nunique() == 4 and parts["year"].nunique() > 1
    return _periods("Q", 4)(parts).where(np.full(len(parts), cycles))


def _split_years(parts: pd.DataFrame) -> pd.Index:
    """2023/24 as the year in which it begins."""
    years = _years(parts)
    ends = parts.reindex(columns=["next"])["next"].astype(float)
    return _periods("Y", 1)(parts.assign(part="1")).where(ends.isna() | ((ends - years) % 100 == 1))


def _weeks(parts: pd.DataFrame) -> pd.Index:
    """The Monday of each ISO week, or of each of the CDC's if only they include the week 53."""
    years, weeks = parts["year"].astype(int).to_numpy(), _part(parts).to_numpy()
    readings = []
    for middle in (3, 2):  # A week belongs to the year of its Thursday, or of its Wednesday.
        mask = [day == middle for day in range(7)]
        days = np.busday_offset((years - 1970).astype("M8[Y]"), weeks - 1, "forward", mask)
        mondays = pd.DatetimeIndex(days - middle).as_unit("us")
        readings.append(mondays.where(pd.DatetimeIndex(days).year == years))
    return min(readings, key=lambda times: np.count_nonzero(times.isna()))


def _decimal_months(parts: pd.DataFrame) -> pd.Index:
    """2010.1 is January beside 2010.2, and beside 2010.09 an October that lost its zero."""
    months = parts["part"].replace("1", "10" if parts["part"].str.startswith("0").any() else "1")
    are_months = months.str.len().max() == 2
    return _periods("M", 12)(parts.assign(part=months)).where(np.full(len(parts), are_months))


def _numbered_weeks(parts: pd.DataFrame) -> pd.Index:
    return _weeks(parts).where(np.full(len(parts), (_part(parts) > 12).mean() > 1 / 3))


def _dates(parts: pd.DataFrame) -> pd.Index:
    """Offsets from UTC are applied, unless the cells are days, all at one local time."""
    fields = pd.DataFrame({"year": _years(parts), "month": _part(parts), "day": parts["day"]})
    days = pd.to_datetime(fields, errors="coerce")
    hour, minute, second = (
        pd.to_numeric(parts[name].str.lstrip(":")).fillna(0)
        for name in ("hour", "minute", "second")
    )
    hour = hour.where(parts["noon"] == "", hour % 12 + 12 * (parts["noon"] == "p"))
    seconds = (3600 * hour + 60 * minute + second).where((hour <= 24) & (minute < 60))
    zoned = (parts["zone"] != "").any() and seconds.nunique() > 1
    if zoned:
        seconds -= parts["zone"].map(utc_offset)
    times = pd.DatetimeIndex(days + pd.to_timedelta(seconds, unit="s")).as_unit("us")
    return times.tz_localize("UTC") if zoned else times


def _form(frequency: str, build: Callable[[pd.DataFrame], pd.Index], *spellings: str) -> TimeFormat:
    patterns = [re.compile(text.format_map(_PIECES)) for text in spellings]
    return TimeFormat(frequency, patterns, build)


_YEAR_FIRST = _form("days", _dates, r"(?P<year>\d\d)[/-]{mm}[/-]{dd}{clock}")
# A single cell in one of these forms says what it is.
_PLAIN_FORMS = (
    _form(
        "quarters",
        _periods("Q", 4),
        "{year}{_}{quarter}{_}{q}",
        "{quarter}{_}{q}{_}{year}",
        "{q}(?:st|nd|rd|th|er|e)?{_}{quarter}{_}{year}",
        "{yy}{_}q{q}",
        "q{q}{_}{yy}",
        "{q}q{_}{yy}",
        "{yyyy}{_}{q}(?:st|nd|rd|th|er|e)?{_}{quarter}",
        "{yyyy}{_}{roman}",
        "{roman}{_}{yyyy}",
    ),
    _form("half-years", _periods("M", 2, 6), "{yyyy}{_}[hs]{half}", "[hs]{half}{_}{yyyy}"),
    _form(
        "months",
        _periods("M", 12),
        "{year}(?:[/-]|{_}m){m}",
        "{yyyy}[.:]?{mm}",
        "{m}[./-]{yyyy}",
        "m{m}{_}{yyyy}",
    ),
    _form("months", _named_months, "(?:{since})?{name}{_}{yy}", "{yy}{_}(?:{since})?{name}"),
    _form("weeks", _weeks, "{year}{_}{week}{_}{ww}", "{week}{_}{ww}[ ,/-]+{year}"),
    _form(
        "days",
        _dates,
        r"{year}[./-] ?{m}[./-] ?{d}\.?{clock}",
        "{yyyy}{mm}{dd}{clock}",
        "{d}{_}{name}{_}{yy}{clock}",
        "{name}{_}{d}[ ,./-]+{yy}{clock}",
        "{year}{_}{name}{_}{d}{clock}",
    ),
    _form("days", _dates, "{d}[./-] ?{m}[./-] ?{yy}{clock}"),
    _form("days", _dates, "{m}[/-]{d}[/-]{yy}{clock}"),
)
# Of two forms that fit as many cells, the first is taken.
_FORMS = (
    _form("years", _split_years, "(?:fy ?)?{yy}[/-]{next}", "fy{_}{yy}"),
    _form("quarters", _numbered_quarters, "{yyyy}[ .:/-]?(?P<part>[1-4])"),
    *_PLAIN_FORMS,
    _form("months", _decimal_months, "{yyyy}[.,]{m}"),
    _form("weeks", _numbered_weeks, r"{yyyy}[/-]?(?=\d\d){ww}"),
    _YEAR_FIRST,
)

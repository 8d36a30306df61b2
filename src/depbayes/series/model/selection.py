"""Choosing a form: the series' own changes suggest a few, and the evidence for y picks one."""

from dataclasses import replace
from itertools import product

import numpy as np

from depbayes.arrays import Bools, Floats
from depbayes.series.model.annual import fit_annual_cycle
from depbayes.series.model.conjugate import EquationPosterior
from depbayes.series.model.curves import Square, curved_columns
from depbayes.series.model.design import RowLayout, RowSums
from depbayes.series.model.forms import Choices, Form
from depbayes.series.model.gaps import is_complete, present_count, present_mean
from depbayes.series.model.screening import first_rows, late_columns
from depbayes.series.model.seasons import closed_seasons, seasonal_p_values
from depbayes.series.model.settings import SPARE_ROWS, Settings, usable_counts
from depbayes.series.model.shrinkage import prior_grid
from depbayes.series.model.transforms import IDENTITY, LOGARITHM, possible_transforms
from depbayes.series.model.volatility import variance_paths

GAINS = (0.2, 0.4)  # the weight of the latest cycle in a drifting pattern
RUNNING_MEAN = 1e-9  # a gain so small that all cycles count alike
CYCLES_TO_DRIFT = 4
MAYBE_SEASONAL, SURELY_SEASONAL = 1e-2, 1e-4  # p-values
LOG_MARGIN = 2.0  # the log likelihood that a series must gain from logarithms
MARGIN = 1.0  # log odds for the logarithms that the series suggest, and for the simplest season
MOST_INTERCEPTS = 168  # a longer fixed pattern is subtracted as a running mean
WEEKLY_SEASONS = (13, 26, 52)
TRIAL_ORDER = 2
LATE_SHARE = 0.1  # of the rows: a predictor that misses more at the start is left out of trials
TRIAL_ROWS = 600  # the latest, or ten cycles if that is more


def choose_form(series: Floats, known: int, choices: Choices) -> Form:
    """The best form for the first ``known`` rows, with no logarithm that a later x lacks."""
    if choices.settings.is_flat:
        *logged, y_logged = choices.logged or (False,) * series.shape[1]
        period = choices.period if choices.is_seasonal else 1
        target = LOGARITHM if y_logged else IDENTITY
        return Form(tuple(logged), target, period, limits_growth=False)
    series, positive = series[:known], np.asarray(~(series <= 0).any(axis=0))
    latest = series[-max(TRIAL_ROWS, 10 * choices.period, 10 * choices.week) :]
    # A year is 52.18 weeks, so over many years a pattern of whole weeks slips.
    slips = choices.period in WEEKLY_SEASONS and known > 10 * choices.period
    if slips and choices.pattern == "learned":
        choices = replace(choices, pattern="drifting")
    forms = _likely_transforms(latest, positive, series[:, -1], choices)
    seasons = _likely_seasons(forms[0].transformed(latest), choices)
    form = _best(latest, forms, seasons, choices.settings)
    if curved := curved_columns(form.transformed(latest), form.period):
        # A logarithm may only have stood in for the curve, so the transforms are chosen again.
        forms = [
            replace(f, squares=tuple(Square.of(f.transformed(series), j) for j in curved))
            for f in forms
        ]
        form = _best(latest, forms, [(form.period, form.gain)], choices.settings)
    if form.period > 1 and form.target.lowest == 0:
        form = replace(form, closed=closed_seasons(series[:, -1], choices.period))
    if form.period <= choices.week or (slips and choices.week == 1):
        return replace(form, annual=fit_annual_cycle(form.transformed(series), choices.week))
    return form


def _best(
    series: Floats, transforms: list[Form], seasons: list[tuple[int, float]], settings: Settings
) -> Form:
    """The pair with the most evidence, after `MARGIN` is added for the first of each list."""
    is_late, spans, forms = late_columns(series), len(series) - first_rows(series), []
    for form, (period, gain) in product(transforms, seasons):
        brief = np.flatnonzero((is_late & (spans < CYCLES_TO_DRIFT * period))[form.sources])
        forms.append(replace(form, period=period, gain=gain, brief=tuple(brief.tolist())))
    if len(forms) == 1:
        return forms[0]
    evidence = log_evidences(series, forms, settings)
    evidence[: len(seasons)] += MARGIN
    evidence[:: len(seasons)] += MARGIN
    return forms[int(evidence.argmax())]


def is_seasonal(values: Floats, choices: Choices) -> bool:
    """Whether one series, ``(n,)``, is plainly seasonal, or is said to be."""
    p_value = seasonal_p_values(values[:, None], choices.period)[0]
    return choices.period > 1 and (choices.is_seasonal or bool(p_value < SURELY_SEASONAL))


def log_evidences(series: Floats, forms: list[Form], settings: Settings) -> Floats:
    """The log evidence of y given x and the past under each form, on the same rows and units.

    A fixed pattern is tried as a running mean, which is what its intercepts would predict.
    """
    forms = [replace(f, gain=RUNNING_MEAN) if f.period > 1 and not f.gain else f for f in forms]
    trials = np.array([form.to_model(series) for form in forms])
    first = first_rows(series)[forms[0].sources]
    trials = trials[..., first - first[-1] <= LATE_SHARE * len(series)]
    trials[:, np.isnan(trials).any(axis=0)] = np.nan
    settings = replace(settings, lags=None, max_lags=None, usual_lags=TRIAL_ORDER)
    usable = usable_counts(trials[0], TRIAL_ORDER)[-1]
    if usable[1] <= SPARE_ROWS:
        return np.zeros(len(forms))
    layout = RowLayout(trials.shape[-1], settings.greatest_order(usable), season=1)
    trials -= np.nanmean(trials, axis=1, keepdims=True)
    rows = [layout.rows(trial) for trial in trials]
    paths = [variance_paths(trial, "y", settings) for trial in trials]
    sums = RowSums.stack([RowSums.of(r, path.fitted) for r, path in zip(rows, paths, strict=True)])
    scales = sums.noise_scales(layout)
    posterior = EquationPosterior.fit(
        prior_grid(layout, settings, "y"), sums, layout.spread(scales), sums.typical_log_variance
    )
    fitted = series[is_complete(rows[0]), -1]
    log_jacobian = np.array([form.target.log_jacobian(fitted) for form in forms])
    evidence = posterior.log_evidence - len(fitted) * np.log(scales[:, -1]) + log_jacobian
    return np.where(np.isnan(evidence), -np.inf, evidence)


def _gains_from_logs(series: Floats, positive: Bools) -> Floats:
    """How much more likely each series' changes are in logarithms, as a log likelihood, ``(q,)``.

    The likelihood is Laplace's, which one shock does not decide.
    """
    logs = LOGARITHM.apply(series)
    changes = np.diff([series, logs], axis=1)
    centred = changes - present_mean(changes, axis=1)[:, None]
    spread, log_spread = np.log(np.nansum(np.abs(centred), axis=1) + 1e-300)
    log_jacobian = -np.nansum(logs[1:] + logs[:-1], axis=0) / 2
    return np.where(positive, present_count(changes[0]) * (spread - log_spread) + log_jacobian, 0)


def _likely_transforms(series: Floats, positive: Bools, y: Floats, choices: Choices) -> list[Form]:
    """Logarithms of the series that suggest them; then of none, of all, and a count's root."""
    targets = possible_transforms(y)
    if logged := choices.logged:
        return [Form(logged[:-1], targets[0 if logged[-1] else 1])]
    has_logs, shifted = np.append(positive[:-1], 0 in targets), series.copy()
    shifted[:, -1] += targets[0].shift if 0 in targets else 0
    suggested = _gains_from_logs(shifted, has_logs) > LOG_MARGIN
    options = [suggested, np.zeros_like(has_logs), has_logs] if suggested.any() else [suggested]
    forms = [Form(tuple(logs[:-1].tolist()), targets[0 if logs[-1] else 1]) for logs in options]
    if 0.5 in targets:
        forms.append(replace(forms[0], target=targets[0.5]))
    return list(dict.fromkeys(forms))


def _likely_seasons(series: Floats, choices: Choices) -> list[tuple[int, float]]:
    """Pairs of period and gain, the simplest first."""
    seasons, is_sure = [], choices.is_seasonal
    for period in sorted(set(calendar_periods(series, choices)) - {1}):
        fixed = 0.0 if period <= MOST_INTERCEPTS else RUNNING_MEAN
        gains = [fixed] if choices.pattern != "drifting" else []
        if choices.pattern != "fixed" and (len(series) >= CYCLES_TO_DRIFT * period or not gains):
            gains += GAINS
        p_values = seasonal_p_values(series, period)
        is_sure |= bool(p_values[-1] < SURELY_SEASONAL)
        if is_sure or min(p_values[-1], p_values.min() * len(p_values)) < MAYBE_SEASONAL:
            seasons += [(period, gain) for gain in gains]
    return seasons if is_sure and seasons else [(1, 0.0), *seasons]


def calendar_periods(series: Floats, choices: Choices) -> list[int]:
    """The calendar's season, and the week if that is longer and differs from its days."""
    periods = [choices.period]
    if choices.week > choices.period:
        within = choices.period if choices.week % choices.period == 0 else 1
        if seasonal_p_values(series[:, -1:], choices.week, within)[0] < MAYBE_SEASONAL:
            periods.append(choices.week)
    return periods

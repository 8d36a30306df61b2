"""The three findings of Reihanian and Zollanvari, judged on the scenarios that follow the paper."""

from collections.abc import Iterator

from depbayes.studies.findings import Row, claim, contrast
from depbayes.studies.plan import Entry, Plan
from depbayes.studies.regression.run import RegressionRun
from depbayes.studies.verdicts import Contrast

_RULES = ("obr", "plugin")


def claims(plan: Plan) -> Iterator[Row]:
    """Scenarios share no draws, so their contrasts combine as independent ones."""
    runs = {
        entry.key: (entry, entry.run.order)
        for entry in plan.entries
        if isinstance(entry.run, RegressionRun)
        and entry.run.follows_paper
        and not entry.setting
        and set(_RULES) <= set(entry.run.scenario.methods)
    }
    entries = [entry for entry, _ in sorted(runs.values(), key=lambda pair: pair[1])]
    gains = [_gain(entry) for entry in entries]
    if entries:
        yield claim(
            "obr_beats_plugin",
            "Study 1: the optimal Bayesian regression has a smaller MSE than the plug-in rule.",
            "risk of obr − risk of plugin, over n, Σ modes and scenarios; holds if negative",
            entries,
            Contrast.combine(gains).is_negative(),
        )
    if both := [entry for entry in entries if len(entry.modes) == 2]:
        yield claim(
            "estimating_sigma_costs",
            "Study 1: estimating the noise covariance Σ makes the rules worse.",
            "risk with Σ known − risk with Σ estimated, over n, both rules and scenarios;"
            " holds if negative",
            both,
            Contrast.combine([_known_minus_estimated(entry) for entry in both]).is_negative(),
        )
    if len({order for _, order in runs.values()}) > 1:
        low, high = entries[0], entries[-1]
        yield claim(
            "gap_grows_with_order",
            "Study 1: the plug-in rule falls further behind on the process of higher order.",
            f"(obr − plugin) in {high.run.name} − (obr − plugin) in {low.run.name}, over n and"
            " Σ modes; holds if negative",
            [low, high],
            Contrast.combine([gains[-1], gains[0]], [1, -1]).is_negative(),
        )


def _gain(entry: Entry) -> Contrast:
    signs = zip(_RULES, (1, -1), strict=True)
    share = 1 / len(entry.modes)
    return contrast(entry, {(rule, mode): s * share for rule, s in signs for mode in entry.modes})


def _known_minus_estimated(entry: Entry) -> Contrast:
    signs = {"known": 0.5, "estimated": -0.5}
    return contrast(entry, {(rule, mode): s for rule in _RULES for mode, s in signs.items()})

"""The findings of Reihanian and Zollanvari, judged on the scenarios that follow the paper."""

from collections.abc import Iterator, Sequence

import numpy as np

from depbayes.arrays import Floats
from depbayes.montecarlo.contracts import Row
from depbayes.montecarlo.findings import claim, contrast
from depbayes.montecarlo.scores import Results
from depbayes.montecarlo.verdicts import Contrast
from depbayes.studies.regression.run import Run

# The paper's two rules, with their signs in "the first minus the second".
PAPERS_RULES = {"obr": 1, "plugin": -1}


def claims(results: Sequence[Results[Run]]) -> Iterator[Row]:
    """Scenarios share no draws, so their contrasts combine as independent ones."""
    papers = [
        each
        for each in results
        if each.run.follows_paper
        and not each.run.setting
        and PAPERS_RULES.keys() <= set(each.run.scenario.methods)
    ]
    papers.sort(key=lambda each: each.run.var.order)
    if not papers:
        return
    gains = [_gain(each) for each in papers]
    yield claim(
        "obr_beats_plugin",
        "Study 1: the optimal Bayesian regression has a smaller MSE than the plug-in rule.",
        "risk of obr − risk of plugin, over n, Σ modes and scenarios; holds if negative",
        papers,
        Contrast.combine(gains).is_negative(),
    )
    if both := [each for each in papers if len(each.run.modes) == 2]:
        yield claim(
            "estimating_sigma_costs",
            "Study 1: estimating the noise covariance Σ makes the rules worse.",
            "risk with Σ known − risk with Σ estimated, over n, both rules and scenarios;"
            " holds if negative",
            both,
            Contrast.combine([_known_minus_estimated(each) for each in both]).is_negative(),
        )
    if several := [each for each in both if len(each.run.points) > 1]:
        changes = [_known_minus_estimated(each, _first_minus_last(each.run)) for each in several]
        yield claim(
            "sigma_costs_most_at_small_n",
            "Study 1: estimating Σ hurts most when the training sample is small.",
            "(Σ known − Σ estimated) at the smallest n − the same at the largest, over both rules"
            " and scenarios; holds if negative",
            several,
            Contrast.combine(changes).is_negative(),
        )
    low, high = papers[0], papers[-1]
    if low.run.var.order < high.run.var.order:
        yield claim(
            "gap_grows_with_order",
            "Study 1: the plug-in rule falls further behind on the process of higher order.",
            f"(obr − plugin) in {high.run.name} − (obr − plugin) in {low.run.name}, over n and"
            " Σ modes; holds if negative",
            [low, high],
            Contrast.combine([gains[-1], gains[0]], [1, -1]).is_negative(),
        )


def findings(results: Sequence[Results[Run]]) -> Iterator[Row]:
    yield from ()


def _gain(results: Results[Run]) -> Contrast:
    modes = results.run.modes
    weights = {
        (rule, mode): sign / len(modes) for rule, sign in PAPERS_RULES.items() for mode in modes
    }
    return contrast(results, weights)


def _known_minus_estimated(results: Results[Run], points: Floats | None = None) -> Contrast:
    signs = {"known": 0.5, "estimated": -0.5}
    weights = {(rule, mode): sign for rule in PAPERS_RULES for mode, sign in signs.items()}
    return contrast(results, weights, points=points)


def _first_minus_last(run: Run) -> Floats:
    weights = np.zeros(len(run.points))
    weights[0], weights[-1] = 1, -1
    return weights

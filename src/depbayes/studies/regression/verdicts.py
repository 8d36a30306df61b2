"""The findings of Reihanian and Zollanvari, judged on the scenarios that follow the paper."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from depbayes.arrays import Floats
from depbayes.montecarlo.contracts import Row
from depbayes.montecarlo.contrasts import contrast, each_point
from depbayes.montecarlo.findings import claim
from depbayes.montecarlo.results import Results
from depbayes.montecarlo.statements import Pair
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
    gains = {each.run.name: _gain(each) for each in papers}
    yield claim(
        "obr_beats_plugin",
        "Study 1: the optimal Bayesian regression has a smaller MSE than the plug-in rule.",
        "risk of obr − risk of plugin, over n, Σ modes and scenarios; holds if negative",
        papers,
        Contrast.pooled(gains).is_negative(),
    )
    if both := [each for each in papers if len(each.run.modes) == 2]:
        costs = {each.run.name: _known_minus_estimated(each) for each in both}
        yield claim(
            "estimating_sigma_costs",
            "Study 1: estimating the noise covariance Σ makes the rules worse.",
            "risk with Σ known − risk with Σ estimated, over n, both rules and scenarios;"
            " holds if negative",
            both,
            Contrast.pooled(costs).is_negative(),
        )
    if several := [each for each in both if len(each.run.points) > 1]:
        yield claim(
            "sigma_costs_most_at_small_n",
            "Study 1: estimating Σ hurts most when the training sample is small.",
            "(Σ known − Σ estimated) at the smallest n − the same at the largest, over both rules"
            " and scenarios; holds if negative, and not positive against any other n",
            several,
            Contrast.pooled({each.run.name: _change(each) for each in several}).is_negative(),
        )
    low, high = papers[0], papers[-1]
    if low.run.var.order < high.run.var.order:
        yield claim(
            "gap_grows_with_order",
            "Study 1: the plug-in rule falls further behind on the process of higher order.",
            f"(obr − plugin) in {high.run.name} − (obr − plugin) in {low.run.name}, over n and"
            " Σ modes; holds if negative",
            [low, high],
            (gains[high.run.name] - gains[low.run.name]).is_negative(),
        )


def _gain(results: Results[Run]) -> Contrast:
    by_mode = {
        f"Σ {mode}": {(rule, mode): sign for rule, sign in PAPERS_RULES.items()}
        for mode in results.run.modes
    }
    return _mean_of(results, by_mode)


def _known_minus_estimated(
    results: Results[Run], points: Mapping[str, Floats] | None = None
) -> Contrast:
    by_rule = {rule: {(rule, "known"): 1, (rule, "estimated"): -1} for rule in PAPERS_RULES}
    return _mean_of(results, by_rule, points)


def _change(results: Results[Run]) -> Contrast:
    """From the largest size to the smallest. Its parts are the changes from each other size."""
    (_, smallest), *others = each_point(results.run).items()
    changes = {name: smallest - pick for name, pick in others}
    whole = _known_minus_estimated(results, dict([*changes.items()][-1:]))
    return replace(whole, parts=_known_minus_estimated(results, changes).parts)


def _mean_of(
    results: Results[Run],
    named: Mapping[str, Mapping[Pair, float]],
    points: Mapping[str, Floats] | None = None,
) -> Contrast:
    """The mean of contrasts on the same draws, with each at each point as a part."""
    mean = {pair: sign / len(named) for each in named.values() for pair, sign in each.items()}
    apart = {name: contrast(results, weights, points=points) for name, weights in named.items()}
    return replace(contrast(results, mean, points=points), parts=Contrast.pooled(apart).parts)

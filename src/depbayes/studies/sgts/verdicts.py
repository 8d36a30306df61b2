"""The lemma and theorem of Karaliutė, Dučinskas and Šaltytė-Vaisiauskė, and our own checks."""

from collections.abc import Iterator, Sequence

import numpy as np

from depbayes.arrays import Floats
from depbayes.montecarlo.contracts import Row
from depbayes.montecarlo.findings import claim, contrast, finding
from depbayes.montecarlo.scores import EXACT, SAMPLED, Results
from depbayes.montecarlo.verdicts import FAILS, HOLDS, TOO_CLOSE, Contrast
from depbayes.studies.sgts.methods import described_by
from depbayes.studies.sgts.run import Run

LEMMA_MARGIN = 0.002
THEOREM_MARGIN = 0.01
AER_MARGIN = 0.01


def claims(results: Sequence[Results[Run]]) -> Iterator[Row]:
    # Settings of a sweep share their draws, so only the first of each scenario is pooled.
    first_settings = {each.run.name: each.run.setting for each in reversed(results)}
    bayes = described_by("bayes")
    simulated = [
        each
        for each in results
        if each.run.setting == first_settings[each.run.name] and bayes in each.run.methods
    ]
    if simulated:
        gaps = [_gap(each, bayes, each.run.modes[0], "bayes", SAMPLED) for each in simulated]
        yield claim(
            "lemma",
            "Study 2, the lemma: the formula for the Bayes error is exact.",
            "the Bayes rule's error on simulated series − the formula, over locations and"
            f" designs; holds if within ±{LEMMA_MARGIN}",
            simulated,
            Contrast.combine(gaps).is_within(LEMMA_MARGIN),
        )
    curved = with_curves(results)
    cells = [ratios for each in curved for ratios in each.formula("curves")["theorem/ratios"]]
    if cells := [ratios for ratios in cells if np.isfinite(ratios).all()]:
        yield claim(
            "theorem",
            "Study 2, the theorem: the approximate error rate (AER) is right to order 1/n.",
            "(EER − Bayes) / (AER − Bayes) − 1 in the limit of many stations, at the worst of"
            f" {len(cells)} cells of n, T, Δ and Σ mode; holds if all are within ±{THEOREM_MARGIN}",
            curved,
            theorem_verdict(cells),
        )


def theorem_verdict(cells: Sequence[Floats]) -> Row:
    """From each cell's ratios, one for each scramble: the verdict of the worst cell."""
    verdicts = [Contrast.of_scrambles(ratios - 1).is_within(THEOREM_MARGIN) for ratios in cells]
    rank = [HOLDS, TOO_CLOSE, FAILS]
    return max(verdicts, key=lambda row: (rank.index(row["verdict"]), abs(row["estimate"])))


def with_curves(results: Sequence[Results[Run]]) -> list[Results[Run]]:
    """One run of each scenario that has curves."""
    return list({each.run.name: each for each in results if "curves" in each.formulas}.values())


def findings(results: Sequence[Results[Run]]) -> Iterator[Row]:
    plugin = described_by("eer")
    for each in results:
        if each.formulas and plugin in each.run.methods_in("ar"):
            statement = f"the AR(p) approximation is within {AER_MARGIN} of simulation"
            yield finding(each, statement, _gap(each, plugin, "ar", "aer").is_within(AER_MARGIN))
        if each.run.design == "optimised":
            yield from _against_hand_made(each, results)


def _gap(results: Results[Run], method: str, mode: str, formula: str, key: str = EXACT) -> Contrast:
    """The simulated error minus a formula, averaged over the check locations."""
    expected = results.formula(f"{mode}-rates")[f"checks/{formula}"].mean()
    return contrast(results, {(method, mode): 1}, key, minus=expected)


def _against_hand_made(optimised: Results[Run], results: Sequence[Results[Run]]) -> Iterator[Row]:
    run = optimised.run
    mode = "estimated" if "estimated" in run.modes else run.modes[0]
    ours = optimised.formula(f"{mode}-rates")
    for rival in results:
        peer = (rival.run.name, rival.run.setting) == (run.name, run.setting)
        if not peer or rival is optimised or not run.grid:
            continue
        design, theirs = rival.run.design, rival.formula(f"{mode}-rates")
        verdict = Contrast.of_scrambles(ours["mean/common"] - theirs["mean/common"]).is_negative()
        statement = f"the optimised design has a smaller mean EER than {design}, Σ {mode}"
        if np.ptp(run.network.labels ^ rival.run.network.labels) == 0:
            statement = f"the search splits the stations exactly as {design} does"
            verdict["verdict"] = HOLDS
        yield finding(optimised, statement, verdict)

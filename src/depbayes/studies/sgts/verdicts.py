"""The lemma and theorem of Karaliutė, Dučinskas and Šaltytė-Vaisiauskė, and our own checks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from depbayes.montecarlo.blocks import Arrays
from depbayes.montecarlo.contracts import Row
from depbayes.montecarlo.contrasts import contrast
from depbayes.montecarlo.findings import claim, finding, points_in_words
from depbayes.montecarlo.results import EXACT, SAMPLED, Results
from depbayes.montecarlo.verdicts import HOLDS, Contrast
from depbayes.studies.sgts.labels import AER_MARGIN
from depbayes.studies.sgts.methods import described_by
from depbayes.studies.sgts.run import Run

LEMMA_MARGIN = 0.002
THEOREM_MARGIN = 0.01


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
        gaps = {
            f"{each.run.name}, {each.run.design}": _gap(
                each, bayes, each.run.modes[0], "bayes", SAMPLED
            )
            for each in simulated
        }
        yield claim(
            "lemma",
            "Study 2, the lemma: the formula for the Bayes error is exact.",
            "the Bayes rule's error on simulated series − the formula, over locations and"
            f" designs; holds if within ±{LEMMA_MARGIN}, and no location is clearly outside",
            simulated,
            Contrast.pooled(gaps).is_between(-LEMMA_MARGIN, LEMMA_MARGIN) | _drawn(simulated),
        )
    curved = with_curves(results)
    if cells := theorem_cells({each.run.name: each.formula("curves") for each in curved}):
        yield claim(
            "theorem",
            "Study 2, the theorem: the approximate error rate (AER) is right to order 1/n.",
            "(EER − Bayes) / (AER − Bayes) − 1 in the limit of many stations, at the worst of"
            f" {len(cells)} cells of n, T, Δ and Σ mode; holds if all are within ±{THEOREM_MARGIN}",
            curved,
            theorem_verdict(cells),
        )


def theorem_cells(curves: Mapping[str, Arrays]) -> dict[str, Contrast]:
    """The limiting ratio minus 1 in each cell that has one, from each scenario's curves."""
    columns = ("sigma_mode", "n", "times", "delta", "ratios")
    return {
        f"{scenario}, Σ {mode}, n={n}, T={times}, Δ={delta:.12g}": Contrast.of_scrambles(ratios - 1)
        for scenario, arrays in curves.items()
        for mode, n, times, delta, ratios in zip(
            *(arrays[f"theorem/{column}"] for column in columns), strict=True
        )
        if np.isfinite(ratios).all()
    }


def theorem_verdict(cells: Mapping[str, Contrast]) -> Row:
    """Whether every cell is within the margin, with the estimate of the one furthest out."""
    worst = max(cells.values(), key=lambda cell: abs(cell.estimate))
    return replace(worst, parts=cells).is_within(THEOREM_MARGIN)


def with_curves(results: Sequence[Results[Run]]) -> list[Results[Run]]:
    """One run of each scenario that has curves."""
    return list({each.run.name: each for each in results if "curves" in each.formulas}.values())


def findings(results: Sequence[Results[Run]]) -> Iterator[Row]:
    plugin = described_by("eer")
    for each in results:
        if each.formulas and plugin in each.run.methods_in("ar"):
            statement = f"the AR(p) approximation is within {AER_MARGIN} of simulation"
            gap = _gap(each, plugin, "ar", "aer")
            verdict = gap.is_within(AER_MARGIN) | {"over": points_in_words(gap.parts)}
            yield finding(each, statement, verdict)
        if each.run.design == "optimised":
            yield from _against_hand_made(each, results)


def _gap(results: Results[Run], method: str, mode: str, formula: str, key: str = EXACT) -> Contrast:
    """The simulated error minus a formula, at the check locations."""
    expected = results.formula(f"{mode}-rates")[f"checks/{formula}"]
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
        yield finding(optimised, statement, verdict | _drawn([optimised, rival]))


def _drawn(used: Sequence[Results[Run]]) -> Row:
    """The column `drawn` of a verdict on several runs."""
    return {"drawn": max((each.run.drawn for each in used), key=len)}

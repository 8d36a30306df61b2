"""The lemma and theorem of Karaliutė, Dučinskas and Šaltytė-Vaisiauskė, and our own checks."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from depbayes.studies.blocks import load_arrays
from depbayes.studies.findings import Row, claim, contrast, finding
from depbayes.studies.moments import Moments
from depbayes.studies.plan import Entry, Plan
from depbayes.studies.sgts.tables import specified
from depbayes.studies.verdicts import HOLDS, Contrast

LEMMA_MARGIN = 0.002
AER_MARGIN = 0.01


def claims(plan: Plan) -> Iterator[Row]:
    # Settings of a sweep share their draws, so only the first of each scenario is pooled.
    simulated = [
        entry
        for entries in plan.scenarios("sgts").values()
        for entry in entries
        if entry.setting == entries[0].setting and entry.run.has("bayes", entry.modes[0])
    ]
    if simulated:
        gaps = [_gap(entry, "bayes", entry.modes[0], "bayes", "sampled") for entry in simulated]
        yield claim(
            "lemma",
            "Study 2, the lemma: the formula for the Bayes error is exact.",
            "the Bayes rule's error on simulated series − the formula, over locations and"
            f" designs; holds if within ±{LEMMA_MARGIN}",
            simulated,
            Contrast.combine(gaps).is_within(LEMMA_MARGIN),
        )
    trends = {name: trend for name in plan.curves if (trend := _trend(plan.curve_file(name)))}
    if trends:
        yield claim(
            "theorem",
            "Study 2, the theorem: the approximate error rate (AER) is right to order 1/n.",
            "n·|AER − EER| on the larger half of the lattices − that on the smaller half, with Σ"
            " estimated; holds if negative",
            [plan.curves[name] for name in trends],
            _without_advice(Contrast.combine(list(trends.values())).is_negative()),
        )


def findings(plan: Plan) -> Iterator[Row]:
    entries = plan.of("sgts")
    for entry in entries:
        if entry.run.has("plugin", "ar"):
            statement = f"the AR(p) approximation is within {AER_MARGIN} of simulation"
            yield finding(
                entry, statement, _gap(entry, "plugin", "ar", "aer").is_within(AER_MARGIN)
            )
        if entry.run.design == "optimised":
            yield from _against_hand_made(entry, entries)


def _gap(entry: Entry, method: str, mode: str, formula: str, kind: str = "exact") -> Contrast:
    """The simulated error minus a formula, averaged over the check locations."""
    expected = load_arrays(entry.rates(mode))[f"checks/{formula}"].mean()
    return contrast(entry, {(method, mode): 1}, kind, minus=expected)


def _trend(curve_file: str) -> Contrast | None:
    rows = pd.read_parquet(curve_file).query("curve == 'n' and sigma_mode == 'estimated'")
    if (half := len(rows) // 2) == 0:
        return None
    gaps = rows["aer"].to_numpy()[:, None] - np.stack(rows["estimates"].tolist())
    # The sign comes from all scrambles together: |noise| in each would bias a small gap upwards.
    scaled = (rows["n"].to_numpy() * np.sign(gaps.mean(axis=1)))[:, None] * gaps
    return Contrast.of(Moments.of(scaled[-half:].mean(axis=0) - scaled[:half].mean(axis=0)))


def _against_hand_made(optimised: Entry, entries: list[Entry]) -> Iterator[Row]:
    mode = "estimated" if "estimated" in optimised.modes else optimised.modes[0]
    ours, labels = load_arrays(optimised.rates(mode)), specified(optimised).network.labels
    for rival in entries:
        peer = (rival.run.name, rival.setting) == (optimised.run.name, optimised.setting)
        if not peer or rival is optimised or "mean/common" not in ours:
            continue
        design, theirs = rival.run.design, load_arrays(rival.rates(mode))
        gain = Contrast.of(Moments.of(ours["mean/common"] - theirs["mean/common"]))
        if np.ptp(labels ^ specified(rival).network.labels) == 0:
            statement = f"the search splits the stations exactly as {design} does"
            verdict = gain.is_negative() | {"verdict": HOLDS}
        else:
            statement = f"the optimised design has a smaller mean EER than {design}, Σ {mode}"
            verdict = gain.is_negative()
        yield finding(optimised, statement, _without_advice(verdict))


def _without_advice(verdict: Row) -> Row:
    """These contrasts are over scrambles, which more replicates would not sharpen."""
    return verdict | {"replicates_needed": None}
